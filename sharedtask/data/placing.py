"""Telling which subset and split each file of an import is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from sharedtask.base.errors import InputError
from sharedtask.base.names import check_name, is_name
from sharedtask.contract.parts import Found, Importing, task_part
from sharedtask.contract.rules import SPLITS
from sharedtask.contract.task import Split, Task
from sharedtask.data.splits import split_in_name
from sharedtask.data.store import Data
from sharedtask.text.text_file import TextFile

Place = tuple[str, str]
"""A subset and a split."""
UNTOLD_SPLIT = "test"
"""Where a file goes if nothing tells its split: there its gold is neither trained on nor shown."""


def _recognize(task: Task, files: Sequence[TextFile]) -> Iterator[Found]:
    """What is in the plain layout, then what the task makes of the other files."""
    rest = {file.path.absolute(): file for file in files}
    for folder in dict.fromkeys(path.parent for path in rest):
        for split in SPLITS:
            paths = task.split_files(folder, split)
            if paths and all(path in rest for path in paths):
                first, *_ = [rest.pop(path) for path in paths]
                subset = folder.name if is_name(folder.name) else None
                yield Found(str(first), partial(task.read_split, folder, split, first.encoding), subset, split)
    yield from task_part(task, Importing).recognize(list(rest.values()))


def find_places(
    task: Task,
    data: Data,
    files: Sequence[TextFile],
    notes: list[str],
    subset: str | None = None,
    split: str | None = None,
) -> dict[Place, list[Found]]:
    """Where the files' data goes. `subset` and `split` rename it where it is all of one, and else choose among it."""
    parts = list(_recognize(task, files))
    # Under a name of the user's own, a declared dataset's files go where that dataset would put them.
    first_homes = {part.origin: part.dataset for part in reversed(parts)}
    is_declared = bool(data.dataset.parts)
    kept = []
    for part in parts:
        home = data.name if is_declared else first_homes[part.origin]
        if part.dataset in (None, home):
            kept.append(part)
    for origin in sorted(first_homes.keys() - {part.origin for part in kept}):
        notes.append(f"Left out {origin}: import it with --dataset {first_homes[origin]}.")

    renames_subset = len({part.subset for part in kept}) == 1
    renames_split = len({told_split(part) for part in kept}) == 1
    places: dict[Place, list[Found]] = {}
    for part in kept:
        part_subset = _name(subset, part.subset, renames_subset) or task.default_subset
        part_split = _name(split, told_split(part), renames_split) or UNTOLD_SPLIT
        if subset in (None, part_subset) and split in (None, part_split):
            places.setdefault((check_name("subset", part_subset), part_split), []).append(part)
        else:
            notes.append(f"Left out {part.origin}: it is {part_subset} {part_split}.")
    return places


def _name(given: str | None, told: str | None, renames: bool) -> str | None:
    """The name that the user gives, where it renames or where the file tells none."""
    if given and renames:
        return given
    return told or given


def told_split(part: Found) -> str | None:
    """The split that the task or the file's name tells."""
    return part.split or split_in_name(Path(part.origin))


def one_version(place: Place, versions: Sequence[tuple[str, Split]]) -> Split:
    """A part that may have come both with and without gold. Each version has its origin."""
    labelled = [examples for _, examples in versions if examples.gold is not None]
    texts = {examples.inputs.digest() for _, examples in versions}
    if len(texts) > 1 or len({examples.gold.digest() for examples in labelled}) > 1:
        origins = " and ".join(origin for origin, _ in versions)
        raise InputError(f"{origins} are each {' '.join(place)}, and differ.\nImport one, with --subset and --split.")
    return labelled[0] if labelled else versions[0][1]
