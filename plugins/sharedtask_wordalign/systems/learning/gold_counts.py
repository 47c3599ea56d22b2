"""How often the gold links candidates of a kind, such as `the` where the next word is linked to the same token.

This is where an annotation's conventions for single words are learned, which trees could not tell apart by numbers.
"""

import zlib
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from sharedtask.toolkit import Flags, Floats, Ints

from .gold import NOT_LINKED, SURE
from .grid import Axis, Grid, values_at
from .settings import READING

_MULTIPLIER = 0x5851F42D4C957F2D


class GoldCounts(NamedTuple):
    """By kind of candidate, in the order of the kinds' hashes: sure links and non-links."""

    kinds: Ints
    links: Floats
    non_links: Floats

    @classmethod
    def of(cls, kinds: Ints, labels: Ints) -> Self:
        distinct, numbers = np.unique(kinds, return_inverse=True)
        label = np.repeat(labels, kinds.shape[1])
        counts = (np.bincount(numbers.ravel(), label == counted, len(distinct)) for counted in (SURE, NOT_LINKED))
        return cls(distinct, *(count.astype(np.float32) for count in counts))

    def log_odds(self, kinds: Ints) -> Floats:
        """Of being linked, for each of a candidate's kinds."""
        unseen = np.log(READING.prior_links / READING.prior_non_links)
        seen = np.log((self.links + READING.prior_links) / (self.non_links + READING.prior_non_links))
        odds: Floats = unseen + values_at(kinds.ravel(), self.kinds, seen - unseen)
        return odds.reshape(kinds.shape).astype(np.float32)


def kinds_of(grid: Grid, probabilities: Floats) -> Ints:
    """Candidates by the hashes of the kinds that each belongs to."""
    strength = np.digitize(probabilities, READING.strengths)
    adjacent = [grid.near(probabilities, *step) > READING.firm for step in ((-1, 0), (1, 0), (0, -1), (0, 1))]
    situation = _hash(strength, *adjacent)
    source, target = (_hashed_words(axis, str.lower) for axis in (grid.source, grid.target))
    source_ending, target_ending = (_hashed_words(axis, _ending) for axis in (grid.source, grid.target))
    kinds = [
        (source, target),
        (source_ending, target_ending),
        (source, target_ending),
        (source_ending, target),
        (source, strength),
        (target, strength),
        (source, situation),
        (target, situation),
        (source_ending, situation),
        (target_ending, situation),
    ]
    return np.column_stack([_hash(np.full(len(grid), number), *parts) for number, parts in enumerate(kinds)])


def _ending(word: str) -> str:
    return word[-READING.ending :].lower()


def _hashed_words(axis: Axis, form: Callable[[str], str]) -> Ints:
    hashes = [zlib.crc32(form(word).encode(errors="replace")) for word in axis.sentences.words]
    return axis.of_words(np.array(hashes, np.int64))


def _hash(*parts: Ints | Flags) -> Ints:
    combined = np.zeros(len(parts[0]), np.int64)
    for part in parts:
        combined = (combined + part) * _MULTIPLIER  # overflows on purpose
    return combined
