"""Each system's score by the size of its training data."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from sharedtask.analysis.results_table import TableRow
from sharedtask.analysis.seeds import setting_of
from sharedtask.analysis.table_rows import comparable_groups
from sharedtask.analysis.tabulating import standing, tabulate
from sharedtask.contract.task import Task
from sharedtask.display.charts import Dot, Plot
from sharedtask.display.tables import Cell, Table
from sharedtask.results.labels import labels_of
from sharedtask.results.record import ScoreInfo
from sharedtask.tracking.lookup import LoggedRuns, StoredRun


class Point(NamedTuple):
    train_size: int | None
    """In sentences; `None` is all of the training data."""
    mean: float
    sd: float | None
    runs: int


@dataclass(frozen=True)
class LearningCurves:
    """Curves whose scores are comparable."""

    title: str
    score_info: ScoreInfo
    subsets: list[str]
    """Those that each score is averaged over."""
    by_system: dict[str, list[Point]]
    """By label, each from the smallest size up."""

    def table(self) -> Table:
        headings = ["System", "Training sentences", self.score_info.label, "sd", "Seeds"]
        table = Table(self.title, headings, captions=[f"On {', '.join(self.subsets)}."], key_columns=2)
        for label, points in self.by_system.items():
            for point in points:
                figures = [Cell(value, digits=self.score_info.decimals) for value in (point.mean, point.sd)]
                table.rows.append([label, point.train_size or "all", *figures, point.runs])
        return table

    def plot(self) -> Plot:
        """Sizes on a logarithmic scale. All of the data, whose size differs by subset, stands one step further."""
        sizes = {point.train_size for points in self.by_system.values() for point in points}
        places: dict[int | None, float] = {size: math.log(size) for size in sorted(filter(None, sizes))}
        if None in sizes:
            first, last = min(places.values(), default=0), max(places.values(), default=0)
            places[None] = last + max((last - first) / 3, 1)
        series = {
            label: [Dot(places[point.train_size], point.mean, point.sd) for point in points]
            for label, points in self.by_system.items()
        }
        ticks = {place: f"{size:,}" if size else "all" for size, place in places.items()}
        return Plot("Training sentences", ticks, series)


def learning_curves(
    task: Task, split: str | None = None, dataset: str | None = None, track: str | None = None
) -> list[LearningCurves]:
    """Of the logged runs: for each data and choice of subsets, the systems that were trained on two sizes or more."""
    entries = standing(LoggedRuns(task, split, dataset, track).entries)
    trained = [entry for entry in entries if entry.run.train_on and entry.run.subsets and not entry.run.failed]
    found = []
    for group in comparable_groups(entry for entry in trained if not entry.run.contaminated):
        for subsets in dict.fromkeys(tuple(sorted(entry.run.subsets)) for entry in group if entry.run.train_size):
            curves = _curves(task, group, list(subsets))
            if curves.by_system:
                found.append(curves)
    return found


def _curves(task: Task, entries: list[StoredRun], subsets: list[str]) -> LearningCurves:
    table = tabulate(task, entries, subsets=subsets)
    by_setting: dict[str, list[tuple[TableRow, Point]]] = {}
    for row in sorted(table.rows, key=lambda row: row.run.train_size or math.inf):
        if row.overall and row.overall.mean is not None:
            point = Point(row.run.train_size, row.overall.mean, row.overall.sd, len(row.entries))
            by_setting.setdefault(setting_of(row.run), []).append((row, point))
    curves = [curve for curve in by_setting.values() if len(curve) > 1]
    runs = [msgspec.structs.replace(curve[0][0].run, train_size=None) for curve in curves]
    labels = labels_of(runs, (), means=range(len(runs)))
    by_system = {label: [point for _, point in curve] for label, curve in zip(labels, curves, strict=True)}
    return LearningCurves(table.title, table.score_info, subsets, by_system)
