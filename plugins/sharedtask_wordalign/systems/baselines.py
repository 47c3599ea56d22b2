"""Two baselines: position alone, and co-occurrence alone."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from sharedtask import Sentences, System, Training, reading_description, write_description
from sharedtask.toolkit import Floats, Ints, number_words
from sharedtask_wordalign.examples import Link, Links, ParallelText

FORMAT = 1
_CELLS_AT_ONCE = 2**19


class Diagonal(System[ParallelText, list[tuple[int, int]]]):
    """Links each token of the longer side to the token at the same relative position."""

    name = "diagonal"
    task = "wordalign"
    licence = "MIT"
    keeps_state = True  # it keeps nothing, and forking would take as long as a fit

    def predict(self, inputs: ParallelText) -> Iterator[list[tuple[int, int]]]:
        for n, m in zip(inputs.source.lengths.tolist(), inputs.target.lengths.tolist(), strict=True):
            steps = max(n, m) if n and m else 0
            yield [(_token_at(step, steps, n), _token_at(step, steps, m)) for step in range(steps)]

    def load(self, folder: Path) -> None:
        """There is nothing to read. Having this says that it learns nothing in `predict`, so text can stream."""


def _token_at(step: int, steps: int, length: int) -> int:
    """The token under the middle of one of a sentence's equal steps."""
    return (2 * step + 1) * length // (2 * steps)


@dataclass
class Dice(System[ParallelText, list[Link]]):
    """Links the words that are each other's best by the Dice coefficient of their co-occurrence."""

    name = "dice"
    task = "wordalign"
    licence = "MIT"
    keeps_state = True  # it keeps nothing, and forking would take as long as a fit

    diagonal: Annotated[float, "How strongly it prefers links near the diagonal; at 0 that only breaks ties."] = 1.0

    def fit(self, train: Training[ParallelText, Links]) -> None:
        text = ParallelText.concat([train.inputs, self.context.inputs])
        self.numbers: list[dict[str, int]] = [{}, {}]
        source_numbers, target_numbers = self.numbers
        source, target = _occurrences(text.source, source_numbers), _occurrences(text.target, target_numbers)
        self.context.progress(0, len(text), "counting")
        together = source.T.tocsr() @ target
        together.sort_indices()
        rows = np.repeat(np.arange(together.shape[0], dtype=np.int32), np.diff(together.indptr))
        self.dice = 2 * together.data / (source.sum(axis=0)[rows] + target.sum(axis=0)[together.indices])
        self.pairs = _pair_keys(rows.astype(np.int64), together.indices)

    def predict(self, inputs: ParallelText) -> Links:
        source, target = (
            np.array([numbers.get(word.lower(), len(numbers)) for word in side.words], np.int64)[side.ids]
            for side, numbers in zip((inputs.source, inputs.target), self.numbers, strict=True)
        )
        found, done = [np.zeros((3, 0), np.int32)], 0
        for rows, n, m in _by_shape(inputs) if len(self.pairs) else ():
            self.context.progress(done := done + len(rows), len(inputs), "aligning")
            sources = source[inputs.source.offsets[rows, None] + np.arange(n)]
            targets = target[inputs.target.offsets[rows, None] + np.arange(m)]
            pair, i, j = self._mutual_best(sources, targets)
            found.append(np.array([rows[pair], i, j], np.int32))
        rows, i, j = np.concatenate(found, axis=1)
        return Links.from_rows(len(inputs), rows, i, j)

    def save(self, folder: Path) -> None:
        np.savez(folder / "dice.npz", pairs=self.pairs, dice=self.dice)
        write_description(folder / "dice.json", FORMAT, numbers=self.numbers)

    def load(self, folder: Path) -> None:
        with reading_description(folder / "dice.json", FORMAT) as saved, np.load(folder / "dice.npz") as arrays:
            self.numbers, self.pairs, self.dice = saved["numbers"], arrays["pairs"], arrays["dice"]

    def _mutual_best(self, sources: Ints, targets: Ints) -> tuple[Ints, Ints, Ints]:
        """Each link's pair, source and target position, for sentence pairs of one shape."""
        here, there = ((np.arange(side.shape[1]) + 0.5) / side.shape[1] for side in (sources, targets))
        # Its last digit breaks ties, and that of `np.exp` differs between processors with and without AVX-512.
        closeness = np.vectorize(math.exp)(-(self.diagonal + 1e-6) * np.abs(here[:, None] - there))
        scores = self._coefficients(_pair_keys(sources[:, :, None], targets[:, None, :])) * closeness
        best_source, best_target = scores.argmax(axis=1), scores.argmax(axis=2)
        is_mutual = np.take_along_axis(best_source, best_target, axis=1) == np.arange(len(here))
        pair, i = np.nonzero(is_mutual & (scores.max(axis=2) > 0))
        return pair, i, best_target[pair, i]

    def _coefficients(self, pairs: Ints) -> Floats:
        from .learning.grid import values_at

        # Looked up in order and once each. In the text's order every step of every search would miss the cache.
        distinct, inverse = np.unique(pairs.ravel(), return_inverse=True)
        return values_at(distinct, self.pairs, self.dice)[inverse].reshape(pairs.shape)


def _by_shape(text: ParallelText) -> Iterator[tuple[Ints, int, int]]:
    """The rows that have words on both sides, in groups of bounded size whose sentences have the same two lengths."""
    source, target = text.source.lengths, text.target.lengths
    shapes = _pair_keys(source, target)
    order = np.argsort(shapes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1) if len(text) else ():
        n, m = int(source[rows[0]]), int(target[rows[0]])
        if n and m:
            step = max(_CELLS_AT_ONCE // (n * m), 1)
            yield from ((rows[first : first + step], n, m) for first in range(0, len(rows), step))


def _pair_keys(source: Ints, target: Ints) -> Ints:
    """One number for each pair of word numbers, which sorts by the source word first."""
    return (source << 32) + target


def _occurrences(side: Sentences, numbers: dict[str, int]) -> Any:
    """A sentences × lower-cased words matrix, 1 where the word occurs."""
    from scipy.sparse import csr_array

    ids = number_words(map(str.lower, side.words), numbers)[side.ids]
    matrix = csr_array((np.ones(len(ids), np.float32), ids, side.offsets.astype(np.int32)), (len(side), len(numbers)))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix
