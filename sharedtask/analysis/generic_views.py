"""Error views that any task has, since they need only its columns and its metric's counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Sized
from operator import itemgetter
from typing import Any

import numpy as np

from sharedtask.contract.metric import ListMetric, totals_of
from sharedtask.contract.parts import Mistake, Output
from sharedtask.display.tables import Table
from sharedtask.display.views import View, in_context, shortened
from sharedtask.results.measures import Measure
from sharedtask.results.resampling import Counted, take

LENGTH_BANDS = 4
_ROUNDING = 1e-9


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


def views(
    outputs: Sequence[Output],
    found: Sequence[Mistake],
    counts: Mapping[str, Counted],
    measures: Mapping[str, Measure],
    label: str,
    limit: int,
) -> list[View]:
    confusions = Counter((mistake.gold, mistake.predicted) for mistake in found)
    examples = {(mistake.gold, mistake.predicted): mistake for mistake in reversed(found)}
    confused = Table("The most frequent confusions", ["Gold", "Predicted", "Times", "For example"], key_columns=0)
    for pair, times in confusions.most_common(limit):
        confused.rows.append([*pair, times, examples[pair].context or examples[pair].input])
    return [
        View("length", _by_length(outputs, counts, measures, label), reveals_gold=False),
        View("confusions", confused),
        View("worst", _worst(outputs, counts, measures, label, limit)),
    ]


def _by_length(
    outputs: Sequence[Output], counts: Mapping[str, Counted], measures: Mapping[str, Measure], label: str
) -> Table:
    table = Table(f"{label} by the length of the input", ["Subset", "Length", "Sentences", label], key_columns=2)
    for output in outputs:
        lengths = np.array([_length(given) for given in output.inputs])
        edges = np.unique(np.quantile(lengths, np.arange(1, LENGTH_BANDS) / LENGTH_BANDS, method="lower"))
        bands = np.searchsorted(edges, lengths)
        for band in np.unique(bands):
            inside = bands == band
            score = measures[output.subset].value(take(counts[output.subset], inside))
            shortest, longest = lengths[inside].min(), lengths[inside].max()
            span = str(shortest) if shortest == longest else f"{shortest}-{longest}"
            table.rows.append([output.subset, span, int(inside.sum()), score.item()])
    return table


def _worst(
    outputs: Sequence[Output], counts: Mapping[str, Counted], measures: Mapping[str, Measure], label: str, limit: int
) -> Table:
    costs = []
    for output in outputs:
        measure = measures[output.subset]
        if isinstance(measure.metric, ListMetric):  # leaving out each sentence in turn would take quadratic time
            continue
        sign = -1 if measure.score in measure.metric.lower_is_better else 1
        own = counts[output.subset]
        totals = totals_of(own)
        gain = sign * (measure.of_totals({name: totals[name] - own[name] for name in own}) - measure.of_totals(totals))
        costs += [(float(gain[row]), output, int(row)) for row in np.argsort(-gain, kind="stable")[:limit]]
    table = Table("The worst sentences", ["Subset", "Sentence", "Cost", "Input", "Gold", "Predicted"], key_columns=2)
    harmful = [sentence for sentence in costs if sentence[0] > _ROUNDING]
    for cost, output, row in sorted(harmful, key=itemgetter(0), reverse=True)[:limit]:
        texts = [_text(column[row]) for column in (output.inputs, output.gold, output.predictions)]
        table.rows.append([output.subset, row + 1, cost, *texts])
    table.captions = [f"Cost: how much better the subset's {label} is without the sentence."]
    return table


def _same(gold: Any, predicted: Any) -> bool:
    return np.array_equal(gold, predicted) if isinstance(gold, np.ndarray) else bool(gold == predicted)


def _length(given: Any) -> int:
    if isinstance(given, tuple):
        return sum(map(_length, given))
    if isinstance(given, str):
        return len(given.split())
    return len(given) if isinstance(given, Sized) else 1


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        separator = " " if isinstance(value, list) else " | "
        return shortened(separator.join(map(_text, value)))
    return shortened(str(value))
