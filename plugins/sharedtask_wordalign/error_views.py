"""What an aligner gets wrong: by word frequency, by distance from the diagonal, by confidence, and pair by pair."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from sharedtask import Grid, Mark, Mistake, Output, Sentences, Table, View, percent
from sharedtask.toolkit import Floats, Ints, in_context, shortened
from sharedtask_wordalign.examples import ParallelText
from sharedtask_wordalign.metrics import matches

SURE, PROBABLE, WRONG, MISSED, UNUSED = range(5)
MARKS = [
    Mark("●", "sure, found", "blue"),
    Mark("◐", "probable, found", "cyan"),
    Mark("×", "predicted, not in the gold", "red"),
    Mark("□", "sure, missed", "magenta"),
    Mark("◦", "probable, not predicted", "grey"),
]
FREQUENCIES = {"1": 1, "2-4": 2, "5-19": 5, "20-99": 20, "100-999": 100, "1,000+": 1000}
DISTANCES = {"under 5%": 0, "5-10%": 0.05, "10-20%": 0.1, "20-40%": 0.2, "40% or more": 0.4}
THRESHOLDS = np.arange(20) / 20
EXAMPLES_PER_GRID = 4
LONGEST_GRID = 60
LONGEST_IN_REPORT = 300
_HEADINGS = ["Predicted", "Wrong", "Sure", "Missed", "P(P)", "R(S)", "AER"]


@dataclass(frozen=True)
class Judged:
    """Every link that is predicted or in the gold, with its verdict. NULL links are left out."""

    output: Output
    rows: Ints
    source: Ints
    target: Ints
    verdicts: Ints
    confidence: Floats | None

    @classmethod
    def of(cls, output: Output) -> Judged:
        gold, links = output.gold.without_null(), output.predictions.without_null()
        in_s, in_p = matches(links.keys(), gold)
        rest = gold.where(~np.isin(gold.keys(), links.keys()))
        verdicts = [np.select([in_s, in_p], [SURE, PROBABLE], WRONG), np.where(rest.is_sure, MISSED, UNUSED)]
        rows, source, target = (np.r_[getattr(links, n), getattr(rest, n)] for n in ("rows", "source", "target"))
        return cls(output, rows, source, target, np.concatenate(verdicts), links.confidence)

    def tally(self, groups: Ints, size: int) -> Ints:
        """The number of links by group and verdict."""
        return np.bincount(groups * len(MARKS) + self.verdicts, minlength=size * len(MARKS)).reshape(size, -1)

    def lengths(self) -> list[Ints]:
        """Of each side's sentences. Where the text is unknown, or a gold link lies beyond it, the links tell."""
        text = self.output.inputs
        lengths = [text.source.lengths, text.target.lengths]
        for side, positions in zip(lengths, (self.source, self.target), strict=True):
            np.maximum.at(side, self.rows, positions + 1)
        return list(lengths)


def mistakes(output: Output) -> Iterator[Mistake]:
    judged = Judged.of(output)
    current, source, target = -1, [], []
    lengths = judged.lengths()
    for link in sorted(np.flatnonzero(np.isin(judged.verdicts, (WRONG, MISSED))), key=lambda n: judged.rows[n]):
        row, i, j = int(judged.rows[link]), int(judged.source[link]), int(judged.target[link])
        if row != current:
            current, (source, target) = row, _tokens(output.inputs, row, lengths)
        gold, predicted = ("no link", "link") if judged.verdicts[link] == WRONG else ("link", "no link")
        yield Mistake(row, (i, j), shortened(f"{source[i]} – {target[j]}"), gold, predicted, in_context(source, i))


def error_views(outputs: Sequence[Output], null: bool, limit: int) -> Iterator[View]:
    judged = [Judged.of(output) for output in outputs]
    rows = [[each.output.subset, *_figures(np.bincount(each.verdicts, minlength=len(MARKS)))] for each in judged]
    captions = ["Wrong: predicted, and neither sure nor probable in the gold. Missed: sure, and not predicted."]
    if null:
        captions.append("These views leave out NULL links, so their AER is not the run's.")
    yield View(
        "outcomes", Table("Errors by outcome", ["Subset", *_HEADINGS], rows, captions=captions), reveals_gold=False
    )
    if all(output.inputs.has_text for output in outputs):
        table = _banded("Errors by the frequency of the rarer word", "Frequency", judged, FREQUENCIES, _frequency)
        table.captions = ["Lower-cased words, counted in the training text and the evaluated text."]
        if lacking := [output.subset for output in outputs if not output.folds()]:
            table.captions.append(f"The training text of {', '.join(lacking)} is not at hand.")
        yield View("frequency", table, reveals_gold=False)
    table = _banded("Errors by distance from the diagonal", "Distance", judged, DISTANCES, _distance)
    table.captions = ["The gap between the two words' places, as a share of their sentences."]
    yield View("distance", table, reveals_gold=False)
    if confident := [each for each in judged if each.confidence is not None]:
        yield View("threshold", _by_threshold(confident), reveals_gold=False, plot=True)
    yield from _worst(judged, limit)


def _figures(counts: Ints) -> list[Any]:
    sure, probable, wrong, missed = counts[:UNUSED].tolist()
    links, gold = sure + probable + wrong, sure + missed
    scores = percent(sure + probable, links), percent(sure, gold), 100 - percent(2 * sure + probable, links + gold)
    return [links, wrong, gold, missed, *map(float, scores)]


def _banded(
    title: str, heading: str, judged: Sequence[Judged], bands: dict[str, Any], measure: Callable[[Judged], Any]
) -> Table:
    starts = list(bands.values())[1:]
    counts = np.sum([each.tally(np.searchsorted(starts, measure(each), "right"), len(bands)) for each in judged], 0)
    rows = [[band, *_figures(row)] for band, row in zip(bands, counts, strict=True) if row[:UNUSED].any()]
    return Table(title, [heading, *_HEADINGS], rows)


def _frequency(judged: Judged) -> Any:
    texts = [judged.output.inputs, *(fold.training.inputs for fold in judged.output.folds()[:1])]
    ends = []
    for name, positions in (("source", judged.source), ("target", judged.target)):
        sides: list[Sentences] = [getattr(text, name) for text in texts]
        counts: Counter[str] = Counter()
        for side in sides:
            for word, count in zip(side.words, np.bincount(side.ids).tolist(), strict=True):
                counts[word.lower()] += count
        own = sides[0]
        by_token = np.array([counts[word.lower()] for word in own.words], int)[own.ids]
        inside = positions < own.lengths[judged.rows]
        ends.append(np.r_[by_token, 0][np.where(inside, own.offsets[judged.rows] + positions, -1)])
    return np.minimum(*ends)


def _distance(judged: Judged) -> Any:
    source, target = (lengths[judged.rows] for lengths in judged.lengths())
    return np.abs((judged.source + 0.5) / source - (judged.target + 0.5) / target).round(9)


def _by_threshold(judged: Sequence[Judged]) -> Table:
    curves: dict[str, list[float]] = {}
    for each in judged:
        assert each.confidence is not None
        predicted, sure = each.verdicts[: len(each.confidence)], np.isin(each.verdicts, (SURE, MISSED)).sum()
        curves[each.output.subset] = curve = []
        for threshold in THRESHOLDS:
            counts = np.bincount(predicted[each.confidence >= threshold - 1e-6], minlength=len(MARKS))
            counts[MISSED] = sure - counts[SURE]
            curve.append(_figures(counts)[-1])
    rows = [list(row) for row in zip(THRESHOLDS.tolist(), *curves.values(), strict=True)]
    while len(rows) > 2 and rows[0][1:] == rows[1][1:]:  # below the system's own threshold nothing changes
        del rows[0]
    start = len(THRESHOLDS) - len(rows)
    lowest = {subset: start + int(np.argmin(np.nan_to_num(c[start:], nan=100))) for subset, c in curves.items()}
    best = ", ".join(f"{subset} {curves[subset][n]:.2f} at {THRESHOLDS[n]:.2f}" for subset, n in lowest.items())
    captions = [f"Links below the threshold are dropped. Lowest: {best}."]
    return Table("AER against the confidence threshold", ["Threshold", *curves], rows, captions=captions)


def _worst(judged: Sequence[Judged], limit: int) -> Iterator[View]:
    """The sentence pairs with the most errors, and grids of the first few that are short enough to draw."""
    found = []
    for each in judged:
        counts, lengths = each.tally(each.rows.astype(int), len(each.output.inputs)), each.lengths()
        errors = counts[:, WRONG] + counts[:, MISSED]
        rows = np.argsort(-errors, kind="stable")[:limit].tolist()
        found += [(int(errors[row]), each, row, counts[row], lengths) for row in rows if errors[row]]
    table = Table("The sentence pairs with the most errors", ["Subset", "Sentence", *_HEADINGS], key_columns=2)
    listed = sorted(found, key=lambda item: -item[0])[:limit]
    for _, each, row, counts, _ in listed:
        table.rows.append([each.output.subset, str(each.output.inputs.numbers[row]), *_figures(counts)])

    def grid_of(position: int, longest: int = LONGEST_IN_REPORT) -> Grid | None:
        _, each, row, _, lengths = listed[position]
        subset, number, *_, aer = table.rows[position]
        if max(side[row] for side in lengths) > longest:
            return None
        return _grid(each, row, lengths, f"{subset}, sentence {number}: AER {aer:.2f}")

    if table.rows:
        table.captions = [
            f"The terminal draws grids of the first few with up to {LONGEST_GRID} tokens a side, and a report of any "
            f"with up to {LONGEST_IN_REPORT}."
        ]
    yield View("worst", table, grid_of=grid_of)
    grids = filter(None, (grid_of(position, LONGEST_GRID) for position in range(len(listed))))
    yield from (View("grids", grid) for grid in islice(grids, math.ceil(limit / EXAMPLES_PER_GRID)))


def _grid(judged: Judged, row: int, lengths: Sequence[Ints], title: str) -> Grid:
    source, target = _tokens(judged.output.inputs, row, lengths)
    rows = [[shortened(word, 40), *[""] * len(target)] for word in source]
    for link in np.flatnonzero(judged.rows == row):
        rows[judged.source[link]][1 + judged.target[link]] = MARKS[judged.verdicts[link]].symbol
    legend = "   ".join(f"{mark.symbol} {mark.meaning}" for mark in MARKS)
    return Grid(title, ["", *(shortened(word, 40) for word in target)], rows, captions=[legend], marks=MARKS)


def _tokens(text: ParallelText, row: int, lengths: Sequence[Ints]) -> list[list[str]]:
    """Both sides' words, and a position's number where no word is known."""
    sides = zip(text[row], lengths, strict=True)
    return [[*words, *(f"#{n + 1}" for n in range(len(words), length[row]))] for words, length in sides]
