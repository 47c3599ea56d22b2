"""The files behind `--pred`, gathered from folders and archives, with notes on those that are left out."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sharedtask.base.errors import InputError
from sharedtask.contract.parts import Submitting, task_part
from sharedtask.contract.task import Split, Task
from sharedtask.data.archives import gather, is_archive
from sharedtask.data.copies import data_among
from sharedtask.data.splits import predicted_splits, split_in_name
from sharedtask.data.store import Data
from sharedtask.results.record import Run
from sharedtask.results.run_folder import COUNTS, JOBS, PLAN, RECORD, RunFolder
from sharedtask.scoring.description import Description, beside, is_description, read_description
from sharedtask.text.text_file import TextFile

Reader = Callable[[Split], Any]
MOST_LISTED = 100
PAPERWORK = re.compile(
    r"(readme|licen[cs]e|notes|description)(\.(txt|rst))?|.*\.(md|pdf|docx?|tex|html|py|sh|log|xlsx?)", re.I
)


@dataclass
class PredictionFiles:
    """The files that someone hands in, before any of them is read as predictions."""

    named: list[TextFile] = field(default_factory=list)
    """Given one by one, so each must be predictions."""
    found: list[TextFile] = field(default_factory=list)
    """In folders and archives, which may hold other things too."""
    runs: dict[Path, Run] = field(default_factory=dict)
    """The records of any run folders among them."""
    descriptions: list[Description] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Which files were set aside, and why."""
    _readers: dict[TextFile, Mapping[str, Reader]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, named: Sequence[TextFile], found: Sequence[TextFile]) -> PredictionFiles:
        """These files, with the run records and descriptions that belong to them."""
        files = cls(list(named), [file for file in found if not is_job_file(file)])
        for folder in sorted({_run_folder(file) for file in files.every_file}):
            if (folder / RECORD).is_file() and (folder / PLAN).is_file():
                files.runs[folder] = RunFolder(folder).record()
        files.descriptions = [read_description(file) for file in files.found if is_description(file.path)]
        return files

    @property
    def every_file(self) -> list[TextFile]:
        return [*self.named, *self.found]

    @property
    def described_track(self) -> str | None:
        """The track that the descriptions declare, if any."""
        tracks = sorted({description.track for description in self.descriptions if description.track})
        if len(tracks) > 1:
            raise InputError(f"the descriptions declare the tracks {' and '.join(tracks)}.\nChoose one with --track.")
        return tracks[0] if tracks else None

    @property
    def run_track(self) -> str | None:
        """The track that the run folders agree on, if any."""
        tracks = {run.track for run in self.runs.values()}
        return tracks.pop() if len(tracks) == 1 else None

    @property
    def mentions_test(self) -> bool:
        """Whether a file that was given by itself has a word for the test set in its name."""
        return any(split_in_name(Path(file.path.name)) == "test" for file in self.named)

    def named_splits(self, task: Task) -> list[str]:
        """The splits for which some file has one of the task's names for predictions."""
        return predicted_splits(task, (file.path for file in self.every_file))

    def run_of(self, file: TextFile) -> Run | None:
        return self.runs.get(_run_folder(file))

    def without_data(self, task: Task, data: Data | None, given: Sequence[Path] = ()) -> PredictionFiles:
        """Without the gold and the input text that lie in the folders and archives."""
        aside = data_among(task, self.found, data, given)
        found = [file for file in self.found if file not in aside]
        return replace(self, found=found, notes=[*self.notes, *data_notes(task, aside)])

    def joined(self, task: Task) -> dict[TextFile, Mapping[str, Reader]]:
        """The files that hold several subsets' predictions, each with a reader for every subset in it."""
        for file in self.every_file:
            if file not in self._readers:
                self._readers[file] = task_part(task, Submitting).predictions_in(file, named=file in self.named)
        return {file: self._readers[file] for file in self.every_file if self._readers[file]}


@contextmanager
def open_predictions(paths: Sequence[Path], encoding: str = "utf-8") -> Iterator[PredictionFiles]:
    """The files in these files, folders and archives. Archives stay unpacked until the block ends."""
    named: list[TextFile] = []
    found: list[TextFile] = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, path in enumerate(paths):
            if path.is_dir() or is_archive(path):
                found += gather(TextFile(path, encoding), Path(scratch, str(number)))
                if beside(path).is_file():
                    found.append(TextFile(beside(path)))
            else:
                named.append(TextFile(path, encoding))
        yield PredictionFiles.of(named, found)


def is_job_file(file: TextFile) -> bool:
    """Whether it is a partial result that a run keeps for resuming."""
    return JOBS in file.path.parts


def data_notes(task: Task, files: Sequence[TextFile]) -> list[str]:
    """Name the files that were set aside as gold or input text."""
    if not files:
        return []
    remedy = f"A system's output takes a name like {task.prediction_names('test')[0]}."
    return [f"Left out as gold or input text: {_listed(files)}. {remedy}"]


def unused_notes(files: Iterable[TextFile], split: str) -> list[str]:
    """Name the files that were not read, but for those that nobody would take for predictions."""
    unused = [file for file in files if not _is_paperwork(file.path)]
    if not unused:
        return []
    return [f"Left out, as not named like {split} predictions: {_listed(unused)}."]


def _is_paperwork(path: Path) -> bool:
    return bool(PAPERWORK.fullmatch(path.name)) or is_description(path) or path.name in (RECORD, PLAN, COUNTS)


def _run_folder(file: TextFile) -> Path:
    """Where the file's run is, if a run wrote it: predictions lie in a folder per subset."""
    return file.path.absolute().parent.parent


def _listed(files: Sequence[TextFile]) -> str:
    names = [str(file) for file in files[:MOST_LISTED]]
    if len(files) > MOST_LISTED:
        names.append(f"and {len(files) - MOST_LISTED:,} more")
    return ", ".join(names)
