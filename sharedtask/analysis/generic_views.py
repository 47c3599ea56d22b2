"""Error views that any task has, since they need only its columns and its metric's counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharedtask.contract.metric import ListMetric, percent, totals_of
from sharedtask.contract.parts import Mistake, Output
from sharedtask.display.tables import Cell, Table
from sharedtask.display.views import View, in_context, shortened
from sharedtask.results.measures import Measure
from sharedtask.results.record import ScoreInfo
from sharedtask.results.resampling import Counted, take

BANDS = 4
MOST_LABELS = 50
"""With more distinct gold values than this, a task's items are not taken for labels."""
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Scored:
    """A run on one subset."""

    output: Output
    mistakes: Sequence[Mistake]
    counts: Counted
    """Per sentence."""
    measure: Measure


def mistakes(output: Output) -> Iterator[Mistake]:
    """Token by token where gold and prediction have one label for each input token, and otherwise whole sentences."""
    for row, (given, gold, predicted) in enumerate(zip(output.inputs, output.gold, output.predictions, strict=True)):
        columns = given, gold, predicted
        if all(isinstance(value, list) for value in columns) and len(given) == len(gold) == len(predicted) > 1:
            for place in (n for n in range(len(gold)) if not _same(gold[n], predicted[n])):
                context = in_context(list(map(str, given)), place)
                yield Mistake(row, place, _text(given[place]), _text(gold[place]), _text(predicted[place]), context)
        elif not _same(gold, predicted):
            yield Mistake(row, None, _text(given), _text(gold), _text(predicted))


def views(subsets: Sequence[Scored], score: ScoreInfo, limit: int) -> list[View]:
    """Those that suit the task's items: numbers, single labels, or anything else."""
    by_length = View("length", _by_length(subsets, score), reveals_gold=False)
    if all(isinstance(value, float) for each in subsets for value in (*each.output.gold, *each.output.predictions)):
        return [by_length, View("range", _by_range(subsets)), View("worst", _furthest(subsets, limit))]
    found = [by_length]
    if all(_has_single_labels(each.output) for each in subsets):
        found.append(View("labels", _by_label(subsets), reveals_gold=False))
    if not all(_has_free_text(each.output) for each in subsets):
        found.append(View("confusions", _confusions(subsets, limit)))
    return [*found, View("worst", _worst(subsets, score, limit))]


def _has_single_labels(output: Output) -> bool:
    is_plain = all(isinstance(value, str | int) for value in (*output.gold, *output.predictions))
    return is_plain and len(set(output.gold)) <= MOST_LABELS


def _has_free_text(output: Output) -> bool:
    """Whole texts are hardly ever confused twice in the same way."""
    if not all(isinstance(value, str) for value in output.predictions):
        return False
    return len(set(map(_text, output.gold))) > max(MOST_LABELS, len(output.gold) / 2)


def _bands(values: NDArray[Any]) -> Iterator[NDArray[np.bool_]]:
    """Which values lie in each of a few ranges that hold about as many."""
    edges = np.unique(np.quantile(values, np.arange(1, BANDS) / BANDS, method="lower"))
    bands = np.searchsorted(edges, values)
    return (bands == band for band in np.unique(bands))


def _by_length(subsets: Sequence[Scored], score: ScoreInfo) -> Table:
    headings = ["Subset", "Length", "Sentences", score.label]
    table = Table(f"{score.label} by the length of the input", headings, key_columns=2)
    for each in subsets:
        lengths = np.array([_length(given) for given in each.output.inputs])
        for inside in _bands(lengths):
            value = each.measure.value(take(each.counts, inside)).item()
            shortest, longest = lengths[inside].min(), lengths[inside].max()
            span = str(shortest) if shortest == longest else f"{shortest}-{longest}"
            table.rows.append([each.output.subset, span, int(inside.sum()), Cell(value, digits=score.decimals)])
    return table


def _by_range(subsets: Sequence[Scored]) -> Table:
    headings = ["Subset", "Gold from", "To", "Items", "Mean error", "Mean absolute error"]
    table = Table("Errors by the gold's value", headings, captions=["Error: predicted less gold."], key_columns=3)
    for each in subsets:
        gold = np.array(list(each.output.gold))
        errors = np.array(list(each.output.predictions)) - gold
        for inside in _bands(gold):
            ends = _figures(gold[inside].min(), gold[inside].max())
            means = _figures(errors[inside].mean(), np.abs(errors[inside]).mean())
            table.rows.append([each.output.subset, *ends, int(inside.sum()), *means])
    return table


def _furthest(subsets: Sequence[Scored], limit: int) -> Table:
    items = [
        (predicted - gold, each.output, row)
        for each in subsets
        for row, (gold, predicted) in enumerate(zip(each.output.gold, each.output.predictions, strict=True))
        if predicted != gold
    ]
    table = Table("The largest errors", ["Subset", "Item", "Input", "Gold", "Predicted", "Error"], key_columns=2)
    for error, output, row in sorted(items, key=lambda item: -abs(item[0]))[:limit]:
        figures = _figures(output.gold[row], output.predictions[row], error)
        table.rows.append([output.subset, row + 1, _text(output.inputs[row]), *figures])
    return table


def _figures(*values: float) -> list[Cell]:
    return [Cell(float(value), digits=3) for value in values]


def _by_label(subsets: Sequence[Scored]) -> Table:
    headings = ["Subset", "Label", "In the gold", "Predicted", "Right", "Precision", "Recall", "Most often taken for"]
    table = Table("Errors by label", headings, key_columns=2)
    for each in subsets:
        gold, predicted = Counter(each.output.gold), Counter(each.output.predictions)
        pairs = Counter(zip(each.output.gold, each.output.predictions, strict=True))
        for label, times in gold.most_common():
            right = pairs[label, label]
            taken_for = next((_text(b) for (a, b), _ in pairs.most_common() if a == label != b), None)
            shares = float(percent(right, predicted[label])), float(percent(right, times))
            table.rows.append([each.output.subset, _text(label), times, predicted[label], right, *shares, taken_for])
    return table


def _confusions(subsets: Sequence[Scored], limit: int) -> Table:
    found = [mistake for each in subsets for mistake in each.mistakes]
    confusions = Counter((mistake.gold, mistake.predicted) for mistake in found)
    examples = {(mistake.gold, mistake.predicted): mistake for mistake in reversed(found)}
    table = Table("The most frequent confusions", ["Gold", "Predicted", "Times", "For example"], key_columns=0)
    for pair, times in confusions.most_common(limit):
        table.rows.append([*pair, times, examples[pair].context or examples[pair].input])
    return table


def _worst(subsets: Sequence[Scored], score: ScoreInfo, limit: int) -> Table:
    # Scoring whole lists without each sentence in turn would take quadratic time.
    by_mistakes = any(isinstance(each.measure.metric, ListMetric) for each in subsets)
    harmful = []
    for each in subsets:
        costs = np.bincount([mistake.row for mistake in each.mistakes]) if by_mistakes else _costs(each)
        rows = np.argsort(-costs, kind="stable")[:limit].tolist()
        harmful += [(costs[row].item(), each.output, row) for row in rows if costs[row] > _ROUNDING]
    headings = ["Subset", "Sentence", "Mistakes" if by_mistakes else "Cost", "Input", "Gold", "Predicted"]
    table = Table("The worst sentences", headings, key_columns=2)
    for cost, output, row in sorted(harmful, key=itemgetter(0), reverse=True)[:limit]:
        texts = [_text(column[row]) for column in (output.inputs, output.gold, output.predictions)]
        table.rows.append([output.subset, row + 1, Cell(cost, digits=score.decimals), *texts])
    if not by_mistakes:
        table.captions = [f"Cost: how much better the subset's {score.label} is without the sentence."]
    return table


def _costs(scored: Scored) -> NDArray[Any]:
    measure, counts = scored.measure, scored.counts
    sign = -1 if measure.score in measure.metric.lower_is_better else 1
    totals = totals_of(counts)
    without = measure.of_totals({name: totals[name] - counts[name] for name in counts})
    return np.asarray(sign * (without - measure.of_totals(totals)))


def _same(gold: Any, predicted: Any) -> bool:
    if isinstance(predicted, str) and isinstance(gold, list | tuple):  # any of several references is right
        return predicted in gold
    return np.array_equal(gold, predicted) if isinstance(gold, np.ndarray) else bool(gold == predicted)


def _length(given: Any) -> int:
    if isinstance(given, Mapping):
        return sum(map(_length, given.values()))
    if isinstance(given, tuple):
        return sum(map(_length, given))
    if isinstance(given, str):
        return len(given.split())
    return len(given) if isinstance(given, Sized) else 1


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return _text(tuple(value.values()))
    if isinstance(value, set | frozenset):
        return shortened(", ".join(sorted(map(_text, value)))) or "(none)"
    if isinstance(value, list | tuple):
        separator = " " if isinstance(value, list) else " | "
        return shortened(separator.join(map(_text, value)))
    return shortened(str(value))
