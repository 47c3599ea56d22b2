"""Sentences as the ranker sees them: each token's lower-case word, kind and pattern of capitals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sharedtask.toolkit import offsets_of

from .arrays import Array, owners
from .lexicon import Lexicon
from .settings import FEATURES

WORD, MENTION, HASHTAG, ADDRESS, NUMBER, SYMBOLS = range(6)
PROTECTED = (MENTION, HASHTAG, ADDRESS)
"""The kinds that stay as they are, unless training often changes them."""
KINDS = re.compile(
    r"(\W{0,3}@\w)|(\W{0,3}#\w)|(\W{0,3}(?:https?:|www\.|[\w.+-]{1,64}@\w+\.\w|[\w.-]{1,64}\.[a-z]{2,4}/))"
    r"|(\W*\d[\W\d]*$)|([\W_]*$)"
)
CASELESS, LOWER, TITLE, INITIAL, UPPER, MIXED = range(6)
"""The shapes of a token's capitals. INITIAL is a lone capital, such as I."""


def kind_of(word: str) -> int:
    if word.isalpha():
        return WORD
    # The pattern has a group for each kind after WORD, in their order.
    match = KINDS.match(word[: FEATURES.longest_described])
    return match.lastindex if match and match.lastindex else WORD


def shape_of(text: str) -> int:
    if text.islower():
        return LOWER
    if text.isupper():
        return UPPER if sum(map(str.isupper, text)) > 1 else INITIAL
    if text.lower() == text:
        return CASELESS
    return TITLE if text.lstrip("\"'(")[1:].islower() else MIXED


def number(words: Sequence[str]) -> tuple[list[str], Array]:
    """The distinct words, and each word's place among them. They are sorted, which makes walks through a trie quick."""
    distinct = sorted(set(words))
    numbers = dict(zip(distinct, range(len(distinct)), strict=True))
    return distinct, np.fromiter(map(numbers.__getitem__, words), np.int64, len(words))


@dataclass
class Tokens:
    """The tokens of a text, end to end."""

    raw: list[str]
    lowered: list[str]
    offsets: Array
    """Where each sentence starts."""
    shapes: Array

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]], lexicon: Lexicon) -> "Tokens":
        raw = [token for sentence in sentences for token in sentence]
        written, ids = number(raw)
        lowered = np.array(lexicon.lower(written), object)[ids].tolist()
        lengths = np.array([len(sentence) for sentence in sentences], np.int64)
        return cls(raw, lowered, offsets_of(lengths), np.array([shape_of(text) for text in written], np.int64)[ids])

    @property
    def sentences(self) -> Array:
        """Each token's sentence."""
        return owners(self.offsets)

    def part(self, first: int, last: int) -> "Tokens":
        """The sentences from `first` up to `last`."""
        start, end = self.offsets[first], self.offsets[last]
        offsets = self.offsets[first : last + 1] - start
        return Tokens(self.raw[start:end], self.lowered[start:end], offsets, self.shapes[start:end])
