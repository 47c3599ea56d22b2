"""`run`: train, predict, check, score, save and log."""

from __future__ import annotations

import logging
import time
from dataclasses import dataclass
from pathlib import Path

from sharedtask.base.errors import UsageError
from sharedtask.base.keywords import command_taking
from sharedtask.contract.task import Task
from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.data.store import Data, open_data
from sharedtask.data.training import TrainingData
from sharedtask.discovery.registry import get_task
from sharedtask.results.record import Run
from sharedtask.results.run_folder import RECORD, RunFolder, open_folder
from sharedtask.results.scores import add_notes
from sharedtask.results.tracks import choose_track
from sharedtask.running import models
from sharedtask.running.failures import RunFailed, describe_failures
from sharedtask.running.origins import provenance_of
from sharedtask.running.planning import Plan, plan_fits
from sharedtask.running.recording import blank_record, enter_outcomes
from sharedtask.running.requests import RunRequest
from sharedtask.running.resolving import Setup, choose_model_part, find_system, set_up, training_data
from sharedtask.running.resuming import plan_of_run
from sharedtask.running.runner import Runner, notes_on_files, start_runner, tidy
from sharedtask.running.training import fit_and_save, save_model
from sharedtask.tracking.client import warming_up
from sharedtask.tracking.syncing import log_or_defer, mark_pending

log = logging.getLogger("sharedtask")


@command_taking(RunRequest)
def run(request: RunRequest) -> Run:
    """Evaluate a system, given by name, as `file.py:Class` or as a class.

    If it fails on some subsets the others are still scored, and `RunFailed.run` holds them.
    """
    resolved = resolve(request)
    with start_runner(request, resolved.setup.configured, resolved.most_fits) as runner:
        plan, record = plan_run(resolved)
        record = carry_out(request, plan, record, runner, request.out)
    announce(request, record)
    if record.failed:
        raise RunFailed(describe_failures(record), record)
    return record


@dataclass(frozen=True)
class ResolvedRun:
    """A request whose names are looked up, and whose options agree. No data has been read yet."""

    setup: Setup
    protocol: EvaluationProtocol
    track: str
    request: RunRequest

    @property
    def most_fits(self) -> int:
        fits = [self.protocol.most_folds(subset) for subset in self.setup.subsets]
        return max(fits) if self.setup.system.joint else sum(fits)

    def has_seen(self, subset: str, split: str) -> bool:
        """Whether the system comes trained on the gold of this part of the data."""
        setup, model = self.setup, self.setup.model
        if split == "train" and any(system.trained_on_task_data for system in setup.configured.classes):
            return True
        if model is None:
            return False
        if split == "train" and model.manifest.train_size and subset in setup.learned_from(subset):
            return True  # a small sample of it would pass for chance repeats
        inputs = self.protocol.data.read(subset, split).inputs
        if setup.model_part:
            return model.count_seen(inputs, [setup.model_part]) >= models.SEEN_SHARE * max(len(inputs), 1)
        return model.has_seen(inputs)


def resolve(request: RunRequest, data: Data | None = None) -> ResolvedRun:
    """The runs of a sweep pass on their `data`, so that it is read once."""
    if request.split == "train":
        raise UsageError("a system cannot be evaluated on its training set.\nUse --split dev or --split test.")
    if request.model and request.save_model:
        raise UsageError("give --model or --save-model, not both.")
    task = get_task(request.task, request.options)
    if request.replace_bad and type(task).neutral is Task.neutral:
        raise UsageError(f"{task.name} has no neutral prediction to replace a bad one by.\nLeave out --replace-bad.")
    system, model = find_system(task, request.system, request.model)
    data = data or open_data(task, request.dataset, request.data, or_sample=True, encoding=request.encoding)
    protocol = EvaluationProtocol(data, request.split, request.no_dev, request.limit)
    subsets = data.select(request.subsets)
    part = choose_model_part(model, system, request) if model else None
    if model and not (request.subsets or system.joint or part or model.manifest.train_subsets):
        subsets = [subset for subset in subsets if subset in model.manifest.subsets] or subsets
    training = TrainingData(data, request.train_on) if model else training_data(data, request, request.seed)
    # The systems that a joint one builds on learn from the evaluated subset, whatever --train-subset says.
    learns_elsewhere = training.subsets and not system.joint and set(training.subsets).isdisjoint(subsets)
    if request.split == "dev" and request.train_on == "train+dev" and not learns_elsewhere:
        raise UsageError("--train-on train+dev would train on the dev set that it scores.\nAdd --split test.")
    setup = set_up(task, system, subsets, request.params, request.seed, training=training, model=model, model_part=part)
    track = choose_track(task.rules, setup.info, request.track)
    if request.save_model:
        out = Path(request.out) if request.out else None
        models.check_destination(Path(request.save_model), system, setup.input_paths, out)
        setup.configured.check_bases_can_save()
    setup.configured.check()
    return ResolvedRun(setup, protocol, track, request)


def plan_run(resolved: ResolvedRun) -> tuple[Plan, Run]:
    """Read the data. Returns the fits to do, and the record that awaits their scores."""
    listed, skipped = resolved.protocol.evaluations(resolved.setup.subsets, resolved.has_seen)
    evaluations = {evaluation.subset: evaluation for evaluation in listed}
    setup, request = resolved.setup, resolved.request
    record = blank_record(setup, resolved.protocol, resolved.track, evaluations, in_process=request.in_process)
    record.skipped = skipped
    return plan_fits(setup, evaluations, save=bool(request.save_model), replace_bad=request.replace_bad), record


def carry_out(request: RunRequest, plan: Plan, record: Run, runner: Runner, out: str | Path | None) -> Run:
    """Do what the run's folder still lacks, then score and store."""
    setup = plan.setup
    folder = open_folder(setup.task, plan_of_run(setup, record), out, setup.input_paths, resume=request.resume)
    with folder.locked(), warming_up(request.log and not request.in_process):
        if (folder.path / RECORD).exists() and folder.succeeded:
            _complete_model(request, setup, runner, folder)
            return folder.record()
        started, record.id = time.perf_counter(), folder.plan().id
        record.provenance = provenance_of(request, setup)
        outcomes = runner.run(plan, folder)
        counts = enter_outcomes(record, plan, outcomes, folder)
        add_notes(record, notes_on_files(plan, folder))
        if request.save_model and not record.failed:
            save_model(plan, folder, Path(request.save_model))
        record.seconds = time.perf_counter() - started
        if request.log:
            mark_pending(record.id, folder)
        folder.save(record, counts)
        if not record.failed:
            tidy(plan, folder)
    return record


def announce(request: RunRequest, record: Run) -> None:
    """Scores first, since logging takes seconds."""
    if request.observer:
        request.observer.scored(record)
    if request.log:
        log_or_defer(record)


def _complete_model(request: RunRequest, setup: Setup, runner: Runner, folder: RunFolder) -> None:
    """A run that has ended can still lack its model."""
    if request.save_model and not models.is_saved(Path(request.save_model), folder.plan().id):
        fit_and_save(setup, runner, folder, Path(request.save_model))
    else:
        log.warning("nothing was left to do in %s.", folder.path)
