"""Normalized text before its capitals are chosen."""

import re
from dataclasses import dataclass

import numpy as np

from .arrays import Array, per_run, shifted
from .lexicon import Lexicon
from .tokens import INITIAL, LOWER, TITLE, UPPER, WORD, Tokens, kind_of, number

FIRST_LETTER = re.compile(r"^\W{0,5}[^\W\d]")
NOTHING, NO_WORD, SENTENCE_END, SYMBOL, OTHER_WORD = range(5)
"""What comes before a word."""


def upper(text: str, dotted: bool) -> str:
    """In capitals; `dotted` says that the capital of i is İ."""
    capitals = (text.replace("i", "İ") if dotted else text).upper()
    if len(capitals) == len(text):
        return capitals
    # ß would become SS, which is another word.
    return text if len(text) == 1 else "".join(upper(letter, dotted) for letter in text)


def title(text: str, dotted: bool) -> str:
    if text[:1].isalpha():
        return upper(text[0], dotted) + text[1:]
    return FIRST_LETTER.sub(lambda match: upper(match[0], dotted), text)


@dataclass
class Draft:
    """Normalized text, a row per word: a split token has several rows, and the tail of a merge has none."""

    words: list[str]
    """In lower case."""
    written: list[str]
    """With the capitals of the raw token carried over."""
    dotted: list[bool]
    kinds: Array
    tokens: Array
    """The raw token that each word comes from."""
    sentences: Array
    changed: Array

    @classmethod
    def of(cls, tokens: Tokens, normalized: list[str], lexicon: Lexicon) -> "Draft":
        pieces = [text.split(" ") if text else [] for text in normalized]
        words = [word for piece in pieces for word in piece]
        dotted = lexicon.dotted_capitals(words).tolist()
        changed = [text != lowered for text, lowered in zip(normalized, tokens.lowered, strict=True)]
        written: list[str] = []
        for raw, piece, shape, is_changed in zip(tokens.raw, pieces, tokens.shapes.tolist(), changed, strict=True):
            if is_changed:
                for at, word in enumerate(piece):
                    written.append(_in_capitals_of(raw, shape, word, at == 0, dotted[len(written)]))
            elif raw:
                written += raw.split(" ")
        origins = np.repeat(np.arange(len(pieces)), [len(piece) for piece in pieces])
        distinct, ids = number(words)
        kinds = np.array([kind_of(word) for word in distinct], np.int64)[ids]
        return cls(words, written, dotted, kinds, origins, tokens.sentences[origins], np.array(changed, bool)[origins])

    def part(self, first: int, last: int) -> "Draft":
        return Draft(*(column[first:last] for column in vars(self).values()))

    def openings(self) -> Array:
        """What comes before each word: one of the classes named above."""
        is_word = self.kinds == WORD
        ends_sentence = np.array([word.endswith((".", "!", "?", "…")) for word in self.words], bool)
        classes = np.select([ends_sentence, is_word], [SENTENCE_END, OTHER_WORD], SYMBOL)
        before = shifted(classes, self.sentences, -1, outside=NOTHING)
        words_before = np.cumsum(is_word) - is_word
        words_before -= per_run(np.minimum, words_before, self.sentences)
        return np.where(words_before == 0, np.minimum(before, NO_WORD), before)


def _in_capitals_of(raw: str, shape: int, word: str, is_first: bool, dotted: bool) -> str:
    """A word of a token's normalization, with the token's capitals."""
    if shape == LOWER:
        return word
    if shape == UPPER:
        return upper(word, dotted)
    capitalized = title(word, dotted)
    if capitalized in raw or (is_first and shape in (TITLE, INITIAL)):
        return capitalized
    return word
