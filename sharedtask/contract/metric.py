"""Metrics: those that sum counts over sentences, and those that score whole lists. Both can be resampled."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, Generic, Self

import numpy as np

from sharedtask.contract.task import Split, Task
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
    decimals: Mapping[str, int] = MappingProxyType({})
    """How many decimals tables show of a score, if not 2."""
    requires: ClassVar[tuple[str, ...]] = ()
    """The packages that it imports, as pip names them, for a scoring program that runs elsewhere."""

    subset: str
    """The subset, or pooled group, that it is scoring."""
    options: Any
    """The task's options for that subset."""

    def on(self, task: Task, subset: str) -> Self:
        """A copy that knows what it is scoring. The core calls this."""
        bound = copy.copy(self)
        vars(bound).update(subset=subset, options=task.for_subset(subset).options)
        return bound

    def count_sentence(self, input: Input, gold: Prediction, prediction: Prediction) -> Mapping[str, float]:
        """Numbers that can be summed over sentences, by name."""
        raise NotImplementedError(f"{type(self).__name__} has neither count nor count_sentence")

    def count(self, examples: Split, predictions: Any, options: Any) -> Mapping[str, Any]:
        """An array per count, with one value per sentence."""
        rows = list(map(self.count_sentence, examples.inputs, examples.gold, predictions))
        names = dict.fromkeys(name for row in rows for name in row)
        return {name: np.array([row.get(name, 0) for row in rows]) for name in names}

    def scores(self, totals: Mapping[str, Any]) -> Mapping[str, Any]:
        """Scores from summed counts, NaN where undefined.

        Each total is a NumPy array with one value per resample, so use arithmetic and `percent`, not `if`.
        """
        raise NotImplementedError(f"{type(self).__name__} has no scores method")


class ListMetric(Metric[Input, Prediction]):
    """A metric that is no function of summed counts, such as a correlation, AUC or F1 over sets. Implement `score`."""

    resamples: ClassVar[int] = 1_000
    """Intervals and tests draw items and score them again, at most this often. With 0 it has neither."""

    def items(self, examples: Split, predictions: Any) -> tuple[Sequence[Any], Sequence[Any]]:
        """What `score` gets of each sentence's gold and of its prediction. Override it to do slow work only once."""
        return list(examples.gold), list(predictions)

    def score(self, gold: list[Any], predictions: list[Any]) -> Mapping[str, float | None]:
        """Scores by name, `None` or NaN where undefined. In a resample an item can occur several times."""
        raise NotImplementedError(f"{type(self).__name__} has no score method")


def percent(part: Any, whole: Any) -> Any:
    """100 × part / whole, and NaN where the whole is 0."""
    return 100 * part / np.where(whole == 0, np.nan, whole)


def totals_of(counts: Mapping[str, Any]) -> dict[str, Floats]:
    """Per-sentence counts, summed into what `Metric.scores` takes."""
    return {name: values.sum(dtype=np.float64, keepdims=True) for name, values in counts.items()}
