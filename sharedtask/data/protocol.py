"""Which sentences a subset is evaluated on, and what a system may learn from for each of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sharedtask.base.errors import InputError, UsageError, unknown
from sharedtask.contract.rules import SPLITS
from sharedtask.contract.system import Training
from sharedtask.contract.task import Split, Task
from sharedtask.data.store import Data
from sharedtask.results.record import SubsetResult

NO_DEV = ("cv", "holdout", "skip")
TRAIN_ON = ("train", "train+dev")
Seen = Callable[[tuple[str, str]], bool]
"""Whether the system has seen the gold of a subset's split."""


@dataclass(frozen=True)
class Evaluation:
    subset: str
    protocol: str
    examples: Split
    folds: tuple[range, ...] = ()
    """The runs of training sentences that are held out in turn; none where the split is one of its own."""

    def result(self, task: Task) -> SubsetResult:
        inputs, gold = self.examples.inputs, self.examples.gold
        gold_digest = None if gold is None else task.gold_digest(gold)
        return SubsetResult(
            protocol=self.protocol, sentences=len(inputs), inputs_digest=inputs.digest(), gold_digest=gold_digest
        )

    def held_out(self, fold: int | None) -> range | None:
        return self.folds[fold] if self.folds and fold is not None else None

    def part(self, fold: int | None) -> Split:
        """The examples that one job predicts; a fold's come without their gold."""
        rows = self.held_out(fold)
        return Split(self.examples.inputs[rows.start : rows.stop]) if rows and len(self.folds) > 1 else self.examples


@dataclass(frozen=True)
class Protocol:
    data: Data
    split: str = "dev"
    no_dev: str = "cv"
    train_on: str = "train"

    def __post_init__(self) -> None:
        for name, value, valid in (
            ("split", self.split, SPLITS),
            ("--no-dev", self.no_dev, NO_DEV),
            ("--train-on", self.train_on, TRAIN_ON),
        ):
            if value not in valid:
                raise unknown(name, value, valid)
        if self.split == "dev" and self.train_on == "train+dev":
            raise UsageError("--train-on train+dev would train on the dev set that it scores.\nAdd --split test.")

    def evaluations(
        self, subsets: Sequence[str], has_seen: Seen = lambda _: False
    ) -> tuple[list[Evaluation], dict[str, str]]:
        """The subsets that can be evaluated, and the reason for each that cannot."""
        outcomes = {subset: self._evaluation(subset, has_seen) for subset in subsets}
        skipped = {subset: outcome for subset, outcome in outcomes.items() if isinstance(outcome, str)}
        if len(skipped) == len(outcomes):
            reasons = "\n".join(f"{subset}: {reason}" for subset, reason in skipped.items())
            raise InputError(f"nothing in {self.data.name} can be evaluated on {self.split}.\n{reasons}")
        return [outcome for outcome in outcomes.values() if isinstance(outcome, Evaluation)], skipped

    def training(self, subset: str, like: Any, held_out: range | None = None) -> Training:
        """What a system may learn from. `like` is any column of inputs."""
        parts = self.training_parts(subset)
        if held_out:
            rows = np.r_[: held_out.start, held_out.stop : len(parts[0].inputs)]
            parts = [Split(parts[0].inputs.take(rows), parts[0].gold.take(rows))]
        return as_training(self.data.task, parts, like)

    def training_parts(self, subset: str) -> list[Split]:
        return [self.data.read(subset, split) for split in self.train_on.split("+") if self.data.has(subset, split)]

    def train_digest(self, subset: str) -> str | None:
        if not self.data.has(subset, "train"):
            return None
        train = self.data.read(subset, "train")
        return str(train.inputs.digest()[:16] + ("" if train.gold is None else train.gold.digest()[:16]))

    def _evaluation(self, subset: str, has_seen: Seen) -> Evaluation | str:
        data, count = self.data, self.data.task.rules.folds
        if data.has(subset, self.split):
            if has_seen((subset, self.split)):
                return f"the system has already been trained on its {self.split} set."
            return Evaluation(subset, self.split, data.read(subset, self.split))
        has_train_gold = (
            self.split == "dev" and data.has(subset, "train") and data.read(subset, "train").gold is not None
        )
        if not has_train_gold:
            other = [split for split in data.parts[subset] if split != "train"]
            return f"it has no {self.split} set" + (f"; try --split {other[0]}." if other else ".")
        if self.no_dev == "skip":
            return "it has no dev set, and --no-dev is skip."
        if has_seen((subset, "train")):
            return "it has no dev set, and the system has already been trained on the data that would stand in for one."
        train = data.read(subset, "train")
        size = len(train.inputs) // count
        if not size:
            return f"it has no dev set, and its {len(train.inputs)} training sentences cannot make {count} folds."
        folds = [range(k * size, (k + 1) * size if k + 1 < count else len(train.inputs)) for k in range(count)]
        if self.no_dev == "cv":
            return Evaluation(subset, f"{count}-fold", train, tuple(folds))
        start = folds[-1].start
        return Evaluation(subset, "holdout", Split(train.inputs[start:], train.gold[start:], train.notes), (folds[-1],))


def as_training(task: Task, parts: Sequence[Split], like: Any) -> Training:
    """Join splits, the labelled ones last. `like` is any column of inputs, and gives empty ones their type."""
    nothing = like[:0]
    labelled = [part for part in parts if part.gold is not None]
    labelled_inputs = _joined([part.inputs for part in labelled], nothing)
    unlabelled = [part.inputs for part in parts if part.gold is None]
    inputs = _joined([*unlabelled, labelled_inputs] if labelled else unlabelled, nothing)
    return Training(inputs, labelled_inputs, _joined([part.gold for part in labelled], task.collect([], nothing)))


def _joined(columns: Sequence[Any], empty: Any) -> Any:
    return type(columns[0]).concat(columns) if len(columns) > 1 else columns[0] if columns else empty
