"""Error reduction rate (van der Goot 2019) and its companions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from sharedtask import Metric, Sentences, Split, percent
from sharedtask.toolkit import Ints, number_words, sum_runs


def word_numbers(columns: Sequence[Sentences], ignore_case: bool) -> list[Ints]:
    """Each column's tokens as numbers, equal across the columns exactly where the tokens are."""
    numbers: dict[str, int] = {}
    return [number_words(map(str.lower, c.words) if ignore_case else c.words, numbers)[c.ids] for c in columns]


_LABELS = {"err": "ERR", "accuracy": "Accuracy", "lai": "LAI", "precision": "Precision", "recall": "Recall"}


class ErrorReductionRate(Metric[list[str], list[str]]):
    """ERR, accuracy, leave-as-is accuracy, precision and recall."""

    name = "err"
    kind = "lexnorm"
    labels = _LABELS

    def count(self, examples: Split[Sentences, Sentences], predictions: Sentences, options: Any) -> dict[str, Any]:
        raw, gold, predicted = word_numbers([examples.inputs, examples.gold, predictions], options.ignore_case)
        needed, right = gold != raw, predicted == gold
        outcomes = {"tp": needed & right, "fp": ~needed & ~right, "tn": ~needed & right, "fn": needed & ~right}
        return {name: sum_runs(tokens, predictions.offsets) for name, tokens in outcomes.items()}

    def scores(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        tp, fp, tn, fn = (totals[name] for name in ("tp", "fp", "tn", "fn"))
        tokens = tp + fp + tn + fn
        return {
            "err": percent(tp - fp, tp + fn),
            "accuracy": percent(tp + tn, tokens),
            "lai": percent(tn + fp, tokens),
            "precision": percent(tp, tp + fp),
            "recall": percent(tp, tp + fn),
        }
