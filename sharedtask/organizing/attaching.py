"""`attach`: adding scores from outside, such as human judgements, to runs."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

from sharedtask.base.errors import SharedTaskError, quote, unknown
from sharedtask.base.keywords import Keyword, command
from sharedtask.contract.task import Task
from sharedtask.data import keywords as k
from sharedtask.discovery.registry import get_task
from sharedtask.results.record import Run
from sharedtask.results.scores import enter_outside_scores, summarize
from sharedtask.text.text_file import TextFile
from sharedtask.tracking import keywords as of_runs
from sharedtask.tracking.lookup import LoggedRuns, StoredRun
from sharedtask.tracking.restoring import folder_of
from sharedtask.tracking.syncing import log_or_defer, mark_pending

RUN_COLUMNS = ("run", "system", "team")
_LAYOUT = "The first row names the columns: run, then subset if there are several, then the scores."


class Judgement(NamedTuple):
    line: int
    run: str
    subset: str
    scores: dict[str, float]


@command
def attach(
    task: k.Task,
    file: Annotated[
        str | Path, Keyword("A CSV or TSV file with a row for each run and subset.", "FILE", positional=True)
    ],
    *,
    split: of_runs.Split = None,
    dataset: of_runs.Dataset = None,
    encoding: k.Encoding = "utf-8",
) -> list[Run]:
    """Add scores that `[outside]` in `task.toml` declares to logged runs. A bad row changes no run."""
    chosen, source = get_task(task), TextFile(Path(file), encoding)
    logged = LoggedRuns(chosen, split, dataset)
    given: dict[StoredRun, dict[str, dict[str, float]]] = {}
    for row in _read(chosen, source):
        try:
            entry = logged.find(row.run)
        except SharedTaskError as error:
            raise source.error(row.line, *[*str(error).split("\n", 1), "Check the name."][:2]) from None
        subsets = list(entry.run.subsets)
        subset = row.subset or subsets[0]
        if subset not in subsets or (not row.subset and len(subsets) > 1):
            raise source.error(row.line, f"{row.run} has the subsets {', '.join(subsets)}.", f"Name one. {_LAYOUT}")
        if subset in given.setdefault(entry, {}):
            raise source.error(row.line, f"a second row for {row.run} on {subset}.", "Keep one.")
        given[entry][subset] = row.scores
    return [_store(chosen, entry, scores) for entry, scores in given.items()]


def _read(task: Task, file: TextFile) -> Iterator[Judgement]:
    lines = list(file.lines())
    heading = next((line for line in lines if line.strip()), "")
    reader = csv.reader(lines, delimiter=max("\t;,", key=heading.count))
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    if len(rows) < 2 or rows[0][1][0].lower() not in RUN_COLUMNS:
        raise file.error(1, "expected a heading and a row for each run.", _LAYOUT)
    _, *columns = rows[0][1]
    names = [column for column in columns if column.lower() != "subset"]
    if not names or len(set(columns)) < len(columns):
        raise file.error(rows[0][0], "each score needs one column.", _LAYOUT)
    for name in names:
        if name not in task.rules.outside:
            raise unknown(
                "score from outside", name, task.rules.outside, f"Declare it as [outside.{name}] in task.toml."
            )
    for line, (run, *cells) in rows[1:]:
        if len(cells) != len(columns):
            raise file.error(line, f"it has {len(cells) + 1} cells, not {len(columns) + 1}.", _LAYOUT)
        by_column = dict(zip(columns, cells, strict=True))
        subset = next((cell for column, cell in by_column.items() if column not in names), "")
        yield Judgement(line, run, subset, {name: _number(file, line, by_column[name]) for name in names})


def _number(file: TextFile, line: int, cell: str) -> float:
    try:
        number = float(cell)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise file.error(line, f"expected a number, found {quote(cell)}.", "Write it with a decimal point, as in 0.25.")
    return number


def _store(task: Task, entry: StoredRun, scores: dict[str, dict[str, float]]) -> Run:
    folder = folder_of(task, entry)
    with folder.locked():
        run = folder.record()
        for subset, result in run.results.items():
            result.scores |= scores.get(subset, {})
            enter_outside_scores(task, run, result.scores, result.scores)
        summarize(task, run, None)
        if run.run_id:
            mark_pending(run.id, folder)
        folder.save(run)
    if run.run_id:
        log_or_defer(run)
    return run
