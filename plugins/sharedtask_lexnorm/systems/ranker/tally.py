"""Counts per hashed key, in an open-addressed table."""

from typing import NamedTuple

import numpy as np

from .arrays import Array, hash_step, inlined, inner


class Tally(NamedTuple):
    keys: Array
    sums: Array
    """A row per slot. The first column is above 0 in the slots that are in use."""

    @classmethod
    def of(cls, keys: Array, weights: Array | None = None) -> "Tally":
        """Add up the rows of `weights`, or count the keys."""
        weights = np.ones((len(keys), 1)) if weights is None else weights
        size = 1 << int(1.5 * len(keys) + 1).bit_length()
        tally = cls(np.zeros(size, np.int64), np.zeros((size, weights.shape[1]), np.float32))
        _add(tally, np.ascontiguousarray(keys), weights.astype(np.float32, order="C"))
        return tally

    def get(self, keys: Array) -> Array:
        """A row per key, of zeros for an unknown one."""
        sums = np.empty((len(keys), self.sums.shape[1]), np.float32)
        _get(self, np.ascontiguousarray(keys), sums)
        return sums


@inlined
def _slot(tally: Tally, key: int) -> int:
    slot = hash_step(0, key) & (len(tally.keys) - 1)
    while tally.sums[slot, 0] and tally.keys[slot] != key:
        slot = (slot + 1) & (len(tally.keys) - 1)
    return slot


@inner
def _add(tally: Tally, keys: Array, weights: Array) -> None:
    for row in range(len(keys)):
        slot = _slot(tally, keys[row])
        tally.keys[slot] = keys[row]
        for column in range(weights.shape[1]):
            tally.sums[slot, column] += weights[row, column]


@inner
def _get(tally: Tally, keys: Array, sums: Array) -> None:
    for row in range(len(keys)):
        slot = _slot(tally, keys[row])
        for column in range(sums.shape[1]):
            sums[row, column] = tally.sums[slot, column]
