"""Precision, recall and F1 from each label's counts. As in scikit-learn and conlleval, 0 / 0 is 0."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sharedtask import SharedTaskError
from sharedtask.toolkit import Floats, Ints

RIGHT, GOLD, PREDICTED = "right:", "gold:", "predicted:"
"""What a count's name starts with. The label follows."""
MOST_CELLS = 500_000_000


def label_counts(prefix: str, labels: Sequence[str], rows: Ints, numbers: Ints, size: int) -> dict[str, Ints]:
    """How often each label occurs in each of `size` rows, from the row and the label's number of each occurrence."""
    if len(labels) * size > MOST_CELLS:
        raise SharedTaskError(
            f"{len(labels):,} labels for {size:,} items pass the limit of {MOST_CELLS:,} pairs.\n"
            "Is the right column read as the label?"
        )
    cells, times = np.unique(numbers.astype(np.int64) * size + rows, return_counts=True)
    table: Any = np.zeros(len(labels) * size, np.int8 if times.max(initial=0) < 128 else np.int32)
    table[cells] = times
    return {prefix + label: row for label, row in zip(labels, table.reshape(len(labels), size), strict=True)}


def ratio(part: Any, whole: Any) -> Floats:
    return np.asarray(100 * part / np.where(whole == 0, 1, whole))


class LabelTotals:
    """Summed counts, with a row per label and a column per resample. By default of the labels that were counted."""

    def __init__(self, totals: Mapping[str, Any], labels: Sequence[str] | None = None) -> None:
        if labels is None:
            labels = [name.removeprefix(GOLD) for name in totals if name.startswith(GOLD)]
        zeros = np.zeros_like(next(iter(totals.values())), float)
        self.right, self.gold, self.predicted = (
            np.array([totals.get(prefix + label, zeros) for label in labels] or [zeros])
            for prefix in (RIGHT, GOLD, PREDICTED)
        )

    def micro(self) -> dict[str, Floats]:
        return precision_recall_f1(self.right.sum(axis=0), self.gold.sum(axis=0), self.predicted.sum(axis=0))

    def macro(self, weights: Any = None) -> dict[str, Floats]:
        """The mean of the labels' own scores; by default over the labels that the gold or the predictions have."""
        if weights is None:
            weights = self.gold + self.predicted > 0
        weights = np.broadcast_to(weights, self.gold.shape)
        each = precision_recall_f1(self.right, self.gold, self.predicted)
        return {name: ratio((values * weights).sum(axis=0), weights.sum(axis=0)) / 100 for name, values in each.items()}


def precision_recall_f1(right: Any, gold: Any, predicted: Any) -> dict[str, Floats]:
    return {
        "precision": ratio(right, predicted),
        "recall": ratio(right, gold),
        "f1": ratio(2 * right, gold + predicted),
    }


def prefixed(prefix: str, scores: Mapping[str, Floats]) -> dict[str, Floats]:
    return {f"{prefix}_{name}": value for name, value in scores.items()}


def headings(prefix: str, heading: str) -> dict[str, str]:
    return {f"{prefix}_precision": f"{heading} P", f"{prefix}_recall": f"{heading} R", f"{prefix}_f1": f"{heading} F1"}
