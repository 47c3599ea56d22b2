"""Parallel text as kernels read it: pieces of bounded length, in chunks of bounded work."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sharedtask import Sentences

from ...examples import ParallelText
from .jit import Ints, Offsets
from .vocabulary import Vocabulary, Words

LONGEST_PIECE = 512
_CHUNK_CELLS = 1 << 17
MOST_CELLS = _CHUNK_CELLS + LONGEST_PIECE**2  # in one chunk
_PIECE_OVERHEAD = 32  # in cells; bounds the number of tiny pairs in a chunk


class Side(NamedTuple):
    """One language of a text: each token's word id, and what is known of each word."""

    ids: Ints
    words: Words


class Pieces(NamedTuple):
    """A piece is a sentence pair, or one part of a very long one. Starts are indices into the token arrays."""

    pair: Offsets
    source_start: Offsets
    source_length: Offsets
    target_start: Offsets
    target_length: Offsets

    @property
    def cells(self) -> Offsets:
        return self.source_length * self.target_length


class Chunk(NamedTuple):
    """A unit of work: some pieces, and the whole text that they point into."""

    source: Side
    target: Side
    pieces: Pieces


def chunks_of(text: ParallelText, source: Vocabulary, target: Vocabulary) -> list[Chunk]:
    """The units of work. They depend on the text alone, so results do not depend on the number of threads."""
    pieces = _cut(text)
    sides = _side(text.source, source), _side(text.target, target)
    group = np.cumsum(pieces.cells + _PIECE_OVERHEAD) // _CHUNK_CELLS
    bounds = [*np.flatnonzero(np.diff(group, prepend=-1)).tolist(), len(group)]
    return [Chunk(*sides, Pieces(*(column[first:last] for column in pieces))) for first, last in pairwise(bounds)]


def _side(sentences: Sentences, vocabulary: Vocabulary) -> Side:
    # Always read-only, since Numba would compile everything again for the other kind of array.
    ids = np.ascontiguousarray(sentences.ids, np.int32).view()
    ids.flags.writeable = False
    return Side(ids, vocabulary.encode(sentences.words))


def _cut(text: ParallelText) -> Pieces:
    """Leave out pairs with an empty side, and cut very long pairs into equal parts along the diagonal."""
    lengths = text.source.lengths, text.target.lengths
    parts = (np.maximum(*lengths) + LONGEST_PIECE - 1) // LONGEST_PIECE
    pair = np.repeat(np.arange(len(parts)), parts)
    part = np.arange(len(pair)) - (np.cumsum(parts) - parts)[pair]
    columns = [pair]
    for side, length in zip((text.source, text.target), lengths, strict=True):
        first = length[pair] * part // parts[pair]
        last = length[pair] * (part + 1) // parts[pair]
        columns += [side.offsets[pair] + first, last - first]
    filled = Pieces(*columns).cells > 0
    return Pieces(*(column[filled].astype(np.int64, copy=False) for column in columns))
