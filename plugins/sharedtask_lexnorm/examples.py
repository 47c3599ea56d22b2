"""What a normalizer returns: per sentence, one string for each token."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sharedtask import InputError, Sentences
from sharedtask.toolkit import quote

UNWRITABLE = re.compile("[\t\n\0\ud800-\udfff]")


class Scored(NamedTuple):
    """A token's normalization, with the system's confidence in it."""

    text: str
    confidence: float


class Normalizations(Sentences):
    confidence: list[float] | None = None
    """One for each token, where the system gave any."""


def collect(output: Iterable[Iterable[str | Scored]], inputs: Sentences) -> Normalizations:
    """Check that a system returned what a `.norm` file can hold, and make a column of it."""
    confidence: dict[int, float] = {}
    if isinstance(output, Sentences) and np.array_equal(output.offsets, inputs.offsets):
        returned = output
    else:
        returned, confidence = _checked(output, inputs)
    # No file can hold a space around a token or a CR after it, and what is scored must be what is handed in.
    words = [str(word).rstrip(" \r").lstrip(" ") for word in returned.words]
    predictions = Normalizations.compact(returned.ids, returned.offsets, words)
    if confidence:
        predictions.confidence = [confidence.get(index, 1.0) for index in range(len(returned.ids))]
    for word in predictions.words:
        if UNWRITABLE.search(word):
            cause = f"the normalization {quote(word)} holds a tab, a line break or something else that is not text."
            raise InputError(f"{cause}\nA split takes a space.")
    return predictions


def _checked(output: Iterable[Iterable[str | Scored]], inputs: Sentences) -> tuple[Sentences, dict[int, float]]:
    """The strings, one for each token, and the confidence of those that have one."""
    sentences, confidence = [], {}
    position = 0
    for number, (sentence, length) in enumerate(zip(output, inputs.lengths.tolist(), strict=True), 1):
        if isinstance(sentence, str | bytes) or not isinstance(sentence, Iterable):
            raise InputError(f"sentence {number}: expected a list of strings, found {type(sentence).__name__}.")
        tokens: list[Any] = list(sentence)
        if len(tokens) != length:
            raise InputError(
                f"sentence {number} has {length} tokens, but the system returned {len(tokens)}.\n"
                'Return one string per token: "" continues a merge, and a space makes a split.'
            )
        for index, token in enumerate(tokens):
            if isinstance(token, Scored) and isinstance(token.text, str):
                tokens[index], confidence[position + index] = token
            elif not isinstance(token, str):
                raise InputError(f"sentence {number}: expected a string per token, found {type(token).__name__}.")
        sentences.append(tokens)
        position += length
    return Sentences.of(sentences), confidence
