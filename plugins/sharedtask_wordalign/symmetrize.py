"""The heuristics that merge two directions' links (Koehn, Och and Marcu 2003), with the results of fast_align's atools.

Growing visits a sentence's candidates in order, since each accepted link affects the next. Sentences are independent,
so the first candidates of all of them are decided at once, then the second, and so on.
"""

from collections.abc import Iterator

import numpy as np

from sharedtask import InputError, UsageError
from sharedtask.toolkit import Flags, Ints

from .examples import Links, link_keys

HEURISTICS = ("intersect", "union", "grow-diag", "grow-diag-final", "grow-diag-final-and")
_BATCH = 20_000  # sentences; bounds memory
_NEIGHBOURS = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]


def symmetrize(forward: Links, reverse: Links, heuristic: str) -> Links:
    """Merge two alignments that are both written (source, target). NULL links, labels and confidences are dropped."""
    if heuristic not in HEURISTICS:
        raise UsageError(f"unknown heuristic {heuristic!r}.\nChoose from: {', '.join(HEURISTICS)}.")
    if len(forward) != len(reverse):
        raise InputError(
            f"the forward links cover {len(forward):,} sentences and the reverse links {len(reverse):,}.\n"
            "Both directions need a line for every sentence pair."
        )
    batches = (slice(first, first + _BATCH) for first in range(0, max(len(forward), 1), _BATCH))
    return Links.concat([_merge(forward[at].without_null(), reverse[at].without_null(), heuristic) for at in batches])


def _merge(forward: Links, reverse: Links, heuristic: str) -> Links:
    rows = np.concatenate([forward.rows, reverse.rows])
    source, target = np.concatenate([forward.source, reverse.source]), np.concatenate([forward.target, reverse.target])
    union = Links.from_rows(len(forward), rows, source, target)
    if heuristic == "union":
        return union
    growth = _Growth(union)
    in_forward, in_reverse = growth.among(forward), growth.among(reverse)
    growth.accept(np.flatnonzero(in_forward & in_reverse))
    if heuristic != "intersect":
        growth.grow_diagonally()
    if "final" in heuristic:
        for direction in (in_forward, in_reverse):
            growth.finish(direction, free_words=2 if heuristic.endswith("-and") else 1)
    return union.where(growth.kept[:-1])


class _Growth:
    """A growing subset of the union's links, which are known by their index."""

    def __init__(self, union: Links) -> None:
        self.union, self.rows, self.keys = union, union.rows, union.keys()
        # One more, never kept, stands for any link outside the union.
        self.kept = np.zeros(len(self.keys) + 1, bool)
        self.words = [self._word_numbers(positions) for positions in (union.source, union.target)]
        self.free = [np.ones(words.max(initial=0) + 1, np.int8) for words in self.words]

    def among(self, links: Links) -> Flags:
        found = np.zeros(len(self.keys), bool)
        found[np.searchsorted(self.keys, links.keys())] = True
        return found

    def accept(self, links: Ints) -> None:
        self.kept[links] = True
        for free, words in zip(self.free, self.words, strict=True):
            free[words[links]] = 0

    def grow_diagonally(self) -> None:
        """Add links that touch a kept one and have a free word, until there are no more."""
        links = np.flatnonzero(self._free_words(np.arange(len(self.keys))))
        neighbours = np.stack([self._shifted(links, i, j) for i, j in _NEIGHBOURS], axis=1)
        while len(links):
            for turn in self._turns(links):
                touching = links[turn[self.kept[neighbours[turn]].any(axis=1)]]
                self.accept(touching[self._free_words(touching) > 0])
            still_open = np.isin(self.rows[links], self.rows[links[self.kept[links]]]) & (self._free_words(links) > 0)
            links, neighbours = links[still_open], neighbours[still_open]

    def finish(self, direction: Flags, free_words: int) -> None:
        """Add one direction's links that have as many free words, wherever they lie."""
        links = np.flatnonzero(direction & ~self.kept[:-1])
        for turn in self._turns(links):
            self.accept(links[turn][self._free_words(links[turn]) >= free_words])

    def _free_words(self, links: Ints) -> Ints:
        count: Ints = self.free[0][self.words[0][links]] + self.free[1][self.words[1][links]]
        return count

    def _word_numbers(self, positions: Ints) -> Ints:
        lengths = np.zeros(len(self.union), positions.dtype)
        np.maximum.at(lengths, self.rows, positions + 1)
        numbers: Ints = (np.cumsum(lengths) - lengths)[self.rows] + positions
        return numbers

    def _shifted(self, links: Ints, i: int, j: int) -> Ints:
        keys = link_keys(self.rows[links], self.union.source[links] + i, self.union.target[links] + j)
        found = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[found] == keys, found, len(self.keys))

    def _turns(self, links: Ints) -> Iterator[Ints]:
        """Indices into `links`: of each sentence's first, then of each one's second, and so on."""
        rows = np.append(self.rows[links], -1)
        turn = np.flatnonzero(np.diff(rows[:-1], prepend=-1))
        while len(turn):
            yield turn
            turn = turn[rows[turn + 1] == rows[turn]] + 1
