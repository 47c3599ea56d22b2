"""Two baselines: position alone, and co-occurrence alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from sharedtask import Sentences, System, Training, reading_description, write_description
from sharedtask.toolkit import Ints, number_words
from sharedtask_wordalign.examples import Links, ParallelText

FORMAT = 1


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


def _token_at(step: int, steps: int, length: int) -> int:
    """The token under the middle of one of a sentence's equal steps."""
    return (2 * step + 1) * length // (2 * steps)


@dataclass
class Dice(System[ParallelText, list[tuple[int, int]]]):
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

    def predict(self, inputs: ParallelText) -> Iterator[list[tuple[int, int]]]:
        sides = []
        for side, numbers in zip((inputs.source, inputs.target), self.numbers, strict=True):
            known = np.array([numbers.get(word.lower(), len(numbers)) for word in side.words], np.int64)
            sides.append(np.split(known[side.ids], side.offsets[1:-1]))
        for done, (source, target) in enumerate(zip(*sides, strict=True)):
            self.context.progress(done, len(inputs), "aligning")
            yield self._align(source, target)

    def save(self, folder: Path) -> None:
        np.savez(folder / "dice.npz", pairs=self.pairs, dice=self.dice)
        write_description(folder / "dice.json", FORMAT, numbers=self.numbers)

    def load(self, folder: Path) -> None:
        with reading_description(folder / "dice.json", FORMAT) as saved, np.load(folder / "dice.npz") as arrays:
            self.numbers, self.pairs, self.dice = saved["numbers"], arrays["pairs"], arrays["dice"]

    def _align(self, source: Ints, target: Ints) -> list[tuple[int, int]]:
        if not (len(source) and len(target) and len(self.pairs)):
            return []
        pairs = _pair_keys(source[:, None], target)
        places = np.searchsorted(self.pairs, pairs).clip(max=len(self.pairs) - 1)
        here, there = ((np.arange(len(side)) + 0.5) / len(side) for side in (source, target))
        closeness = np.exp(-(self.diagonal + 1e-6) * np.abs(here[:, None] - there))
        scores = np.where(self.pairs[places] == pairs, self.dice[places], 0) * closeness
        best_source, best_target = scores.argmax(axis=0), scores.argmax(axis=1)
        return [(i, j) for i, j in enumerate(best_target.tolist()) if best_source[j] == i and scores[i, j]]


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
