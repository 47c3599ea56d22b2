"""A metric counts per sentence and scores from summed counts, which also gives intervals and significance tests."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Generic

import numpy as np

from sharedtask.contract.task import Split
from sharedtask.contract.variables import Input, Prediction
from sharedtask.text.columns import Floats


class Metric(Generic[Input, Prediction]):
    """A way to score predictions. Implement `scores`, and either `count_sentence` or, for speed, `count`.

    `Metric[list[str], list[str]]` types one sentence's input, and its gold and prediction.
    """

    name: ClassVar[str] = ""
    task: ClassVar[str] = ""
    """The task that it scores, and with it every task that extends that one."""
    kind: ClassVar[str]
    """In place of `task`: it scores every task of this kind."""
    labels: Mapping[str, str] = MappingProxyType({})
    """Table headings for its scores."""
    lower_is_better: ClassVar[tuple[str, ...]] = ()
    """Its scores that count errors."""

    def count_sentence(self, input: Input, gold: Prediction, prediction: Prediction) -> Mapping[str, float]:
        """Numbers that can be summed over sentences, by name."""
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
