"""What a system may learn from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sharedtask.base.errors import unknown
from sharedtask.contract.system import Training
from sharedtask.contract.task import Split, Task
from sharedtask.data.store import Data

TRAIN_ON = ("train", "train+dev")


@dataclass(frozen=True)
class TrainingData:
    data: Data
    train_on: str = "train"

    def __post_init__(self) -> None:
        if self.train_on not in TRAIN_ON:
            raise unknown("--train-on", self.train_on, TRAIN_ON)

    def parts(self, subset: str) -> list[Split]:
        return [self.data.read(subset, split) for split in self.train_on.split("+") if self.data.has(subset, split)]

    def training(self, subset: str, like: Any, held_out: range | None = None) -> Training:
        """For one fit, without the training sentences that it is evaluated on. `like` is any column of inputs."""
        parts = self.parts(subset)
        if held_out:
            rows = np.r_[: held_out.start, held_out.stop : len(parts[0].inputs)]
            parts = [Split(parts[0].inputs.take(rows), parts[0].gold.take(rows))]
        return as_training(self.data.task, parts, like)

    def any_inputs(self, subset: str) -> Any:
        """A column of the task's type of inputs."""
        return self.data.read(subset, self.data.parts[subset][0]).inputs

    def digest(self, subset: str) -> str | None:
        """Of the subset's training split."""
        if not self.data.has(subset, "train"):
            return None
        train = self.data.read(subset, "train")
        columns = [train.inputs] if train.gold is None else [train.inputs, train.gold]
        return "".join(column.digest()[:16] for column in columns)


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
