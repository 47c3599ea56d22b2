"""A metric counts per sentence and scores from summed counts, which also gives intervals and significance tests."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from sharedtask.contract.task import Split
from sharedtask.text.columns import Floats


class Metric:
    """Implement `scores`, and either `count_sentence` or, for speed, `count`."""

    name: ClassVar[str] = ""
    task: ClassVar[str] = ""
    labels: ClassVar[Mapping[str, str]] = {}
    """Table headings for its scores."""
    lower_is_better: ClassVar[tuple[str, ...]] = ()

    def count_sentence(self, input: Any, gold: Any, prediction: Any) -> Mapping[str, float]:
        raise NotImplementedError(f"{type(self).__name__} has neither count nor count_sentence")

    def count(self, examples: Split, predictions: Any, options: Any) -> Mapping[str, Any]:
        """An array per count, with one value per sentence."""
        rows = list(map(self.count_sentence, examples.inputs, examples.gold, predictions))
        names = dict.fromkeys(name for row in rows for name in row)
        return {name: np.array([row.get(name, 0) for row in rows]) for name in names}

    def scores(self, totals: Mapping[str, Any]) -> Mapping[str, Any]:
        """Scores in percent from summed counts, NaN where undefined.

        Each total is a NumPy array with one value per resample, so use arithmetic and `percent`, not `if`.
        """
        raise NotImplementedError(f"{type(self).__name__} has no scores method")


def percent(part: Any, whole: Any) -> Any:
    """100 × part / whole, and NaN where the whole is 0."""
    return 100 * part / np.where(whole == 0, np.nan, whole)


def totals_of(counts: Mapping[str, Any]) -> dict[str, Floats]:
    """Per-sentence counts, summed into what `Metric.scores` takes."""
    return {name: values.sum(dtype=np.float64, keepdims=True) for name, values in counts.items()}
