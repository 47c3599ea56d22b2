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
from .lexicon import SOURCE_TOKENS, TARGET_TOKENS, Lexicon
from .settings import FUNCTION_WORDS
from .table import Totals
from .vocabulary import Vocabulary

Roles = NDArray[np.int8]  # by class
CONTENT, OTHER, INTRODUCER = 0, 1, 2


def have_like_words(lexicon: Lexicon) -> bool:
    """Whether the languages use about as many words. If not, most words go unlinked, whatever their role."""
    tokens = lexicon.sums[[SOURCE_TOKENS, TARGET_TOKENS]]
    return bool(tokens.max() < FUNCTION_WORDS.length_ratio * tokens.min())


def roles_of(texts: Sequence[Sentences], vocabulary: Vocabulary, totals: Totals) -> Roles:
    """The role of each class of one language."""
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
    frequent = totals.tokens > FUNCTION_WORDS.frequent * sum(len(text.ids) for text in texts)
    seldom_linked = totals.linked < FUNCTION_WORDS.seldom_linked * totals.tokens
    mostly_opening = opening > FUNCTION_WORDS.mostly_opening * (opening + closing)
    roles = np.full(vocabulary.size, CONTENT, np.int8)
    roles[frequent] = OTHER
    roles[frequent & seldom_linked & mostly_opening] = INTRODUCER
    roles[punctuation] = OTHER
    return roles


@subkernel
def _attach(side: Side, start: int, n: int, roles: Roles, confidences: Floats, step: int, m: int, across: int) -> None:
    """For one side's `n` words, which lie `step` cells apart; the other side's `m` lie `across` cells apart."""
    for i in range(n - 1):
        word, following = side.ids[start + i], side.ids[start + i + 1]
        if roles[side.words.classes[0, word]] != INTRODUCER or roles[side.words.classes[0, following]] != CONTENT:
            continue
        own, best, top = f32(0), -1, f32(FUNCTION_WORDS.firm)
        for cell in range(i * step, i * step + m * across, across):
            own += confidences[cell]
            if confidences[cell + step] > top:
                best, top = cell, confidences[cell + step]
        if own < FUNCTION_WORDS.unlinked and best >= 0:
            confidences[best] = FUNCTION_WORDS.confidence


@kernel
def attach_function_words(chunk: Chunk, source: Roles, target: Roles, confidences: Floats) -> None:
    """Give each unlinked introducer the firmest link of the content word after it."""
    pieces, first = chunk.pieces, 0
    for piece in range(len(pieces.pair)):
        n, m, one = pieces.source_length[piece], pieces.target_length[piece], i64(1)
        _attach(chunk.source, pieces.source_start[piece], n, source, confidences[first:], m, m, one)
        _attach(chunk.target, pieces.target_start[piece], m, target, confidences[first:], one, n, m)
        first += n * m
