"""`train`: fitting a system and saving its model."""

from __future__ import annotations

import logging
import shutil
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

from sharedtask.base.errors import SharedTaskError, UsageError
from sharedtask.base.files import Paths, as_paths
from sharedtask.base.keywords import Keyword, command_taking
from sharedtask.base.redaction import redact
from sharedtask.data import keywords as k
from sharedtask.data.training import TrainingData
from sharedtask.discovery.registry import get_system, get_task
from sharedtask.results.run_folder import RunFolder, open_folder
from sharedtask.running import models
from sharedtask.running.planning import MODEL, Plan, plan_fits
from sharedtask.running.requests import OWN_TRAINING, SYSTEM, JobsRequest
from sharedtask.running.resolving import Setup, find_training_data, set_up
from sharedtask.running.resuming import plan_of_training
from sharedtask.running.runner import Runner, notes_on_files, start_runner, tidy

log = logging.getLogger("sharedtask")


@dataclass(frozen=True)
class TrainRequest(JobsRequest):
    task: k.Task
    system: Annotated[str | type, SYSTEM]
    out: Annotated[str | Path, Keyword("Where the model goes.", "DIR")]
    _: KW_ONLY
    inputs: Annotated[Paths, Keyword(OWN_TRAINING, "FILE", "--input --train")] = ()
    seed: k.Seed = 0


@command_taking(TrainRequest)
def train(request: TrainRequest) -> models.SavedModel:
    """Fit a system on a dataset, or on the files in `inputs`, and save the model."""
    task, out = get_task(request.task, request.options), Path(request.out)
    system = get_system(task, request.system)
    data = find_training_data(task, request, request.inputs, request.subsets)
    training = TrainingData(data, request.train_on)
    setup = set_up(task, system, data.select(request.subsets), request.params, request.seed, training=training)
    models.check_destination(out, system, [*setup.input_paths, *as_paths(request.inputs)], None)
    setup.configured.check()
    with start_runner(request, system, 1 if system.joint else len(setup.subsets)) as runner:
        for subset in setup.subsets:
            if not training.parts(subset):
                raise UsageError(f"{subset} of {data.name} has no training set.\nLeave it out with --subset.")
        folder = open_folder(task, plan_of_training(setup), None, resume=request.resume)
        with folder.locked():
            notes = fit_and_save(setup, runner, folder, out)
    for note in notes:
        log.warning(note)
    if not notes:
        shutil.rmtree(folder.path)
    return models.open_model(task, out)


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
