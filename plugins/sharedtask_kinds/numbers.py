"""The kind `numbers`: a number for each item."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

import sharedtask
from sharedtask import Mistake, Output, Split, Table, Training, View
from sharedtask.toolkit import Floats, quote, shortened
from sharedtask_kinds.columns import Values, text_of
from sharedtask_kinds.items import ItemTask
from sharedtask_kinds.stock import TEMPLATES, BadValue, lazy_options, load_learned, save_learned

LARGEST = 1e50
"""So that products of sums of squares stay finite."""
BANDS = 5
_NUMBER = r"[+-]?(\d++\.?\d*+|\.\d++)([eE][+-]?\d++)?"


class Numbers(ItemTask):
    """An answer is a float."""

    kind = "numbers"
    Options = lazy_options("ItemOptions")
    gold_names = ("score", "label")
    template = TEMPLATES / "numbers"
    starter = Path(template, "starter.txt")

    def parse(self, cell: Any) -> float:
        text = "" if cell is None else str(cell).strip()
        if not re.fullmatch(_NUMBER, text):
            cause = f"{quote(text)} is not a number." if text else "the number is missing."
            raise BadValue(cause, "Give each item a finite number, with a decimal point as in 2.5.")
        if abs(number := float(text)) > LARGEST:
            raise BadValue(f"{quote(text)} passes the limit of {LARGEST:g}.", "Has the system diverged?")
        return number

    def neutral(self, input: Any) -> float:
        return 0.0

    def mistakes(self, output: Output[Values, Values]) -> Iterator[Mistake]:
        """Hardly any number is exactly right, so a mistake is one that is off by the gold's standard deviation."""
        gold, predicted = _arrays(output)
        for row in np.flatnonzero(np.abs(predicted - gold) > gold.std()).tolist():
            yield Mistake(row, None, shortened(text_of(output.inputs[row])), f"{gold[row]:g}", f"{predicted[row]:g}")

    def error_views(self, outputs: Sequence[Output[Values, Values]], limit: int) -> Iterable[View]:
        headings = ["Subset", "Gold", "Items", "Mean gold", "Mean prediction", "MAE"]
        bands = Table("Predictions by the size of the gold", headings, key_columns=2)
        worst = Table("The largest errors", ["Subset", "Item", "Error", "Gold", "Predicted", "Input"], key_columns=2)
        for output in outputs:
            gold, predicted = _arrays(output)
            errors = np.abs(predicted - gold)
            band_of = np.searchsorted(np.quantile(gold, np.arange(1, BANDS) / BANDS), gold)
            for inside in (band_of == band for band in np.unique(band_of)):
                means = [float(values[inside].mean()) for values in (gold, predicted, errors)]
                span = f"{gold[inside].min():g} to {gold[inside].max():g}"
                bands.rows.append([output.subset, span, int(inside.sum()), *means])
            for row in np.argsort(-errors, kind="stable")[:limit].tolist():
                figures = [float(values[row]) for values in (errors, gold, predicted)]
                worst.rows.append([output.subset, row + 1, *figures, shortened(text_of(output.inputs[row]))])
        worst.rows = sorted((row for row in worst.rows if row[2]), key=lambda row: -row[2])[:limit]
        return [View("bands", bands), View("worst", worst)]


def _arrays(output: Output[Values, Values]) -> tuple[Floats, Floats]:
    return np.array(output.gold.values, float), np.array(output.predictions.values, float)


class Correlation(sharedtask.ListMetric[Any, float]):
    """Pearson's and Spearman's correlation, from -1 to 1."""

    name = "correlation"
    kind = "numbers"
    labels = MappingProxyType({"pearson": "Pearson", "spearman": "Spearman"})
    decimals = dict.fromkeys(labels, 4)

    def score(self, gold: list[float], predictions: list[float]) -> dict[str, float]:
        a, b = np.array(gold, float), np.array(predictions, float)
        return {"pearson": _pearson(a, b), "spearman": _pearson(_ranks(a), _ranks(b))}


def _pearson(a: Floats, b: Floats) -> float:
    """Not SciPy's, which takes a second to import."""
    if a.min() == a.max() or b.min() == b.max():
        return math.nan
    a, b = a - a.mean(), b - b.mean()
    return float(np.clip(a @ b / np.sqrt((a @ a) * (b @ b)), -1, 1))


def _ranks(values: Floats) -> Floats:
    """Equal values share the mean of their ranks."""
    _, places, times = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(times) - (times - 1) / 2)[places])


class Deviation(sharedtask.Metric[Any, float]):
    """The mean absolute error and the root mean squared error, in the gold's own unit."""

    name = "deviation"
    kind = "numbers"
    labels = MappingProxyType({"mae": "MAE", "rmse": "RMSE"})
    lower_is_better = ("mae", "rmse")
    decimals = dict.fromkeys(labels, 4)

    def count(self, examples: Split, predictions: Values, options: Any) -> dict[str, Any]:
        errors = np.array(predictions.values, float) - np.array(examples.gold.values, float)
        return {"absolute": np.abs(errors), "squared": errors**2, "items": np.ones(len(errors), np.int8)}

    def scores(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        squared = np.maximum(totals["squared"], 0)  # an exchange can leave a rounding error below 0
        return {"mae": totals["absolute"] / totals["items"], "rmse": np.sqrt(squared / totals["items"])}


class Mean(sharedtask.System[Values, float]):
    """Gives an item the mean of its words' mean values in the training data, and the overall mean if all are new."""

    name = "mean"
    kind = "numbers"

    def fit(self, train: Training[Values, Values]) -> None:
        seen: dict[str, list[float]] = {}
        for input, value in zip(train.labelled, train.gold, strict=True):
            for word in ["", *text_of(input).lower().split()]:  # the empty word is in every item
                seen.setdefault(word, []).append(value)
        self.means = {"": 0.0} | {word: sum(values) / len(values) for word, values in seen.items()}

    def predict(self, inputs: Values) -> Iterator[float]:
        for input in inputs:
            known = [self.means[word] for word in ["", *text_of(input).lower().split()] if word in self.means]
            yield sum(known) / len(known)

    def save(self, folder: Path) -> None:
        save_learned(folder, self.means)

    def load(self, folder: Path) -> None:
        self.means = load_learned(folder, dict[str, float])


METRICS = [Correlation(), Deviation()]
