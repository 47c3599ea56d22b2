"""A character 6-gram model with Witten-Bell smoothing: how much a string looks like a word of the language."""

import math
from typing import NamedTuple, NewType

import numpy as np

from .arrays import SPACE, Array, Packed, allocating_kernel, hash_step, inlined, kernel, pack

ORDER, BITS = 6, 10
"""An n-gram is one integer, of so many bits per character."""
WORD_START = SPACE + 1
GRAM, COUNTS = range(2)
USE = 1 << 24
Grams = NewType("Grams", Array)
"""A model is a hash table. A row has an n-gram, and its count times USE plus its number of distinct successors."""
UNSEEN_PROBABILITY = 0.002


def learn_spelling(words: list[str]) -> Grams:
    packed = pack([word + " " for word in words])
    return Grams(_count(packed, 1 << int(1.5 * len(packed.codes) + 64).bit_length()))


def table_of(grams: Array, counts: Array) -> Grams:
    """The model whose rows in use have these two columns."""
    table = np.zeros((1 << (2 * len(grams)).bit_length(), 2), np.int64)
    _fill(table, grams, counts)
    return Grams(table)


@inlined
def _row(grams: Array, gram: int) -> int:
    row = hash_step(0, gram) & (len(grams) - 1)
    while grams[row, COUNTS] and grams[row, GRAM] != gram:
        row = (row + 1) & (len(grams) - 1)
    return row


@kernel
def _fill(table: Array, grams: Array, counts: Array) -> None:
    for at in range(len(grams)):
        row = _row(table, grams[at])
        table[row, GRAM], table[row, COUNTS] = grams[at], counts[at]


@inlined
def _followed_by(gram: int, code: int) -> int:
    # 1021 is the largest prime that fits in BITS, and 0 stands for no character.
    return (gram << BITS) | (code % 1021 + 1)


@inlined
def _last(gram: int, length: int) -> int:
    return gram & ((1 << BITS * length) - 1)


@inlined
def extend(history: int, code: int) -> int:
    return WORD_START if code == SPACE else _last(_followed_by(history, code), ORDER - 1)


@allocating_kernel
def _count(words: Packed, size: int) -> Array:
    grams = np.zeros((size, 2), np.int64)
    history, free = WORD_START, size * 3 // 4
    empty = _row(grams, 0)
    grams[empty, COUNTS] = USE + 1
    for code in words.codes:
        grams[empty, COUNTS] += USE
        for length in range(ORDER):
            context = _last(history, length)
            gram = _followed_by(context, code)
            row, context_row = _row(grams, gram), _row(grams, context)
            if not grams[row, COUNTS]:
                if not free:
                    break
                free -= 1
                grams[row, GRAM] = gram
                grams[context_row, COUNTS] += grams[context_row, COUNTS] > 0
            grams[row, COUNTS] += USE
            if context == history:
                break
        history = extend(history, code)
    return grams


@inlined
def surprisal(grams: Array, history: int, code: int) -> float:
    """The negative log probability of a character; a space ends the word."""
    probability = UNSEEN_PROBABILITY
    for length in range(ORDER):
        context = _last(history, length)
        uses, followers = divmod(grams[_row(grams, context), COUNTS], USE)
        if not followers:
            break
        count = grams[_row(grams, _followed_by(context, code)), COUNTS] // USE
        probability = (count + 2 * followers * probability) / (uses + 2 * followers)
        if context == history:
            break
    return -math.log(probability)


class Surprisals(NamedTuple):
    """Per text, over its characters and its end."""

    total: Array
    mean: Array
    highest: Array


def surprisals(grams: Array, texts: Packed) -> Surprisals:
    found = Surprisals(*np.zeros((len(Surprisals._fields), len(texts.offsets) - 1), np.float32))
    _surprisals(grams, texts, found)
    return found


@kernel
def _surprisals(grams: Array, texts: Packed, found: Surprisals) -> None:
    for text in range(len(texts.offsets) - 1):
        history, start, end = WORD_START, texts.offsets[text], texts.offsets[text + 1]
        for at in range(start, end + 1):
            code = texts.codes[at] if at < end else SPACE
            cost = surprisal(grams, history, code)
            history = extend(history, code)
            found.total[text] += cost
            found.highest[text] = max(found.highest[text], cost)
        found.mean[text] = found.total[text] / (end - start + 1)
