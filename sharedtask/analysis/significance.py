"""Intervals of a run's scores, and paired tests between two runs, for any metric."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import Struct

from sharedtask.analysis import resampling
from sharedtask.analysis.resampling import Counted, Interval
from sharedtask.columns import Floats
from sharedtask.errors import SharedTaskError
from sharedtask.metric import Metric, totals_of
from sharedtask.record import Run
from sharedtask.registry import registry
from sharedtask.scoring import Counts, subset_weights
from sharedtask.task import Task

INTERVAL_RESAMPLES = 2_000
"""Every logged run pays for its own intervals, so they take fewer resamples than a test."""
Weights = Mapping[str, float]
"""Each subset's share of an average."""


class Intervals(Struct, kw_only=True):
    """A run's 95% intervals, by score."""

    overall: dict[str, Interval] = {}
    subsets: dict[str, dict[str, Interval]] = {}


class Difference(Struct, kw_only=True):
    """B's score less A's. All but the two scores is `None` where one of them is undefined."""

    a: float | None
    b: float | None
    difference: float | None = None
    interval: Interval | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    """After Holm's correction, among the tests that were made together."""

    @property
    def is_significant(self) -> bool:
        return self.p_adjusted is not None and self.p_adjusted < resampling.ALPHA


@dataclass(frozen=True)
class Measure:
    """One score of one metric."""

    metric: Metric
    score: str

    @classmethod
    def of(cls, task: Task, run: Run, score: str) -> Measure:
        name = run.score_info[score].metric
        for metric in registry().metrics(task):
            if metric.name == name:
                return cls(metric, score)
        raise SharedTaskError(f"the metric {name} is not installed.\nInstall its plugin to resample {score}.")

    def __call__(self, totals: Counted) -> Floats:
        return _scores(self.metric, totals)[self.score]

    def counts(self, run: Run, counts: Mapping[str, Counts], subset: str) -> Counted:
        """A subset's counts, provided that the installed metric still makes the run's score of them."""
        own, logged = counts.get(subset, {}).get(self.metric.name, {}), run.subsets[subset][self.score]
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


def run_intervals(task: Task, run: Run, counts: Mapping[str, Counts], weights: Weights | None = None) -> Intervals:
    """Of every score whose metric is installed: per subset, and for the task's average or the one given."""
    weights = weights or subset_weights(task.rules, run.subsets)
    resampled: dict[str, dict[str, Floats]] = {}
    for subset in weights:
        metrics = [metric for metric in registry().metrics(task) if counts[subset].get(metric.name)]
        tables, random = [counts[subset][metric.name] for metric in metrics], resampling.generator(0, subset)
        totals = resampling.bootstrap(tables, INTERVAL_RESAMPLES, random) if tables else []
        resampled[subset] = {}
        for metric, summed in zip(metrics, totals, strict=True):
            try:
                resampled[subset] |= _scores(metric, summed)
            except SharedTaskError:
                continue  # a metric that cannot be resampled costs only its own intervals
    weighed = [subset for subset, weight in weights.items() if weight]
    shared = [name for name in run.score_info if weighed and all(name in resampled[subset] for subset in weighed)]
    overall = {name: _average({subset: resampled[subset][name] for subset in weighed}, weights) for name in shared}
    return Intervals(overall=_intervals(overall), subsets={s: _intervals(row) for s, row in resampled.items()})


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
    rows: dict[str, list[Floats]] = {}
    for subset, (a, b) in pairs.items():
        random = resampling.generator(seed, subset)
        rows[subset] = [measure(totals_of(counts)) for counts in (a, b)]
        resampled: list[Any] = [resampling.exchange(a, b, resamples, random)]
        resampled += [resampling.bootstrap([a, b], resamples, random)] if intervals else []
        rows[subset] += [measure(second) - measure(first) for first, second in resampled]
    averages = (_average(dict(zip(rows, column, strict=True)), weights) for column in zip(*rows.values(), strict=True))
    return _difference(*averages), {subset: _difference(*row) for subset, row in rows.items()}


def adjust(family: list[Difference]) -> None:
    """Enter Holm's p-values in tests that are read together."""
    tested = [(test, test.p_value) for test in family if test.p_value is not None]
    for (test, _), adjusted in zip(tested, resampling.holm([p for _, p in tested]), strict=True):
        test.p_adjusted = adjusted


def _difference(a: Floats, b: Floats, exchanged: Floats, bootstrapped: Floats | None = None) -> Difference:
    first, second = (score.item() if np.isfinite(score).all() else None for score in (a, b))
    if first is None or second is None:
        return Difference(a=first, b=second)
    interval = None if bootstrapped is None else resampling.interval(bootstrapped)
    p_value = resampling.p_value(second - first, exchanged)
    return Difference(a=first, b=second, difference=second - first, interval=interval, p_value=p_value)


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


def _intervals(scores: Mapping[str, Floats]) -> dict[str, Interval]:
    return {name: found for name, values in scores.items() if (found := resampling.interval(values))}
