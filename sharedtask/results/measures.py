"""One score of one metric, as a function of what the metric keeps of each sentence: its counts, or its items."""

from __future__ import annotations

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sharedtask.base.errors import SharedTaskError
from sharedtask.contract.metric import ListMetric, Metric, totals_of
from sharedtask.contract.task import Task
from sharedtask.results import resampling
from sharedtask.results.record import OUTSIDE, Run
from sharedtask.results.resampling import Counted
from sharedtask.results.scores import GOLD, PREDICTED, Counts
from sharedtask.text.columns import Floats

Resampled = dict[str, Floats]
"""Each score's value in every resample."""


@dataclass(frozen=True)
class Measure:
    metric: Metric
    score: str
    shares: tuple[float, ...] = ()
    """Where several seeds' counts stand `side_by_side`, the share of each in the mean of their scores."""

    @classmethod
    def of(cls, task: Task, run: Run, score: str, subset: str) -> Measure:
        """`subset` may also be a pooled group."""
        if score == task.rules.ranking.score:
            score = task.rules.ranking_score_of(subset)
        if score not in run.score_info:
            raise SharedTaskError(f"{run.system.name} has no {score}.\nScore it again, with `sharedtask rescore`.")
        name = run.score_info[score].metric
        if name == OUTSIDE:
            raise SharedTaskError(f"{score} was attached from outside, so it has no value for each sentence.")
        for metric in task.offers.metrics:
            if metric.name == name:
                return cls(metric.on(task.with_options(run.options), subset), score)
        raise SharedTaskError(f"the metric {name} is not installed.\nInstall its plugin to resample {score}.")

    def value(self, table: Counted) -> Floats:
        """The score of all of the table's sentences, as an array of one."""
        if isinstance(self.metric, ListMetric):
            return self._mean([scores_of_items(self.metric, [seed]) for seed in self._seeds(table)])
        return self.of_totals(totals_of(table))

    def of_totals(self, totals: Counted) -> Floats:
        return self._mean([scores_of_totals(self.metric, seed) for seed in self._seeds(totals)])

    def bootstrap(self, tables: Sequence[Counted], resamples: int, random: np.random.Generator) -> list[Floats]:
        """Each table's score over sentences drawn with replacement. All tables get the same draws."""
        if not isinstance(self.metric, ListMetric):
            return [self.of_totals(totals) for totals in resampling.bootstrap(tables, resamples, random)]
        draws = resampling.draws(tables[0], min(resamples, self.metric.resamples), random)
        values = [[self.value(resampling.take(table, rows)) for table in tables] for rows in draws]
        return [np.concatenate(column) for column in zip(*values, strict=True)]

    def exchange(self, a: Counted, b: Counted, resamples: int, random: np.random.Generator) -> list[Floats]:
        """Both systems' scores when each sentence's two outputs change places with probability one half."""
        if not isinstance(self.metric, ListMetric):
            return [self.of_totals(totals) for totals in resampling.exchange(a, b, resamples, random)]
        pairs = resampling.exchange_items(a, b, min(resamples, self.metric.resamples), random)
        values = [[self.value(table) for table in pair] for pair in pairs]
        return [np.concatenate(column) for column in zip(*values, strict=True)]

    def why_not_resampled(self, *tables: Counted) -> str:
        return why_not_resampled(self.metric, *tables)

    def counts(self, run: Run, counts: Mapping[str, Counts], subset: str) -> Counted:
        """A subset's counts, provided that the installed metric still makes the run's score of them."""
        own = counts.get(subset, {}).get(self.metric.name, {})
        logged = run.subsets[subset].get(self.score)
        try:
            score = self.value(own).item()
        except KeyError:
            score = math.inf
        if not np.isclose(score, math.nan if logged is None else logged, rtol=1e-6, equal_nan=True):
            raise SharedTaskError(
                f"the counts of {run.system.name} on {subset} no longer give its {self.score}: the metric "
                f"{self.metric.name} has changed.\nScore the run again, with `sharedtask rescore`."
            )
        return own

    def _seeds(self, table: Counted) -> list[Counted]:
        if not self.shares:
            return [table]
        seeds: list[dict[str, Floats]] = [{} for _ in self.shares]
        for key, values in table.items():
            place, _, name = key.partition("/")
            seeds[int(place)][name] = values
        return list(seeds)

    def _mean(self, seeds: Sequence[Resampled]) -> Floats:
        shared = [scores[self.score] * share for scores, share in zip(seeds, self.shares or [1.0], strict=True)]
        return np.asarray(np.sum(shared, axis=0))


def side_by_side(tables: Sequence[Counted]) -> Counted:
    """Several seeds' counts as one table, so that all of them get the same draws of sentences."""
    return {f"{place}/{name}": values for place, table in enumerate(tables) for name, values in table.items()}


def why_not_resampled(metric: Metric, *tables: Counted) -> str:
    if isinstance(metric, ListMetric) and not metric.resamples:
        return f"the metric {metric.name} declares that it cannot be resampled"
    return resampling.why_not_resampled(*tables)


def bootstrap_all(metric: Metric, table: Counted, resamples: int, subset: str) -> Resampled:
    """Like `Measure.bootstrap` with seed 0, for all of a metric's scores at once."""
    if isinstance(metric, ListMetric):
        draws = resampling.draws(table, min(resamples, metric.resamples), resampling.generator(0, subset))
        return scores_of_items(metric, (resampling.take(table, rows) for rows in draws))
    return scores_of_totals(metric, resampling.bootstrap_of_subset(table, resamples, subset))


def scores_of_totals(metric: Metric, totals: Counted) -> Resampled:
    shape = next((values.shape for values in totals.values()), (1,))
    try:
        with np.errstate(divide="ignore", invalid="ignore"):
            return {name: np.broadcast_to(np.asarray(v, float), shape) for name, v in metric.scores(totals).items()}
    except (TypeError, ValueError) as error:
        raise SharedTaskError(
            f"the metric {metric.name} cannot score resamples: {error}\n"
            "Each total is an array, so its `scores` must use arithmetic and `percent`, not `if`."
        ) from error


def scores_of_items(metric: ListMetric, tables: Iterable[Counted]) -> Resampled:
    """A resample on which the metric fails, as AUC does on one class alone, has no score."""
    rows: list[Mapping[str, float | None]] = []
    with np.errstate(divide="ignore", invalid="ignore"), warnings.catch_warnings(action="ignore"):
        for table in tables:
            try:
                rows.append(metric.score(table[GOLD].tolist(), table[PREDICTED].tolist()))
            except (ArithmeticError, ValueError):
                rows.append({})
    names = {name for row in rows for name in row}
    undefined = np.full(len(rows), np.nan)
    return defaultdict(lambda: undefined, {name: np.array([row.get(name) for row in rows], float) for name in names})
