"""`data import`: from the organizers' archives or a user's files to a dataset in the plain layout."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from sharedtask.data.archives import gather
from sharedtask.data.store import MARKER, Data, Marker, locate
from sharedtask.errors import InputError, UsageError, unknown
from sharedtask.files import write_json, writing
from sharedtask.names import check_name, is_name
from sharedtask.registry import registry
from sharedtask.rules import SPLITS, Dataset
from sharedtask.task import Found, Split, Task
from sharedtask.text import TextFile


@dataclass
class Imported:
    dataset: str
    folder: Path
    parts: list[dict[str, Any]] = field(default_factory=list)
    """The subset, split, number of sentences and presence of gold of each part that was imported."""
    missing: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """The downloads that failed, or that were not what they should be."""


def import_data(
    task: str | Path | Task,
    paths: Sequence[str | Path],
    *,
    dataset: str | None = None,
    subset: str | None = None,
    split: str | None = None,
    options: Mapping[str, Any] | None = None,
    encoding: str = "utf-8",
) -> Imported:
    """Import files, folders or archives. `subset` and `split` place files whose names do not tell them."""
    chosen = registry().task(task, options)
    if split and split not in SPLITS:
        raise unknown("split", split, SPLITS)
    sources = [TextFile(Path(path), encoding) for path in paths]
    return install(chosen, destination(chosen, dataset), sources, subset, split)


def destination(task: Task, name: str | None) -> Data:
    if not (name := name or task.rules.dataset):
        raise UsageError("name the dataset with --dataset.")
    dataset = registry().datasets(task).get(name) or Dataset(name=check_name("dataset", name), task=task.name)
    if dataset.path:
        raise UsageError(f"the dataset {name} is the folder {dataset.path}.\nImport under another --dataset name.")
    return locate(task, dataset)


def install(
    task: Task,
    data: Data,
    sources: Sequence[TextFile],
    subset: str | None = None,
    split: str | None = None,
    *,
    official_only: bool = False,
) -> Imported:
    """Read everything first and only then move it into place, so that a bad file changes nothing."""
    result = Imported(data.name, data.folder)
    with writing(data.folder):
        data.folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".import-", dir=data.folder.parent) as scratch:
            files = [file for n, source in enumerate(sources) for file in gather(source, Path(scratch, f"in{n}"))]
            places = _places(task, data, _recognize(task, files), subset, split, result.notes)
            if not places:
                cause = " ".join(result.notes) or "docs/data.md lists the layouts that can be imported."
                raise InputError(f"found no data for {data.name} in {', '.join(map(str, sources))}.\n{cause}")
            staged = []
            for (subset_name, split_name), candidates in sorted(places.items()):
                examples = _read(data, subset_name, split_name, candidates)
                official = data.dataset.digests.get(f"{subset_name}/{split_name}")
                if official not in (None, examples.inputs.digest()):
                    message = f"{candidates[0].origin} differs from the official {subset_name} {split_name} text."
                    if official_only:
                        result.failures.append(f"{message} It was not installed.")
                        continue
                    result.notes.append(f"{message} Its scores get a signature of their own.")
                folder = Path(scratch, "out", split_name, subset_name)
                folder.mkdir(parents=True)
                task.write_split(folder, split_name, examples)
                staged.append((folder, split_name))
                result.notes += examples.notes
                summary = {"sentences": len(examples.inputs), "gold": examples.gold is not None}
                result.parts.append({"subset": subset_name, "split": split_name} | summary)
            write_json(data.folder / MARKER, Marker())
            for folder, split_name in staged:
                _move(task, folder, split_name, data.folder / folder.name)
    result.missing = locate(task, data.dataset).missing()
    return result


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
    yield from task.recognize(list(rest.values()))


def _places(
    task: Task, data: Data, found: Iterator[Found], subset: str | None, split: str | None, notes: list[str]
) -> dict[tuple[str, str], list[Found]]:
    parts = list(found)
    # Under a name of the user's own, a declared dataset's files go where that dataset would put them.
    first_homes = {part.origin: part.dataset for part in reversed(parts)}
    kept = [p for p in parts if p.dataset in (None, data.name if data.dataset.parts else first_homes[p.origin])]
    for origin in sorted(first_homes.keys() - {part.origin for part in kept}):
        notes.append(f"Left out {origin}: import it with --dataset {first_homes[origin]}.")
    one_subset, one_split = (len({getattr(part, key) for part in kept}) == 1 for key in ("subset", "split"))
    places: dict[tuple[str, str], list[Found]] = {}
    for part in kept:
        named = next((word for word in re.split(r"[\W_]+", Path(part.origin).name.lower()) if word in SPLITS), None)
        place = (
            (subset if one_subset else None) or part.subset or subset or task.default_subset,
            (split if one_split else None) or part.split or split or named or "test",
        )
        if subset in (None, place[0]) and split in (None, place[1]):
            places.setdefault((check_name("subset", place[0]), place[1]), []).append(part)
    return places


def _read(data: Data, subset: str, split: str, candidates: Sequence[Found]) -> Split:
    """One part, which may have come both with and without gold. Gold that is installed already is kept."""
    versions = [candidate.read() for candidate in candidates]
    golds = {version.gold.digest() for version in versions if version.gold is not None}
    if len(golds) > 1 or len({version.inputs.digest() for version in versions}) > 1:
        origins = " and ".join(candidate.origin for candidate in candidates)
        raise InputError(f"{origins} are each {subset} {split}, and differ.\nImport one, with --subset and --split.")
    if not golds and data.has(subset, split):
        installed = data.task.read_split(data.folder / subset, split)
        if installed.gold is not None and installed.inputs.digest() == versions[0].inputs.digest():
            return installed
    return next((version for version in versions if version.gold is not None), versions[0])


def _move(task: Task, staged: Path, split: str, target: Path) -> None:
    target.mkdir(exist_ok=True)
    # Old files go first: after a crash a split may be missing, but it never pairs new text with old gold.
    while old := task.split_files(target, split):
        for path in old:
            path.unlink(missing_ok=True)
    for path in staged.iterdir():
        path.replace(target / path.name)
