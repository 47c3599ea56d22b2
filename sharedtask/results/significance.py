"""Intervals of a run's scores, and paired tests between two runs, for any metric."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from msgspec import Struct

from sharedtask.base.errors import SharedTaskError
from sharedtask.contract.task import Task
from sharedtask.results import resampling
from sharedtask.results.measures import Measure, Resampled, bootstrap_all, why_not_resampled
from sharedtask.results.record import Run
from sharedtask.results.resampling import Counted, Interval
from sharedtask.results.scores import Counts, pooled_counts, pooled_weights, subset_weights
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


def score_interval(measures: Mapping[str, Measure], tables: Mapping[str, Counted], weights: Weights) -> Interval | None:
    """Of one score's weighted average, with the draws of `run_intervals`."""
    weighed = [part for part, weight in weights.items() if weight]
    if any(measures[part].why_not_resampled(tables[part]) for part in weighed):
        return None
    resampled = {
        part: measures[part].bootstrap([tables[part]], INTERVAL_RESAMPLES, resampling.generator(0, part))[0]
        for part in weighed
    }
    return resampling.interval(_average(resampled, weights))


def run_intervals(task: Task, run: Run, counts: Mapping[str, Counts]) -> Intervals:
    """Of every score whose metric is installed: per subset and pooled group, and for the task's average."""
    task = task.with_options(run.options)
    weights = pooled_weights(task.rules, subset_weights(task.rules, run.subsets))
    resampled = {}
    for part in weights:
        tables = counts[part] if part in run.subsets else pooled_counts(task, part, counts)
        resampled[part] = _bootstrap_metrics(task, part, tables)
    weighed = [part for part, weight in weights.items() if weight]
    shared = [name for name in run.score_info if weighed and all(name in resampled[part] for part in weighed)]
    overall = {name: _average({part: resampled[part][name] for part in weighed}, weights) for name in shared}
    subsets = {part: _intervals(scores) for part, scores in resampled.items()}
    return Intervals(overall=_intervals(overall), subsets=subsets, checked=True)


def _bootstrap_metrics(task: Task, part: str, tables: Counts) -> Resampled:
    scores: Resampled = {}
    for metric in task.offers.metrics:
        table = tables.get(metric.name, {})
        if not why_not_resampled(metric, table):
            with suppress(SharedTaskError):  # a metric that cannot be resampled costs only its own intervals
                scores |= bootstrap_all(metric.on(task, part), table, INTERVAL_RESAMPLES, part)
    if (own := task.rules.ranking_score_of(part)) in scores:
        scores[task.rules.ranking.score] = scores[own]
    return scores


def paired_test(
    measures: Measure | Mapping[str, Measure],
    pairs: Mapping[str, tuple[Counted, Counted]],
    weights: Weights,
    *,
    resamples: int = resampling.RESAMPLES,
    seed: int = 0,
    intervals: bool = True,
) -> tuple[Difference, dict[str, Difference]]:
    """The difference in the weighted average, and in each subset. Sentences never leave their subset."""
    scores: dict[str, list[Floats]] = {}
    resampled: dict[str, list[Floats]] = {}
    subsets = {}
    for subset, (a, b) in pairs.items():
        measure = measures if isinstance(measures, Measure) else measures[subset]
        scores[subset] = [measure.value(a), measure.value(b)]
        if reason := measure.why_not_resampled(a, b):
            subsets[subset] = _difference(*scores[subset], untested=reason)
            continue
        random = resampling.generator(seed, subset)
        drawn = [measure.exchange(a, b, resamples, random)]
        if intervals:
            drawn.append(measure.bootstrap([a, b], resamples, random))
        resampled[subset] = [second - first for first, second in drawn]
        subsets[subset] = _difference(*scores[subset], *resampled[subset])
    # One subset that cannot be resampled leaves the average's spread unknown.
    if blocking := [subset for subset, weight in weights.items() if weight and subset not in resampled]:
        untested = f"on {blocking[0]} {subsets[blocking[0]].untested}"
        return _difference(*_averages(scores, weights), untested=untested), subsets
    return _difference(*_averages(scores, weights), *_averages(resampled, weights)), subsets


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


def _average(scores: Mapping[str, Floats], weights: Weights) -> Floats:
    """Over as many resamples as every subset has: a metric that scores whole lists makes fewer."""
    weighed = {subset: weight for subset, weight in weights.items() if weight}
    shared = min(len(scores[subset]) for subset in weighed)
    return np.asarray(np.sum([scores[subset][:shared] * weight for subset, weight in weighed.items()], axis=0))


def _averages(rows: Mapping[str, list[Floats]], weights: Weights) -> list[Floats]:
    return [_average(dict(zip(rows, column, strict=True)), weights) for column in zip(*rows.values(), strict=True)]


def _intervals(scores: Mapping[str, Floats]) -> dict[str, Interval]:
    return {name: found for name, values in scores.items() if (found := resampling.interval(values))}
