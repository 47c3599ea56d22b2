"""A run as a table."""

from __future__ import annotations

import math
from collections.abc import Iterable

from sharedtask.display.tables import Cell, Table
from sharedtask.results.record import Run, Scores


def run_table(run: Run) -> Table:
    table = Table(f"{run.system.name} on {run.task}: dataset {run.dataset}, {run.split}, {run.track} track", ["Subset"])
    names = sorted(run.score_info, key=lambda name: name != run.ranked_by)
    show_protocol = any(result.protocol != run.split for result in run.results.values())
    if show_protocol:
        table.headings.append("Protocol")
    table.headings += [run.score_info[name].label for name in names] or ["Sentences"]
    for subset, result in run.results.items():
        leading = [subset, result.protocol] if show_protocol else [subset]
        figures = score_cells(result.scores, names) if names else [result.sentences]
        table.rows.append([*leading, *figures])
    if len(run.subsets) > 1:
        averages = run.groups | {"average": run.overall} if run.complete else {"partial average": run.overall}
        for name, scores in averages.items():
            label = [name, None] if show_protocol else [name]
            table.footer.append([*label, *score_cells(scores, names, bold=True)])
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
    return [Cell(shown_score(scores, name), bold) for name in names]


def shown_score(scores: Scores, name: str) -> float | None:
    """A score as a `Cell` takes it: NaN if it is undefined, and `None` if there is no such score."""
    if name in scores and scores[name] is None:
        return math.nan
    return scores.get(name)
