"""Counts per hashed key, in an open-addressed table."""

from typing import NamedTuple

import numpy as np

from .arrays import Array, hash_step, inlined, kernel


class CountTable(NamedTuple):
    """A hash table with linear probing, whose size is a power of two."""

    keys: Array
    sums: Array
    """A row per slot. The first column is above 0 in the slots that are in use."""

    @classmethod
    def of(cls, keys: Array, weights: Array | None = None) -> "CountTable":
        """Add up the rows of `weights`, or count the keys."""
        weights = np.ones((len(keys), 1)) if weights is None else weights
        size = 1 << int(1.5 * len(keys) + 1).bit_length()
        table = cls(np.zeros(size, np.int64), np.zeros((size, weights.shape[1]), np.float32))
        _add(table, np.ascontiguousarray(keys), weights.astype(np.float32, order="C"))
        return table

    def get(self, keys: Array) -> Array:
        """A row per key, of zeros for an unknown one."""
        sums = np.empty((len(keys), self.sums.shape[1]), np.float32)
        _get(self, np.ascontiguousarray(keys), sums)
        return sums


@inlined
def _slot(table: CountTable, key: int) -> int:
    slot = hash_step(0, key) & (len(table.keys) - 1)
    while table.sums[slot, 0] and table.keys[slot] != key:
        slot = (slot + 1) & (len(table.keys) - 1)
    return slot


@kernel
def _add(table: CountTable, keys: Array, weights: Array) -> None:
    for row in range(len(keys)):
        slot = _slot(table, keys[row])
        table.keys[slot] = keys[row]
        for column in range(weights.shape[1]):
            table.sums[slot, column] += weights[row, column]


@kernel
def _get(table: CountTable, keys: Array, sums: Array) -> None:
    for row in range(len(keys)):
        slot = _slot(table, keys[row])
        for column in range(sums.shape[1]):
            sums[row, column] = table.sums[slot, column]
