"""`export data` and `data pins`: the participants' copy of a dataset, and what identifies its inputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from sharedtask.base.errors import InputError, unknown
from sharedtask.base.files import write_toml
from sharedtask.base.keywords import Keyword, command
from sharedtask.contract.rules import SPLITS
from sharedtask.contract.task import Split, Task
from sharedtask.data import keywords as k
from sharedtask.data.overlap import count_among, labelled_sentences
from sharedtask.data.store import Data, open_data, part_summary, split_names
from sharedtask.discovery.registry import get_task
from sharedtask.organizing.exporting import TASK_FILE, Out, new_output, standalone_rules, write_part


@dataclass(frozen=True)
class Exported:
    """What `export_data` wrote."""

    path: Path
    parts: list[dict[str, Any]]
    """The subset, split, number of sentences and presence of gold of each part."""
    notes: list[str]


@command
def export_data(
    task: k.Task,
    out: Out,
    *,
    dataset: k.Dataset = None,
    data: k.Data = None,
    withhold: Annotated[
        str | Sequence[str] | None, Keyword("Gold to remove beside test's; by default that of every phase.", "SPLITS")
    ] = None,
    options: k.Options = None,
    encoding: k.Encoding = "utf-8",
) -> Exported:
    """Write a dataset in the plain layout to a new folder or zip, without the gold of its test set.

    Also left out is the gold of the splits in `withhold`: by default, of those that a phase is scored on.
    """
    chosen = get_task(task, options)
    opened = open_data(chosen, dataset, data, encoding=encoding)
    withheld = _withheld_splits(chosen, withhold)
    parts = []
    with new_output(Path(out), [opened.folder]) as folder:
        # Rewritten from the parsed inputs, so that nothing else in the data folder can travel along.
        for subset, splits in opened.parts.items():
            for split in splits:
                examples = opened.read(subset, split)
                if split in withheld:
                    examples = Split(examples.inputs)
                write_part(chosen, folder, subset, split, examples)
                parts.append(part_summary(subset, split, examples))
        if not chosen.offers.is_installed:
            write_toml(folder / TASK_FILE, _rules_for_participants(chosen, opened))
    return Exported(Path(out), parts, _leaks(opened, withheld))


@command
def input_pins(
    task: k.Task,
    split: Annotated[str, Keyword("dev or test.", "NAME")] = "test",
    *,
    dataset: k.Dataset = None,
    data: k.Data = None,
) -> dict[str, str]:
    """The digest of each subset's inputs, for a phase's `inputs` in `task.toml`."""
    opened = open_data(get_task(task), dataset, data)
    digests = opened.input_digests(split)
    if not digests:
        raise InputError(f"{opened.name} has no {split} set.\nChoose another --split.")
    return digests


def _withheld_splits(task: Task, withhold: str | Sequence[str] | None) -> set[str]:
    named = [phase.split for phase in task.rules.phases.values()] if withhold is None else split_names(withhold)
    for split in named:
        if split not in SPLITS:
            raise unknown("split", split, SPLITS)
    return {"test", *named}


def _rules_for_participants(task: Task, data: Data) -> dict[str, Any]:
    """The copy's `task.toml`, which makes it a task and its data at once: `--task FOLDER`."""
    table = standalone_rules(task)
    name = data.name if data.name in task.rules.datasets else "data"
    for key, phase in task.rules.phases.items():
        declared = task.rules.dataset_of(phase)
        uses_this_data = declared in ("", data.name) or (name == "data" and not phase.dataset)
        if uses_this_data:
            table["phases"][key] |= {"dataset": name, "inputs": data.input_digests(phase.split) | phase.inputs}
        else:
            table["phases"][key] |= {"dataset": declared, "inputs": dict(phase.inputs)}
    return table | {"dataset": name, "datasets": {name: {"path": "."}}}


def _leaks(data: Data, withheld: set[str]) -> list[str]:
    """Notes on withheld sentences whose gold the copy gives away all the same, since another split repeats them."""
    notes = []
    for subset, splits in data.parts.items():
        public = labelled_sentences(data.read(subset, split) for split in splits if split not in withheld)
        for split in splits:
            if split not in withheld:
                continue
            inputs = data.read(subset, split).inputs
            if repeats := count_among(inputs, public):
                notes.append(
                    f"{repeats:,} of the {len(inputs):,} {subset} {split} sentences are also in a split with gold."
                )
    return notes
