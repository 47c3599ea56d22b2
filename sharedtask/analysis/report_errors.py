"""The errors in a section of a report: views to browse, and every mistake and grid as its script reads them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sharedtask.analysis.run_views import mistakes_of, views_across
from sharedtask.contract.mistakes import Mistakes
from sharedtask.contract.task import Task
from sharedtask.display.views import Grid, View
from sharedtask.tracking.gold import GoldFinder
from sharedtask.tracking.lookup import StoredRun

ALL_SUBSETS = "all subsets"
# What keeps a section's size in bounds. Its runs and subsets get equal shares.
MOST_CONTEXTS = 12_000
MOST_CHARACTERS = 16_000_000


class ShownView(NamedTuple):
    view: View
    grids: list[int | None]
    """Positions in `ErrorBrowser.grids`: of the view itself if it is a grid, or else of each row's."""


class Panel(NamedTuple):
    """What is shown for one choice of a system and a subset."""

    label: str
    subset: str
    choices: list[str]
    """The choices of a subset that lead to it."""
    views: list[ShownView]


@dataclass
class ErrorBrowser:
    """Without `examples`, it holds no gold."""

    task: Task
    finder: GoldFinder
    limit: int
    examples: bool
    shares: int
    """How many pairs of a run and a subset will be added."""
    panels: list[Panel] = field(default_factory=list)
    mistakes: list[dict[str, Any]] = field(default_factory=list)
    grids: list[dict[str, Any]] = field(default_factory=list)

    def add(self, label: str, runs: Mapping[str, StoredRun]) -> None:
        """Add a system, with its run on each subset."""
        outputs = {subset: self.finder.output(self.task, entry, subset) for subset, entry in runs.items()}
        choices = {subset: [subset] for subset in runs}
        if len(runs) > 1:
            choices = {ALL_SUBSETS: list(runs)} | choices
        for name, members in choices.items():
            scored = [(runs[subset], outputs[subset]) for subset in members]
            views = views_across(self.task, scored, self.finder, self.limit if self.examples else 0)
            shown = self._with_grids([view for view in views if self.examples or not view.reveals_gold])
            self.panels.append(Panel(label, name, [name] if len(runs) > 1 else [name, ALL_SUBSETS], shown))
        if self.examples and self.limit:
            for subset, entry in runs.items():
                mistakes = mistakes_of(self.finder.task_of(self.task, entry.run), outputs[subset], {})
                self.mistakes.append({"system": label, "subset": subset} | self._listed(mistakes))

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(panel.label for panel in self.panels))

    @property
    def subsets(self) -> list[str]:
        names = dict.fromkeys(panel.subset for panel in self.panels)
        return sorted(names, key=lambda name: name != ALL_SUBSETS)

    def _listed(self, mistakes: Mistakes) -> dict[str, Any]:
        """Columns with a row for each distinct mistake, the commonest first. Only the first rows have a context."""
        _, firsts, times = np.unique(mistakes.confusions, return_index=True, return_counts=True)
        order = np.lexsort((firsts, -times))
        firsts, times = firsts[order], times[order]
        rows, *texts = mistakes.columns(firsts)
        characters = np.cumsum(sum(np.fromiter(map(len, column), int, len(rows)) for column in texts))
        kept = int(characters.searchsorted(MOST_CHARACTERS // self.shares, "right"))
        in_context = firsts[: min(kept, MOST_CONTEXTS // self.shares)].tolist()
        return {
            "total": len(mistakes),
            "times": times[:kept].tolist(),
            "rows": rows[:kept],
            "texts": [column[:kept] for column in texts],
            "contexts": [mistakes.describe(index).context for index in in_context],
        }

    def _with_grids(self, views: Sequence[View]) -> list[ShownView]:
        """A grid that a row leads to is not shown a second time as a view."""
        of_rows = [list(map(view.grid_of, range(len(view.table.rows)))) if view.grid_of else [] for view in views]
        titles = {grid.title for grids in of_rows for grid in grids if grid}
        shown = []
        for view, grids in zip(views, of_rows, strict=True):
            if not isinstance(view.table, Grid):
                shown.append(ShownView(view, [self._keep(grid) if grid else None for grid in grids]))
            elif view.table.title not in titles:
                shown.append(ShownView(view, [self._keep(view.table)]))
        return shown

    def _keep(self, grid: Grid) -> int:
        numbers = {mark.symbol: number for number, mark in enumerate(grid.marks)}
        cells = [
            (row, column, numbers[symbol])
            for row, symbols in enumerate(grid.rows)
            for column, symbol in enumerate(symbols[1:])
            if symbol in numbers
        ]
        labels = {"rows": [str(row[0]) for row in grid.rows], "columns": grid.headings[1:]}
        self.grids.append({"title": grid.title, "marks": grid.marks, "cells": cells} | labels)
        return len(self.grids) - 1
