"""What a normalizer returns: per sentence, one string for each token."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from sharedtask import InputError, Sentences, quote


class Scored(NamedTuple):
    """A token's normalization, with the system's confidence in it."""

    text: str
    confidence: float


def collect(output: Iterable[Iterable[str | Scored]], inputs: Sentences) -> Sentences:
    """Check that a system returned what a `.norm` file can hold, and make a column of it."""
    sentences = []
    for number, (sentence, length) in enumerate(zip(output, inputs.lengths.tolist(), strict=True), 1):
        if isinstance(sentence, str | bytes) or not isinstance(sentence, Iterable):
            raise InputError(f"sentence {number}: expected a list of strings, found {type(sentence).__name__}.")
        tokens = [token.text if isinstance(token, Scored) else token for token in sentence]
        if len(tokens) != length:
            raise InputError(
                f"sentence {number} has {length} tokens, but the system returned {len(tokens)}.\n"
                'Return one string per token: "" continues a merge, and a space makes a split.'
            )
        for token in tokens:
            if not isinstance(token, str):
                raise InputError(f"sentence {number}: expected a string per token, found {type(token).__name__}.")
        sentences.append(tokens)
    predictions = Sentences.of(sentences)
    for word in predictions.words:
        if "\t" in word or "\n" in word:
            raise InputError(f"the normalization {quote(word)} holds a tab or a line break.\nA split takes a space.")
    return predictions
