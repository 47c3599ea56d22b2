"""BLEU and chrF as sacreBLEU defines them, with its tokenizers. N-grams are counted here, for all items at once."""

from __future__ import annotations

import importlib.util
import string
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from types import MappingProxyType
from typing import Any

import numpy as np

import sharedtask
from sharedtask import SharedTaskError, Split
from sharedtask.toolkit import Floats, Ints
from sharedtask_kinds.columns import Values, references
from sharedtask_kinds.ngrams import ReferenceNgrams, Symbols, ngram_counts

BLEU_ORDER = 4
CHRF_ORDER = 6
CHRF_BETA = 2
Splitter = Callable[[str], Symbols]


@cache
def _tokenizer(name: str) -> Splitter:
    if importlib.util.find_spec("sacrebleu") is None:
        raise SharedTaskError("BLEU needs sacreBLEU.\nInstall the extra `texts`, or: pip install sacrebleu")
    from sacrebleu import BLEU

    tokenize = BLEU(tokenize=name).tokenizer
    return lambda text: tokenize(text).split()


def _characters(text: str) -> str:
    return "".join(text.split())


def _words(text: str) -> list[str]:
    """For chrF++: a word loses a mark at its end or, failing that, at its start (Popović 2017)."""
    words = []
    for word in text.split():
        if len(word) > 1 and word[-1] in string.punctuation:
            words += [word[:-1], word[-1]]
        elif len(word) > 1 and word[0] in string.punctuation:
            words += [word[0], word[1:]]
        else:
            words.append(word)
    return words


@lru_cache(maxsize=3)
def _indexed(gold: tuple[tuple[str, ...], ...], split: Splitter, order: int) -> ReferenceNgrams:
    """Kept, since one system after another is scored against the same references."""
    return ReferenceNgrams([list(map(split, texts)) for texts in gold], order)


def _prepared(
    examples: Split, predictions: Values, lowercase: bool, split: Splitter, order: int
) -> tuple[ReferenceNgrams, list[Symbols], Ints]:
    """The references' n-grams, and the predictions' symbols and lengths."""
    fold: Callable[[str], str] = str.lower if lowercase else str
    gold = tuple(tuple(map(fold, references(each))) for each in examples.gold)
    texts = [split(fold(text)) for text in predictions]
    return _indexed(gold, split, order), texts, np.array([len(text) for text in texts])


def _by_order(name: str, rows: Ints) -> dict[str, Ints]:
    return {f"{name} {n}": row for n, row in enumerate(rows, 1)}


def _stacked(totals: Mapping[str, Any], name: str) -> Floats:
    orders = sum(key.startswith("right ") for key in totals)
    return np.array([totals[f"{name} {n}"] for n in range(1, orders + 1)])


class Bleu(sharedtask.Metric[Any, str]):
    """BLEU (Papineni et al. 2002), with sacreBLEU's default smoothing."""

    name = "bleu"
    kind = "texts"
    labels = MappingProxyType({"bleu": "BLEU"})
    requires = ("sacrebleu",)

    def count(self, examples: Split, predictions: Values, options: Any) -> dict[str, Any]:
        split = _tokenizer(options.tokenize)
        gold, texts, lengths = _prepared(examples, predictions, options.lowercase, split, BLEU_ORDER)
        # The brevity penalty takes the reference whose length is closest, and of two such the shorter.
        distance = np.abs(gold.lengths - lengths) + 0.5 * (gold.lengths > lengths)
        closest = np.where(gold.is_given, distance, np.inf).argmin(axis=0)
        counts = {"reference length": gold.lengths[closest, np.arange(gold.size)]}
        counts |= _by_order("right", gold.matches(texts, pooled=True)[:, 0])
        return counts | _by_order("predicted", ngram_counts(lengths, BLEU_ORDER))

    def scores(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        right, predicted = _stacked(totals, "right"), _stacked(totals, "predicted")
        # The k-th order without a match counts 1 / 2**k matches (Chen and Cherry 2014).
        smoothed = np.where(right == 0, 0.5 ** np.cumsum(right == 0, axis=0), right)
        mean = np.exp(np.log(smoothed / np.maximum(predicted, 1)).mean(axis=0))
        brevity = np.exp(np.minimum(1 - totals["reference length"] / np.maximum(predicted[0], 1), 0))
        return {"bleu": np.where(right.any(axis=0) & predicted.all(axis=0), 100 * brevity * mean, 0)}


class Chrf(sharedtask.Metric[Any, str]):
    """chrF (Popović 2015), against the reference that suits each item best."""

    name = "chrf"
    kind = "texts"
    labels = MappingProxyType({"chrf": "chrF"})
    sides = ("right", "predicted", "reference")

    def count(self, examples: Split, predictions: Values, options: Any) -> dict[str, Any]:
        parts = []
        for split, order in ((_characters, CHRF_ORDER), (_words, options.word_order)):
            if order:
                gold, texts, lengths = _prepared(examples, predictions, options.lowercase, split, order)
                expected = ngram_counts(gold.lengths, order)
                predicted = np.where(expected > 0, ngram_counts(lengths, order)[:, None], 0)
                parts.append([gold.matches(texts, pooled=False), predicted, expected])
        counts = np.concatenate(parts, axis=1)  # by side, order, reference and item
        best = np.where(gold.is_given, _chrf(*counts), -1).argmax(axis=0)
        chosen = counts[:, :, best, np.arange(gold.size)]
        named = map(_by_order, self.sides, chosen)
        return {name: values for side in named for name, values in side.items()}

    def scores(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        return {"chrf": _chrf(*(_stacked(totals, side) for side in self.sides))}


def _chrf(right: Any, predicted: Any, reference: Any) -> Any:
    """From counts by order. Precision and recall are means over the orders that both sides have."""
    used = np.maximum(((predicted > 0) & (reference > 0)).sum(axis=0), 1)
    precision, recall = ((right / np.maximum(side, 1)).sum(axis=0) / used for side in (predicted, reference))
    weighted = CHRF_BETA**2 * precision + recall
    return 100 * ((1 + CHRF_BETA**2) * precision * recall / np.where(weighted == 0, 1, weighted))
