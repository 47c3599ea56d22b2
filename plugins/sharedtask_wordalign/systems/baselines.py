"""Two baselines: position alone, and co-occurrence alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from sharedtask import Ints, Sentences, System, Training, number_words, reading_description, write_description
from sharedtask_wordalign.examples import ParallelText

FORMAT = 1


class Diagonal(System):
    """Links each token of the longer side to the token at the same relative position."""

    name = "diagonal"
    task = "wordalign"
    licence = "MIT"

    def predict(self, inputs: ParallelText) -> Iterator[list[tuple[int, int]]]:
        for n, m in zip(inputs.source.lengths.tolist(), inputs.target.lengths.tolist(), strict=True):
            steps = max(n, m) if n and m else 0
            yield [((2 * k + 1) * n // (2 * steps), (2 * k + 1) * m // (2 * steps)) for k in range(steps)]


@dataclass
class Dice(System):
    """Links the words that are each other's best by the Dice coefficient of their co-occurrence."""

    name = "dice"
    task = "wordalign"
    licence = "MIT"

    diagonal: Annotated[float, "How strongly it prefers links near the diagonal; at 0 that only breaks ties."] = 1.0

    def fit(self, train: Training) -> None:
        text = ParallelText.concat([train.inputs, self.context.inputs])
        self.numbers: list[dict[str, int]] = [{}, {}]
        source, target = map(_occurrences, (text.source, text.target), self.numbers)
        self.context.progress(0, len(text), "counting")
        together = source.T.tocsr() @ target
        together.sort_indices()
        rows = np.repeat(np.arange(together.shape[0], dtype=np.int32), np.diff(together.indptr))
        self.dice = 2 * together.data / (source.sum(axis=0)[rows] + target.sum(axis=0)[together.indices])
        self.pairs = (rows.astype(np.int64) << 32) + together.indices

    def predict(self, inputs: ParallelText) -> Iterator[list[tuple[int, int]]]:
        sides = []
        for side, numbers in zip((inputs.source, inputs.target), self.numbers, strict=True):
            known = np.array([numbers.get(word.lower(), len(numbers)) for word in side.words], np.int64)
            sides.append(np.split(known[side.ids], side.offsets[1:-1]))
        for done, (source, target) in enumerate(zip(*sides, strict=True)):
            self.context.progress(done, len(inputs), "aligning")
            yield self._align(source, target) if len(source) and len(target) and len(self.pairs) else []

    def save(self, folder: Path) -> None:
        np.savez(folder / "dice.npz", pairs=self.pairs, dice=self.dice)
        write_description(folder / "dice.json", FORMAT, numbers=self.numbers)

    def load(self, folder: Path) -> None:
        with reading_description(folder / "dice.json", FORMAT) as saved, np.load(folder / "dice.npz") as arrays:
            self.numbers, self.pairs, self.dice = saved["numbers"], arrays["pairs"], arrays["dice"]

    def _align(self, source: Ints, target: Ints) -> list[tuple[int, int]]:
        pairs = (source[:, None] << 32) + target
        places = np.searchsorted(self.pairs, pairs).clip(max=len(self.pairs) - 1)
        here, there = ((np.arange(len(side)) + 0.5) / len(side) for side in (source, target))
        closeness = np.exp(-(self.diagonal + 1e-6) * np.abs(here[:, None] - there))
        scores = self.dice[places] * (self.pairs[places] == pairs) * closeness
        best_source = scores.argmax(axis=0)
        return [(i, j) for i, j in enumerate(scores.argmax(axis=1).tolist()) if best_source[j] == i and scores[i, j]]


def _occurrences(side: Sentences, numbers: dict[str, int]) -> Any:
    """A sentences × lower-cased words matrix, 1 where the word occurs."""
    from scipy.sparse import csr_array

    ids = number_words(map(str.lower, side.words), numbers)[side.ids]
    matrix = csr_array((np.ones(len(ids), np.float32), ids, side.offsets.astype(np.int32)), (len(side), len(numbers)))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix
