"""As much of a corpus as a system can learn from within a budget of memory, drawn evenly in one pass."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sharedtask.base.errors import UsageError
from sharedtask.text.columns import Ints

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
"""Its multiples, modulo 2**64, are spread evenly at every scale, and fall in step with no period in the corpus."""
_SLACK = 1.25
"""How far past the budget the candidates may grow, so that they are seldom sorted."""


class Sample(NamedTuple):
    inputs: Any
    """In their order in the corpus; `None` if that is empty."""
    total: int
    """The size of the corpus."""

    @property
    def is_whole(self) -> bool:
        return self.inputs is None or len(self.inputs) == self.total


class _Candidates(NamedTuple):
    inputs: Any
    ranks: NDArray[np.uint64]
    costs: Ints

    def below(self, limit: np.uint64) -> _Candidates:
        rows = np.flatnonzero(self.ranks < limit)
        return _Candidates(self.inputs.take(rows), self.ranks[rows], self.costs[rows])


def draw(batches: Iterable[Any], cost_of: Callable[[Any], Ints], budget: float) -> Sample:
    """Each input gets a rank from its place alone, and the lowest ranks that fit are kept, whatever the batches."""
    kept: list[_Candidates] = []
    limit: np.uint64 | None = None
    total = held = 0
    for inputs in batches:
        ranks = np.arange(total, total + len(inputs), dtype=np.uint64) * _GOLDEN_RATIO
        total += len(inputs)
        candidates = _Candidates(inputs, ranks, np.asarray(cost_of(inputs), np.int64))
        kept.append(candidates if limit is None else candidates.below(limit))
        held += int(kept[-1].costs.sum())
        if held > _SLACK * budget:
            limit = _first_rank_past(kept, budget)
            kept = [_joined([part.below(limit) for part in kept])]
            held = int(kept[0].costs.sum())
    if held > budget:
        limit = _first_rank_past(kept, budget)
        kept = [part.below(limit) for part in kept]
    sample = _joined(kept).inputs if kept else None
    if sample is not None and total and not len(sample):
        raise UsageError("not even the first sentence fits in --memory.\nGive it more gigabytes.")
    return Sample(sample, total)


def _first_rank_past(parts: list[_Candidates], budget: float) -> np.uint64:
    ranks, costs = np.concatenate([part.ranks for part in parts]), np.concatenate([part.costs for part in parts])
    order = np.argsort(ranks)
    return np.uint64(ranks[order[np.searchsorted(np.cumsum(costs[order]), budget, side="right")]])


def _joined(parts: list[_Candidates]) -> _Candidates:
    if len(parts) == 1:
        return parts[0]
    inputs = type(parts[0].inputs).concat([part.inputs for part in parts])
    return _Candidates(
        inputs, np.concatenate([part.ranks for part in parts]), np.concatenate([part.costs for part in parts])
    )
