"""`train`: fitting a system and saving its model."""

from __future__ import annotations

import logging
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from sharedtask.base.errors import SharedTaskError, UsageError
from sharedtask.base.files import Paths, as_paths
from sharedtask.base.keywords import Keyword, command_taking
from sharedtask.base.redaction import redact
from sharedtask.contract.parts import own_text
from sharedtask.contract.task import Task
from sharedtask.data import keywords as k
from sharedtask.data.store import Data
from sharedtask.data.training import TrainingData
from sharedtask.discovery.registry import get_system, get_task
from sharedtask.results.run_folder import RunFolder, open_folder
from sharedtask.running import models
from sharedtask.running.in_memory import Model, callers_randomness, fitted, opened, own_copy
from sharedtask.running.own_input import TextRequest, as_data, one_subset, text_to_train_on
from sharedtask.running.planning import MODEL, Plan, plan_fits
from sharedtask.running.requests import OWN_TRAINING, SYSTEM, JobsRequest
from sharedtask.running.resolving import Setup, find_training_data, set_up, training_data
from sharedtask.running.resuming import plan_of_training
from sharedtask.running.runner import Runner, notes_on_files, start_runner, tidy

log = logging.getLogger("sharedtask")


@dataclass(frozen=True)
class TrainRequest(TextRequest, JobsRequest):
    task: k.Task
    system: Annotated[str | type, SYSTEM]
    out: str | Path | None = None
    _: KW_ONLY
    inputs: Annotated[Paths, Keyword(OWN_TRAINING, "FILE", "--input --train")] = ()
    examples: Iterable[Any] | None = None
    seed: k.Seed = 0


@command_taking(TrainRequest)
def train(request: TrainRequest) -> Model:
    """Fit a system on a dataset, on the files in `inputs` or on `examples`, and return the model.

    `examples` are `(input, gold)` pairs, or a dict of such lists by subset. With `out`, the fits run in workers and the
    model is saved in that folder; without, they run in this process.
    """
    task = get_task(request.task, request.options)
    system = get_system(task, request.system)
    data = _find_data(task, request)
    training = training_data(data, request, request.seed)
    # A model that is trained on chosen subsets serves any subset, so one fit will do.
    subsets = data.select(request.subsets or training.subsets[:1])
    setup = set_up(task, system, subsets, request.params, request.seed, training=training)
    if request.out is None:
        return _fit_here(request, setup, training)
    out = Path(request.out)
    models.check_destination(out, system, [*setup.input_paths, *as_paths(request.inputs)], None)
    setup.configured.check_bases_can_save()
    setup.configured.check()
    with start_runner(request, setup.configured, 1 if system.joint else len(setup.subsets)) as runner:
        _check_training_sets(setup, training)
        folder = open_folder(task, plan_of_training(setup), None, resume=request.resume)
        with folder.locked():
            notes = fit_and_save(setup, runner, folder, out)
    for note in notes:
        log.warning(note)
    if not notes:
        shutil.rmtree(folder.path)
    return own_copy(opened(replace(setup, model=models.open_model(task, out)), None))


def _find_data(task: Task, request: TrainRequest) -> Data:
    names_data = bool(request.dataset or request.data)
    if request.examples is not None:
        if names_data or request.inputs:
            raise UsageError("give either examples, or inputs, dataset or data.")
        return _data_of_examples(task, request.examples, request.subsets)
    if request.inputs and not names_data and own_text(task, task.default_subset).trains_on_text:
        return text_to_train_on(task, request.inputs, request.subsets, request.encoding, request)
    if request.column:
        raise UsageError(f"{task.name} does not train on --column.\nSee `list options` for how it reads a table.")
    return find_training_data(task, request, request.inputs, request.subsets)


def _data_of_examples(task: Task, examples: Iterable[Any], named: str | Sequence[str] | None) -> Data:
    by_subset = examples if isinstance(examples, Mapping) else {one_subset(named, task.default_subset): examples}
    parts = {subset: own_text(task, subset).examples_of(_as_list(pairs)) for subset, pairs in by_subset.items()}
    if not parts or not all(len(part.inputs) for part in parts.values()):
        raise UsageError("there are no examples to learn from.\nGive a list of (input, gold) pairs.")
    if not task.learns_from_inputs and any(part.gold is None for part in parts.values()):
        raise UsageError("the examples are unlabelled, so there is nothing to learn from them.")
    return as_data(task, Path("<examples>"), parts)


def _as_list(pairs: Iterable[Any]) -> list[Any]:
    """With a list in place of each row of an array, such as a data frame's `values`."""
    return [pair.tolist() if hasattr(pair, "tolist") else pair for pair in pairs]


def _check_training_sets(setup: Setup, training: TrainingData) -> None:
    for subset in setup.subsets:
        if not training.parts(subset):
            raise UsageError(f"{subset} of {training.data.name} has no training set.\nLeave it out with --subset.")


def _fit_here(request: TrainRequest, setup: Setup, training: TrainingData) -> Model:
    if needs_workers := [name for name in ("cluster", "resume", "timeout", "jobs") if getattr(request, name)]:
        raise UsageError(f"{needs_workers[0]} is for fits in workers.\nGive out, a folder for the model.")
    setup.configured.check()
    _check_training_sets(setup, training)
    with callers_randomness():
        model = fitted(setup, {}, None)
    model.manifest = models.describe(setup.task, setup.configured, training, setup.seed, "")
    return model


def fit_and_save(setup: Setup, runner: Runner, folder: RunFolder, path: Path) -> list[str]:
    """Returns notes on any files that the fits left in the folder."""
    plan = plan_fits(setup, {}, save=True)
    failed = [outcome for outcome in runner.run(plan, folder) if outcome.failure]
    if failed:
        lines = [f"training on {outcome.fit.name} failed: {outcome.failure}" for outcome in failed]
        raise SharedTaskError(redact("\n".join(lines), setup.configured.summary()))
    save_model(plan, folder, path)
    tidy(plan, folder)
    return notes_on_files(plan, folder)


def save_model(plan: Plan, folder: RunFolder, path: Path) -> None:
    """Gather what the fits saved, with a description of what they were trained on."""
    setup, training = plan.setup, plan.setup.training
    assert training
    manifest = models.describe(setup.task, setup.configured, training, setup.seed, folder.plan().id)
    models.publish(
        path.absolute(), manifest, {fit.name: folder.job(fit.name) / MODEL for fit in plan.fits if fit.saves}
    )
