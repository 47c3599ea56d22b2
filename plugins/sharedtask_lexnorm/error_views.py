"""What a normalizer gets wrong: by outcome, by kind of change, by whether it had seen the word, and word by word."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sharedtask import Mistake, Output, Table, View
from sharedtask.toolkit import in_context, shortened
from sharedtask_lexnorm.metrics import word_numbers

RIGHT, MISSED, WRONG, OVER = OUTCOMES = ("right", "missed", "wrong candidate", "over-normalized")
KINDS = ("case", "diacritics", "lengthening", "split", "merge", "other")
_HEADINGS = ["Needed", "Right", "Missed", "Wrong candidate", "Over-normalized", "ERR"]
# Letters that Unicode does not decompose into a base and an accent.
_BASE_LETTERS = str.maketrans("đıłøħ", "diloh")


class Decision(NamedTuple):
    """A token that the gold or the system changes."""

    row: int
    position: int
    raw: str
    gold: str
    predicted: str
    outcome: str
    kind: str


def kind_of(raw: str, normalized: Sequence[str], position: int) -> str:
    """The kind of change that a sentence's normalization makes to one raw token."""
    word = normalized[position]
    if (position and not word) or (word and position + 1 < len(normalized) and not normalized[position + 1]):
        return "merge"
    if word.count(" ") > raw.count(" "):
        return "split"
    if raw.lower() == word.lower():
        return "case"
    before, after = _bare(raw), _bare(word)
    if before == after:
        return "diacritics"
    return "lengthening" if len(before) > len(after) and _squeezed(before) == _squeezed(after) else "other"


def decisions(output: Output, ignore_case: bool) -> Iterator[Decision]:
    columns = output.inputs, output.gold, output.predictions
    raw, gold, predicted = word_numbers(columns, ignore_case)
    offsets = output.inputs.offsets
    outcomes = np.select([predicted == gold, gold == raw, predicted == raw], [0, 3, 1], 2)
    changed = np.flatnonzero((gold != raw) | (predicted != raw))
    current, sentences = -1, []
    for token, row in zip(changed.tolist(), (np.searchsorted(offsets, changed, "right") - 1).tolist(), strict=True):
        if row != current:
            current, sentences = row, [column[row] for column in columns]
        position, outcome = token - int(offsets[row]), OUTCOMES[outcomes[token]]
        word, right, given = (sentence[position] for sentence in sentences)
        kind = kind_of(word, sentences[2 if outcome == OVER else 1], position)
        yield Decision(row, position, word, right, given, outcome, kind)


def mistakes(output: Output, ignore_case: bool) -> Iterator[Mistake]:
    for made in decisions(output, ignore_case):
        if made.outcome != RIGHT:
            yield Mistake(made.row, made.position, *_words(made), _context(output, made))


def error_views(outputs: Sequence[Output], ignore_case: bool, limit: int) -> list[View]:
    by_subset: dict[str, Counter[str]] = {output.subset: Counter() for output in outputs}
    by_kind: dict[str, Counter[str]] = {kind: Counter() for kind in KINDS}
    by_training: dict[str, Counter[str]] = {"seen": Counter(), "unseen": Counter()}
    confusions: dict[tuple[str, ...], list[tuple[Output, Decision]]] = defaultdict(list)
    fold_case = str.lower if ignore_case else str
    for output in outputs:
        known = [(fold.rows, set(map(fold_case, fold.training.labelled.words))) for fold in output.folds()]
        for made in decisions(output, ignore_case):
            by_subset[output.subset][made.outcome] += 1
            by_kind[made.kind][made.outcome] += 1
            for words in (words for rows, words in known if made.row in rows):
                by_training["seen" if fold_case(made.raw) in words else "unseen"][made.outcome] += 1
            if made.outcome != RIGHT:
                confusions[output.subset, *_words(made)].append((output, made))
    outcomes = _tally("Errors by outcome", "Subset", by_subset)
    if len(outputs) > 1:
        outcomes.footer = [_row("pooled", sum(by_subset.values(), Counter()))]
    outcomes.captions = [
        "Missed: left as it is. Wrong candidate: changed, but not to the gold. Over-normalized: needed no change."
    ]
    kinds = _tally("Errors by kind of change", "Kind", by_kind)
    kinds.captions = ["The kind is that of the gold's change or, for an over-normalized word, of the system's."]
    seen = _tally("Errors by whether the raw word is in the training data", "Word", by_training)
    if lacking := [output.subset for output in outputs if not output.folds()]:
        seen.rows = seen.rows if len(lacking) < len(outputs) else []
        seen.captions = [f"Without {', '.join(lacking)}, whose training data is not at hand."]
    counted = {"outcomes": outcomes, "kinds": kinds, "seen": seen}
    views = [View(name, table, reveals_gold=False) for name, table in counted.items()]
    return [*views, View("confusions", _confusions(confusions, limit))]


def _confusions(confusions: Mapping[tuple[str, ...], Sequence[tuple[Output, Decision]]], limit: int) -> Table:
    headings = ["Subset", "Raw", "Gold", "Predicted", "Times", "Error", "For example"]
    table = Table("The most frequent confusions", headings, key_columns=2)
    for key, cases in sorted(confusions.items(), key=lambda item: -len(item[1]))[:limit]:
        table.rows.append([*key, len(cases), cases[0][1].outcome, _context(*cases[0])])
    return table


def _tally(title: str, heading: str, groups: Mapping[str, Counter[str]]) -> Table:
    return Table(title, [heading, *_HEADINGS], [_row(name, counts) for name, counts in groups.items()])


def _row(name: str, counts: Counter[str]) -> list[Any]:
    needed = counts[RIGHT] + counts[MISSED] + counts[WRONG]
    err = 100 * (counts[RIGHT] - counts[OVER]) / needed if needed else math.nan
    return [name, needed, *(counts[outcome] for outcome in OUTCOMES), err]


def _words(made: Decision) -> tuple[str, str, str]:
    nothing = "(merged)" if made.position else "(deleted)"
    return shortened(made.raw), shortened(made.gold or nothing), shortened(made.predicted or nothing)


def _context(output: Output, made: Decision) -> str:
    return in_context(output.inputs[made.row], made.position)


def _bare(word: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word.lower())).translate(_BASE_LETTERS)


def _squeezed(word: str) -> str:
    return re.sub(r"(.)\1+", r"\1", word)
