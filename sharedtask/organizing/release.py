"""`export data` and `data pins`: the participants' copy of a dataset, and what identifies its inputs."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.base.errors import InputError, UsageError, unknown
from sharedtask.base.files import atomic, write_toml
from sharedtask.contract.rules import SPLITS
from sharedtask.contract.task import Split, Task
from sharedtask.data.archives import pack
from sharedtask.data.store import Data, open_data, split_names
from sharedtask.discovery.registry import get_task

TASK_FILE = "task.toml"


@dataclass(frozen=True)
class Exported:
    path: Path
    parts: list[dict[str, Any]]
    """The subset, split, number of sentences and presence of gold of each part."""
    notes: list[str]


def export_data(
    task: str | Path | Task,
    out: str | Path,
    *,
    dataset: str | None = None,
    data: str | Path | None = None,
    withhold: str | Sequence[str] | None = None,
    options: Mapping[str, Any] | None = None,
    encoding: str = "utf-8",
) -> Exported:
    """Write a dataset in the plain layout to a new folder or zip, without the gold of its test set.

    Also left out is the gold of the splits in `withhold`: by default, of those that a phase is scored on.
    """
    chosen = get_task(task, options)
    opened = open_data(chosen, dataset, data, encoding=encoding)
    named = [phase.split for phase in chosen.rules.phases.values()] if withhold is None else split_names(withhold)
    if strays := [split for split in named if split not in SPLITS]:
        raise unknown("split", strays[0], SPLITS)
    withheld, parts = {"test", *named}, []
    with new_output(Path(out), [opened.folder]) as folder:
        # Rewritten from the parsed inputs, so that nothing else in the data folder can travel along.
        for subset, splits in opened.parts.items():
            for split in splits:
                examples = opened.read(subset, split)
                examples = Split(examples.inputs) if split in withheld else examples
                write_part(chosen, folder, subset, split, examples)
                size = {"sentences": len(examples.inputs), "gold": examples.gold is not None}
                parts.append({"subset": subset, "split": split} | size)
        if not chosen.offers.is_installed:
            write_toml(folder / TASK_FILE, _for_participants(chosen, opened))
    return Exported(Path(out), parts, _leaks(opened, withheld))


def input_pins(
    task: str | Path | Task, split: str = "test", *, dataset: str | None = None, data: str | Path | None = None
) -> dict[str, str]:
    """The digest of each subset's inputs, for a phase's `inputs` in `task.toml`."""
    opened = open_data(get_task(task), dataset, data)
    if not (found := _pins(opened, split)):
        raise InputError(f"{opened.name} has no {split} set.\nChoose another --split.")
    return found


def write_part(task: Task, folder: Path, subset: str, split: str, examples: Split) -> None:
    (folder / subset).mkdir(parents=True, exist_ok=True)
    task.for_own_files().write_split(folder / subset, split, examples)


def standalone_rules(task: Task) -> dict[str, Any]:
    """The task as one table that names no other file and no data."""
    table = msgspec.to_builtins(msgspec.structs.replace(task.rules, datasets={}), builtin_types=(date, datetime))
    table["extends"] = next((name for name in task.offers.installed_lineage if name != task.name), "")
    table["options"] = {name: value for name, value in task.score_settings().items() if value is not None}
    table["phases"] = {name: _set_keys(phase) for name, phase in table["phases"].items()}
    return _set_keys(table)


@contextmanager
def new_output(out: Path, inputs: Sequence[Path]) -> Iterator[Path]:
    """An empty folder, which becomes the folder or zip `out` if the block succeeds."""
    if inside := [path for path in inputs if out.resolve().is_relative_to(path.resolve())]:
        raise UsageError(f"{out} lies in the data folder {inside[0]}.\nChoose another --out.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} exists already.\nRemove it, or choose another --out.")
    if out.suffix.lower() == ".zip":
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
            pack(Path(scratch), out)
    else:
        with atomic(out.resolve()) as draft:
            draft.mkdir()
            yield draft


def _set_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value not in (None, "", {})}


def _pins(data: Data, split: str) -> dict[str, str]:
    return {subset: data.read(subset, split).inputs.digest() for subset in data.parts if data.has(subset, split)}


def _for_participants(task: Task, data: Data) -> dict[str, Any]:
    """With this file in it, the copy is a task and its data at once: `--task FOLDER`."""
    table, name = standalone_rules(task), data.name if data.name in task.rules.datasets else "data"
    for key, phase in task.rules.phases.items():
        declared = task.rules.dataset_of(phase)
        is_this = declared in ("", data.name) or (name == "data" and not phase.dataset)
        inputs = (_pins(data, phase.split) if is_this else {}) | phase.inputs
        table["phases"][key] |= {"dataset": name if is_this else declared, "inputs": inputs}
    return table | {"dataset": name, "datasets": {name: {"path": "."}}}


def _leaks(data: Data, withheld: set[str]) -> list[str]:
    """Withheld sentences whose gold the copy gives away all the same, since another split repeats them."""
    notes = []
    for subset, splits in data.parts.items():
        given = (data.read(subset, split) for split in splits if split not in withheld)
        public = {repr(item) for part in given if part.gold is not None for item in part.inputs}
        for split in withheld & set(splits) if public else ():
            inputs = data.read(subset, split).inputs
            if repeats := sum(repr(item) in public for item in inputs):
                notes.append(
                    f"{repeats:,} of the {len(inputs):,} {subset} {split} sentences are also in a split with gold."
                )
    return notes
