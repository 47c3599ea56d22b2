"""The candidate links of many pairs as the cells of sparse grids, and features of what surrounds each."""

from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from sharedtask import Sentences
from sharedtask.toolkit import Flags, Floats, Ints
from sharedtask_wordalign.examples import Links, ParallelText, link_keys

from .settings import READING

Features = dict[str, Floats]
"""A value per candidate, by name. A saved classifier knows features by their order, so that must stay."""

Value = TypeVar("Value", bound=np.generic)

IN_LINE = [(0, -2), (0, -1), (0, 1), (0, 2), (-2, 0), (-1, 0), (1, 0), (2, 0)]
DIAGONAL = [(-1, -1), (-1, 1), (1, -1), (1, 1)]
"""Steps from a cell to those beside it."""

_MARGIN = 2
_FAR = READING.reach
_AROUND = [*product(range(-2, 3), repeat=2), (0, -_FAR), (0, _FAR), (-_FAR, 0), (_FAR, 0)]
_NO_JUMP = 99


class Axis(NamedTuple):
    """One language's tokens in a line of places, with a margin of empty places around each sentence."""

    sentences: Sentences
    is_margin: Flags
    places: Ints
    """Of each candidate's token."""

    @classmethod
    def of(cls, sentences: Sentences, rows: Ints, positions: Ints) -> "Axis":
        starts = sentences.offsets + _MARGIN * np.arange(1, len(sentences) + 2)
        is_margin = np.zeros(starts[-1], bool)
        is_margin[starts[:, None] - 1 - np.arange(_MARGIN)] = True
        return cls(sentences, is_margin, starts[rows] + positions)

    def of_words(self, values: NDArray[Value], step: int = 0) -> NDArray[Value]:
        """Given a value for each distinct word, that of the token `step` from each candidate's; 0 in a margin."""
        by_place = np.zeros((len(self.is_margin), *values.shape[1:]), values.dtype)
        by_place[~self.is_margin] = values[self.sentences.ids]
        return by_place[self.places + step]

    def fertility(self, probabilities: Floats) -> Floats:
        """By place, the expected number of links; -1 in a margin."""
        return np.where(self.is_margin, -1, np.bincount(self.places, probabilities, len(self.is_margin)))

    def best(self, probabilities: Floats) -> Floats:
        """By place, the probability of the likeliest link."""
        best = np.zeros(len(self.is_margin), probabilities.dtype)
        np.maximum.at(best, self.places, probabilities)
        return best


class Grid:
    """Candidate links, which must be sorted and distinct, with the text that they are in."""

    def __init__(self, text: ParallelText, links: Links) -> None:
        self.text, self.links = text, links
        self.rows, self.keys = links.rows, links.keys()
        self.source = Axis.of(text.source, self.rows, links.source)
        self.target = Axis.of(text.target, self.rows, links.target)

    def __len__(self) -> int:
        return len(self.keys)

    def near(self, values: Floats, down: int, right: int) -> Floats:
        """Given a value for each candidate, that of the cell at this distance from it; 0 if that is no candidate."""
        return values_at(link_keys(self.rows, self.links.source + down, self.links.target + right), self.keys, values)


def values_at(wanted: Ints, keys: Ints, values: Floats) -> Floats:
    """The values of the `wanted` among sorted `keys`, and 0 for those that are not there."""
    if not len(keys):
        return np.zeros(len(wanted), values.dtype)
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[found] == wanted, values[found], 0)


def log_odds(probability: Floats) -> Floats:
    """Log odds, bounded so that evidence can still overturn a probability of 0 or 1."""
    odds: Floats = np.log((probability + 1e-3) / (1.01 - np.minimum(probability, 1)))
    return odds


def is_punctuation(words: list[str]) -> Floats:
    return np.array([not any(map(str.isalnum, word)) for word in words], np.float32)


def spelling_of(word: str) -> str:
    """What is compared for similar spelling."""
    return word[: READING.spelled].casefold()


def surroundings(grid: Grid, probabilities: Floats) -> Features:
    """Each candidate's probability, those of the cells around it, and how it fits in with its tokens' other links."""
    near = {(down, right): grid.near(probabilities, down, right) for down, right in _AROUND}
    features = {f"probability at {down}, {right}": values for (down, right), values in near.items()}
    sides = (
        ("source", grid.source, grid.target, near[-1, 0], near[1, 0]),
        ("target", grid.target, grid.source, near[0, -1], near[0, 1]),
    )
    for side, own, other, link_of_previous, link_of_next in sides:
        fertility, best = own.fertility(probabilities), own.best(probabilities)
        other_links = fertility[own.places] - probabilities
        free = np.clip(1 - other_links, 0, 1)
        of_side = {
            "other links": other_links,
            "ratio to its best link": probabilities / (best[own.places] + 1e-4),
            "free to join the previous token": free * link_of_previous,
            "free to join the next token": free * link_of_next,
            **{f"fertility at {step}": fertility[own.places + step] for step in (-2, -1, 1, 2)},
            **_jumps(own, other, (probabilities > READING.firm) & (probabilities == best[own.places])),
        }
        features |= {f"{side} {name}": values for name, values in of_side.items()}
    return features


def _jumps(own: Axis, other: Axis, is_firm: Flags) -> Features:
    """How far a candidate lies from the nearest firm links before and after it. The margins are linked firmly."""
    partner = np.full(len(own.is_margin), -1)
    partner[own.is_margin] = np.flatnonzero(other.is_margin)
    partner[own.places[is_firm]] = other.places[is_firm]
    linked = np.flatnonzero(partner >= 0)
    before = linked[np.searchsorted(linked, own.places) - 1]
    after = linked[np.searchsorted(linked, own.places, side="right")]
    jumps = {
        "tokens since a firm link": own.places - before,
        "jump from that link": other.places - partner[before],
        "tokens until a firm link": after - own.places,
        "jump to that link": partner[after] - other.places,
        "jump from its own firm link": np.where(partner[own.places] < 0, _NO_JUMP, other.places - partner[own.places]),
    }
    return {name: jump.astype(np.float32) for name, jump in jumps.items()}


def as_table(features: Features) -> Floats:
    """Candidates by features."""
    return np.column_stack(list(features.values())).astype(np.float32)
