"""What the paper's table holds, and how it is shown."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from sharedtask.analysis.comparison_result import SIGNIFICANT
from sharedtask.analysis.score_columns import column_heading
from sharedtask.display.tables import Cell, Table, p_cell
from sharedtask.results.record import Run, ScoreInfo
from sharedtask.results.significance import Difference
from sharedtask.tracking.lookup import StoredRun

_DECIMALS_THAT_RANK = 9


@dataclass
class Figure:
    """A score over a configuration's seeds."""

    mean: float | None
    """`None` if it is undefined."""
    sd: float | None = None
    """The sample standard deviation; `None` for a single run."""
    test: Difference | None = None
    """Against the baseline."""
    is_best: bool = False

    def as_json(self) -> dict[str, Any]:
        value: dict[str, Any] = {"mean": self.mean, "sd": self.sd, "best": self.is_best}
        if test := self.test:
            value |= {"difference": test.difference, "p_value": test.p_value, "p_adjusted": test.p_adjusted}
            value["significant"] = test.is_significant
        return value


@dataclass(frozen=True)
class _MeanCell(Cell):
    sd: float | None = None

    def text(self, thousands: bool = True) -> str:
        mean = super().text(thousands)
        return mean if self.sd is None else f"{mean} ± {self.sd:.{self.digits}f}"


@dataclass(eq=False, kw_only=True)
class TableRow:
    """One configuration of a system, or one team."""

    entries: list[StoredRun] = field(repr=False)
    """One for each seed, oldest first."""
    label: str = ""
    overall: Figure | None = None
    """`None` if it lacks one of the table's subsets."""
    subsets: dict[str, Figure] = field(default_factory=dict)
    pooled: dict[str, Figure] = field(default_factory=dict)
    may_be_best: bool = True

    @property
    def run(self) -> Run:
        """Its latest run."""
        return self.entries[-1].run

    @property
    def seeds(self) -> list[int]:
        return sorted(entry.run.seed for entry in self.entries if entry.run.seed is not None)

    def figure(self, part: str | None) -> Figure | None:
        """On a subset or a pooled group; with `None`, the average."""
        return self.overall if part is None else (self.subsets | self.pooled).get(part)

    def as_json(self) -> dict[str, Any]:
        run = self.run
        return {
            "system": run.system.name,
            "label": self.label,
            "team": run.receipt.team if run.receipt else None,
            "seeds": self.seeds,
            "overall": (self.overall or Figure(None)).as_json(),
            "subsets": {subset: figure.as_json() for subset, figure in self.subsets.items()},
            "pooled": {group: figure.as_json() for group, figure in self.pooled.items()},
            "params": run.system.shareable().params,
            "train_size": run.train_size,
            "train_subsets": run.train_subsets,
            "run_ids": [run_id for entry in self.entries for run_id in entry.run_ids],
        }


@dataclass(kw_only=True)
class ResultsTable:
    """Systems by subsets, with each configuration's mean over its seeds."""

    task: str
    score: str
    score_info: ScoreInfo
    subsets: list[str]
    columns: dict[str, ScoreInfo]
    """The score of each subset and pooled group."""
    rows: list[TableRow]
    baseline: TableRow | None = None
    captions: list[str] = field(default_factory=list)
    """What a reader of the table must know."""
    notes: list[str] = field(default_factory=list)
    """What its author should know."""

    @property
    def title(self) -> str:
        run = self.rows[-1].run
        data = "SAMPLE DATA" if run.sample else f"dataset {run.dataset}"
        return f"{self.score_info.label} on {self.task}: {data}, {run.split}"

    def mark_best(self) -> None:
        sign = -1 if self.score_info.lower_is_better else 1
        for part in (*self.columns, None):
            figures = [figure for row in self.rows if row.may_be_best and (figure := row.figure(part))]
            merits = [(round(sign * f.mean, _DECIMALS_THAT_RANK), f) for f in figures if f.mean is not None]
            best = max((merit for merit, _ in merits), default=None)
            for merit, figure in merits:
                figure.is_best = merit == best

    def as_json(self) -> dict[str, Any]:
        run = self.rows[-1].run
        return {
            "task": self.task,
            "dataset": run.dataset,
            "split": run.split,
            "score": self.score,
            "lower_is_better": self.score_info.lower_is_better,
            "subsets": self.subsets,
            "baseline": self.baseline.label if self.baseline else None,
            "rows": [row.as_json() for row in self.rows],
            "captions": self.captions,
            "notes": self.notes,
        }

    def tables(self) -> list[Table]:
        headings = [heading for heading, _, _ in self._shown()]
        table = Table(self.title, ["System", *headings], captions=self.captions)
        for row in self.rows:
            table.rows.append([row.label, *(self._cell(row.figure(part), info) for _, part, info in self._shown())])
        return [table]

    def flat_table(self) -> Table:
        """With one value in each cell, for a spreadsheet."""
        table = Table(self.title, ["System", "Runs"], [[row.label, len(row.entries)] for row in self.rows])
        for heading, part, info in self._shown():
            table.headings += [heading, f"{heading} sd"]
            if self.baseline:
                table.headings.append(f"{heading} Holm p")
            for row, cells in zip(self.rows, table.rows, strict=True):
                figure = row.figure(part) or Figure(None)
                cells += [Cell(figure.mean, digits=info.decimals), Cell(figure.sd, digits=info.decimals)]
                if self.baseline:
                    cells.append(p_cell(figure.test.p_adjusted if figure.test else None))
        return table

    def _shown(self) -> list[tuple[str, str | None, ScoreInfo]]:
        """Each column's heading, its subset or group, and its score. One subset needs no average."""
        shown: list[tuple[str, str | None, ScoreInfo]] = [
            (column_heading(part, self.columns, self.subsets), part, info) for part, info in self.columns.items()
        ]
        if len(self.subsets) > 1:
            shown.append(("Average", None, self.score_info))
        return shown

    def _cell(self, figure: Figure | None, info: ScoreInfo) -> Cell:
        if figure is None:
            return Cell(None)
        mark = SIGNIFICANT if figure.test and figure.test.is_significant else ""
        mean = math.nan if figure.mean is None else figure.mean
        return _MeanCell(mean, figure.is_best and len(self.rows) > 1, mark, info.decimals, figure.sd)
