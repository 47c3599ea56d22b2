"""A dataset as its organizers ship it: finding the files that `task.toml` names for each subset and split."""

from __future__ import annotations

import glob
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sharedtask.base.errors import InputError
from sharedtask.base.names import check_name
from sharedtask.contract.rules import Dataset, Files
from sharedtask.contract.task import Split, Task, with_notes
from sharedtask.text.text_file import TextFile

SUBSET = "{subset}"
Place = tuple[str, str]
"""A subset and a split."""


class Shipped(NamedTuple):
    """The files of one subset's split."""

    gold: list[Path]
    inputs: list[Path]
    absent: list[Path]
    """Names that match no file."""
    lacks_only_gold: bool

    def read(self, task: Task, encoding: str) -> Split:
        """Without any of its gold, as in the participants' copy, the split is unlabelled."""
        if self.absent and not self.lacks_only_gold:
            raise InputError(f"{self.absent[0]} is missing.\nAdd it, or correct `files` in {task.declaration.path}.")
        gold, inputs = ([TextFile(path, encoding) for path in paths] for paths in (self.gold, self.inputs))
        examples = with_notes(task.read_shipped(gold, inputs), [*gold, *inputs])
        notes = [f"There is no {path}, so that split is unlabelled." for path in self.absent]
        return replace(examples, notes=(*examples.notes, *notes))


def find_shipped(task: Task, layout: Sequence[Files], folder: Path) -> dict[Place, Shipped]:
    """The splits of which some file is in the folder. Of two entries for the same split, the later one holds."""
    found: dict[Place, Shipped] = {}
    for entry in layout:
        for subset in _subsets(task, entry):
            gold, absent_gold = _matches(folder, entry.gold, subset)
            inputs, absent_inputs = _matches(folder, entry.input, subset)
            if gold or inputs:
                absent = [*absent_inputs, *absent_gold]
                found[check_name("subset", subset), entry.split] = Shipped(
                    gold, inputs, absent, lacks_only_gold=not (gold or absent_inputs)
                )
    return found


def shipped_datasets(task: Task) -> list[Dataset]:
    """Those that name their files, the main one first."""
    declared = [dataset for dataset in task.offers.datasets.values() if dataset.files]
    return sorted(declared, key=lambda dataset: dataset.name != task.rules.dataset)


def place_of_gold(task: Task, gold: Path) -> tuple[Place, Shipped] | None:
    """Where a gold file belongs, if it is one that `task.toml` names."""
    for dataset in shipped_datasets(task):
        parts = find_shipped(task, dataset.files, dataset.path) if dataset.path else {}
        for place, files in parts.items():
            if gold.resolve() in map(Path.resolve, files.gold):
                return place, files
    return None


def shipped_among(task: Task, paths: Collection[Path]) -> dict[Place, Shipped]:
    """The splits that these files make under the names in `task.toml`, from whichever of their folders gives most."""
    declared = shipped_datasets(task)
    if not (declared and paths):
        return {}
    top = Path(os.path.commonpath([path.parent for path in paths]))
    folders = sorted({folder for path in paths for folder in path.parents if folder.is_relative_to(top)})
    found = (find_shipped(task, declared[0].files, folder) for folder in folders)
    given = (
        {place: files for place, files in parts.items() if all(path in paths for path in (*files.gold, *files.inputs))}
        for parts in found
    )
    return max(given, key=len)


def _subsets(task: Task, entry: Files) -> list[str]:
    declared = task.rules.subsets
    if entry.subset:
        return [entry.subset]
    is_for_each = any(SUBSET in name for name in [*_listed(entry.input), *_listed(entry.gold)])
    if is_for_each and not declared:
        raise InputError(f"{task.declaration.path}: a name in `files` holds {SUBSET}.\nList them, in `subsets`.")
    if not is_for_each and len(declared) > 1:
        remedy = f"Give it a `subset`, or put {SUBSET} in its names."
        raise InputError(f"{task.declaration.path}: the {entry.split} entry of `files` names no subset.\n{remedy}")
    return declared or [task.default_subset]


def _matches(folder: Path, names: str | list[str], subset: str) -> tuple[list[Path], list[Path]]:
    """The files that the names match, and the names that match none."""
    found, absent = [], []
    for name in (name.replace(SUBSET, subset) for name in _listed(names)):
        pattern = glob.escape(name).replace("[*]", "*")
        matches = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (Path.glob takes hidden files)
        files = sorted(folder / match for match in matches if (folder / match).is_file())
        found += files
        if not files:
            absent.append(folder / name)
    return found, absent


def _listed(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names
