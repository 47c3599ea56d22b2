"""A character 6-gram model with Witten-Bell smoothing: how much a string looks like a word of the language."""

import math

import numpy as np

from .arrays import SPACE, Array, Packed, compiled, hash_step, inlined, pack

ORDER, BITS = 6, 10
"""An n-gram is one integer, of so many bits per character."""
WORD_START = SPACE + 1
USE = 1 << 24
"""A table row is an n-gram, and its count times USE plus the number of different characters that follow it."""


def learn_spelling(words: list[str]) -> Array:
    packed = pack([word + " " for word in words])
    return _count(packed, 1 << int(1.5 * len(packed.codes) + 64).bit_length())


@inlined
def _row(grams: Array, gram: int) -> int:
    row = hash_step(0, gram) & (len(grams) - 1)
    while grams[row, 1] and grams[row, 0] != gram:
        row = (row + 1) & (len(grams) - 1)
    return row


@inlined
def extend(history: int, code: int) -> int:
    return WORD_START if code == SPACE else ((history << BITS) | (code % 1021 + 1)) & ((1 << BITS * (ORDER - 1)) - 1)


@compiled
def _count(words: Packed, size: int) -> Array:
    grams = np.zeros((size, 2), np.int64)
    history, free = WORD_START, size * 3 // 4
    empty = _row(grams, 0)
    grams[empty, 1] = USE + 1
    for code in words.codes:
        grams[empty, 1] += USE
        for length in range(ORDER):
            context = history & ((1 << BITS * length) - 1)
            gram = (context << BITS) | (code % 1021 + 1)
            row, context_row = _row(grams, gram), _row(grams, context)
            if not grams[row, 1]:
                if not free:
                    break
                free -= 1
                grams[row, 0] = gram
                grams[context_row, 1] += grams[context_row, 1] > 0
            grams[row, 1] += USE
            if context == history:
                break
        history = extend(history, code)
    return grams


@inlined
def surprise(grams: Array, history: int, code: int) -> float:
    """The negative log probability of a character; a space ends the word."""
    probability = 0.002
    for length in range(ORDER):
        context = history & ((1 << BITS * length) - 1)
        uses, followers = divmod(grams[_row(grams, context), 1], USE)
        if not followers:
            break
        count = grams[_row(grams, (context << BITS) | (code % 1021 + 1)), 1] // USE
        probability = (count + 2 * followers * probability) / (uses + 2 * followers)
        if context == history:
            break
    return -math.log(probability)


@compiled
def strangeness(grams: Array, texts: Packed) -> Array:
    """Per text, the total, the mean and the highest surprise of its characters."""
    scores = np.zeros((len(texts.offsets) - 1, 3), np.float32)
    for text in range(len(scores)):
        history, start, end = WORD_START, texts.offsets[text], texts.offsets[text + 1]
        for at in range(start, end + 1):
            code = texts.codes[at] if at < end else SPACE
            cost = surprise(grams, history, code)
            history = extend(history, code)
            scores[text, 0] += cost
            scores[text, 2] = max(scores[text, 2], cost)
        scores[text, 1] = scores[text, 0] / (end - start + 1)
    return scores
