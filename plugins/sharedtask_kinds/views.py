"""The error views of labels and of tags, from pairs of a gold and a predicted label."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from sharedtask import Mistake, Table, View
from sharedtask_kinds.label_scores import precision_recall_f1

NONE = "(none)"
"""Stands opposite a label or span that the other side lacks."""
LARGEST_MATRIX = 12
Pairs = Counter[tuple[str, str]]


def label_views(pairs: Mapping[str, Pairs], mistakes: Mapping[str, Iterable[Mistake]], limit: int) -> Iterator[View]:
    """By subset: each label's scores, the confusion matrix, and examples of the most frequent confusions."""
    headings = ["Subset", "Label", "Gold", "Predicted", "Precision", "Recall", "F1"]
    rows = [[subset, *row] for subset, counted in pairs.items() for row in _label_rows(counted)]
    yield View("labels", Table("Scores by label", headings, rows, key_columns=2), reveals_gold=False)
    for subset, counted in pairs.items():
        yield View("matrix", _matrix(subset, counted), reveals_gold=False)
    examples: dict[tuple[str, str, str], str] = {}
    times: Counter[tuple[str, str, str]] = Counter()
    for subset, found in mistakes.items():
        for mistake in found:
            key = subset, mistake.gold, mistake.predicted
            times[key] += 1
            examples.setdefault(key, mistake.context or mistake.input)
    rows = [[*key, count, examples[key]] for key, count in times.most_common(limit)]
    headings = ["Subset", "Gold", "Predicted", "Times", "For example"]
    yield View("confusions", Table("The most frequent confusions", headings, rows, key_columns=0))


def _sides(pairs: Pairs) -> tuple[Counter[str], Counter[str]]:
    gold, predicted = Counter[str](), Counter[str]()
    for (ours, theirs), times in pairs.items():
        gold[ours] += times
        predicted[theirs] += times
    return gold, predicted


def _label_rows(pairs: Pairs) -> Iterator[list[object]]:
    gold, predicted = _sides(pairs)
    for label in sorted({*gold, *predicted} - {NONE}):
        scores = precision_recall_f1(pairs[label, label], gold[label], predicted[label])
        yield [label, gold[label], predicted[label], *map(float, scores.values())]


def _matrix(subset: str, pairs: Pairs) -> Table:
    gold, predicted = _sides(pairs)
    frequency = gold + predicted
    labels = sorted((label for label, _ in frequency.most_common(LARGEST_MATRIX)), key=lambda x: (x == NONE, x))
    rows = [[ours, *(pairs[ours, theirs] for theirs in labels)] for ours in labels]
    table = Table(f"Confusion matrix of {subset}", ["Gold", *labels], rows)
    table.captions = ["A row for each gold label, and a column for each predicted one."]
    if len(frequency) > len(labels):
        table.captions.append(f"These are the {len(labels)} most frequent of {len(frequency):,} labels.")
    return table
