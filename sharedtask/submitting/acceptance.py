"""Finding the phase that takes some predictions, as the organizers' platform would."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sharedtask.base.errors import InputError, SharedTaskError
from sharedtask.contract.rules import Phase
from sharedtask.contract.task import Task
from sharedtask.data.phases import objection, pins
from sharedtask.data.store import datasets
from sharedtask.scoring.checking import Validation, check_predictions
from sharedtask.scoring.prediction_files import PredictionFiles
from sharedtask.scoring.requests import DataRequest


def check_for_phases(
    task: Task, files: PredictionFiles, request: DataRequest, phases: Mapping[str, Phase]
) -> tuple[str, Validation]:
    """The last of the phases that takes these predictions, with the predictions as checked for it."""
    request = _with_data_of_runs(task, files, request)
    if not phases:
        return "", check_predictions(task, files, request)
    reasons: dict[str, str] = {}
    for name, phase in reversed(list(phases.items())):
        for_phase = request if request.names_data else replace(request, dataset=task.rules.dataset_of(phase) or None)
        try:
            validation = check_predictions(task, files, for_phase, preferred=[phase.split])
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
        noun = "submissions" if phase.max_submissions > 1 else "submission"
        notes.append(f"The {phase_name} phase allows {phase.max_submissions} {noun}.")
    return notes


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
