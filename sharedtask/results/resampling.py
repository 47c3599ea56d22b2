"""The bootstrap and the paired randomization test, on per-sentence counts. Each subset is resampled on its own."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharedtask.base.errors import UsageError
from sharedtask.results.token_blocks import FEWEST_UNITS
from sharedtask.text.columns import Floats

Counted = Mapping[str, NDArray[Any]]
"""One array per count: over sentences or, once summed, over resamples."""
Interval = tuple[float, float]

RESAMPLES = 10_000
FEWEST_RESAMPLES = 100
MOST_RESAMPLES = 1_000_000
ALPHA = 0.05
MOST_UNITS = 5_000
BLOCKS = 1_000
"""A subset of over `MOST_UNITS` sentences is dealt at random into this many blocks, to be resampled in their place."""
_DRAWS_IN_CACHE = 2**15
_ROUNDING = 1e-9


def check_resampling(resamples: int, seed: int) -> None:
    if not FEWEST_RESAMPLES <= resamples <= MOST_RESAMPLES or seed < 0:
        raise UsageError(f"--resamples must be from {FEWEST_RESAMPLES} to {MOST_RESAMPLES:,}, and --seed from 0.")


def why_not_resampled(*tables: Counted) -> str:
    """Empty if one run's counts on a subset give an interval, or two runs' counts a paired test."""
    sizes = {len(values) for table in tables for values in table.values()}
    if len(sizes) > 1:
        return "one run is counted per sentence and the other per block of tokens (`sharedtask rescore` counts again)"
    if min(sizes, default=0) < FEWEST_UNITS:
        return f"there are too few sentences to test (fewer than {FEWEST_UNITS})"
    return ""


def generator(seed: int, subset: str) -> np.random.Generator:
    """A stream for each subset, so that its figures do not depend on which others are resampled with it."""
    return np.random.default_rng([seed, zlib.crc32(subset.encode())])


def bootstrap(tables: Sequence[Counted], resamples: int, random: np.random.Generator) -> list[Counted]:
    """Each table's totals over sentences drawn with replacement. All tables get the same draws."""
    units = _units(np.column_stack([values for table in tables for values in table.values()]), random)
    columns = _weighted_sums(units, partial(_multiplicities, len(units), random), resamples)
    return [{name: next(columns) for name in table} for table in tables]


def bootstrap_of_subset(table: Counted, resamples: int, subset: str) -> Counted:
    """`bootstrap` with seed 0. Every run on the subset gets these draws, so they are made only once."""
    units = np.column_stack(list(table.values())).astype(float)
    if len(units) > MOST_UNITS:
        return bootstrap([table], resamples, generator(0, subset))[0]
    blocks = iter(_kept_multiplicities(len(units), resamples, subset))
    return dict(zip(table, _weighted_sums(units, lambda rows: next(blocks), resamples), strict=True))


def _multiplicities(size: int, random: np.random.Generator, rows: int) -> NDArray[Any]:
    """How often each sentence is drawn, in each of so many resamples."""
    draws = random.integers(size, size=(rows, size))
    draws += np.arange(rows)[:, None] * size
    return np.bincount(draws.ravel(), minlength=rows * size).reshape(rows, size)


@lru_cache(maxsize=32)
def _kept_multiplicities(size: int, resamples: int, subset: str) -> list[NDArray[np.uint8]]:
    """In the blocks that `_weighted_sums` asks for."""
    random, step = generator(0, subset), _DRAWS_IN_CACHE // size
    rows = (min(step, resamples - start) for start in range(0, resamples, step))
    return [_multiplicities(size, random, count).astype(np.uint8) for count in rows]


def exchange(a: Counted, b: Counted, resamples: int, random: np.random.Generator) -> tuple[Counted, Counted]:
    """Both systems' totals when each sentence's two outputs change places with probability one half."""
    names = sorted({*a, *b})  # a count that one system never had is 0 there
    zeros = np.zeros(len(next(iter(a.values()))))
    first, second = (np.column_stack([table.get(name, zeros) for name in names]).astype(float) for table in (a, b))
    gaps = second - first
    units = _units(gaps[gaps.any(axis=1)], random)

    def coins(rows: int) -> NDArray[Any]:
        size = rows * len(units)
        words = random.integers(2**64, size=math.ceil(size / 64), dtype=np.uint64).astype("<u8", copy=False)
        return np.unpackbits(words.view(np.uint8), count=size).reshape(rows, len(units))

    moved = list(_weighted_sums(units, coins, resamples))
    return (
        {name: total + gain for name, total, gain in zip(names, first.sum(axis=0), moved, strict=True)},
        {name: total - gain for name, total, gain in zip(names, second.sum(axis=0), moved, strict=True)},
    )


def draws(table: Counted, resamples: int, random: np.random.Generator) -> Iterator[NDArray[np.int64]]:
    """The rows of each bootstrap resample, for a metric that must see the items themselves."""
    size = len(next(iter(table.values())))
    return (random.integers(size, size=size) for _ in range(resamples))


def take(table: Counted, rows: NDArray[Any]) -> Counted:
    return {name: values[rows] for name, values in table.items()}


def exchange_items(
    a: Counted, b: Counted, resamples: int, random: np.random.Generator
) -> Iterator[tuple[Counted, Counted]]:
    """Like `exchange`, but each resample is the two tables themselves."""
    for _ in range(resamples):
        stays = random.integers(2, size=len(next(iter(a.values()))), dtype=bool)
        first = {name: np.where(stays, a[name], b[name]) for name in a}
        second = {name: np.where(stays, b[name], a[name]) for name in a}
        yield first, second


def interval(scores: Floats) -> Interval | None:
    """The 95% percentile interval; none if the score is undefined in more resamples than the interval leaves out."""
    defined = scores[np.isfinite(scores)]
    if len(defined) < (1 - ALPHA) * len(scores):
        return None
    low, high = np.quantile(defined, [ALPHA / 2, 1 - ALPHA / 2])
    return float(low), float(high)


def p_value(observed: float, exchanged: Floats) -> float:
    """Two-sided, and never 0 (Phipson and Smyth 2010). An undefined difference counts against significance."""
    smaller = np.count_nonzero(np.abs(exchanged) < abs(observed) - _ROUNDING)
    return float((len(exchanged) - smaller + 1) / (len(exchanged) + 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted p-values that bound the chance of any false rejection among them (Holm 1979)."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(float(value), 1.0) for value in adjusted]


def _units(rows: NDArray[Any], random: np.random.Generator) -> Floats:
    if len(rows) <= MOST_UNITS:
        return rows.astype(float)
    blocks = random.permutation(len(rows)) % BLOCKS
    return np.column_stack([np.bincount(blocks, column) for column in rows.T])


@lru_cache(maxsize=1)
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _weighted_sums(units: Floats, weights: Callable[[int], NDArray[Any]], resamples: int) -> Iterator[Floats]:
    """For each column of `units`, its sum under each resample's weights."""
    sums = np.zeros((resamples, units.shape[1]))
    if not len(units):
        return iter(sums.T)
    step = _DRAWS_IN_CACHE // len(units)
    # The products are small, so further threads only wait for each other: on a busy machine, for ten times as long.
    with _thread_pools().limit(limits=1, user_api="blas"):
        for start in range(0, resamples, step):
            part = sums[start : start + step]
            np.matmul(weights(len(part)).astype(float), units, out=part)
    return iter(np.ascontiguousarray(sums.T))
