"""Files that are given one by one, as a dataset."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from sharedtask.base.errors import UsageError
from sharedtask.base.files import Paths, as_paths
from sharedtask.base.names import check_name, is_name
from sharedtask.contract.parts import Importing, own_text, task_part
from sharedtask.contract.rules import SPLITS, Dataset
from sharedtask.contract.task import Task, with_notes
from sharedtask.data.shipped import place_of_gold, shipped_datasets
from sharedtask.data.store import Data, split_names
from sharedtask.text.text_file import TextFile


def loose_data(
    task: Task, gold: Path | None, text: Paths, named: str | Sequence[str] | None, split: str, encoding: str
) -> Data:
    """A dataset of the one subset that some files hold."""
    inputs = [TextFile(path, encoding) for path in as_paths(text)]
    path = (gold or inputs[0].path).absolute()
    gold_file = TextFile(gold, encoding) if gold else None
    files = [gold_file, *inputs] if gold_file else inputs
    # Raw text in a file is tokenized as its subset is.
    reader = own_text(task, next(iter(split_names(named)), task.default_subset))
    if several := task_part(reader, Importing).subsets_in(files[0]):
        data = _empty_data(task, path, task.rules.subsets)
        for subset, part in several.items():
            data.preload(check_name("subset", subset), split, with_notes(part, files))
        data.parts = {subset: [split] for subset in data.select(named)}
        return data
    own_subset = _subset_of(task, path)
    if gold and (declared := place_of_gold(task, gold)):
        (own_subset, _), shipped = declared
        inputs = inputs or [TextFile(each, encoding) for each in shipped.inputs]
    subsets = split_names(named) or [own_subset]
    if len(subsets) > 1:
        raise UsageError(f"{path.name} holds one subset.\nGive --subset one name, or use a data folder.")
    subset = check_name("subset", subsets[0])
    reader = own_text(task, subset)
    examples = with_notes(reader.read_files(gold_file, inputs), [*files, *inputs])
    # One language of a task that ranks an average over several is not a complete result.
    official = task.rules.subsets if subset in task.rules.subsets else []
    data = _empty_data(task, path, official)
    data.preload(subset, split, examples)
    return data


def _subset_of(task: Task, path: Path) -> str:
    """The subset that a file's folder tells, or else the only one that it can be."""
    folder, declared = path.parent.name, task.rules.subsets
    if is_name(folder) and any(path in task.split_files(path.parent, split) for split in SPLITS):
        return folder
    if shipped_datasets(task) and folder in declared:
        return folder
    if shipped_datasets(task) and len(declared) == 1:
        return declared[0]
    return task.default_subset


def _empty_data(task: Task, path: Path, subsets: Sequence[str]) -> Data:
    return Data(task, Dataset(name=path.name, task=task.name, parts={subset: [] for subset in subsets}), path)
