"""Finding the phase that takes some predictions, as the organizers' platform would."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from sharedtask.base.errors import InputError, SharedTaskError
from sharedtask.contract.rules import Phase
from sharedtask.contract.task import Task
from sharedtask.data.phases import counted, objection, period_of, pins, time_text
from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.data.store import datasets, open_data
from sharedtask.scoring.checking import Validation, check_against_dataset, check_predictions
from sharedtask.scoring.prediction_files import PredictionFiles
from sharedtask.scoring.requests import DataRequest
from sharedtask.scoring.result_sets import with_own_names
from sharedtask.scoring.split_choice import split_of_dataset
from sharedtask.scoring.strays import is_stray

log = logging.getLogger("sharedtask")


def check_for_phases(
    task: Task, files: PredictionFiles, request: DataRequest, phases: Mapping[str, Phase]
) -> tuple[str, Validation]:
    """The last of the phases that takes these predictions, an open one first, with them as checked for it."""
    request = _with_data_of_runs(task, files, request)
    if not phases:
        return "", _check(task, files, request, "test")
    reasons: dict[str, str] = {}
    now = datetime.now(UTC)
    last_first = list(reversed(list(phases)))
    for name in sorted(last_first, key=lambda name: not period_of(task.rules, name).holds(now)):
        phase = phases[name]
        for_phase = request if request.names_data else replace(request, dataset=task.rules.dataset_of(phase) or None)
        try:
            validation = _check(task, files, for_phase, phase.split)
        except SharedTaskError as error:
            if request.names_data or len(phases) == 1:
                raise
            reasons[name] = str(error).replace("\n", " ")
            continue
        inputs = {item.subset: item.evaluation.examples.inputs for item in validation.checked}
        reason = objection(task, phase, validation.split, inputs)
        if reason is None:
            return name, validation
        reasons[name] = reason
    lines = [f"The {name} phase: {reason}" for name, reason in reasons.items()]
    hint = "To rehearse on the sample or on other data, add --no-phase."
    raise InputError("\n".join(["the platform would reject these predictions.", *lines, hint]))


def reminders(task: Task, phase_name: str, validation: Validation) -> list[str]:
    """What a team should know before it hands in predictions that the phase takes."""
    notes = []
    if validation.missing:
        notes.append(f"Incomplete: no predictions for {', '.join(validation.missing)}.")
    phase = task.rules.phases.get(phase_name)
    if phase is None:
        if task.rules.phases:
            notes.append("A rehearsal: these predictions were checked against no phase.")
        return notes
    subsets = {item.subset for item in validation.checked}
    if unpinned := ", ".join(sorted(subsets - phase.inputs.keys())):
        is_compared = pins(task, phase).keys() >= subsets
        basis = f"your copy of the dataset {task.rules.dataset_of(phase)}" if is_compared else "your own data"
        if phase.sentences:
            basis += f" and the count of {phase.sentences:,} sentences"
        notes.append(f"The {phase_name} phase does not pin the text of {unpinned}: checked by {basis}.")
    if phase.max_submissions:
        notes.append(f"The {phase_name} phase allows {counted(phase.max_submissions)}.")
    period, now = period_of(task.rules, phase_name), datetime.now(UTC)
    if period.start and period.is_early(now):
        notes.append(f"The {phase_name} phase opens at {time_text(period.start)}: do not hand this in before then.")
    elif period.end and period.is_late(now):
        outcome = "refused" if phase.late == "refuse" else "marked as late"
        log.warning("the %s phase closed at %s, so this will be %s.", phase_name, time_text(period.end), outcome)
    elif period.end:
        notes.append(f"The {phase_name} phase ends at {time_text(period.end)}.")
    return notes


def _check(task: Task, files: PredictionFiles, request: DataRequest, usual_split: str) -> Validation:
    """Files in folders and archives are picked as `score-all` picks them, so also by their content."""
    if files.found and not (request.gold or request.inputs):
        data = open_data(task, request.dataset, request.data, encoding=request.encoding)
        split = request.split or split_of_dataset(task, files, data, [usual_split])
        named, usual = (EvaluationProtocol(data, each, request.no_dev) for each in (split, usual_split))
        if not request.split and split != usual_split and is_stray(files.without_data(task, data).found, named, usual):
            split = usual_split
        files = with_own_names(files, usual if split == usual_split else named)
        return check_against_dataset(task, files, data, replace(request, split=split))
    return check_predictions(task, files, request, [usual_split])


def _with_data_of_runs(task: Task, files: PredictionFiles, request: DataRequest) -> DataRequest:
    """Unless told otherwise, runs are checked against the data that they were made on, if it is still there."""
    folders = {Path(run.data_dir) for run in files.runs.values() if run.data_dir}
    if request.names_data or len(folders) != 1:
        return request
    folder = folders.pop()
    installed = datasets(task)
    if not folder.is_dir():
        # The home has moved, and its datasets with it.
        moved = next(iter(files.runs.values())).dataset
        return replace(request, dataset=moved) if moved in installed else request
    for name, data in installed.items():
        if data.folder == folder:
            return replace(request, dataset=name)
    return replace(request, data=folder)
