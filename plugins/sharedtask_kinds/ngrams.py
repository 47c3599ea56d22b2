"""Matching each text's n-grams with those of its references, for all items at once."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

import numpy as np

from sharedtask.toolkit import Ints, number_words

Symbols = Sequence[str]
"""A list of words, or a string of characters."""
_ALPHABET = 2**31


class ReferenceNgrams:
    """The n-grams of each item's references, up to some order.

    An n-gram's number is its place among the sorted pairs of its prefix's number and its last symbol. The empty
    prefix has the item's number, so no two items share an n-gram.
    """

    def __init__(self, references: Sequence[Sequence[Symbols]], order: int) -> None:
        self.size, most = len(references), max(map(len, references))
        self.is_given = np.arange(most)[:, None] < np.array([len(each) for each in references])
        """By reference and item, as `lengths` is: items may differ in how many references they have."""
        self.words: dict[str, int] = {}
        texts = [each[number] if number < len(each) else each[0][:0] for number in range(most) for each in references]
        symbols, lengths, text_at, left = self._flattened(texts, self.words)
        self.lengths = lengths.reshape(most, self.size)
        self.keys: list[Ints] = []
        self.counts: list[Ints] = []
        """For each order, by reference and n-gram."""
        self.items: list[Ints] = []
        starts, numbers, items = np.arange(len(symbols)), text_at % self.size, np.arange(self.size)
        for n in range(order):
            fits = left[starts] > n
            starts = starts[fits]
            keys, numbers = np.unique(numbers[fits] * _ALPHABET + symbols[starts + n], return_inverse=True)
            items = items[keys // _ALPHABET]
            cells = text_at[starts] // self.size * len(keys) + numbers
            self.keys.append(keys)
            self.items.append(items)
            self.counts.append(np.bincount(cells, minlength=most * len(keys)).reshape(most, len(keys)).astype(np.int32))

    def matches(self, texts: Sequence[Symbols], *, pooled: bool) -> Ints:
        """By order, reference and item: how many of a text's n-grams the reference has too, each at most as often.

        `pooled` makes them one reference, which has each n-gram as often as any of them.
        """
        symbols, _, numbers, left = self._flattened(texts, dict(self.words))
        starts, found = np.arange(len(symbols)), []
        for n, (keys, counts, items) in enumerate(zip(self.keys, self.counts, self.items, strict=True)):
            fits = left[starts] > n
            starts = starts[fits]
            wanted = numbers[fits] * _ALPHABET + symbols[starts + n]
            numbers = np.searchsorted(keys, wanted)
            is_known = np.append(keys, -1)[numbers] == wanted
            starts, numbers = starts[is_known], numbers[is_known]
            limits = counts.max(axis=0, keepdims=True) if pooled else counts
            clipped = np.minimum(np.bincount(numbers, minlength=len(keys)), limits)
            found.append([np.bincount(items, row, self.size) for row in clipped])
        return np.array(found, np.int64)

    @staticmethod
    def _flattened(texts: Sequence[Symbols], words: dict[str, int]) -> tuple[Ints, Ints, Ints, Ints]:
        """All symbols as numbers, and each text's length; for each symbol, its text and how many are left in that."""
        lengths = np.array([len(text) for text in texts])
        if isinstance(texts[0], str):
            symbols = np.frombuffer("".join(map(str, texts)).encode("utf-32-le"), "<i4")
        else:
            symbols = number_words(chain.from_iterable(texts), words)
        text_at = np.repeat(np.arange(len(texts)), lengths)
        return symbols, lengths, text_at, np.cumsum(lengths)[text_at] - np.arange(len(symbols))


def ngram_counts(lengths: Ints, order: int) -> Ints:
    """By order: how many n-grams texts of these lengths have."""
    return np.array([np.maximum(lengths - n, 0) for n in range(order)])
