"""The forms in which a model's large tables are saved: without free slots, and without what can be worked out again."""

from typing import Any, NamedTuple, Self

import numpy as np

from sharedtask.toolkit import offsets_of

from .arrays import Array
from .checking import has_form, require
from .counts import CountTable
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
        return cls(np.frombuffer(letters, np.uint8), _narrow(np.diff(trie.children)), trie.zipf, trie.forms)

    def restored(self) -> Trie:
        require(has_form(self.letters, np.uint8, self.letters.size), "word list")
        codes = self.letters.tobytes().decode("utf-8", "surrogatepass").encode("utf-32-le", "surrogatepass")
        letters = np.frombuffer(codes, np.int32).copy()
        size, counts = len(letters), _wide(self.child_counts, len(letters))
        require(counts.sum() == size - 1 and has_form(self.zipf, np.uint8, size), "word list")
        children = (offsets_of(counts) + 1).astype(np.int32)
        return Trie(letters, children, self.zipf, highest_below(children, self.zipf), self.forms)


class CompactCounts(NamedTuple):
    keys: Array
    sums: Array

    @classmethod
    def of(cls, table: CountTable) -> Self:
        in_use = table.sums[:, 0] > 0
        return cls(table.keys[in_use], table.sums[in_use])

    def restored(self) -> CountTable:
        size = self.keys.size
        require(has_form(self.keys, np.int64, size) and self.sums.ndim == 2, "counts")
        require(has_form(self.sums, np.float32, size, max(self.sums.shape[1], 1)), "counts")
        return CountTable.of(self.keys, self.sums)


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
        return cls(np.diff(rows[:, GRAM], prepend=0), _narrow(uses), _narrow(successors))

    def restored(self) -> Grams:
        size = self.gaps.size
        require(has_form(self.gaps, np.int64, size), "spelling model")
        return table_of(np.cumsum(self.gaps), _wide(self.uses, size) * USE + _wide(self.successors, size))


COMPACT_FORMS: dict[Any, Any] = {Trie: CompactTrie, CountTable: CompactCounts, Grams: CompactGrams}


def _narrow(counts: Array) -> Array:
    return counts.astype(np.min_scalar_type(counts.max()))


def _wide(counts: Array, size: int) -> Array:
    require(counts.dtype in (np.uint8, np.uint16, np.uint32) and counts.shape == (size,), "counts")
    return counts.astype(np.int64)
