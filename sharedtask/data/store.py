"""A dataset on disk: a folder per subset in the task's plain layout, or the files that `task.toml` names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.base.errors import InputError, UsageError, unknown
from sharedtask.base.files import home, read_json
from sharedtask.base.names import check_name, is_name
from sharedtask.contract.rules import SPLITS, Dataset, Files
from sharedtask.contract.task import Split, Task
from sharedtask.data.shipped import Place, Shipped, find_shipped, shipped_datasets

SAMPLE = "sample"
DATA_FORMAT = 1
MARKER = "dataset.json"


class Marker(msgspec.Struct):
    """Marks a folder that `data import` wrote."""

    format: int = DATA_FORMAT


@dataclass
class Data:
    """A dataset's files, each split read at most once."""

    task: Task
    dataset: Dataset
    folder: Path
    encoding: str = "utf-8"
    layout: Sequence[Files] = ()
    """The names of its files, if it is not in the plain layout."""
    _read: dict[tuple[str, str], Split] = field(default_factory=dict, repr=False)

    @property
    def name(self) -> str:
        return self.dataset.name

    @property
    def is_sample(self) -> bool:
        sample = self.task.offers.datasets.get(SAMPLE)
        return bool(sample and sample.path and self.folder.resolve().is_relative_to(sample.path.resolve()))

    @cached_property
    def _shipped(self) -> dict[Place, Shipped]:
        return find_shipped(self.task, self.layout, self.folder)

    @cached_property
    def parts(self) -> dict[str, list[str]]:
        """The splits that each subset has on disk."""
        if self.layout:
            subsets = sorted({subset for subset, _ in self._shipped})
            return {subset: [split for split in SPLITS if (subset, split) in self._shipped] for subset in subsets}
        folders = sorted(path for path in self.folder.glob("[!._]*") if path.is_dir())
        found: dict[str, list[str]] = {
            path.name: [split for split in SPLITS if self.task.split_files(path, split)] for path in folders
        }
        return {check_name("subset", subset): splits for subset, splits in found.items() if splits}

    @property
    def subsets(self) -> list[str]:
        """All of the dataset's subsets, with any that have not been imported yet."""
        return sorted({*self.parts, *self.dataset.parts})

    def missing(self) -> list[str]:
        declared = self.dataset.parts.items()
        return [f"{subset}/{split}" for subset, splits in declared for split in splits if not self.has(subset, split)]

    def has(self, subset: str, split: str) -> bool:
        return split in self.parts.get(subset, ())

    def read(self, subset: str, split: str) -> Split:
        if (subset, split) not in self._read:
            task = self.task.for_subset(subset)
            if self.layout:
                self._read[subset, split] = self._shipped[subset, split].read(task, self.encoding)
            else:
                self._read[subset, split] = task.read_split(self.folder / subset, split, self.encoding)
        return self._read[subset, split]

    def files_of(self, subset: str, split: str) -> list[Path]:
        """The files that hold a split's gold and inputs."""
        if shipped := self._shipped.get((subset, split)):
            return [*shipped.gold, *shipped.inputs]
        return self.task.split_files(self.folder / subset, split)

    def input_digests(self, split: str) -> dict[str, str]:
        """The digest of each subset's inputs in this split."""
        return {subset: self.read(subset, split).inputs.digest() for subset in self.parts if self.has(subset, split)}

    def preload(self, subset: str, split: str, examples: Split) -> None:
        """Make this the data of splits that have been read already, with nothing else on disk."""
        self._read[subset, split] = examples
        self.parts = {name: [part] for name, part in self._read}

    def select(self, wanted: str | Sequence[str] | None) -> list[str]:
        """The subsets on disk among those named, where a group's name stands for its members."""
        chosen = set()
        for name in split_names(wanted):
            members = [name] if name in self.parts else self.task.rules.groups.get(name, [name])
            for subset in members:
                if subset in self.dataset.parts and subset not in self.parts:
                    raise InputError(
                        f"{subset} of {self.name} is not installed.\n{how_to_get(self.task, self.dataset)}"
                    )
                if subset not in self.parts:
                    raise unknown("subset", subset, [*self.parts, *self.task.rules.groups])
                chosen.add(subset)
        return sorted(chosen or self.parts)


def split_names(names: str | Sequence[str] | None) -> list[str]:
    """Each name once, from text or a list in which commas separate names."""
    listed = [names] if isinstance(names, str) else names or []
    return list(dict.fromkeys(name.strip() for item in listed for name in item.split(",") if name.strip()))


def part_summary(subset: str, split: str, examples: Split) -> dict[str, Any]:
    """One split of one subset, as imports and exports list it."""
    return {"subset": subset, "split": split, "sentences": len(examples.inputs), "gold": examples.gold is not None}


def store(task: Task) -> Path:
    return home() / "data" / task.name


def datasets(task: Task) -> dict[str, Data]:
    """Every declared or imported dataset of a task, whether or not its files are there."""
    names = sorted(marker.parent.name for marker in store(task).glob(f"*/{MARKER}") if is_name(marker.parent.name))
    known = {name: Dataset(name=name, task=task.name) for name in names} | task.offers.datasets
    return {name: locate(task, dataset) for name, dataset in known.items()}


def locate(task: Task, dataset: Dataset) -> Data:
    """A dataset's place on this machine, whether or not its files are there."""
    if dataset.path:
        reader = task.for_own_files() if dataset.name == SAMPLE and not dataset.files else task
        return Data(reader, dataset, dataset.path, layout=dataset.files)
    folder = store(task) / dataset.name
    if (folder / MARKER).exists():
        read_json(folder / MARKER, Marker, DATA_FORMAT)
    return Data(task.for_own_files(), dataset, folder)


def open_data(
    task: Task,
    dataset: str | None = None,
    folder: str | Path | None = None,
    *,
    or_sample: bool = False,
    encoding: str = "utf-8",
) -> Data:
    """The data behind `--dataset` or `--data`; with neither, the task's main dataset."""
    if dataset and folder:
        raise UsageError("give --dataset or --data, not both.")
    if folder is not None:  # an empty path, as from an unset variable, must not mean the main dataset
        return _open_folder(task, Path(folder), encoding)
    known = datasets(task)
    name = dataset or task.rules.dataset or next((name for name in task.rules.datasets if name != SAMPLE), "")
    if dataset and dataset not in known:
        raise unknown("dataset", dataset, known, "Or give a folder with --data.")
    if name in known and known[name].parts:
        if known[name].layout:  # these are the organizers' files, and not ones that an import wrote
            known[name].encoding = encoding
        return known[name]
    if not dataset and or_sample and SAMPLE in known:
        return known[SAMPLE]
    if name not in known:
        raise UsageError(f"{task.name} has no main dataset installed.\nChoose data with --dataset NAME or --data DIR.")
    raise InputError(f"the dataset {name} is not installed.\n{how_to_get(task, known[name].dataset)}")


def how_to_get(task: Task, dataset: Dataset | None) -> str:
    if dataset is None or dataset.path:
        where = f"{dataset.path} has no data for it. " if dataset else ""
        if dataset and dataset.files:
            return f"{where}Check `path` and `files` in {task.declaration.path}, or give a folder with --data."
        return f"{where}Give a folder with --data."
    names = f"--task {task.name}"
    if dataset.name != task.rules.dataset:
        names += f" --dataset {dataset.name}"
    command = f"fetch {names}" if dataset.downloads else f"import {names} PATH"
    return f"Get it with `sharedtask data {command}`, or give a folder with --data."


def _open_folder(task: Task, folder: Path, encoding: str) -> Data:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.\n--data takes a folder with one folder per subset.")
    folder = folder.resolve()
    declared = shipped_datasets(task)
    at_home = [dataset for dataset in declared if dataset.path and dataset.path.resolve() == folder]
    for layout in [*(dataset.files for dataset in [*at_home, *declared]), []]:
        data = Data(task, Dataset(name=folder.name, task=task.name), folder, encoding, layout)
        if data.parts:
            return data
    if declared:
        raise InputError(
            f"{folder} holds none of the files that {task.declaration.path} names.\n"
            "Give the folder that those names start from, or one with a folder per subset in the plain layout."
        )
    if any(task.split_files(folder, split) for split in SPLITS):
        raise InputError(f"{folder} is one subset's folder.\nUse --data {folder.parent} --subset {folder.name}.")
    raise InputError(
        f"{folder} holds no {task.name} data in the plain layout, a folder per subset with train, dev or test files.\n"
        f"For the organizers' layouts, use `sharedtask data import --task {task.name} PATH`."
    )
