"""Dividing a run into jobs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sharedtask.data.protocol import Evaluation
from sharedtask.running.workers.job import JOINT


@dataclass(frozen=True)
class Step:
    """One fit: the subsets that it learns from, the fold held out of them, and the subsets that it then predicts."""

    name: str
    learns: tuple[str, ...]
    fold: int | None
    predicts: tuple[str, ...]
    saves: bool = False


def plan(evaluations: Sequence[Evaluation], subsets: Sequence[str], *, joint: bool, save: bool) -> list[Step]:
    """`subsets` may include some that are not evaluated. A saved model is always fitted with nothing held out."""
    folds = {evaluation.subset: len(evaluation.folds) for evaluation in evaluations}
    groups = {JOINT: tuple(subsets)} if joint else {subset: (subset,) for subset in subsets}
    steps = []
    for name, members in groups.items():
        whole = tuple(subset for subset in members if folds.get(subset) == 0)
        folded = tuple(subset for subset in members if folds.get(subset))
        count = max(folds.get(subset, 0) for subset in members)
        if count == 1 and not save:  # --no-dev holdout is for systems that can afford only one fit
            whole, folded = (), whole + folded
        if whole or save:
            steps.append(Step(name, members, None, whole, save))
        steps += [Step(f"{name}+fold{fold + 1}", members, fold, folded) for fold in range(count)]
    return steps
