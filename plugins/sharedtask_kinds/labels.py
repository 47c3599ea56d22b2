"""The kind `labels`: one label for each item, or several."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import sharedtask
from sharedtask import Mistake, Output, Split, Training, View
from sharedtask.toolkit import quote, shortened
from sharedtask_kinds import label_scores as scoring
from sharedtask_kinds.columns import Values, text_of
from sharedtask_kinds.items import ItemTask
from sharedtask_kinds.sheets import Sheet
from sharedtask_kinds.stock import TEMPLATES, BadValue, doubt_labels, lazy_options, listing, load_learned, save_learned
from sharedtask_kinds.views import NONE, Pairs, label_views

_YES, _NO = ("1", "1.0", "true", "yes"), ("0", "0.0", "false", "no")


class Labels(ItemTask):
    """An answer is a string or, with `multiple`, a sorted list of strings."""

    kind = "labels"
    Options = lazy_options("LabelOptions")
    scoring_options = ("labels", "chosen", "multiple")
    gold_names = ("label", "labels")
    template = TEMPLATES / "labels"
    starter = Path(template, "starter.txt")

    @property
    def may_be_blank(self) -> bool:
        return bool(self.options.multiple)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """A label may also be given by its name."""
        labels = self.options.labels
        return dict(zip(self.options.names, labels, strict=False)) | dict(zip(labels, labels, strict=True))

    def parse(self, cell: Any) -> str | list[str]:
        if not self.options.multiple:
            return self._label(cell)
        if isinstance(cell, str) and cell.startswith("[") and cell.endswith("]"):  # a list, as pandas writes it
            cell = [part.strip(" '\"") for part in cell[1:-1].split(",") if part.strip()]
        elif isinstance(cell, str):
            cell = [part for part in cell.split(self.options.separator) if part.strip()]
        return sorted(set(map(self._label, cell if isinstance(cell, list | tuple | set) else [cell])))

    def _label(self, cell: Any) -> str:
        if not isinstance(cell, str | int | float):
            found = "no label" if cell is None else quote(str(cell))
            raise BadValue(f"found {found}.", "Give one label. For several, set multiple = true in task.toml.")
        label = str(cell).lower() if isinstance(cell, bool) else str(cell).strip()
        if label in self._spellings:
            return self._spellings[label]
        if not label:
            raise BadValue("the label is missing.", "Give each item one.")
        if self._spellings:
            raise BadValue(f"unknown label {quote(label)}.", f"The labels are {listing(self.options.labels)}.")
        if label.lower() == "nan" or "\t" in label:
            raise BadValue(f"{quote(label)} is no label.", "If it is one, list all in task.toml, as `labels`.")
        return label

    def parse_gold(self, cells: Sequence[Any]) -> Any:
        if len(cells) == 1 or len(cells) != len(self.options.gold):
            return super().parse_gold(cells)
        marks = dict(zip(self.options.gold, (str(cell).lower() for cell in cells), strict=True))
        for label, mark in marks.items():
            if mark not in (*_YES, *_NO):
                raise BadValue(f"the column {quote(label)} holds {quote(mark)}.", "Give 1 or 0 for each label.")
        return sorted(label for label, mark in marks.items() if mark in _YES)

    def as_text(self, answer: Any) -> str:
        return str(self.options.separator.join(_labels_in(answer)))

    def reads_back(self, answer: Any) -> bool:
        is_ambiguous = (self.options.separator in label or label.startswith("[") for label in answer)
        return isinstance(answer, str) or not any(is_ambiguous)

    def doubt(self, sheet: Sheet, predictions: Sequence[Any], gold: Values) -> None:
        if not self.options.labels:
            first_lines: dict[str, int] = {}
            for line, answer in zip(sheet.lines, predictions, strict=True):
                for label in _labels_in(answer):
                    first_lines.setdefault(label, line)
            doubt_labels(sheet.file, first_lines, {label for answer in gold for label in _labels_in(answer)})

    def neutral(self, input: Any) -> Any:
        """No labels or, where there must be one, the first of `labels`."""
        return [] if self.options.multiple else next(iter(self.options.labels), NONE)

    def mistakes(self, output: Output[Values, Values]) -> Iterator[Mistake]:
        for row, gold, predicted in self._decisions(output):
            if gold != predicted:
                place = (gold, predicted) if self.options.multiple else None
                yield Mistake(row, place, shortened(text_of(output.inputs[row])), gold, predicted)

    def error_views(self, outputs: Sequence[Output[Values, Values]], limit: int) -> Iterable[View]:
        pairs = {each.subset: Pairs((gold, found) for _, gold, found in self._decisions(each)) for each in outputs}
        return label_views(pairs, {output.subset: self.mistakes(output) for output in outputs}, limit)

    def _decisions(self, output: Output[Values, Values]) -> Iterator[tuple[int, str, str]]:
        """Each item's row, gold and prediction, by name. Of several labels, each is a decision of its own."""
        options = self.for_subset(output.subset).options
        names = dict(zip(options.labels, options.names, strict=False))
        for row, (gold, predicted) in enumerate(zip(output.gold, output.predictions, strict=True)):
            if isinstance(gold, str):
                yield row, names.get(gold, gold), names.get(predicted, predicted)
                continue
            for label in sorted({*gold, *predicted}):
                name = names.get(label, label)
                yield row, name if label in gold else NONE, name if label in predicted else NONE


def _labels_in(answer: str | list[str]) -> list[str]:
    return [answer] if isinstance(answer, str) else answer


class Classification(sharedtask.Metric[Any, Any]):
    """Accuracy, and precision, recall and F1: micro, macro and over the chosen labels."""

    name = "classification"
    kind = "labels"
    labels = (
        {"accuracy": "Accuracy", "weighted_f1": "Weighted F1", "mcc": "MCC", "jaccard": "Jaccard"}
        | scoring.headings("micro", "Micro")
        | scoring.headings("macro", "Macro")
        | scoring.headings("chosen", "Chosen")
        | {"chosen_micro_f1": "Chosen micro F1"}
    )
    decimals = dict.fromkeys(["mcc"], 4)

    def count(self, examples: Split, predictions: Values, options: Any) -> dict[str, Any]:
        gold, predicted = ([set(_labels_in(answer)) for answer in column] for column in (examples.gold, predictions))
        right = list(map(set.intersection, gold, predicted))
        numbers = {label: number for number, label in enumerate(sorted(set().union(*gold, *predicted)))}
        counts: dict[str, Any] = {"items": np.ones(len(gold), np.int8)}
        sizes = []
        for prefix, column in ((scoring.RIGHT, right), (scoring.GOLD, gold), (scoring.PREDICTED, predicted)):
            sizes.append(np.array([len(labels) for labels in column], int))
            rows = np.repeat(np.arange(len(column)), sizes[-1])
            found = np.array([numbers[label] for labels in column for label in labels], int)
            counts |= scoring.label_counts(prefix, list(numbers), rows, found, len(column))
        shared, in_gold, in_predictions = sizes
        either = in_gold + in_predictions - shared
        counts["exact"] = shared == either
        if options.multiple:
            counts["jaccard"] = np.where(either == 0, 1, shared / np.maximum(either, 1))
        return counts

    def scores(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        options, items = self.options, totals["items"]
        # As in scikit-learn: of several labels an item, the mean takes in also those that never occur.
        is_fixed = options.multiple and options.labels
        every = scoring.LabelTotals(totals, options.labels if is_fixed else None)
        scores = {"accuracy": sharedtask.percent(totals["exact"], items)}
        scores |= scoring.prefixed("macro", every.macro(1 if is_fixed else None))
        scores |= scoring.prefixed("micro", every.micro())
        scores["weighted_f1"] = every.macro(every.gold)["f1"]
        if options.multiple:
            scores["jaccard"] = sharedtask.percent(totals["jaccard"], items)
        else:  # Matthews' correlation, for any number of labels (Gorodkin 2004)
            covariance = totals["exact"] * items - (every.gold * every.predicted).sum(axis=0)
            spreads = [items**2 - (side**2).sum(axis=0) for side in (every.gold, every.predicted)]
            scores["mcc"] = scoring.ratio(covariance, np.sqrt(spreads[0] * spreads[1])) / 100
        if options.chosen:
            chosen = scoring.LabelTotals(totals, options.chosen)
            scores |= scoring.prefixed("chosen", chosen.macro(1)) | {"chosen_micro_f1": chosen.micro()["f1"]}
        return scores


class Majority(sharedtask.System[Values, Any]):
    """Gives every item the most frequent answer of the training data."""

    name = "majority"
    kind = "labels"

    def fit(self, train: Training[Values, Values]) -> None:
        counts = Counter(answer if isinstance(answer, str) else tuple(answer) for answer in train.gold)
        assert self.context.task
        self.answer = max(counts, key=counts.__getitem__) if counts else None
        if self.answer is None:
            self.answer = self.context.task.for_subset(self.context.subset).neutral("")

    def predict(self, inputs: Values) -> list[Any]:
        return [self.answer] * len(inputs)

    def save(self, folder: Path) -> None:
        save_learned(folder, self.answer)

    def load(self, folder: Path) -> None:
        self.answer = load_learned(folder, str | list[str])


METRICS = [Classification()]
