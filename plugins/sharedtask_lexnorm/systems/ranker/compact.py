"""The forms in which a model's large tables are saved: without free slots, and without what can be worked out again."""

from typing import Any, NamedTuple, Self

import numpy as np

from sharedtask.toolkit import offsets_of

from .arrays import Array
from .checking import has_form, require
from .counts import CountTable
from .edits import Weights
from .spelling import COUNTS, GRAM, USE, Grams, table_of
from .trie import Trie, highest_below


class CompactTrie(NamedTuple):
    letters: Array
    """In UTF-8."""
    child_counts: Array
    zipf: Array
    forms: Array

    @classmethod
    def of(cls, trie: Trie) -> Self:
        letters = trie.letters.tobytes().decode("utf-32-le", "surrogatepass").encode("utf-8", "surrogatepass")
        return cls(np.frombuffer(letters, np.uint8), _planes(np.diff(trie.children)), trie.zipf, trie.forms)

    def restored(self) -> Trie:
        require(has_form(self.letters, np.uint8, self.letters.size), "word list")
        codes = self.letters.tobytes().decode("utf-8", "surrogatepass").encode("utf-32-le", "surrogatepass")
        letters = np.frombuffer(codes, np.int32).copy()
        size, counts = len(letters), _numbers(self.child_counts, len(letters))
        require(size and 0 <= counts.min() <= counts.max() < size and counts.sum() == size - 1, "word list")
        require(has_form(self.zipf, np.uint8, size), "word list")
        children = (offsets_of(counts) + 1).astype(np.int32)
        return Trie(letters, children, self.zipf, highest_below(children, self.zipf), self.forms)


class CompactCounts(NamedTuple):
    gaps: Array
    """Between the sorted keys."""
    sums: Array

    @classmethod
    def of(cls, table: CountTable) -> Self:
        slots = np.flatnonzero(table.sums[:, 0])
        slots = slots[np.argsort(table.keys[slots])]
        return cls(_planes(np.diff(table.keys[slots], prepend=0)), table.sums[slots])

    def restored(self) -> CountTable:
        size, columns = self.sums.shape
        require(columns and has_form(self.sums, np.float32, size, columns), "counts")
        return CountTable.of(np.cumsum(_numbers(self.gaps, size)), self.sums)


class CompactGrams(NamedTuple):
    gaps: Array
    """Between the sorted n-grams."""
    uses: Array
    successors: Array

    @classmethod
    def of(cls, grams: Grams) -> Self:
        rows = grams[grams[:, COUNTS] > 0]
        rows = rows[np.argsort(rows[:, GRAM])]
        uses, successors = np.divmod(rows[:, COUNTS], USE)
        return cls(_planes(np.diff(rows[:, GRAM], prepend=0)), _planes(uses), _planes(successors))

    def restored(self) -> Grams:
        _, size = self.gaps.shape
        gaps, uses, successors = (_numbers(planes, size) for planes in self)
        return table_of(np.cumsum(gaps), uses * USE + successors)


class CompactWeights(NamedTuple):
    halves: Array

    @classmethod
    def of(cls, weights: Weights) -> Self:
        return cls(weights.astype(np.float16))

    def restored(self) -> Weights:
        require(self.halves.dtype == np.float16, "weights of rewrites")
        return Weights(self.halves.astype(np.float32))


COMPACT_FORMS: dict[Any, Any] = {
    Trie: CompactTrie,
    CountTable: CompactCounts,
    Grams: CompactGrams,
    Weights: CompactWeights,
}


def _planes(numbers: Array) -> Array:
    """A row for each byte of the numbers, up to the highest in use. Like bytes then stand together, and compress."""
    planes = numbers.astype("<i8").view(np.uint8).reshape(-1, 8).T
    return np.ascontiguousarray(planes[: max(np.flatnonzero(planes.any(axis=1)), default=0) + 1])


def _numbers(planes: Array, size: int) -> Array:
    require(planes.dtype == np.uint8 and planes.shape[1:] == (size,) and 0 < len(planes) <= 8, "counts")
    whole = np.zeros((size, 8), np.uint8)
    whole[:, : len(planes)] = planes.T
    return whole.view("<i8")[:, 0]
