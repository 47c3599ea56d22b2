"""`score`: making a run of output that was made elsewhere, in three steps: check, score, store."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sharedtask.base.errors import InputError
from sharedtask.base.files import as_paths, atomic
from sharedtask.base.keywords import command_taking
from sharedtask.contract.task import Task
from sharedtask.data.store import Data
from sharedtask.data.training import TrainingData
from sharedtask.discovery.registry import get_task
from sharedtask.results.record import Run, SystemInfo
from sharedtask.results.run_folder import RunPlan, open_folder
from sharedtask.results.scores import Counts, add_notes, new_run, score_subset, summarize
from sharedtask.scoring.checking import Validation, check_predictions
from sharedtask.scoring.declared import declared_system, declared_track
from sharedtask.scoring.prediction_files import open_predictions
from sharedtask.scoring.reading import Checked
from sharedtask.scoring.requests import ScoreRequest
from sharedtask.tracking.syncing import log_or_defer, mark_pending

NOT_EXPLAINED = (
    "the predictions are well formed, but look shifted or swapped.\n"
    "Score the same system's dev output with `sharedtask score`, which names the cause."
)
"""What a team hears in place of a refusal that took the gold."""


@dataclass(frozen=True)
class Scored:
    """A run that is not stored yet, with all that its folder will hold."""

    run: Run
    data: Data
    checked: list[Checked]
    counts: dict[str, Counts]


@command_taking(ScoreRequest)
def score(request: ScoreRequest) -> Run:
    """Score predictions; several paths with disjoint subsets are joined. With `system`, the run is saved and logged."""
    started = time.perf_counter()
    task = get_task(request.task, request.options)
    paths = as_paths(request.pred)
    with open_predictions(paths, request.encoding) as files:
        system = declared_system(files, request.system, request.resources, request.licence, request.source)
        validation = check_predictions(task, files, request)
        track = declared_track(task.rules, files, system, request.track, validation)

    scored = score_checked(task, validation, system, track)
    scored.run.seconds = time.perf_counter() - started

    log = request.log and bool(request.system)
    if request.system or request.out:
        store_run(task, scored, log=log, out=request.out, sources=[*paths, *as_paths(request.inputs)])
    if request.observer:
        request.observer.scored(scored.run)
    if log:
        log_or_defer(scored.run)
    return scored.run


def score_checked(task: Task, validation: Validation, system: SystemInfo, track: str) -> Scored:
    """Score the subsets that have gold. Nothing is written."""
    data = validation.data
    labelled = [item for item in validation.checked if item.evaluation.examples.gold is not None]
    unlabelled = ", ".join(item.subset for item in validation.checked if item.evaluation.examples.gold is None)
    if not labelled:
        where = f"the {validation.split} set of {unlabelled}" if data.folder.is_dir() else data.name
        raise InputError(f"{where} is unlabelled, so nothing can be scored.\n`sharedtask validate` needs no gold.")

    run = new_run(task, data, system, track, validation.split, (item.evaluation for item in labelled))
    run.split_is_assumed = validation.split_is_assumed
    add_notes(run, validation.notes)
    if unlabelled:
        add_notes(run, [f"Not scored, for lack of gold: {unlabelled}."])
    for item in labelled:
        _carry_over(run, item)
    counts = {
        item.subset: score_subset(task, run, item.subset, item.evaluation.examples, item.predictions)
        for item in labelled
    }
    summarize(task, run, counts)
    return Scored(run, data, labelled, counts)


def store_run(
    task: Task, scored: Scored, *, log: bool, out: str | Path | None = None, sources: Sequence[Path] = ()
) -> None:
    """Write the run folder, which must not overlap the `sources`. With `log`, mark it as one that MLflow lacks."""
    run = scored.run
    plan = RunPlan(id=run.id, label=run.system.name, folders=list(scored.counts))
    folder = open_folder(task, plan, out, [*sources, scored.data.folder])
    writer = task.for_own_files()
    for item in scored.checked:
        run.results[item.subset].train_digest = _train_digest(scored.data, item)
        with atomic(folder.predictions(task, item.subset, run.split)) as draft:
            writer.for_subset(item.subset).write_predictions(draft, item.evaluation.examples.inputs, item.predictions)
    if log:
        mark_pending(run.id, folder)
    folder.save(run, scored.counts)


def _train_digest(data: Data, item: Checked) -> str | None:
    if item.origin and item.subset in item.origin.results:
        return item.origin.results[item.subset].train_digest
    return TrainingData(data).digest(item.subset)


def _carry_over(run: Run, item: Checked) -> None:
    """What a run folder says against its predictions stays true when they are scored anew."""
    origin = item.origin
    if origin is None or item.subset not in origin.results:
        return
    result = run.results[item.subset]
    earlier = origin.results[item.subset]
    # Predictions for the training set have the form of a cross-validation, with nothing held out.
    is_own_training_set = earlier.protocol == "train" and bool(item.evaluation.folds)
    result.overlap = result.sentences if is_own_training_set else earlier.overlap
    if result.overlap:
        add_notes(run, [f"The system was trained on the gold of {result.overlap:,} of the {item.subset} sentences."])
    result.replaced = earlier.replaced
    run.sample = run.sample or origin.sample
    run.in_process = run.in_process or origin.in_process
    run.limit = run.limit or origin.limit
    run.train_size = run.train_size or origin.train_size
    run.train_subsets = run.train_subsets or origin.train_subsets
    if origin.train_on not in (None, "train"):
        run.train_on = origin.train_on
