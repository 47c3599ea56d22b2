"""`validate`, which is also the first step of scoring: checking predictions against the data's inputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sharedtask.base.errors import UsageError
from sharedtask.base.files import as_paths
from sharedtask.base.keywords import command_taking
from sharedtask.contract.task import Task
from sharedtask.data.copies import reference_files
from sharedtask.data.loose import loose_data
from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.data.store import Data, open_data
from sharedtask.discovery.registry import get_task
from sharedtask.scoring.matching import match_and_read
from sharedtask.scoring.prediction_files import PredictionFiles, open_predictions
from sharedtask.scoring.reading import Checked
from sharedtask.scoring.requests import DataRequest, ValidateRequest
from sharedtask.scoring.split_choice import split_of_dataset, split_of_loose_files


@dataclass(frozen=True)
class Validation:
    """Predictions that fit the inputs of one split."""

    data: Data = field(repr=False)
    split: str
    checked: list[Checked]
    missing: list[str]
    """The dataset's subsets that have no predictions."""
    notes: list[str]
    split_is_assumed: bool = False


@command_taking(ValidateRequest)
def validate(request: ValidateRequest) -> Validation:
    """Check files, folders or archives against the inputs, and raise `InputError` at the first fault.

    No gold is needed.
    """
    task = get_task(request.task, request.options)
    with open_predictions(as_paths(request.pred), request.encoding) as files:
        return check_predictions(task, files, request)


def check_predictions(
    task: Task, files: PredictionFiles, request: DataRequest, preferred: Sequence[str] = ()
) -> Validation:
    """Check against the data that the request names. `preferred` are the splits to take if the files do not tell."""
    gold = None if request.gold is None else Path(request.gold)
    if (gold or request.inputs) and (request.dataset or request.data):
        raise UsageError("give either --gold and --input, or --dataset or --data.")
    if request.inputs or (gold and not gold.is_dir()):
        return _check_against_loose_files(task, files, gold, request)
    data = open_data(task, request.dataset, gold or request.data, encoding=request.encoding)
    return check_against_dataset(task, files, data, request, preferred)


def check_against_dataset(
    task: Task, files: PredictionFiles, data: Data, request: DataRequest, preferred: Sequence[str] = ()
) -> Validation:
    """Check against data that is open already. Of the request, only the subsets, the split and `no_dev` count."""
    wanted = data.select(request.subsets) if request.subsets else []
    files = files.without_data(task, data)
    split = request.split or split_of_dataset(task, files, data, preferred, wanted)
    return _check(task, files, _protocol(files, data, split, request.no_dev), wanted, reference_files(data))


def _check_against_loose_files(
    task: Task, files: PredictionFiles, gold: Path | None, request: DataRequest
) -> Validation:
    data_files = reference_files(None, [*as_paths(gold or ()), *as_paths(request.inputs)])
    files = files.without_data(task, None, data_files)
    told = request.split or split_of_loose_files(task, files, gold)
    split = told or "dev"
    data = loose_data(task, gold, request.inputs, request.subsets, split, request.encoding)
    protocol = _protocol(files, data, split, request.no_dev)
    return _check(task, files, protocol, [], data_files, split_is_assumed=not told)


def _protocol(files: PredictionFiles, data: Data, split: str, no_dev: str) -> EvaluationProtocol:
    """A run that held out part of its training set is checked against that part."""
    held_out = any(result.protocol == "holdout" for run in files.runs.values() for result in run.results.values())
    return EvaluationProtocol(data, split, "holdout" if held_out else no_dev)


def _check(
    task: Task,
    files: PredictionFiles,
    protocol: EvaluationProtocol,
    wanted: Sequence[str],
    data_files: Sequence[Path],
    split_is_assumed: bool = False,
) -> Validation:
    notes: list[str] = []
    checked = match_and_read(task, files, protocol, wanted, notes)
    for item in checked:
        notes += item.evaluation.examples.notes
        if item.file.path.is_file() and any(map(item.file.path.samefile, data_files)):
            notes.append(f"{item.file} is given both as the predictions and as what they are checked against.")
    covered = {item.subset for item in checked}
    missing = [subset for subset in protocol.data.subsets if subset not in covered]
    return Validation(protocol.data, protocol.split, checked, missing, list(dict.fromkeys(notes)), split_is_assumed)
