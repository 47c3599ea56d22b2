"""A run as a table."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from sharedtask.display.tables import Cell, Table
from sharedtask.results.record import Run, Scores


def run_table(run: Run) -> Table:
    table = Table(f"{run.system.name} on {run.task}: dataset {run.dataset}, {run.split}, {run.track} track", ["Subset"])
    names = sorted(run.score_info, key=lambda name: name != run.ranked_by)
    show_protocol = any(result.protocol != run.split for result in run.results.values())
    table.headings += (
        ["Protocol"] * show_protocol + ["Sentences"] * (not names) + [run.score_info[n].label for n in names]
    )
    for subset, result in run.results.items():
        details: list[Any] = [result.protocol] * show_protocol + [result.sentences] * (not names)
        table.rows.append([subset, *details, *score_cells(result.scores, names)])
    if len(run.subsets) > 1:
        averages = run.groups | {"average": run.overall} if run.complete else {"partial average": run.overall}
        table.footer = [
            [name, *[None] * show_protocol, *score_cells(row, names, bold=True)] for name, row in averages.items()
        ]
    if run.contaminated:
        table.captions.append(f"Contaminated, so it has no rank: it {contamination(run.contaminated)}.")
    if run.system.resources:
        table.captions.append(f"Outside resources: {'; '.join(run.system.resources)}")
    if run.subsets and not run.complete:
        lacking = ", ".join(subset for subset in run.dataset_subsets if subset not in run.subsets)
        consequence = "" if run.ranked_per_subset else ", so it has no official average or rank"
        table.captions.append(f"Incomplete: not scored on {lacking}{consequence}.")
    table.captions += [f"Skipped {subset}: {reason}" for subset, reason in run.skipped.items()]
    return table


def contamination(subsets: Iterable[str]) -> str:
    return f"was trained on the gold of sentences that it is scored on ({', '.join(subsets)})"


def score_cells(scores: Scores, names: Iterable[str], bold: bool = False) -> list[Cell]:
    values = (math.nan if scores.get(name, 0) is None else scores.get(name) for name in names)
    return [Cell(value, bold) for value in values]
