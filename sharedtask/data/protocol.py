"""Which sentences a subset is evaluated on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from sharedtask.base.errors import InputError, unknown
from sharedtask.contract.rules import SPLITS
from sharedtask.contract.task import Split
from sharedtask.data.store import Data

NO_DEV = ("cv", "holdout", "skip")
Seen = Callable[[str, str], bool]
"""Whether the system has seen the gold of a subset's split."""


@dataclass(frozen=True)
class Evaluation:
    """The sentences that one subset is evaluated on."""

    subset: str
    protocol: str
    examples: Split
    folds: tuple[range, ...] = ()
    """The runs of training sentences that are held out in turn; none where the split is one of its own."""
    is_limited: bool = False
    """These are only the first sentences."""

    def held_out(self, fold: int | None) -> range | None:
        return self.folds[fold] if fold is not None and fold < len(self.folds) else None

    def first(self, limit: int | None) -> Evaluation:
        """Its first sentences. Folds are still held out whole, so that each is predicted as in a full run."""
        inputs, gold = self.examples.inputs, self.examples.gold
        if limit is None or limit >= len(inputs):
            return self
        examples = Split(inputs[:limit], None if gold is None else gold[:limit], self.examples.notes)
        folds = tuple(rows for rows in self.folds if rows.start - self.folds[0].start < limit)
        return replace(self, examples=examples, folds=folds, is_limited=True)

    def part(self, fold: int | None) -> Split:
        """The examples that one job predicts; a fold's come without their gold."""
        rows = self.held_out(fold)
        if rows and len(self.folds) > 1:
            return Split(self.examples.inputs[rows.start : rows.stop])
        return self.examples


@dataclass(frozen=True)
class EvaluationProtocol:
    """How a dataset is evaluated: on which split, and what stands in for a dev set that a subset lacks."""

    data: Data
    split: str = "dev"
    no_dev: str = "cv"
    limit: int | None = None

    def __post_init__(self) -> None:
        if self.split not in SPLITS:
            raise unknown("split", self.split, SPLITS)
        if self.no_dev not in NO_DEV:
            raise unknown("--no-dev", self.no_dev, NO_DEV)

    def evaluations(
        self, subsets: Sequence[str], has_seen: Seen = lambda subset, split: False
    ) -> tuple[list[Evaluation], dict[str, str]]:
        """The subsets that can be evaluated, and the reason for each that cannot."""
        outcomes = {subset: self._evaluation(subset, has_seen) for subset in subsets}
        skipped = {subset: outcome for subset, outcome in outcomes.items() if isinstance(outcome, str)}
        if len(skipped) == len(outcomes):
            reasons = "\n".join(f"{subset}: {reason}" for subset, reason in skipped.items())
            raise InputError(f"nothing in {self.data.name} can be evaluated on {self.split}.\n{reasons}")
        return [outcome.first(self.limit) for outcome in outcomes.values() if isinstance(outcome, Evaluation)], skipped

    def most_folds(self, subset: str) -> int:
        """How many fits the subset can take, as far as can be told without reading it."""
        is_folded = self.split == "dev" and self.no_dev == "cv" and not self.data.has(subset, "dev")
        return self.data.task.rules.folds if is_folded else 1

    def _evaluation(self, subset: str, has_seen: Seen) -> Evaluation | str:
        """The subset's evaluation, or the reason that it has none."""
        data = self.data
        if data.has(subset, self.split):
            if has_seen(subset, self.split):
                return f"the system has already been trained on its {self.split} set."
            return Evaluation(subset, self.split, data.read(subset, self.split))
        has_train_gold = (
            self.split == "dev" and data.has(subset, "train") and data.read(subset, "train").gold is not None
        )
        if not has_train_gold:
            other = [split for split in data.parts[subset] if split != "train"]
            hint = f"; try --split {other[0]}" if other else ""
            return f"it has no {self.split} set{hint}."
        if self.no_dev == "skip":
            return "it has no dev set, and --no-dev is skip."
        if has_seen(subset, "train"):
            return "it has no dev set, and the system has already been trained on the data that would stand in for one."
        train = data.read(subset, "train")
        count = data.task.rules.folds
        size = len(train.inputs) // count
        if not size:
            return f"it has no dev set, and its {len(train.inputs)} training sentences cannot make {count} folds."
        starts = [fold * size for fold in range(count)]
        folds = [range(start, stop) for start, stop in pairwise([*starts, len(train.inputs)])]
        if self.no_dev == "cv":
            return Evaluation(subset, f"{count}-fold", train, tuple(folds))
        start = folds[-1].start
        return Evaluation(subset, "holdout", Split(train.inputs[start:], train.gold[start:], train.notes), (folds[-1],))
