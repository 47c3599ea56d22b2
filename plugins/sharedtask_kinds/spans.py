"""The spans that tags such as B-PER and I-PER mark, found as conlleval finds them, and their scores."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

import sharedtask
from sharedtask import Sentences, Split
from sharedtask.toolkit import Flags, Ints, sum_runs
from sharedtask_kinds import label_scores as scoring

OUTSIDE = "O"
SPAN_TAG = r"O|[BIESLU](-\S.*)?"
_OPENS, _CLOSES = "BSU", "ESLU"


def type_of(tag: str) -> str:
    return tag[2:] or "span"


def is_span_tag(tag: str) -> bool:
    return bool(re.fullmatch(SPAN_TAG, tag))


class Spans(NamedTuple):
    """Each span's first and last token, as positions in the whole text, its sentence, and the number of its type."""

    starts: Ints
    ends: Ints
    rows: Ints
    types: Ints

    @classmethod
    def of(cls, tags: Sentences, types: list[str]) -> Spans:
        """An I- tag that continues nothing begins a span, so IOB1, IOB2 and IOBES are all read."""
        numbers = {name: number for number, name in enumerate(types)}
        type_at = np.array([-1 if tag == OUTSIDE else numbers[type_of(tag)] for tag in tags.words], np.int32)[tags.ids]
        opens, closes = (np.array([tag[0] in marks for tag in tags.words], bool) for marks in (_OPENS, _CLOSES))
        is_border = np.ones(len(type_at) + 1, bool)  # before each token, and after the last
        is_border[1:-1] = (type_at[1:] != type_at[:-1]) | opens[tags.ids[1:]] | closes[tags.ids[:-1]]
        is_border[tags.offsets] = True
        inside = type_at >= 0
        starts, ends = np.flatnonzero(is_border[:-1] & inside), np.flatnonzero(is_border[1:] & inside)
        return cls(starts, ends, np.searchsorted(tags.offsets, starts, "right") - 1, type_at[starts])

    def among(self, other: Spans) -> Flags:
        """Which of these the other side has too, with the same extent and type."""
        if not len(other.starts):
            return np.zeros(len(self.starts), bool)
        at = np.minimum(np.searchsorted(other.starts, self.starts), len(other.starts) - 1)
        same = (other.starts[at] == self.starts) & (other.ends[at] == self.ends) & (other.types[at] == self.types)
        return np.asarray(same)

    def listed(self) -> list[tuple[int, int, int, int]]:
        return list(zip(*(column.tolist() for column in self), strict=True))


def spans_of(gold: Sentences, predictions: Sentences) -> tuple[list[str], Spans, Spans]:
    """The types that occur, and both sides' spans."""
    types = sorted({type_of(tag) for tag in {*gold.words, *predictions.words} - {OUTSIDE}})
    return types, Spans.of(gold, types), Spans.of(predictions, types)


def surface(tokens: Sentences, start: int, end: int) -> str:
    return " ".join([tokens.words[each] for each in tokens.ids[start : end + 1].tolist()])


class Accuracy(sharedtask.Metric[list[str], list[str]]):
    """The share of tokens with the right tag."""

    name = "accuracy"
    kind = "tags"
    labels = MappingProxyType({"accuracy": "Accuracy"})

    def count(self, examples: Split, predictions: Sentences, options: Any) -> dict[str, Any]:
        gold = examples.gold
        numbers = {tag: number for number, tag in enumerate(gold.words)}
        predicted = np.array([numbers.get(tag, -1) for tag in predictions.words], np.int32)[predictions.ids]
        return {"right": sum_runs(predicted == gold.ids, gold.offsets), "tokens": gold.lengths}

    def scores(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        return {"accuracy": sharedtask.percent(totals["right"], totals["tokens"])}


class SpanScores(sharedtask.Metric[list[str], list[str]]):
    """Precision, recall and F1 of whole spans, as conlleval counts them, and the mean of each type's F1."""

    name = "spans"
    kind = "tags"
    labels = scoring.headings("span", "Span") | {"span_macro_f1": "Span macro F1"}

    def count(self, examples: Split, predictions: Sentences, options: Any) -> dict[str, Any]:
        size = len(predictions)
        counts: dict[str, Any] = {"sentences": np.ones(size, np.int8)}
        if options.spans:
            types, gold, predicted = spans_of(examples.gold, predictions)
            right = predicted.among(gold)
            counts |= scoring.label_counts(scoring.RIGHT, types, predicted.rows[right], predicted.types[right], size)
            counts |= scoring.label_counts(scoring.GOLD, types, gold.rows, gold.types, size)
            counts |= scoring.label_counts(scoring.PREDICTED, types, predicted.rows, predicted.types, size)
        return counts

    def scores(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        if not self.options.spans:
            return {}
        counted = scoring.LabelTotals(totals)
        return scoring.prefixed("span", counted.micro()) | {"span_macro_f1": counted.macro()["f1"]}


class SurfaceForms(sharedtask.ListMetric[list[str], list[str]]):
    """F1 over distinct pairs of a span's text and type, as in W-NUT 2017: finding a name twice earns no more."""

    name = "surface"
    kind = "tags"
    labels = MappingProxyType({"surface_f1": "Surface F1"})

    def items(self, examples: Split, predictions: Sentences) -> tuple[list[Any], list[Any]]:
        """Each sentence's name and gold forms; and its predicted forms, and those of them that are right."""
        size = len(predictions)
        gold_items: list[Any] = [(f"{self.subset} {row}", []) for row in range(size)]
        predicted_items: list[Any] = [([], []) for _ in range(size)]
        if self.options.spans:
            types, gold, predicted = spans_of(examples.gold, predictions)
            for start, end, row, type in gold.listed():
                gold_items[row][1].append(f"{types[type]}\t{surface(examples.inputs, start, end)}")
            for (start, end, row, type), is_right in zip(predicted.listed(), predicted.among(gold), strict=True):
                form = f"{types[type]}\t{surface(examples.inputs, start, end)}"
                predicted_items[row][0].append(form)
                if is_right:
                    predicted_items[row][1].append(form)
        return gold_items, predicted_items

    def score(self, gold: list[Any], predictions: list[Any]) -> dict[str, float]:
        """A sentence that a resample draws again counts as a new one: sets would drop it and narrow the interval."""
        if not self.options.spans:
            return {}
        copies: Counter[str] = Counter()
        layers: list[tuple[set[str], set[str], set[str]]] = []
        for (sentence, expected), (found, right) in zip(gold, predictions, strict=True):
            if expected or found:
                copy = copies.get(sentence, 0)
                copies[sentence] = copy + 1
                if copy == len(layers):
                    layers.append((set(), set(), set()))
                right_forms, gold_forms, predicted_forms = layers[copy]
                right_forms.update(right)
                gold_forms.update(expected)
                predicted_forms.update(found)
        sizes = [sum(len(layer[side]) for layer in layers) for side in range(3)]
        return {"surface_f1": float(scoring.precision_recall_f1(*sizes)["f1"])}
