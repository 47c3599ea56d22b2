"""What a system may learn from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from sharedtask.base.errors import UsageError, unknown
from sharedtask.contract.system import Training
from sharedtask.contract.task import Split, Task
from sharedtask.data.store import Data
from sharedtask.text.columns import Flags, digest_of, offsets_of

TRAIN_ON = ("train", "train+dev")


@dataclass(frozen=True)
class TrainingData:
    data: Data
    train_on: str = "train"
    subsets: tuple[str, ...] = ()
    """Those that every fit learns from; without any, each subset learns from its own data."""
    size: int | None = None
    """The sentences to sample for each fit. With one seed, a larger sample holds every smaller one."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.train_on not in TRAIN_ON:
            raise unknown("--train-on", self.train_on, TRAIN_ON)
        for subset in self.subsets:
            if not self._splits(subset):
                raise UsageError(f"{subset} of {self.data.name} has no training set.\nLeave it out of --train-subset.")

    def sources(self, subset: str) -> tuple[str, ...]:
        """The subsets that are learned from in order to predict this one."""
        return self.subsets or (subset,)

    def by_source(self, subset: str, held_out: Mapping[str, range | None]) -> dict[str, list[Split]]:
        """What is learned from for this subset: the sample, drawn from all but the `held_out` training sentences."""
        places = [(source, split) for source in self.sources(subset) for split in self._splits(source)]
        wholes = [self.data.read(*place) for place in places]
        starts = offsets_of([len(whole.inputs) for whole in wholes])
        is_used = np.ones(starts[-1], bool)
        for (source, split), start in zip(places, starts, strict=False):
            if split == "train" and (rows := held_out.get(source)):
                is_used[start + rows.start : start + rows.stop] = False
        if self.size is not None:
            # RandomState, since NumPy promises that its stream never changes.
            order = np.random.RandomState(self.seed % 2**32).permutation(len(is_used))
            is_used[order[is_used[order]][self.size :]] = False
        parts: dict[str, list[Split]] = {source: [] for source in self.sources(subset)}
        for (source, _), whole, (start, stop) in zip(places, wholes, pairwise(starts), strict=True):
            parts[source].append(_where(whole, is_used[start:stop]))
        return parts

    def parts(self, subset: str, held_out: range | None = None) -> list[Split]:
        return [part for parts in self.by_source(subset, {subset: held_out}).values() for part in parts]

    def training(self, subset: str, like: Any, held_out: range | None = None) -> Training:
        """For one fit, without the training sentences that it is evaluated on. `like` is any column of inputs."""
        return as_training(self.data.task, self.parts(subset, held_out), like)

    def any_inputs(self, subset: str) -> Any:
        """A column of the task's type of inputs."""
        return self.data.read(subset, self.data.parts[subset][0]).inputs

    def digest(self, subset: str) -> str | None:
        """Of the whole training splits that the subset learns from."""
        digests = []
        for source in self.sources(subset):
            if self.data.has(source, "train"):
                train = self.data.read(source, "train")
                columns = [train.inputs] if train.gold is None else [train.inputs, train.gold]
                digests.append("".join(column.digest()[:16] for column in columns))
        if len(digests) > 1:
            return digest_of(*digests)
        return digests[0] if digests else None

    def _splits(self, subset: str) -> list[str]:
        return [split for split in self.train_on.split("+") if self.data.has(subset, split)]


def _where(whole: Split, is_used: Flags) -> Split:
    if is_used.all():
        return whole
    rows = np.flatnonzero(is_used)
    return Split(whole.inputs.take(rows), None if whole.gold is None else whole.gold.take(rows), whole.notes)


def as_training(task: Task, parts: Sequence[Split], like: Any) -> Training:
    """Join splits, the labelled ones last. `like` is any column of inputs, and gives empty ones their type."""
    nothing = like[:0]
    labelled = [part for part in parts if part.gold is not None]
    labelled_inputs = _joined([part.inputs for part in labelled], nothing)
    unlabelled = [part.inputs for part in parts if part.gold is None]
    inputs = _joined([*unlabelled, labelled_inputs] if labelled else unlabelled, nothing)
    return Training(inputs, labelled_inputs, _joined([part.gold for part in labelled], task.collect([], nothing)))


def _joined(columns: Sequence[Any], empty: Any) -> Any:
    if len(columns) > 1:
        return type(columns[0]).concat(columns)
    return columns[0] if columns else empty
