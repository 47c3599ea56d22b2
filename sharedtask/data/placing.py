"""Telling which subset and split each file of an import is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from sharedtask.base.errors import InputError
from sharedtask.base.names import check_name, is_name
from sharedtask.contract.parts import Found, Importing, own_text, task_part
from sharedtask.contract.rules import SPLITS
from sharedtask.contract.task import Split, Task
from sharedtask.data.shipped import shipped_among
from sharedtask.data.splits import split_in_name
from sharedtask.data.store import Data
from sharedtask.text.text_file import TextFile

Place = tuple[str, str]
"""A subset and a split."""
MOST_NOTES = 10
UNTOLD_SPLIT = "test"
"""Where a file goes if nothing tells its split: there its gold is neither trained on nor shown."""


def _recognize(task: Task, files: Sequence[TextFile]) -> Iterator[Found]:
    """What `task.toml` names or is in the plain layout, then what the task makes of the other files."""
    rest = {file.path.absolute(): file for file in files}
    for (named, part), shipped in shipped_among(task, rest).items():
        first, *_ = [rest.pop(path, files[0]) for path in (*shipped.gold, *shipped.inputs)]
        yield Found(str(first), partial(shipped.read, task.for_subset(named), first.encoding), named, part)
    for folder in dict.fromkeys(path.parent for path in rest):
        for split in SPLITS:
            paths = task.split_files(folder, split)
            if paths and all(path in rest for path in paths):
                first, *_ = [rest.pop(path) for path in paths]
                subset = folder.name if is_name(folder.name) else None
                reader = task.for_subset(folder.name)
                yield Found(str(first), partial(reader.read_split, folder, split, first.encoding), subset, split)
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
    reader = task_part(own_text(task, subset or task.default_subset), Importing)
    # Beside data in a known layout, another file may be a backup or a system's output.
    parts = list(_recognize(task, files))
    if parts:
        notes += _unguessed(task, files, parts)
    else:
        parts = list(reader.guess(files))
        notes += _first_few(_reasons(files))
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


def _unguessed(task: Task, files: Sequence[TextFile], parts: Sequence[Found]) -> list[str]:
    """Notes on the files beside data in a known layout."""
    origins = {part.origin for part in parts}
    layout_names = tuple(f"{split}{task.suffix}" for split in SPLITS)
    others = [file for file in files if str(file) not in origins and not file.path.name.startswith(layout_names)]
    guessed = dict.fromkeys(part.origin for part in task_part(task, Importing).guess(others))
    reason = "beside data in a known layout it could be a system's output. If it is gold, import it by itself."
    named = [file for file in others if not file.label]  # a folder's or an archive's other files are no surprise
    return _first_few([*(f"{origin}: skipped: {reason}" for origin in guessed), *_reasons(named)])


def _reasons(files: Sequence[TextFile]) -> list[str]:
    return [note for file in files for note in file.notes if note.startswith(f"{file}: skipped")]


def _first_few(notes: list[str]) -> list[str]:
    if len(notes) <= MOST_NOTES:
        return notes
    return [*notes[:MOST_NOTES], f"{len(notes) - MOST_NOTES:,} more files were skipped."]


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
