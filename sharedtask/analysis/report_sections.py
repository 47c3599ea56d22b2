"""A report's sections: which boards stand together, under what title, and each run's scores on their subsets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from sharedtask.analysis.boards import Board, Row
from sharedtask.analysis.report_errors import ErrorBrowser
from sharedtask.analysis.score_columns import column_heading
from sharedtask.contract.task import Task
from sharedtask.display.views import View
from sharedtask.results.record import Run, ScoreInfo
from sharedtask.results.significance import Difference
from sharedtask.tracking.lookup import StoredRun

_SIGNATURE_PARTS = {"data": "evaluated data", "train": "training data"}


class Shade(NamedTuple):
    """A cell of a heat map."""

    value: float
    heat: float
    """From 0 for a column's worst score to 1 for its best, by rank, so that one outlier cannot flatten the rest."""
    is_on_board: bool


class HeatColumn(NamedTuple):
    heading: str
    info: ScoreInfo
    shades: dict[str, Shade]
    """By the runs' labels."""


@dataclass
class Section:
    """Boards that share a heat map: one that ranks an average, or those that each rank one subset of a dataset."""

    title: str
    boards: list[Board]
    matrices: dict[Board, dict[tuple[Row, Row], Difference]] = field(default_factory=dict)
    """The first run's score less the second's, for each pair of a board's leading runs."""
    overview: list[View] = field(default_factory=list)
    overview_notes: list[str] = field(default_factory=list)
    errors: ErrorBrowser | None = None
    notes: list[str] = field(default_factory=list)
    """On the errors."""

    @cached_property
    def rows(self) -> dict[Board, dict[str, Row]]:
        """Each board's rows by label, and the runs that have its subset but stand only on the other boards."""
        found = {board: {row.label: row for row in board.rows} for board in self.boards}
        everyone = [row for board in self.boards for row in board.rows]
        for board, rows in found.items():
            for row in everyone:
                if row.label not in rows and (beside := _beside(board, row)):
                    rows[row.label] = beside
        return found

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(row.label for board in self.boards for row in board.rows))

    @property
    def lower_is_better(self) -> list[str]:
        """The labels of such scores."""
        return sorted({one.label for board in self.boards for one in board.score_info.values() if one.lower_is_better})

    def runs_of(self, label: str) -> dict[str, StoredRun]:
        """By subset. A mean of seeds is represented by its latest."""
        own = (rows[label] for rows in self.rows.values() if label in rows)
        return {subset: row.entry for row in own if row.entry for subset in row.subsets}

    def heat_map(self) -> list[HeatColumn]:
        columns = {part: info for board in self.boards for part, info in board.columns.items()}
        return [
            HeatColumn(column_heading(part, columns, board.weights), info, self._shades(board, part))
            for board in self.boards
            for part, info in board.columns.items()
        ]

    def _shades(self, board: Board, part: str) -> dict[str, Shade]:
        scores = {row: (row.subsets | row.pooled).get(part, {}) for row in self.rows[board].values()}
        values = {row: value for row, own in scores.items() if (value := own.get(board.score)) is not None}
        is_pooled = part not in board.weights
        spoilt = {row for row in values if part in row.contaminated or (is_pooled and row.contaminated)}
        merits = sorted({board.merit(scores[row]) for row in values if row not in spoilt})
        on_board = set(board.rows)
        shades = {}
        for row, value in values.items():
            if row in spoilt:
                heat = 0.0
            elif len(merits) > 1:
                heat = merits.index(board.merit(scores[row])) / (len(merits) - 1)
            else:
                heat = 0.5
            shades[row.label] = Shade(value, heat, row in on_board)
        return shades


def sections_of(task: Task, boards: Sequence[Board]) -> list[Section]:
    sections: dict[object, Section] = {}
    for board in boards:
        ranks_one_subset = board.scope in board.weights
        key = (board.setting, board.sample) if ranks_one_subset else board
        sections.setdefault(key, Section(_title(task, board), [])).boards.append(board)
    return list(sections.values())


def _beside(board: Board, row: Row) -> Row | None:
    """The row that the runs of another board's row would have on this board of one subset, if they are comparable."""
    subset, runs = board.scope, [entry.run for entry in row.entries]

    def is_comparable(run: Run) -> bool:
        if subset not in run.subsets or run.signature_of([subset]) != board.signature:
            return False
        allowed = (own.entry.run.results[subset].train_digest for own in board.rows if own.entry)
        return not board.train_digest or run.results[subset].train_digest in allowed

    if not runs or not all(map(is_comparable, runs)):
        return None
    values = [value for run in runs if (value := run.subsets[subset].get(board.score)) is not None]
    scores = {board.score: fmean(values) if len(values) == len(runs) else None}
    contaminated = [subset] if any(subset in run.contaminated for run in runs) else []
    return Row(
        system=row.system,
        label=row.label,
        overall=scores,
        subsets={subset: scores},
        entries=row.entries,
        contaminated=contaminated,
    )


def _title(task: Task, board: Board) -> str:
    """A board's setting in words. Its signature stands under the board."""
    data = "the sample" if board.sample else f"dataset {board.dataset}"
    words = [f"{board.split.capitalize()} split of {data}"]
    if board.phase:
        words.append(f"{board.phase} phase")
    words.append(f"{board.track} track")
    if board.scope and board.scope not in board.weights:
        words.append(board.scope)
    if size := board.training.get("train_size"):
        words.append(f"trained on {size:,} sentences")
    if sources := board.training.get("train_subsets"):
        words.append(f"trained on {sources.replace(',', ' and ')}")
    for part in board.distinctions:
        words += _in_words(task, *part.partition(":")[::2])
    return ", ".join(words)


def _in_words(task: Task, name: str, value: str) -> Iterator[str]:
    """A part of a signature. What is usual goes without saying."""
    if name == "protocol":
        protocols = value.split("+")
        where = " where a subset has no dev set" if "dev" in protocols else ""
        for protocol in protocols:
            if protocol == "holdout":
                yield f"held-out training sentences{where}"
            elif protocol.endswith("-fold"):
                yield f"{protocol} cross-validation{where}"
    elif name == "task":
        yield f"version {value.rpartition('@')[2]} of the task"
    elif name in _SIGNATURE_PARTS:
        yield f"{_SIGNATURE_PARTS[name]} {value[:6]}"
    elif value.lower() != str(getattr(task.options, name, None)).lower():
        switch = {"true": "on", "false": "off"}
        yield f"“{name.replace('_', ' ')}” {switch.get(value, value)}"
