"""The intervals and tie tests of a board's rows, each of which is one run or the mean of several seeds."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import zip_longest
from statistics import fmean

from sharedtask.analysis.boards import Board, Row
from sharedtask.analysis.run_tests import RunTests
from sharedtask.analysis.score_columns import why_outside
from sharedtask.base.errors import SharedTaskError
from sharedtask.contract.task import Task
from sharedtask.results.resampling import Interval
from sharedtask.results.significance import Difference
from sharedtask.results.token_blocks import FEWEST_UNITS
from sharedtask.tracking.gold import GoldFinder
from sharedtask.tracking.lookup import StoredRun


@dataclass(frozen=True)
class BoardSignificance:
    """Resamples the rows of one board."""

    task: Task
    board: Board
    finder: GoldFinder

    def difference(self, a: Row, b: Row) -> Difference:
        """The paired test of two ranked rows. For single runs it gives the p-value that `compare` does."""
        if reason := why_outside(self.board.columns.values()):
            return Difference(a=a.overall.get(self.board.score), b=b.overall.get(self.board.score), untested=reason)
        return self._tests.difference(a.entries, b.entries, intervals=False)[0]

    def fill_in(self, tested: int, has_own_average: bool) -> None:
        """Give each row its interval, and test the first `tested` ranked rows against the next.

        Intervals were logged with each run. Those of means and other averages, and the tests, need counts.
        """
        board = self.board
        if reason := why_outside(board.columns.values()):
            board.notes.append(f"No intervals and no tests: {reason}.")
            return
        for row in board.rows:
            if row.entry and not row.is_mean:
                row.interval = self._logged_interval(row, row.entry, has_own_average)
        ranked = [row for row in board.rows if row.rank and row.entry]
        first = ranked[:tested]
        untested: dict[str, list[str]] = {}
        for row, below in zip_longest(first, first[1:]):
            try:
                if row.interval is None:
                    row.interval = self._tests.interval(row.entries)
                    row.is_resampled = True
                if below:
                    difference = self.difference(below, row)
                    row.p_value_next = difference.p_value
                    if difference.untested:
                        untested.setdefault(f"{difference.untested}.", []).append(row.label)
            except SharedTaskError as error:
                untested.setdefault(" ".join(str(error).splitlines()), []).append(row.label)
        board.notes += [f"Not tested for a tie: {', '.join(labels)}, since {why}" for why, labels in untested.items()]
        if len(ranked) > max(tested, 1):
            board.notes.append(f"Only the first {len(first)} runs are tested for ties; --tested changes that.")
        self._average_logged_intervals(has_own_average)

    def _average_logged_intervals(self, has_own_average: bool) -> None:
        """Give a mean that was not resampled its seeds' mean interval, which errs on the wide side."""
        labels = []
        for row in self.board.rows:
            if row.is_mean and not row.is_resampled:
                found = [one for entry in row.entries if (one := self._logged_interval(row, entry, has_own_average))]
                if len(found) == len(row.entries):
                    row.interval = fmean(low for low, _ in found), fmean(high for _, high in found)
                    labels.append(row.label)
        if labels:
            self.board.notes.append(f"The interval is the mean of the seeds' logged ones for {', '.join(labels)}.")

    def _logged_interval(self, row: Row, entry: StoredRun, has_own_average: bool) -> Interval | None:
        is_too_small = any(entry.run.results[subset].sentences < FEWEST_UNITS for subset in row.subsets)
        if is_too_small and not entry.intervals.checked:
            return None
        if len(row.subsets) == 1:
            return entry.intervals.subsets.get(next(iter(row.subsets)), {}).get(self.board.score)
        return None if has_own_average else entry.intervals.overall.get(self.board.score)

    @property
    def _tests(self) -> RunTests:
        return RunTests(self.task, self.finder, self.board.score, self.board.weights)
