"""Installing data: parts are read into a stage, and move into the dataset only if all goes well."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sharedtask.base.errors import InputError, UsageError
from sharedtask.base.files import write_json, writing
from sharedtask.base.names import check_name
from sharedtask.contract.rules import Dataset
from sharedtask.contract.task import Split, Task
from sharedtask.data.archives import gather
from sharedtask.data.placing import Place
from sharedtask.data.store import MARKER, Data, Marker, locate, part_summary
from sharedtask.text.text_file import TextFile


@dataclass
class Imported:
    """What `import_data` or `fetch_data` installed."""

    dataset: str
    folder: Path
    parts: list[dict[str, Any]] = field(default_factory=list)
    """The subset, split, number of sentences and presence of gold of each part that was imported."""
    missing: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """The downloads that failed, or that were not what they should be."""


def destination(task: Task, name: str | None) -> Data:
    """The dataset that an import goes into."""
    name = name or task.rules.dataset
    if not name:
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

    def pinned_digest(self, place: Place) -> str | None:
        return self.data.dataset.digests.get("/".join(place))

    def is_official(self, place: Place, examples: Split) -> bool:
        """Whether the text is the official one, as far as anything pins it."""
        return self.pinned_digest(place) in (None, examples.inputs.digest())

    def loss(self, place: Place, examples: Split) -> str | None:
        """What installing these examples would destroy, if anything."""
        name = " ".join(place)
        if not self._is_installed(place):
            return None
        installed = self._installed(place)
        if installed is None:
            return f"{name} (which cannot be read)"
        if installed.inputs.digest() != examples.inputs.digest():
            labels = "without gold" if installed.gold is None else "with gold"
            return f"{name} ({len(installed.inputs):,} sentences {labels})"
        if installed.gold is None or examples.gold is None or installed.gold.digest() == examples.gold.digest():
            return None
        return f"the gold of {name}"

    def add(self, place: Place, examples: Split) -> None:
        """Text that comes without gold keeps the gold that is installed for it."""
        subset, split = place
        self.result.notes += examples.notes
        installed = self._installed(place) if examples.gold is None else None
        if installed and installed.inputs.digest() == examples.inputs.digest():
            examples = installed
        else:
            folder = self.scratch / split / subset
            self.added[place] = folder
            folder.mkdir(parents=True)
            self.task.write_split(folder, split, examples)
        self.result.parts.append(part_summary(subset, split, examples))

    def _is_installed(self, place: Place) -> bool:
        subset, split = place
        return bool(self.task.split_files(self.data.folder / subset, split))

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
            stage = Stage(task, data, Path(scratch), Imported(data.name, data.folder))
            yield stage
            if stage.added:
                write_json(data.folder / MARKER, Marker())
            for (subset, split), folder in stage.added.items():
                _move(task, folder, split, data.folder / subset)
    stage.result.missing = locate(task, data.dataset).missing()


def unofficial(origin: str, place: Place) -> str:
    return f"{origin} differs from the official {' '.join(place)} text."


def _move(task: Task, staged: Path, split: str, target: Path) -> None:
    target.mkdir(exist_ok=True)
    # Old files go first: after a crash a split may be missing, but it never pairs new text with old gold.
    while old := task.split_files(target, split):
        for path in old:
            path.unlink(missing_ok=True)
    for path in staged.iterdir():
        path.replace(target / path.name)
