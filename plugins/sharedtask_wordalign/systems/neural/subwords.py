"""Tokens as an encoder's subwords, and windows over sequences that are too long to take whole."""

import math
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from sharedtask import Sentences
from sharedtask.toolkit import Ints, offsets_of, select_runs

from .settings import ENCODING


class Subwords(NamedTuple):
    """One sentence. Token `i` is `ids[bounds[i]:bounds[i + 1]]`, which is never empty."""

    ids: Ints
    bounds: Ints

    @property
    def counts(self) -> Ints:
        return np.diff(self.bounds)

    def of_tokens(self, tokens: slice) -> "Subwords":
        bounds = self.bounds[tokens.start : tokens.stop + 1]
        return Subwords(self.ids[bounds[0] : bounds[-1]], bounds - bounds[0])


class Window(NamedTuple):
    """What is looked at, and the part of it that this window answers for."""

    seen: slice
    kept: slice

    @classmethod
    def whole(cls, length: int) -> "Window":
        return cls(slice(0, length), slice(0, length))

    @property
    def kept_within(self) -> slice:
        """What is kept, counted from the start of what is seen."""
        return slice(self.kept.start - self.seen.start, self.kept.stop - self.seen.start)


class Splitter:
    """The subwords of some sentences, by row. Each distinct word is split once."""

    def __init__(self, tokenizer: Any, sentences: Sentences) -> None:
        # The space marks the start of a word for byte-level tokenizers; "[SEP]" in the text is only text.
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        words = [f" {word}" for word in sentences.words]
        split = tokenizer(words, **options)["input_ids"] if words else []
        # Control characters and zero-width spaces yield no subword, and still need a position.
        unknown = [tokenizer.unk_token_id or 0]
        split = [ids[: ENCODING.longest_token] or unknown for ids in split]
        self._ids = np.fromiter(chain.from_iterable(split), np.int64)
        self._offsets = offsets_of([len(ids) for ids in split])
        self._sentences = sentences

    def __getitem__(self, row: int) -> Subwords:
        first, last = self._sentences.offsets[row : row + 2]
        positions, bounds = select_runs(self._offsets, self._sentences.ids[first:last])
        return Subwords(self._ids[positions], bounds)


def windows(length: int, size: int) -> Iterator[Window]:
    """Windows of which exactly one keeps each position, with an eighth of `size` as context on either side."""
    if length <= size:
        yield Window.whole(length)
        return
    margin = size // 8
    count = math.ceil((length - 2 * margin) / (size - 2 * margin))
    starts = [(length - size) * index // (count - 1) for index in range(count)]
    borders = [0, *((left + size + right) // 2 for left, right in pairwise(starts)), length]
    for start, kept in zip(starts, pairwise(borders), strict=True):
        yield Window(slice(start, start + size), slice(*kept))
