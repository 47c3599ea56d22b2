"""`data import`: from the organizers' archives or a user's files to a dataset in the plain layout."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from sharedtask.base.errors import InputError, UsageError, unknown
from sharedtask.base.files import write_json, writing
from sharedtask.base.names import check_name, is_name
from sharedtask.contract.parts import Found, Importing, task_part
from sharedtask.contract.rules import SPLITS, Dataset
from sharedtask.contract.task import Split, Task
from sharedtask.data.archives import gather
from sharedtask.data.splits import split_in_name
from sharedtask.data.store import MARKER, Data, Marker, locate
from sharedtask.discovery.registry import get_task
from sharedtask.text.text_file import TextFile

Place = tuple[str, str]
"""A subset and a split."""
UNTOLD_SPLIT = "test"
"""Where a file goes if nothing tells its split: there its gold is neither trained on nor shown."""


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
    replace: bool = False,
) -> Imported:
    """Import files, folders or archives. `subset` and `split` place files whose names do not tell them.

    Installed text or gold that the files differ from is replaced only with `replace`. A bad file changes nothing.
    """
    chosen = get_task(task, options)
    if split and split not in SPLITS:
        raise unknown("split", split, SPLITS)
    sources = [TextFile(Path(path), encoding) for path in paths]
    with staging(chosen, destination(chosen, dataset)) as stage:
        data, notes = stage.data, stage.result.notes
        files = [file for source in sources for file in stage.gather(source)]
        if not (places := find_places(chosen, data, files, notes, subset, split)):
            cause = " ".join(notes) or "docs/data.md lists the layouts that can be imported."
            raise InputError(f"found no data for {data.name} in {', '.join(map(str, sources))}.\n{cause}")
        losses = []
        for place, candidates in sorted(places.items()):
            origin = candidates[0].origin
            examples = one_version(place, [(candidate.origin, candidate.read()) for candidate in candidates])
            loss = stage.loss(place, examples)
            is_pinned = data.dataset.digests.get("/".join(place)) == examples.inputs.digest()
            if not (split or is_pinned or any(map(_told_split, candidates))):
                if loss:
                    raise InputError(
                        f"nothing tells the split of {origin}, and as {place[1]} it would replace {loss}.\n"
                        "Give --split train, dev or test."
                    )
                notes.append(f"Nothing tells the split of {origin}, so it is {place[1]}; --split chooses another.")
            if loss:
                losses.append(f"{loss}, with {origin}")
            if not stage.is_official(place, examples):
                notes.append(f"{unofficial(origin, place)} Its scores get a signature of their own.")
            stage.add(place, examples)
        if losses and not replace:
            remedy = "Nothing was imported. Add --replace, or choose another --dataset, --subset or --split."
            raise InputError("\n".join([f"in {data.name}, this would replace:", *losses, remedy]))
        notes += [f"Replaced {loss}." for loss in losses]
    return stage.result


def destination(task: Task, name: str | None) -> Data:
    if not (name := name or task.rules.dataset):
        raise UsageError("name the dataset with --dataset.")
    dataset = task.offers.datasets.get(name) or Dataset(name=check_name("dataset", name), task=task.name)
    if dataset.path:
        raise UsageError(f"the dataset {name} is the folder {dataset.path}.\nImport under another --dataset name.")
    return locate(task, dataset)


@dataclass
class Stage:
    """Parts that have been read, and that are not installed yet."""

    task: Task
    data: Data
    scratch: Path
    result: Imported
    added: dict[Place, Path] = field(default_factory=dict)

    def gather(self, source: TextFile) -> list[TextFile]:
        return gather(source, Path(tempfile.mkdtemp(dir=self.scratch)))

    def is_official(self, place: Place, examples: Split) -> bool:
        """Whether the text is the official one, as far as anything pins it."""
        return self.data.dataset.digests.get("/".join(place)) in (None, examples.inputs.digest())

    def loss(self, place: Place, examples: Split) -> str | None:
        """What installing these examples would destroy, if anything."""
        name = " ".join(place)
        if not self._is_installed(place):
            return None
        if (installed := self._installed(place)) is None:
            return f"{name} (which cannot be read)"
        if installed.inputs.digest() != examples.inputs.digest():
            labels = "without gold" if installed.gold is None else "with gold"
            return f"{name} ({len(installed.inputs):,} sentences {labels})"
        if (
            installed.gold is not None
            and examples.gold is not None
            and installed.gold.digest() != examples.gold.digest()
        ):
            return f"the gold of {name}"
        return None

    def add(self, place: Place, examples: Split) -> None:
        """Text that comes without gold keeps the gold that is installed for it."""
        subset, split = place
        self.result.notes += examples.notes
        installed = self._installed(place) if examples.gold is None else None
        if installed and installed.inputs.digest() == examples.inputs.digest():
            examples = installed
        else:
            folder = self.added[place] = self.scratch / split / subset
            folder.mkdir(parents=True)
            self.task.write_split(folder, split, examples)
        summary = {"sentences": len(examples.inputs), "gold": examples.gold is not None}
        self.result.parts.append({"subset": subset, "split": split} | summary)

    def _is_installed(self, place: Place) -> bool:
        return bool(self.task.split_files(self.data.folder / place[0], place[1]))

    def _installed(self, place: Place) -> Split | None:
        try:
            return self.data.read(*place) if self._is_installed(place) else None
        except InputError:
            return None


@contextmanager
def staging(task: Task, data: Data) -> Iterator[Stage]:
    """What is added to the stage is installed if the block succeeds."""
    with writing(data.folder):
        data.folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".import-", dir=data.folder.parent) as scratch:
            yield (stage := Stage(task, data, Path(scratch), Imported(data.name, data.folder)))
            if stage.added:
                write_json(data.folder / MARKER, Marker())
            for (subset, split), folder in stage.added.items():
                _move(task, folder, split, data.folder / subset)
    stage.result.missing = locate(task, data.dataset).missing()


def unofficial(origin: str, place: Place) -> str:
    return f"{origin} differs from the official {' '.join(place)} text."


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
    kept = [p for p in parts if p.dataset in (None, data.name if data.dataset.parts else first_homes[p.origin])]
    for origin in sorted(first_homes.keys() - {part.origin for part in kept}):
        notes.append(f"Left out {origin}: import it with --dataset {first_homes[origin]}.")
    one_subset, one_split = len({part.subset for part in kept}) == 1, len(set(map(_told_split, kept))) == 1
    places: dict[Place, list[Found]] = {}
    for part in kept:
        place = (
            (subset if one_subset else None) or part.subset or subset or task.default_subset,
            (split if one_split else None) or _told_split(part) or split or UNTOLD_SPLIT,
        )
        if subset in (None, place[0]) and split in (None, place[1]):
            places.setdefault((check_name("subset", place[0]), place[1]), []).append(part)
        else:
            notes.append(f"Left out {part.origin}: it is {' '.join(place)}.")
    return places


def _told_split(part: Found) -> str | None:
    return part.split or split_in_name(Path(part.origin))


def one_version(place: Place, versions: Sequence[tuple[str, Split]]) -> Split:
    """A part that may have come both with and without gold. Each version has its origin."""
    labelled = [examples for _, examples in versions if examples.gold is not None]
    texts = {examples.inputs.digest() for _, examples in versions}
    if len(texts) > 1 or len({examples.gold.digest() for examples in labelled}) > 1:
        origins = " and ".join(origin for origin, _ in versions)
        raise InputError(f"{origins} are each {' '.join(place)}, and differ.\nImport one, with --subset and --split.")
    return labelled[0] if labelled else versions[0][1]


def _move(task: Task, staged: Path, split: str, target: Path) -> None:
    target.mkdir(exist_ok=True)
    # Old files go first: after a crash a split may be missing, but it never pairs new text with old gold.
    while old := task.split_files(target, split):
        for path in old:
            path.unlink(missing_ok=True)
    for path in staged.iterdir():
        path.replace(target / path.name)
