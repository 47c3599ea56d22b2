"""Which split some predictions are for, where the user has not said. `data/splits.py` knows what names tell."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sharedtask.base.errors import InputError, UsageError
from sharedtask.contract.task import Task
from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.data.shipped import place_of_gold
from sharedtask.data.splits import EVALUATED, choose_split, split_in_name
from sharedtask.data.store import Data
from sharedtask.scoring.matching import match_and_read, subsets_fitting
from sharedtask.scoring.prediction_files import PredictionFiles


def split_of_dataset(
    task: Task, files: PredictionFiles, data: Data, preferred: Sequence[str] = (), wanted: Sequence[str] = ()
) -> str:
    """The dataset's split that the files are for. Of two that their names tell, it is the first `preferred` one."""
    named = files.named_splits(task)
    if task.fit_tells_split and not (named or preferred or files.mentions_test):
        return _split_by_fit(task, files, data, wanted)
    if len(named) > 1:
        usable = list(preferred) or [split for split in EVALUATED if _has_gold(data, split)]
    elif files.joined(task) or files.mentions_test:
        usable = list(dict.fromkeys([*preferred, *EVALUATED]))
    else:
        usable = list(preferred) or ["dev"]
    return choose_split(named, usable, lambda split: _count_fitting(task, files, data, split))


def split_of_loose_files(task: Task, files: PredictionFiles, gold: Path | None) -> str | None:
    """The split that the name of a gold file tells, or else its folder or the names of the predictions."""
    if gold and (declared := place_of_gold(task, gold)):
        (_, declared_split), _ = declared
        if declared_split in EVALUATED:
            return declared_split
    predicted = _splits_in_prediction_names(task, files)
    split = split_in_name(gold.absolute()) if gold else None
    is_only_in_dev_folder = gold and split == "dev" and split_in_name(Path(gold.name)) is None
    if is_only_in_dev_folder and "dev" not in predicted:
        split = None  # people keep their projects in a folder called dev, and test gold must not pass for public
    if split in EVALUATED:
        return split
    return predicted[0] if predicted else None


def _split_by_fit(task: Task, files: PredictionFiles, data: Data, wanted: Sequence[str]) -> str:
    """The one split that the files fit. If none, their fault is named for the one that they fit for longest."""
    present = [split for split in EVALUATED if any(data.has(subset, split) for subset in data.parts)]
    if len(present) < 2 or not all(file.path.is_file() for file in files.every_file):
        return present[-1] if present else "dev"
    refusals: dict[str, InputError] = {}
    for split in present:
        try:
            match_and_read(task, files, EvaluationProtocol(data, split, "skip"), wanted, notes=[])
        except UsageError:  # it fits several subsets, which checking will say
            continue
        except InputError as refusal:
            refusals[split] = refusal
    fitting = [split for split in present if split not in refusals]
    if len(fitting) > 1:
        raise UsageError("the predictions fit both the dev and the test set.\nChoose with --split.")
    if fitting:
        return fitting[0]
    nearest = max(reversed(present), key=lambda split: refusals[split].line or 0)
    if len(set(map(str, refusals.values()))) == 1:
        raise refusals[nearest]
    raise InputError(f"{refusals[nearest]}\nThat is read as {nearest}; it fits no other split either (see --split).")


def _splits_in_prediction_names(task: Task, files: PredictionFiles) -> list[str]:
    if any(run.split_is_assumed for run in files.runs.values()):
        return []  # their files' names repeat a guess
    if named := files.named_splits(task):
        return named
    return ["test"] if files.mentions_test else []


def _has_gold(data: Data, split: str) -> bool:
    return any(data.has(subset, split) and data.read(subset, split).gold is not None for subset in data.parts)


def _count_fitting(task: Task, files: PredictionFiles, data: Data, split: str) -> int:
    """How many subsets have predictions that fit this split."""
    joined = files.joined(task)
    count = 0
    for readers in joined.values():
        for subset, read in readers.items():
            if data.has(subset, split):
                with suppress(InputError):
                    read(data.read(subset, split))
                    count += 1
    for file in files.named:
        if file not in joined and file.path.is_file():
            count += len(subsets_fitting(file, EvaluationProtocol(data, split)))
    return count
