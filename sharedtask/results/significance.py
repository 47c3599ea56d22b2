"""Intervals of a run's scores, and paired tests between two runs, for any metric."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from sharedtask.base.errors import SharedTaskError
from sharedtask.contract.metric import Metric, totals_of
from sharedtask.contract.task import Task
from sharedtask.results import resampling
from sharedtask.results.record import Run
from sharedtask.results.resampling import Counted, Interval
from sharedtask.results.scores import Counts, subset_weights
from sharedtask.text.columns import Floats

INTERVAL_RESAMPLES = 2_000
"""Every logged run pays for its own intervals, so they take fewer resamples than a test."""
Weights = Mapping[str, float]
"""Each subset's share of an average."""


class Intervals(Struct, kw_only=True):
    """A run's 95% intervals, by score."""

    overall: dict[str, Interval] = {}
    subsets: dict[str, dict[str, Interval]] = {}
    checked: bool = False
    """Whether those of too few sentences were left out. A stored run may have some."""


class Difference(Struct, kw_only=True):
    """B's score less A's. All but the two scores is `None` where one of them is undefined."""

    a: float | None
    b: float | None
    difference: float | None = None
    interval: Interval | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    """After Holm's correction, among the tests that were made together."""
    untested: str | None = None
    """Why a difference has no interval and no p-value."""

    @property
    def is_significant(self) -> bool:
        return self.p_adjusted is not None and self.p_adjusted < resampling.ALPHA


@dataclass(frozen=True)
class Measure:
    """One score of one metric."""

    metric: Metric
    score: str
    shares: tuple[float, ...] = ()
    """Where several seeds' counts stand `side_by_side`, the share of each in the mean of their scores."""

    @classmethod
    def of(cls, task: Task, run: Run, score: str) -> Measure:
        name = run.score_info[score].metric
        for metric in task.offers.metrics:
            if metric.name == name:
                return cls(metric, score)
        raise SharedTaskError(f"the metric {name} is not installed.\nInstall its plugin to resample {score}.")

    def __call__(self, totals: Counted) -> Floats:
        if not self.shares:
            return _scores(self.metric, totals)[self.score]
        seeds: dict[str, dict[str, Floats]] = {}
        for key, values in totals.items():
            place, _, name = key.partition("/")
            seeds.setdefault(place, {})[name] = values
        scores = {place: _scores(self.metric, own)[self.score] for place, own in seeds.items()}
        return _average(scores, {str(place): share for place, share in enumerate(self.shares)})

    def counts(self, run: Run, counts: Mapping[str, Counts], subset: str) -> Counted:
        """A subset's counts, provided that the installed metric still makes the run's score of them."""
        own = counts.get(subset, {}).get(self.metric.name, {})
        logged = run.subsets[subset][self.score]
        try:
            score = self(totals_of(own)).item()
        except KeyError:
            score = math.inf
        if not np.isclose(score, math.nan if logged is None else logged, rtol=1e-6, equal_nan=True):
            raise SharedTaskError(
                f"the counts of {run.system.name} on {subset} no longer give its {self.score}: the metric "
                f"{self.metric.name} has changed.\nScore the run again, with `sharedtask rescore`."
            )
        return own


def side_by_side(tables: Sequence[Counted]) -> Counted:
    """Several seeds' counts as one table, so that all of them get the same draws of sentences."""
    return {f"{place}/{name}": values for place, table in enumerate(tables) for name, values in table.items()}


def score_interval(measure: Measure, tables: Mapping[str, Counted], weights: Weights) -> Interval | None:
    """Of one score's weighted average, with the draws of `run_intervals`."""
    weighed = {subset: tables[subset] for subset, weight in weights.items() if weight}
    if any(resampling.why_not_resampled(table) for table in weighed.values()):
        return None
    resampled = {subset: measure(_bootstrap(table, subset)) for subset, table in weighed.items()}
    return resampling.interval(_average(resampled, weights))


def run_intervals(task: Task, run: Run, counts: Mapping[str, Counts]) -> Intervals:
    """Of every score whose metric is installed: per subset, and for the task's average."""
    weights = subset_weights(task.rules, run.subsets)
    resampled: dict[str, dict[str, Floats]] = {}
    for subset in weights:
        resampled[subset] = {}
        for metric in task.offers.metrics:
            table = counts[subset].get(metric.name, {})
            if not resampling.why_not_resampled(table):
                with suppress(SharedTaskError):  # a metric that cannot be resampled costs only its own intervals
                    resampled[subset] |= _scores(metric, _bootstrap(table, subset))
    weighed = [subset for subset, weight in weights.items() if weight]
    shared = [name for name in run.score_info if weighed and all(name in resampled[subset] for subset in weighed)]
    overall = {name: _average({subset: resampled[subset][name] for subset in weighed}, weights) for name in shared}
    subsets = {subset: _intervals(scores) for subset, scores in resampled.items()}
    return Intervals(overall=_intervals(overall), subsets=subsets, checked=True)


def paired_test(
    measure: Measure,
    pairs: Mapping[str, tuple[Counted, Counted]],
    weights: Weights,
    *,
    resamples: int = resampling.RESAMPLES,
    seed: int = 0,
    intervals: bool = True,
) -> tuple[Difference, dict[str, Difference]]:
    """The difference in the weighted average, and in each subset. Sentences never leave their subset."""
    scores = {subset: [measure(totals_of(counts)) for counts in pair] for subset, pair in pairs.items()}
    reasons = {subset: resampling.why_not_resampled(*pair) for subset, pair in pairs.items()}
    rows: dict[str, list[Floats]] = {}
    subsets = {}
    for subset, (a, b) in pairs.items():
        if reasons[subset]:
            subsets[subset] = _difference(*scores[subset], untested=reasons[subset])
            continue
        random = resampling.generator(seed, subset)
        resampled = [resampling.exchange(a, b, resamples, random)]
        if intervals:
            first, second = resampling.bootstrap([a, b], resamples, random)
            resampled.append((first, second))
        rows[subset] = [measure(second) - measure(first) for first, second in resampled]
        subsets[subset] = _difference(*scores[subset], *rows[subset])
    # One subset that cannot be resampled leaves the average's spread unknown.
    if blocking := [subset for subset, weight in weights.items() if weight and reasons[subset]]:
        return _difference(*_averages(scores, weights), untested=f"on {blocking[0]} {reasons[blocking[0]]}"), subsets
    return _difference(*_averages(scores, weights), *_averages(rows, weights)), subsets


def adjust(family: list[Difference]) -> None:
    """Enter Holm's p-values in tests that are read together."""
    tested = [(test, test.p_value) for test in family if test.p_value is not None]
    for (test, _), adjusted in zip(tested, resampling.holm([p for _, p in tested]), strict=True):
        test.p_adjusted = adjusted


def _difference(
    a: Floats,
    b: Floats,
    exchanged: Floats | None = None,
    bootstrapped: Floats | None = None,
    *,
    untested: str | None = None,
) -> Difference:
    first, second = (score.item() if np.isfinite(score).all() else None for score in (a, b))
    if first is None or second is None:
        return Difference(a=first, b=second)
    if exchanged is None:
        return Difference(a=first, b=second, difference=second - first, untested=untested)
    interval = None if bootstrapped is None else resampling.interval(bootstrapped)
    p_value = resampling.p_value(second - first, exchanged)
    return Difference(a=first, b=second, difference=second - first, interval=interval, p_value=p_value)


def _bootstrap(table: Counted, subset: str) -> Counted:
    return resampling.bootstrap([table], INTERVAL_RESAMPLES, resampling.generator(0, subset))[0]


def _scores(metric: Metric, totals: Counted) -> dict[str, Floats]:
    shape = next((values.shape for values in totals.values()), (1,))
    try:
        with np.errstate(divide="ignore", invalid="ignore"):
            return {name: np.broadcast_to(np.asarray(v, float), shape) for name, v in metric.scores(totals).items()}
    except (TypeError, ValueError) as error:
        raise SharedTaskError(
            f"the metric {metric.name} cannot score resamples: {error}\n"
            "Each total is an array, so its `scores` must use arithmetic and `percent`, not `if`."
        ) from error


def _average(scores: Mapping[str, Floats], weights: Weights) -> Floats:
    return np.sum([scores[subset] * weight for subset, weight in weights.items() if weight], axis=0)  # type: ignore[no-any-return]


def _averages(rows: Mapping[str, list[Floats]], weights: Weights) -> list[Floats]:
    return [_average(dict(zip(rows, column, strict=True)), weights) for column in zip(*rows.values(), strict=True)]


def _intervals(scores: Mapping[str, Floats]) -> dict[str, Interval]:
    return {name: found for name, values in scores.items() if (found := resampling.interval(values))}
