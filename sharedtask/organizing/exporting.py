"""What all exports share: the new zip or folder, data in the plain layout, and a `task.toml` that stands alone."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec

from sharedtask.base.errors import UsageError
from sharedtask.base.files import atomic
from sharedtask.base.keywords import Keyword
from sharedtask.contract.task import Split, Task
from sharedtask.data.archives import pack

TASK_FILE = "task.toml"
Out = Annotated[str | Path, Keyword("A new zip or folder.", "PATH")]


def write_part(task: Task, folder: Path, subset: str, split: str, examples: Split) -> None:
    (folder / subset).mkdir(parents=True, exist_ok=True)
    task.for_own_files().write_split(folder / subset, split, examples)


def standalone_rules(task: Task) -> dict[str, Any]:
    """The task as one table that names no other file and no data."""
    table = msgspec.to_builtins(msgspec.structs.replace(task.rules, datasets={}), builtin_types=(date, datetime))
    table["extends"] = next((name for name in task.offers.installed_lineage if name != task.name), "")
    own = vars(task.for_own_files().options)
    kept = {*task.scoring_options, *task.rules.options}
    table["options"] = {name: value for name, value in own.items() if name in kept and value is not None}
    table["phases"] = {name: _without_empty(phase) for name, phase in table["phases"].items()}
    return _without_empty(table)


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


def _without_empty(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value not in (None, "", {})}
