"""The bilingual lexicon: how often each two words are linked, and the translation probabilities that follow."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sharedtask.toolkit import Ints, number_words
from sharedtask_wordalign.examples import Links, ParallelText

_WORD_BITS = 32


class Entry(NamedTuple):
    source: str
    target: str
    links: int
    target_given_source: float
    """The share of the source word's links that go to this target word."""
    source_given_target: float


class Lexicon:
    """Counts of linked words. Its memory grows with the distinct pairs of words, and not with the text."""

    def __init__(self, keep_case: bool = False) -> None:
        self.keep_case = keep_case
        self.numbers: tuple[dict[str, int], dict[str, int]] = {}, {}
        self.parts: list[tuple[Ints, Ints]] = [(np.zeros(0, np.int64), np.zeros(0, np.int64))]

    def add(self, text: ParallelText, links: Links) -> None:
        links = links.without_null()
        rows, ends = links.rows, []
        sides = zip((text.source, text.target), (links.source, links.target), self.numbers, strict=True)
        for side, positions, numbers in sides:
            words = number_words(side.words if self.keep_case else map(str.lower, side.words), numbers)
            ends.append(words[side.ids[side.offsets[rows] + positions]].astype(np.int64))
        self.parts.append(np.unique(ends[0] << _WORD_BITS | ends[1], return_counts=True))
        # Merging only once the new parts outweigh the first keeps the time linear.
        if sum(len(pairs) for pairs, _ in self.parts) > 2 * len(self.parts[0][0]):
            self._merge()

    def entries(self, min_links: int = 1, min_probability: float = 0.0, top: int | None = None) -> Iterator[Entry]:
        """By source word in code-point order, the likeliest translation first. Probabilities count all links."""
        pairs, counts = self._merge()
        source, target = pairs >> _WORD_BITS, pairs & (1 << _WORD_BITS) - 1
        forward, reverse = (counts / np.bincount(words, counts)[words] for words in (source, target))
        source_words, target_words = (list(numbers) for numbers in self.numbers)
        source_ranks = _ranks(source_words)[source]
        order = np.lexsort((_ranks(target_words)[target], -counts, source_ranks))
        order = order[(counts[order] >= min_links) & (forward[order] >= min_probability)]
        if top is not None:
            order = order[np.arange(len(order)) - np.searchsorted(source_ranks[order], source_ranks[order]) < top]
        for some in np.array_split(order, len(order) // 100_000 + 1):
            columns = (column[some].tolist() for column in (source, target, counts, forward, reverse))
            for source_word, target_word, *figures in zip(*columns, strict=True):
                yield Entry(source_words[source_word], target_words[target_word], *figures)

    def _merge(self) -> tuple[Ints, Ints]:
        pairs, counts = (np.concatenate(column) for column in zip(*self.parts, strict=True))
        distinct, inverse = np.unique(pairs, return_inverse=True)
        self.parts = [(distinct, np.bincount(inverse, counts, len(distinct)).astype(np.int64))]
        return self.parts[0]


def _ranks(words: list[str]) -> Ints:
    return np.argsort(np.array(sorted(range(len(words)), key=words.__getitem__), np.int64))
