"""Raw strings as a normalizer's input, and its output as strings, spans and columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice, repeat
from typing import Any

from sharedtask import RawBatch, Sentences, Span
from sharedtask_lexnorm.raw_text.replacing import rewritten, spans_of
from sharedtask_lexnorm.raw_text.tokenizer import Tokenize


class Strings(RawBatch[Sentences, Sentences]):
    """Each string is one sentence, whatever line breaks it holds."""

    def __init__(self, strings: Sequence[str], tokenize: Tokenize, with_confidence: bool = False) -> None:
        self.strings, self.with_confidence = strings, with_confidence
        self.tokens = list(map(tokenize, strings))
        self.inputs = Sentences.of(filter(None, self.tokens))  # systems never meet an empty sentence

    def texts(self, predictions: Sentences) -> list[str]:
        return list(map(rewritten, self.strings, self.tokens, self._results(predictions)))

    def spans(self, predictions: Sentences) -> list[list[Span]]:
        given = getattr(predictions, "confidence", None)
        confidences = iter(given) if given else repeat(None)
        spans = []
        for string, tokens, results in zip(self.strings, self.tokens, self._results(predictions), strict=True):
            found = zip(tokens, spans_of(string, tokens), results, islice(confidences, len(tokens)), strict=True)
            spans.append([Span(token, *place, result, confidence) for token, place, result, confidence in found])
        return spans

    def columns(self, predictions: Sentences) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {"normalized": self.texts(predictions)}
        if self.with_confidence:
            columns["spans"] = [list(map(_as_record, spans)) for spans in self.spans(predictions)]
        return columns

    def _results(self, predictions: Sentences) -> Iterator[list[str]]:
        sentences = iter(predictions)
        return (next(sentences) if tokens else [] for tokens in self.tokens)


def _as_record(span: Span) -> dict[str, Any]:
    """A confidence is rounded, since its last digits vary with the size of the batch."""
    return span._asdict() | {"confidence": 1.0 if span.confidence is None else round(span.confidence, 3)}
