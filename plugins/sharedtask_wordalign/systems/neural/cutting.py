"""Cutting a very long pair into overlapping parts that translate each other.

A first, rough pass matches its tokens in order. Each part is then encoded afresh, which aligns it nearly as well as a
sentence: the same word elsewhere in the pair no longer competes, and positions on the two sides correspond.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from sharedtask.toolkit import Floats, Ints

from .encoder import Encoder, unit
from .settings import CUTTING
from .subwords import Subwords, Window, windows

_TOKENS_AT_ONCE = 512


def cut(source: Subwords, target: Subwords, encoder: Encoder) -> Iterator[tuple[Window, Window]]:
    """Windows of tokens on both sides. A source token is kept by one part, where it may link to all that is seen."""
    if len(source.ids) + len(target.ids) <= CUTTING.longest_whole:
        yield Window.whole(len(source.counts)), Window.whole(len(target.counts))
    else:
        matched = monotone_matching(_token_vectors(source, encoder), _token_vectors(target, encoder))
        yield from parts_along(matched, source.bounds, target.bounds)


def parts_along(matched: Ints, source_bounds: Ints, target_bounds: Ints) -> Iterator[tuple[Window, Window]]:
    """Slide a window along the path through the matched tokens, measured in the subwords that it has passed."""
    rows, columns = np.vstack([(0, 0), matched, (len(source_bounds) - 1, len(target_bounds) - 1)]).T
    passed = source_bounds[rows] + target_bounds[columns]

    def tokens(span: slice, bounds: Ints, path: Ints) -> Floats:
        """Where a span of the path starts and stops on one side, in fractions of tokens."""
        subwords = np.interp([span.start, span.stop], passed, bounds[path])
        return np.asarray(np.interp(subwords, bounds, np.arange(len(bounds))))

    def covering(span: slice, bounds: Ints, path: Ints) -> slice:
        """The tokens that a span touches: at least one, also where the path passes none on this side."""
        first, last = tokens(span, bounds, path)
        start = min(int(first), len(bounds) - 2)
        return slice(start, max(int(np.ceil(last)), start + 1))

    for window in windows(int(passed[-1]), CUTTING.part):
        start, stop = np.ceil(tokens(window.kept, source_bounds, rows)).astype(int).tolist()
        kept = slice(start, stop)
        if kept.start < kept.stop:
            seen = covering(window.seen, source_bounds, rows)
            facing = covering(window.seen, target_bounds, columns)
            yield Window(seen, kept), Window(facing, facing)


def monotone_matching(source: Floats, target: Floats) -> Ints:
    """The token pairs, in order on both sides, with the greatest total similarity (Needleman and Wunsch 1970)."""
    best = np.zeros(len(target) + 1, np.float32)
    skips_row, skips_column = np.empty((2, len(source), len(target)), bool)
    for first in range(0, len(source), _TOKENS_AT_ONCE):
        for row, gains in enumerate(source[first : first + _TOKENS_AT_ONCE] @ target.T, first):
            straying = np.abs(np.arange(len(target)) - (row + 0.5) * len(target) / len(source) + 0.5)
            bonus = CUTTING.diagonal_bonus / (1 + straying / CUTTING.diagonal_width)
            matching = best[:-1] + gains + bonus.astype(np.float32)
            skips_row[row] = best[1:] >= matching
            here = np.maximum(matching, best[1:])
            best[1:] = np.maximum.accumulate(here)
            skips_column[row] = best[1:] > here
    matched = []
    row, column = len(source) - 1, len(target) - 1
    while row >= 0 and column >= 0:
        if skips_column[row, column]:
            column -= 1
        elif skips_row[row, column]:
            row -= 1
        else:
            matched.append((row, column))
            row, column = row - 1, column - 1
    return np.array(matched[::-1], np.int64).reshape(-1, 2)


def _token_vectors(sentence: Subwords, encoder: Encoder) -> Floats:
    """A unit vector per token, from the first of the encoder's layers."""
    vectors = []
    for first, last in pairwise([*range(0, len(sentence.counts), _TOKENS_AT_ONCE), len(sentence.counts)]):
        stretch = sentence.of_tokens(slice(first, last))
        [encoded] = encoder.encode([stretch.ids])
        vectors.append(np.add.reduceat(encoded.vectors[0], stretch.bounds[:-1]))
    return unit(np.concatenate(vectors))
