"""Predictions that are made of several systems' own: their majority vote, and an oracle's choice among them."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sharedtask.contract.parts import Output
from sharedtask.text.columns import Ints, Sentences, number_words


class Combined(NamedTuple):
    """One prediction for each sentence, as a system would return them."""

    vote: Sequence[Any]
    oracle: Sequence[Any]
    unit: str
    """What is chosen on its own."""


def combine(outputs: Sequence[Output], best_systems: Callable[[], Ints]) -> Combined:
    """Ties go to the earlier output. Where only whole predictions can be chosen, `best_systems` does that."""
    if tokens := _token_columns(outputs):
        return _by_token(*tokens)
    gold = list(outputs[0].gold)
    rows = list(zip(*(output.predictions for output in outputs), strict=True))
    predictions = [prediction for row in rows for prediction in row]
    if all(isinstance(value, float) for value in (*gold, *predictions)):
        nearest = [row[int(np.abs(np.subtract(row, right)).argmin())] for right, row in zip(gold, rows, strict=True)]
        return Combined([statistics.median(row) for row in rows], nearest, "number (the vote is the median)")
    if all(map(_is_set, (*gold, *predictions))):
        return _by_member(gold, rows)
    chosen = [row[system] for row, system in zip(rows, best_systems().tolist(), strict=True)]
    return Combined([max(row, key=_times_in(row)) for row in rows], chosen, "item")


def _times_in(row: Sequence[Any]) -> Callable[[Any], int]:
    times = Counter(map(repr, row))  # a prediction need not be hashable
    return lambda prediction: times[repr(prediction)]


def _token_columns(outputs: Sequence[Output]) -> list[Sentences]:
    """The gold and each system's predictions, if all have a label for each token of the input."""
    columns = []
    for column in (outputs[0].inputs, outputs[0].gold, *(output.predictions for output in outputs)):
        if isinstance(column, Sentences):
            columns.append(column)
        elif all(isinstance(row, list) and all(isinstance(label, str) for label in row) for row in column):
            columns.append(Sentences.of(column))
        else:
            return []
    return columns[1:] if all(np.array_equal(column.offsets, columns[0].offsets) for column in columns) else []


def _by_token(gold: Sentences, *systems: Sentences) -> Combined:
    numbers: dict[str, int] = {}
    right, *given = (number_words(column.words, numbers)[column.ids] for column in (gold, *systems))
    disputed = np.flatnonzero((np.array(given) != given[0]).any(axis=0))
    labels, right = np.array([own[disputed] for own in given]), right[disputed]
    votes = np.array([(labels == own).sum(axis=0) for own in labels])
    # Failing the gold itself, the oracle takes it in another case, which a task may accept.
    caseless = number_words(map(str.lower, numbers), {})
    merits = (labels == right).astype(int) + (caseless[labels] == caseless[right])

    def chosen(merit: Ints) -> Sentences:
        ids = given[0].copy()
        ids[disputed] = labels[merit.argmax(axis=0), np.arange(len(disputed))]
        return Sentences.compact(ids, gold.offsets, list(numbers))

    return Combined(chosen(votes), chosen(merits), "token")


def _is_set(value: Any) -> bool:
    """A set, or a list of tuples such as links. A list of strings may be a sequence."""
    if isinstance(value, list):
        return all(isinstance(member, tuple) for member in value)
    return isinstance(value, set | frozenset)


def _identity(member: Any) -> Hashable:
    """A named tuple's optional fields, such as a link's confidence, do not make it another member."""
    optional = getattr(member, "_field_defaults", None)
    identity: Hashable = tuple(member)[: -len(optional)] if optional else member
    return identity


def _by_member(gold: Sequence[Any], rows: Sequence[Sequence[Any]]) -> Combined:
    vote, oracle = [], []
    for right, row in zip(gold, rows, strict=True):
        systems = [{_identity(member): member for member in prediction} for prediction in row]
        members = {key: member for own in reversed(systems) for key, member in own.items()}
        times = Counter(key for own in systems for key in own)
        in_gold = set(map(_identity, right))
        carried = [key for key in members if 2 * times[key] > len(row)]
        carried += [key for key in systems[0] if 2 * times[key] == len(row)]
        vote.append(type(row[0])(members[key] for key in carried))
        oracle.append(type(row[0])(members[key] for key in members if key in in_gold or times[key] == len(row)))
    return Combined(vote, oracle, "member of a set, such as a link")
