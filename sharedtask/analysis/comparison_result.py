"""What a comparison holds, and how it is shown."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import msgspec

from sharedtask.analysis.score_columns import column_heading, interval_cell
from sharedtask.display.tables import Cell, Table, p_cell
from sharedtask.results.labels import short_id
from sharedtask.results.record import Run, ScoreInfo
from sharedtask.results.resampling import ALPHA
from sharedtask.results.significance import Difference

SIGNIFICANT = "*"


class Change(msgspec.Struct, kw_only=True):
    """A mistake that only one of two runs makes, and how often."""

    subset: str
    input: str
    gold: str
    mistake: str
    times: int
    context: str


class Changes(msgspec.Struct, kw_only=True):
    """The mistakes that only one of two runs makes."""

    count: int
    by_subset: dict[str, int]
    examples: list[Change]
    """The most frequent ones."""


@dataclass
class Side:
    """One run or, oldest first, the seeds whose mean is compared."""

    runs: list[Run]
    label: str
    deviation: float | None = None
    """The sample standard deviation of the seeds' scores."""

    def describe(self, decimals: int) -> str:
        if len(self.runs) == 1:
            return f"the run {short_id(self.runs[0])}"
        spread = "" if self.deviation is None else f" (sd {self.deviation:.{decimals}f})"
        return f"the mean of {len(self.runs)} seeds{spread}"

    def as_json(self) -> dict[str, Any]:
        run = self.runs[-1]
        return {
            "system": run.system.name,
            "label": self.label,
            "run_id": run.run_id,
            "track": run.track,
            "contaminated": list(run.contaminated),
            "seeds": sorted(each.seed for each in self.runs if each.seed is not None),
            "run_ids": [each.run_id for each in self.runs],
            "sd": self.deviation,
        }


@dataclass
class Contrast:
    """One side against the baseline."""

    b: Side
    overall: Difference
    subsets: dict[str, Difference]
    fixed: Changes | None = None
    """`None` without the gold."""
    broke: Changes | None = None
    pooled: dict[str, Difference] = field(default_factory=dict)
    """Of the pooled groups that the subsets hold whole."""

    @property
    def parts(self) -> dict[str, Difference]:
        return self.subsets | self.pooled

    @property
    def run(self) -> Run:
        """B's latest."""
        return self.b.runs[-1]

    @property
    def label(self) -> str:
        return self.b.label

    def as_json(self) -> dict[str, Any]:
        parts = {"overall": self.overall, "subsets": self.subsets, "pooled": self.pooled}
        changes = {"fixed": self.fixed, "broke": self.broke}
        return {"b": self.b.as_json(), **msgspec.to_builtins(parts), **msgspec.to_builtins(changes)}


@dataclass
class Comparison:
    """One or more runs, each tested against a baseline."""

    a: Side
    score: str
    score_info: ScoreInfo
    columns: dict[str, ScoreInfo]
    """What the score is on each subset and pooled group."""
    contrasts: list[Contrast]
    resamples: int
    seed: int
    notes: list[str] = field(default_factory=list)

    @property
    def baseline(self) -> Run:
        """A's latest run."""
        return self.a.runs[-1]

    @property
    def label(self) -> str:
        return self.a.label

    @property
    def overall(self) -> Difference:
        """Of B against A."""
        return self.contrasts[0].overall

    @property
    def subsets(self) -> dict[str, Difference]:
        return self.contrasts[0].subsets

    def as_json(self) -> dict[str, Any]:
        """B against A at the top level, and any further runs against A under `others`."""
        first, *others = self.contrasts
        return {
            "task": self.baseline.task,
            "dataset": self.baseline.dataset,
            "split": self.baseline.split,
            "score": self.score,
            "signature": self.baseline.signature_of(self.subsets),
            "lower_is_better": self.score_info.lower_is_better,
            "resamples": self.resamples,
            "seed": self.seed,
            "a": self.a.as_json(),
            **first.as_json(),
            "others": [contrast.as_json() for contrast in others],
            "notes": self.notes,
        }

    def tables(self) -> list[Table]:
        tables = []
        for contrast in self.contrasts:
            tables += [self._differences(contrast), *self._changes(contrast)]
        return tables

    def flat_table(self) -> Table:
        """Every difference in one table, with one value in each cell, for a spreadsheet."""
        headings = ["A", "B", "Subset", "Score of A", "Score of B", "Difference", "Low", "High", "p", "Holm p"]
        table = Table(self.score_info.label, headings)
        for contrast in self.contrasts:
            for name, test in [*contrast.parts.items(), ("overall", contrast.overall)]:
                decimals = self.columns.get(name, self.score_info).decimals
                values = [test.a, test.b, test.difference, *(test.interval or (None, None))]
                figures = [Cell(value, digits=decimals) for value in values]
                table.rows.append(
                    [self.label, contrast.label, name, *figures, p_cell(test.p_value), p_cell(test.p_adjusted)]
                )
        return table

    def verdict(self, contrast: Contrast) -> str:
        test = contrast.overall
        label = self.score_info.label
        if any(subset in run.contaminated for run in (self.baseline, contrast.run) for subset in contrast.subsets):
            return "No verdict: a contaminated run's score says nothing about how good its system is."
        if test.untested:
            return f"No interval and no p: {test.untested}."
        if test.difference is None or test.p_adjusted is None:
            return f"{label} is undefined here, so the runs cannot be tested on it."
        p = f"p = {p_cell(test.p_adjusted).text()}"
        if not test.is_significant:
            return f"{contrast.label} and {self.label} do not differ significantly in {label} ({p})."
        direction = "better" if (test.difference < 0) == self.score_info.lower_is_better else "worse"
        gap = f"{abs(test.difference):.{self.score_info.decimals}f}"
        return f"{contrast.label} is {direction} than {self.label} by {gap} {label} ({p})."

    def _differences(self, contrast: Contrast) -> Table:
        run = self.baseline
        several = len(contrast.subsets) > 1
        corrected = several or len(self.contrasts) > 1
        data = "SAMPLE DATA" if run.sample else f"dataset {run.dataset}"
        title = f"{self.score_info.label} of {contrast.label} (B) against {self.label} (A): {data}, {run.split}"
        table = Table(title, ["Subset", "A", "B", "B - A", "95% interval", "p"])
        if corrected:
            table.headings.append("Holm p")
        for subset, test in contrast.parts.items():
            heading = column_heading(subset, self.columns, contrast.subsets)
            table.rows.append(self._row(heading, test, corrected, self.columns[subset].decimals))
        if several:
            table.footer = [self._row("average", contrast.overall, corrected, self.score_info.decimals)]
        method = f"paired randomization test over sentences, {self.resamples:,} resamples, seed {self.seed}"
        holm = ", after Holm's correction" if corrected else ""
        table.captions = [self.verdict(contrast)]
        if any(test.p_value is not None for test in contrast.subsets.values()):
            table.captions.append(f"{SIGNIFICANT} p < {ALPHA}{holm} ({method}).")
        if pooled := [group for group in self.columns if group not in contrast.subsets]:
            table.captions.append(f"In the average, these groups are each scored as one text: {', '.join(pooled)}.")
        a, b = (side.describe(self.score_info.decimals) for side in (self.a, contrast.b))
        table.captions.append(f"A is {a}, and B is {b}.")
        if len(self.a.runs) > 1 or len(contrast.b.runs) > 1:
            table.captions.append(
                "A mean's interval and test cover the choice of sentences; sd is the spread over seeds."
            )
        if contrast.fixed and contrast.broke:
            table.captions.append(f"B fixed {contrast.fixed.count:,} and broke {contrast.broke.count:,}.")
        return table

    def _row(self, name: str, test: Difference, corrected: bool, decimals: int) -> list[Any]:
        gain = test.difference or 0
        if self.score_info.lower_is_better:
            gain = -gain
        a, b, difference = (math.nan if value is None else value for value in (test.a, test.b, test.difference))
        row = [
            name,
            Cell(a, bold=gain < 0, digits=decimals),
            Cell(b, bold=gain > 0, digits=decimals),
            Cell(difference, mark=SIGNIFICANT if test.is_significant else "", digits=decimals),
            interval_cell(test.interval, decimals),
            p_cell(test.p_value),
        ]
        if corrected:
            row.append(p_cell(test.p_adjusted))
        return row

    def _changes(self, contrast: Contrast) -> list[Table]:
        tables = []
        for verb, side, changes in (("fixed", "A", contrast.fixed), ("broke", "B", contrast.broke)):
            if changes and changes.examples:
                headings = ["Subset", "Input", "Gold", f"{side} gave", "Times", "For example"]
                rows = [list(msgspec.structs.astuple(change)) for change in changes.examples]
                if not any(row[-1] for row in rows):
                    headings = headings[:-1]
                    rows = [row[:-1] for row in rows]
                tables.append(Table(f"What {contrast.label} {verb} most often", headings, rows, key_columns=2))
        return tables
