"""Articles and prepositions that the other language lacks.

Training by agreement leaves them unlinked, and annotators give them the link of the word that they introduce. They
are recognized by statistics alone: frequent, seldom linked, and more often at the start of a phrase than at its end.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sharedtask import Sentences

from .corpus import Chunk, Side
from .jit import Floats, f32, i64, kernel, subkernel
from .lexicon import Lexicon
from .table import Totals
from .vocabulary import Vocabulary

Roles = NDArray[np.int8]  # by class
CONTENT, OTHER, INTRODUCER = 0, 1, 2
CONFIDENCE = 0.62  # about the share of such links that dense gold holds

_LENGTH_RATIO = 1.7
_FREQUENT = 0.002  # of all tokens
_SELDOM_LINKED = 0.45
_MOSTLY_OPENING = 0.7
_UNLINKED, _FIRM = 0.15, 0.85  # confidences


def have_like_words(lexicon: Lexicon) -> bool:
    """False where one language's words are the other's phrases: most words then go unlinked, whatever their role."""
    tokens = lexicon.sums[1:]
    return bool(tokens.max() < _LENGTH_RATIO * tokens.min())


def roles_of(texts: Sequence[Sentences], vocabulary: Vocabulary, totals: Totals) -> Roles:
    words = vocabulary.classes[0]
    punctuation = np.zeros(vocabulary.size, bool)
    punctuation[[number for word, number in words.items() if not any(map(str.isalnum, word))]] = True
    opening, closing = np.ones((2, vocabulary.size))
    for text in texts:
        classes = np.array([words[word.lower()] for word in text.words], np.int32)[text.ids]
        edge = np.zeros(len(classes) + 1, bool)
        edge[text.offsets] = True
        opening += np.bincount(classes, edge[:-1] | np.roll(punctuation[classes], 1), vocabulary.size)
        closing += np.bincount(classes, edge[1:] | np.roll(punctuation[classes], -1), vocabulary.size)
    frequent = totals.tokens > _FREQUENT * sum(len(text.ids) for text in texts)
    introduces = (totals.linked < _SELDOM_LINKED * totals.tokens) & (opening > _MOSTLY_OPENING * (opening + closing))
    return np.select([punctuation, frequent & introduces, frequent], [OTHER, INTRODUCER, OTHER], CONTENT).astype(
        np.int8
    )


@subkernel
def _attach(side: Side, start: int, n: int, roles: Roles, confidences: Floats, step: int, m: int, across: int) -> None:
    for i in range(n - 1):
        word, following = side.ids[start + i], side.ids[start + i + 1]
        if roles[side.words.classes[0, word]] != INTRODUCER or roles[side.words.classes[0, following]] != CONTENT:
            continue
        own, best, top = f32(0), -1, f32(_FIRM)
        for cell in range(i * step, i * step + m * across, across):
            own += confidences[cell]
            if confidences[cell + step] > top:
                best, top = cell, confidences[cell + step]
        if own < _UNLINKED and best >= 0:
            confidences[best] = CONFIDENCE


@kernel
def attach_function_words(chunk: Chunk, source: Roles, target: Roles, confidences: Floats) -> None:
    pieces, first = chunk.pieces, 0
    for piece in range(len(pieces.pair)):
        n, m, one = pieces.source_length[piece], pieces.target_length[piece], i64(1)
        _attach(chunk.source, pieces.source_start[piece], n, source, confidences[first:], m, m, one)
        _attach(chunk.target, pieces.target_start[piece], m, target, confidences[first:], one, n, m)
        first += n * m
