"""Intervals and paired tests of stored runs. Either side of a test is one run, or several seeds by their mean."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

from sharedtask.contract.metric import ListMetric
from sharedtask.contract.task import Task
from sharedtask.results.measures import Measure, side_by_side
from sharedtask.results.resampling import RESAMPLES, Counted, Interval
from sharedtask.results.scores import join_counts, pooled_weights
from sharedtask.results.significance import Difference, Weights, paired_test, score_interval
from sharedtask.tracking.gold import GoldFinder
from sharedtask.tracking.lookup import StoredRun

Seeds = Sequence[StoredRun]


@dataclass(frozen=True)
class RunTests:
    """For one score, averaged over subsets with these weights."""

    task: Task
    finder: GoldFinder
    score: str
    weights: Weights

    def difference(
        self, a: Seeds, b: Seeds, *, resamples: int = RESAMPLES, seed: int = 0, intervals: bool = True
    ) -> tuple[Difference, dict[str, Difference]]:
        """B's score less A's: in the average, and in each subset and pooled group."""
        measures, (first, second) = self._tables(a, b)
        pairs = {part: (first[part], second[part]) for part in measures}
        return paired_test(measures, pairs, self._parts, resamples=resamples, seed=seed, intervals=intervals)

    def interval(self, runs: Seeds) -> Interval | None:
        measures, [tables] = self._tables(runs)
        return score_interval(measures, tables, self._parts)

    def resamples(self, run: StoredRun, wanted: int) -> int:
        """How many a test makes: a metric that scores whole lists sets its own limit."""
        metrics = (Measure.of(self.task, run.run, self.score, subset).metric for subset in self.weights)
        return min([wanted, *(metric.resamples or wanted for metric in metrics if isinstance(metric, ListMetric))])

    @property
    def _parts(self) -> dict[str, float]:
        return pooled_weights(self.task.rules, self.weights)

    def _tables(self, *sides: Seeds) -> tuple[dict[str, Measure], list[dict[str, Counted]]]:
        """By subset or pooled group: the measure of a side's mean score, and each side's seeds side by side.

        Sides with 2 and 3 seeds are both cut at 1/3, 1/2 and 2/3, so that each seed faces seeds of the other side and
        keeps its share of the mean.
        """
        cuts = sorted({Fraction(n, len(side)) for side in sides for n in range(len(side) + 1)})
        shares = tuple(float(end - start) for start, end in pairwise(cuts))
        first = sides[0][0].run
        measures = {part: Measure.of(self.task, first, self.score, part) for part in self._parts}
        tables: list[dict[str, Counted]] = [{} for _ in sides]
        for side, table in zip(sides, tables, strict=True):
            for part in measures:
                seeds = [self._counts(run, part, measures[part]) for run in side]
                table[part] = side_by_side([seeds[int(start * len(seeds))] for start in cuts[:-1]])
        return {part: replace(measure, shares=shares) for part, measure in measures.items()}, tables

    def _counts(self, run: StoredRun, part: str, measure: Measure) -> Counted:
        if part in self.weights:
            return self.finder.counts(self.task, run, part, measure)
        members = self.task.rules.groups[part]
        own = {member: Measure.of(self.task, run.run, measure.score, member) for member in members}
        return join_counts([self.finder.counts(self.task, run, member, own[member]) for member in members])
