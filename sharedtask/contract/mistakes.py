"""A run's mistakes in arrays, so that many can be counted and compared without describing each."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sharedtask.contract.parts import Mistake
from sharedtask.text.columns import Ints

Columns = tuple[list[int], list[str], list[str], list[str]]


@dataclass(frozen=True)
class Mistakes:
    """What `Inspecting.mistakes` may return for speed: a subset's mistakes, described only as they are shown."""

    places: Ints
    """A number for each mistake. Two runs make the same one exactly if their numbers are equal."""
    confusions: Ints
    """A number for each mistake, equal within this run exactly where input, gold and prediction are."""
    describe: Callable[[int], Mistake]
    """The mistake at an index of these arrays."""
    describe_many: Callable[[Ints], Columns] | None = None
    """A faster way to `columns`, for a report, whose search covers every mistake."""

    @classmethod
    def of(cls, mistakes: Iterable[Mistake], numbers: dict[Hashable, int]) -> Mistakes:
        """`numbers` holds the numbers of the subset's places, for all runs that are compared, and gains new ones."""
        if isinstance(mistakes, Mistakes):
            return mistakes
        listed = list(mistakes)
        confusions: dict[tuple[str, str, str], int] = {}
        return cls(
            np.array([numbers.setdefault((each.row, each.place), len(numbers)) for each in listed], int),
            np.array([confusions.setdefault((m.input, m.gold, m.predicted), len(confusions)) for m in listed], int),
            listed.__getitem__,
        )

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[Mistake]:
        return map(self.describe, range(len(self)))

    def columns(self, indices: Ints) -> Columns:
        """The rows, inputs, gold and predictions of the mistakes at these indices."""
        if self.describe_many:
            return self.describe_many(indices)
        own = list(map(self.describe, indices.tolist()))
        return [int(m.row) for m in own], [m.input for m in own], [m.gold for m in own], [m.predicted for m in own]

    def most_common(self, limit: int, among: Ints | None = None) -> list[tuple[Mistake, int]]:
        """The first example of each of the most frequent confusions, and how often it is made at these indices."""
        indices = np.arange(len(self)) if among is None else among
        _, firsts, times = np.unique(self.confusions[indices], return_index=True, return_counts=True)
        commonest = np.lexsort((firsts, -times))[:limit]
        return [(self.describe(int(indices[firsts[n]])), int(times[n])) for n in commonest]
