"""Dividing the work into fits, and saying what each one gets."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sharedtask.contract.task import Split
from sharedtask.data.protocol import Evaluation
from sharedtask.data.training import as_training
from sharedtask.discovery.system_files import loose_file
from sharedtask.running.resolving import Setup
from sharedtask.running.workers.job import JOINT, Job

MODEL = "model"
"""In a job's folder: what the system saved."""


@dataclass(frozen=True)
class Fit:
    """The subsets that a system learns from, the fold that is held out of them, and the subsets that it predicts."""

    name: str
    learns: tuple[str, ...]
    fold: int | None = None
    predicts: tuple[str, ...] = ()
    saves: bool = False

    @property
    def subsets(self) -> tuple[str, ...]:
        """Those that have no result if it fails."""
        return self.predicts or self.learns


@dataclass(frozen=True)
class Plan:
    setup: Setup
    fits: list[Fit]
    evaluations: Mapping[str, Evaluation] = field(default_factory=dict)
    replace_bad: bool = False

    def expected(self, fit: Fit, subset: str) -> Split:
        """What a fit's predictions for a subset are checked against."""
        return self.evaluations[subset].part(fit.fold)

    def job(self, fit: Fit, folder: Path) -> Job:
        inputs = {subset: self.expected(fit, subset).inputs for subset in fit.predicts}
        held_out = {subset: evaluation.held_out(fit.fold) for subset, evaluation in self.evaluations.items()}
        return replace(make_job(self.setup, fit, inputs, folder, held_out), replace_bad=self.replace_bad)


def plan_fits(setup: Setup, evaluations: Mapping[str, Evaluation], *, save: bool, replace_bad: bool = False) -> Plan:
    """Some of the subsets may not be evaluated. A saved model is always fitted with nothing held out."""
    # A subset that is not learned from needs nothing held out, and so only one fit.
    evaluations = {
        subset: evaluation if subset in setup.learned_from(subset) else replace(evaluation, folds=())
        for subset, evaluation in evaluations.items()
    }
    folds = {subset: len(evaluation.folds) for subset, evaluation in evaluations.items()}
    groups = {JOINT: tuple(setup.subsets)} if setup.system.joint else {subset: (subset,) for subset in setup.subsets}
    fits = []
    for name, members in groups.items():
        whole = tuple(subset for subset in members if folds.get(subset) == 0)
        folded = tuple(subset for subset in members if folds.get(subset))
        count = max(folds.get(subset, 0) for subset in members)
        if count == 1 and not save:  # --no-dev holdout is for systems that can afford only one fit
            whole, folded = (), whole + folded
        if whole or save:
            fits.append(Fit(name, members, None, whole, save))
        for fold in range(count):
            # With --limit, one subset can have fewer folds than another.
            predicts = tuple(subset for subset in folded if fold < max(folds[subset], 1))
            fits.append(Fit(f"{name}+fold{fold + 1}", members, fold, predicts))
    return Plan(setup, fits, evaluations, replace_bad)


def make_job(
    setup: Setup, fit: Fit, inputs: Mapping[str, Any], folder: Path, held_out: Mapping[str, range | None]
) -> Job:
    """All that the system gets for one fit. `inputs` are what it will be asked about, by subset."""
    first, source = fit.learns[0], setup.training
    if not inputs:
        assert source
        inputs = dict.fromkeys(fit.learns, source.any_inputs(first)[:0])
    like = next(iter(inputs.values()))
    if setup.model:
        train = {}
    elif source and source.subsets and setup.system.joint:
        parts = source.by_source(first, held_out)
        train = {subset: as_training(setup.task, parts[subset], like) for subset in source.subsets}
    elif source:
        train = {subset: source.training(subset, like, held_out.get(subset)) for subset in fit.learns}
    else:
        train = dict.fromkeys(fit.learns, as_training(setup.task, [], like))
    loose = loose_file(setup.system)
    return Job(
        name=fit.name,
        task=setup.task.for_own_files(),
        system=str(loose) if loose else setup.system,
        params=setup.configured.params[first],
        train=train,
        inputs=dict(inputs),
        folder=folder,
        seed=setup.seed,
        load_from=setup.model.folder(setup.system, setup.part_for(first)) if setup.model else None,
        save_to=folder / MODEL if fit.saves else None,
        systems=dict(setup.configured.named),
    )
