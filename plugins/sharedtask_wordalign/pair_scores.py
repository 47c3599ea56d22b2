"""How well the two sides of a pair translate each other, judged by their links. It serves any aligner."""

from __future__ import annotations

import numpy as np

from sharedtask import Sentences
from sharedtask.toolkit import Floats, Ints, number_words, sum_runs
from sharedtask_wordalign.examples import Links, ParallelText

_USUAL_COPIES = 0.5  # the share of words that names can make the same on both sides
_USUAL_VARIETY = 0.5  # the share of distinct words that a sentence has at least
_MOST_WORDS_EXPECTED = 30  # distinct ones, however long the text


def pair_scores(text: ParallelText, links: Links) -> Floats:
    """From 0 to 1: the linked share of the side that is linked less, lowered for copied and for repeated words."""
    links = links.without_null()
    coverage = np.minimum(_coverage(text.source, links, links.source), _coverage(text.target, links, links.target))
    numbers: dict[str, int] = {}
    lowered = [number_words(map(str.lower, side.words), numbers)[side.ids] for side in (text.source, text.target)]
    size = max(len(numbers), 1)
    has_letter = np.array([any(map(str.isalpha, word)) for word in numbers], bool)
    source, target = (
        _distinct(np.repeat(np.arange(len(text)), side.lengths) * size + words)
        for side, words in zip((text.source, text.target), lowered, strict=True)
    )

    def count(keys: Ints) -> Ints:
        return np.bincount(keys // size, minlength=len(text))

    variety = np.minimum(_variety(count(source), text.source), _variety(count(target), text.target))
    source, target = source[has_letter[source % size]], target[has_letter[target % size]]
    shared = count(np.intersect1d(source, target, assume_unique=True))
    copied = 2 * shared / np.maximum(count(source) + count(target), 1)
    scores: Floats = coverage * variety * np.minimum((1 - copied) / (1 - _USUAL_COPIES), 1)
    return scores


def _coverage(side: Sentences, links: Links, positions: Ints) -> Floats:
    """The mean over a sentence's words of their best link's squared confidence, in which a guess counts for little."""
    best = np.zeros(len(side.ids))
    np.maximum.at(best, side.offsets[links.rows] + positions, links.weights.astype(np.float64) ** 2)
    means: Floats = sum_runs(best, side.offsets) / np.maximum(side.lengths, 1)
    return means


def _variety(distinct: Ints, side: Sentences) -> Floats:
    expected = np.clip(_USUAL_VARIETY * side.lengths, 1, _MOST_WORDS_EXPECTED)
    shares: Floats = np.minimum(distinct / expected, 1)
    return shares


def _distinct(keys: Ints) -> Ints:
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]
