"""Telling gold and input files from predictions, since people hand in folders that hold both."""

from __future__ import annotations

import filecmp
from collections.abc import Sequence
from pathlib import Path

from sharedtask.base.errors import InputError
from sharedtask.contract.rules import SPLITS
from sharedtask.contract.task import Task
from sharedtask.data.store import Data
from sharedtask.text.text_file import TextFile


def data_among(task: Task, files: Sequence[TextFile], data: Data | None, given: Sequence[Path] = ()) -> list[TextFile]:
    """Those of the files that are gold or input text, of `data`, of the `given` files or of a data folder's copy."""
    reference = reference_files(data, given)
    identities = set(map(_identity, reference))
    # A name that only predictions have says what the file is, even if the predictions are perfect.
    endings = tuple(task.prediction_names(split)[0] for split in SPLITS)
    gold_names = {path.name for path in reference}
    shipped = reference if data and data.layout else given

    def is_data(file: TextFile) -> bool:
        if _identity(file.path) in identities:
            return True
        if file.path.name.endswith(endings) and file.path.name not in gold_names:
            return False
        return (
            any(filecmp.cmp(file.path, path, shallow=False) for path in reference)
            or any(_is_resaved(file, path) for path in shipped if path.name == file.path.name)
            or _is_in_data_folder(task, file)
            or _repeats_gold(task, file, data)
        )

    return [file for file in files if is_data(file)]


def reference_files(data: Data | None, given: Sequence[Path] = ()) -> list[Path]:
    """The gold and input files that predictions are checked against."""
    paths = list(given)
    if data:
        paths += [path for subset in data.parts for split in SPLITS for path in data.files_of(subset, split)]
    return [path for path in paths if path.is_file()]


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _is_resaved(file: TextFile, original: Path) -> bool:
    """Whether the two differ only in their encoding and their white space."""
    try:
        return TextFile(file.path, file.encoding).read().split() == TextFile(original).read().split()
    except InputError:
        return False


def _layout(task: Task, folder: Path) -> list[Path]:
    return [path for split in SPLITS for path in task.split_files(folder, split)]


def _is_in_data_folder(task: Task, file: TextFile) -> bool:
    """Whether it belongs to the plain layout. Only where test gold would be may a team have put its output."""
    path = file.path.absolute()
    layout = _layout(task, path.parent)
    test = task.split_files(path.parent, "test")
    if len(layout) < 2 or path not in layout:
        return False
    if path not in test:
        return True
    if len(test) > 1:
        return path.name not in task.prediction_names("test")
    try:
        return task.for_subset(path.parent.name).read_split(path.parent, "test", file.encoding).gold is None
    except InputError:
        return False


def _repeats_gold(task: Task, file: TextFile, data: Data | None) -> bool:
    """Whether it has the name and the content of a gold file, however it was saved."""
    folder = file.path.absolute().parent
    if data is None or folder.name not in data.parts:
        return False
    for split in data.parts[folder.name]:
        if file.path.name not in [path.name for path in data.files_of(folder.name, split)]:
            continue
        if split == "test" and len(_layout(task, folder)) < 2:
            return False  # test gold is withheld, so a file that stands alone is an output, if a perfect one
        examples = data.read(folder.name, split)
        reader = task.for_own_files().for_subset(folder.name)
        try:
            found = reader.checked_predictions(TextFile(file.path, file.encoding), examples, own=True)
        except InputError:
            return False
        return examples.gold is not None and bool(found.digest() == examples.gold.digest())
    return False
