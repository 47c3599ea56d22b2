"""What a normalizer gets wrong: by outcome, by kind of change, by whether it had seen the word, and word by word."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from sharedtask import Mistake, Mistakes, Output, Sentences, Table, View
from sharedtask.toolkit import Flags, Ints, in_context, shortened
from sharedtask_lexnorm.metrics import word_numbers

RIGHT, MISSED, WRONG, OVER = range(4)
OUTCOMES = ("right", "missed", "wrong candidate", "over-normalized")
KINDS = ("case", "diacritics", "lengthening", "split", "merge", "other")
_HEADINGS = ["Needed", "Right", "Missed", "Wrong candidate", "Over-normalized", "ERR"]
# Letters that Unicode does not decompose into a base and an accent.
_BASE_LETTERS = str.maketrans("đıłøħ", "diloh")
_decisions: WeakKeyDictionary[Output, dict[bool, tuple[Ints, Ints]]] = WeakKeyDictionary()
"""A report needs an output's decisions for its views, its search and its overview."""


@dataclass(frozen=True)
class Decisions:
    """The tokens that the gold or the system changes, by their positions in the whole subset."""

    output: Output
    tokens: Ints
    outcomes: Ints

    @classmethod
    def of(cls, output: Output, ignore_case: bool) -> Decisions:
        kept = _decisions.setdefault(output, {})
        if ignore_case not in kept:
            raw, gold, predicted = word_numbers((output.inputs, output.gold, output.predictions), ignore_case)
            tokens = np.flatnonzero((gold != raw) | (predicted != raw))
            raw, gold, predicted = raw[tokens], gold[tokens], predicted[tokens]
            outcomes = np.select([predicted == gold, gold == raw, predicted == raw], [RIGHT, OVER, MISSED], WRONG)
            kept[ignore_case] = tokens, outcomes
        return cls(output, *kept[ignore_case])

    def mistakes(self) -> Mistakes:
        output = self.output
        tokens = self.tokens[self.outcomes != RIGHT]
        columns = output.inputs, output.gold, output.predictions
        # An empty word is shown as deleted at the start of a sentence, and as merged elsewhere.
        is_deleted = _starts(output.inputs)[tokens] & (_empty(output.gold) | _empty(output.predictions))[tokens]

        def describe(index: int) -> Mistake:
            token = tokens[index]
            row = int(output.inputs.offsets.searchsorted(token, "right")) - 1
            position = int(token - output.inputs.offsets[row])
            nothing = "(merged)" if position else "(deleted)"
            raw, gold, predicted = (shortened(column.words[column.ids[token]] or nothing) for column in columns)
            return Mistake(row, position, raw, gold, predicted, in_context(output.inputs.item(row), position))

        def describe_many(indices: Ints) -> tuple[list[int], list[str], list[str], list[str]]:
            chosen = tokens[indices]
            nothing = ["(deleted)" if is_first else "(merged)" for is_first in is_deleted[indices].tolist()]
            raw, gold, predicted = (
                [
                    shortened(column.words[n] or blank)
                    for n, blank in zip(column.ids[chosen].tolist(), nothing, strict=True)
                ]
                for column in columns
            )
            return (output.inputs.offsets.searchsorted(chosen, "right") - 1).tolist(), raw, gold, predicted

        confusions = _numbered(*(column.ids[tokens] for column in columns), is_deleted)
        return Mistakes(tokens, confusions, describe, describe_many)

    def kinds(self) -> Ints:
        """Of the gold's change or, for an over-normalized word, of the system's."""
        kinds = np.empty(len(self.tokens), int)
        is_over = self.outcomes == OVER
        for column, chosen in ((self.output.gold, ~is_over), (self.output.predictions, is_over)):
            kinds[chosen] = kinds_of(self.output.inputs, column, self.tokens[chosen])
        return kinds

    def by_training(self, ignore_case: bool) -> Ints:
        """The number of each outcome for seen words, and for unseen ones."""
        inputs = self.output.inputs
        fold_case = str.lower if ignore_case else str
        counts = np.zeros((2, len(OUTCOMES)), int)
        for rows, training in self.output.folds():
            inside = slice(*self.tokens.searchsorted(inputs.offsets[[rows.start, rows.stop]]))
            words, which = np.unique(inputs.ids[self.tokens[inside]], return_inverse=True)
            known = set(map(fold_case, training.labelled.words))
            is_unseen = np.array([fold_case(inputs.words[word]) not in known for word in words.tolist()], int)
            counts += _count(is_unseen[which], self.outcomes[inside], 2)
        return counts


def kinds_of(raw: Sentences, normalized: Sentences, tokens: Ints) -> Ints:
    """The kinds of change that a normalization makes to these raw tokens, as positions in `KINDS`."""
    pairs = raw.ids[tokens].astype(np.int64) * len(normalized.words) + normalized.ids[tokens]
    distinct, which = np.unique(pairs, return_inverse=True)
    words = (divmod(pair, len(normalized.words)) for pair in distinct.tolist())
    kinds = np.array([KINDS.index(_kind_of(raw.words[a], normalized.words[b])) for a, b in words], int)[which]
    is_empty = _empty(normalized)
    is_merged = np.append(is_empty & ~_starts(raw), False)
    kinds[is_merged[tokens] | (~is_empty[tokens] & is_merged[tokens + 1])] = KINDS.index("merge")
    return kinds


def mistakes(output: Output, ignore_case: bool) -> Mistakes:
    return Decisions.of(output, ignore_case).mistakes()


def error_views(outputs: Sequence[Output], ignore_case: bool, limit: int) -> list[View]:
    summaries = [_summary(output, ignore_case, limit) for output in outputs]
    by_subset = {output.subset: own.by_kind.sum(axis=0) for output, own in zip(outputs, summaries, strict=True)}
    outcomes = _tally("Errors by outcome", "Subset", by_subset)
    if len(outputs) > 1:
        outcomes.footer = [_row("pooled", np.sum(list(by_subset.values()), axis=0))]
    outcomes.captions = [
        "Missed: left as it is. Wrong candidate: changed, but not to the gold. Over-normalized: needed no change."
    ]
    by_kind = np.sum([own.by_kind for own in summaries], axis=0)
    kinds = _tally("Errors by kind of change", "Kind", dict(zip(KINDS, by_kind, strict=True)))
    kinds.captions = ["The kind is that of the gold's change or, for an over-normalized word, of the system's."]
    known, unknown = np.sum([own.by_training for own in summaries], axis=0)
    seen = _tally("Errors by whether the raw word is in the training data", "Word", {"seen": known, "unseen": unknown})
    if lacking := [output.subset for output in outputs if not output.folds()]:
        seen.rows = seen.rows if len(lacking) < len(outputs) else []
        seen.captions = [f"Without {', '.join(lacking)}, whose training data is not at hand."]
    counted = {"outcomes": outcomes, "kinds": kinds, "seen": seen}
    views = [View(name, table, reveals_gold=False) for name, table in counted.items()]
    headings = ["Subset", "Raw", "Gold", "Predicted", "Times", "Error", "For example"]
    times = headings.index("Times")
    rows = sorted((row for own in summaries for row in own.confusions), key=lambda row: -row[times])[:limit]
    return [*views, View("confusions", Table("The most frequent confusions", headings, rows, key_columns=2))]


@dataclass(frozen=True)
class _Summary:
    """What the views show of one subset. Each row of counts has the number of each outcome."""

    by_kind: Ints
    by_training: Ints
    confusions: list[list[Any]]


_summaries: WeakKeyDictionary[Output, dict[tuple[bool, int], _Summary]] = WeakKeyDictionary()
"""A report shows each subset twice: alone, and among all."""


def _summary(output: Output, ignore_case: bool, limit: int) -> _Summary:
    kept = _summaries.setdefault(output, {})
    if (ignore_case, limit) not in kept:
        made = Decisions.of(output, ignore_case)
        confusions = []
        for mistake, times in made.mistakes().most_common(limit):
            assert isinstance(mistake.place, int)
            outcome = made.outcomes[made.tokens.searchsorted(output.inputs.offsets[mistake.row] + mistake.place)]
            words = mistake.input, mistake.gold, mistake.predicted
            confusions.append([output.subset, *words, times, OUTCOMES[outcome], mistake.context])
        by_kind = _count(made.kinds(), made.outcomes, len(KINDS))
        kept[ignore_case, limit] = _Summary(by_kind, made.by_training(ignore_case), confusions)
    return kept[ignore_case, limit]


def _count(groups: Ints, outcomes: Ints, size: int) -> Ints:
    return np.bincount(groups * len(OUTCOMES) + outcomes, minlength=size * len(OUTCOMES)).reshape(size, -1)


def _tally(title: str, heading: str, groups: Mapping[str, Ints]) -> Table:
    return Table(title, [heading, *_HEADINGS], [_row(name, counts) for name, counts in groups.items()])


def _row(name: str, counts: Ints) -> list[Any]:
    right, missed, wrong, over = counts.tolist()
    needed = right + missed + wrong
    return [name, needed, right, missed, wrong, over, 100 * (right - over) / needed if needed else math.nan]


def _numbered(*columns: Ints | Flags) -> Ints:
    """A number for each distinct combination of the columns' values."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        _, numbers = np.unique(numbers * (int(column.max(initial=0)) + 1) + column, return_inverse=True)
    return numbers


def _empty(column: Sentences) -> Flags:
    return np.asarray(column.ids == (column.words.index("") if "" in column.words else -1))


def _starts(column: Sentences) -> Flags:
    """Which tokens begin a sentence."""
    starts = np.zeros(len(column.ids) + 1, bool)
    starts[column.offsets] = True
    return starts[:-1]


@lru_cache(maxsize=2**17)
def _kind_of(raw: str, word: str) -> str:
    if word.count(" ") > raw.count(" "):
        return "split"
    if raw.lower() == word.lower():
        return "case"
    before, after = _bare(raw), _bare(word)
    if before == after:
        return "diacritics"
    return "lengthening" if len(before) > len(after) and _squeezed(before) == _squeezed(after) else "other"


def _bare(word: str) -> str:
    if word.isascii():
        return word.lower()
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word.lower())).translate(_BASE_LETTERS)


def _squeezed(word: str) -> str:
    return re.sub(r"(.)\1+", r"\1", word)
