"""Matching the files that someone hands in to the subsets that they are predictions for."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sharedtask.data.archives import gather, is_archive
from sharedtask.data.store import Data
from sharedtask.errors import InputError, UsageError, quote
from sharedtask.folders import JOBS, PLAN, RECORD, RunFolder
from sharedtask.protocol import Evaluation, Protocol
from sharedtask.record import Run
from sharedtask.submitting.description import Description, beside, is_description, read_description
from sharedtask.task import Split, Task
from sharedtask.text import TextFile

Reader = Callable[[Split], Any]


@dataclass
class HandedIn:
    """The files behind `--pred`."""

    named: list[TextFile] = field(default_factory=list)
    """Given one by one, so each must be predictions."""
    found: list[TextFile] = field(default_factory=list)
    """In folders and archives, which may hold other things too."""
    runs: dict[Path, Run] = field(default_factory=dict)
    """The records of any run folders among them."""
    descriptions: list[Description] = field(default_factory=list)
    _joined: dict[TextFile, Mapping[str, Reader]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, named: Sequence[TextFile], found: Sequence[TextFile]) -> HandedIn:
        handed = cls(list(named), [file for file in found if JOBS not in file.path.parts])
        for folder in sorted({file.path.absolute().parent.parent for file in (*handed.named, *handed.found)}):
            if (folder / RECORD).is_file() and (folder / PLAN).is_file():
                handed.runs[folder] = RunFolder(folder).record()
        handed.descriptions = [read_description(file) for file in handed.found if is_description(file.path)]
        return handed

    @property
    def track(self) -> str | None:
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

    def joined(self, task: Task) -> dict[TextFile, Mapping[str, Reader]]:
        """The files that hold several subsets' predictions, each with a reader for every subset in it."""
        for file in (*self.named, *self.found):
            if file not in self._joined:
                self._joined[file] = task.predictions_in(file, named=file in self.named)
        return {file: readers for file, readers in self._joined.items() if readers}

    def told_split(self, task: Task) -> str | None:
        """The split that the files' names tell, if they do; dev if they tell both."""
        names = {file.path.name for file in (*self.named, *self.found)}
        dev, test = (set(task.prediction_names(split)) for split in ("dev", "test"))
        for split, endings in (("dev", dev - test), ("test", test - dev)):
            if any(re.search(rf"(^|[._-]){re.escape(ending)}$", name) for name in names for ending in endings):
                return split
        return None

    def split(self, task: Task, data: Data | None = None) -> str:
        """The split that the names tell, or else the one that a joined file fits best; dev if nothing tells."""
        readers = [pair for each in self.joined(task).values() for pair in each.items()]
        if (told := self.told_split(task)) or not readers:
            return told or "dev"
        fits = {"test": 0, "dev": 0}
        for split in fits:
            for subset, read in readers:
                if data and data.has(subset, split):
                    with suppress(InputError):
                        read(data.read(subset, split))
                        fits[split] += 1
            if fits[split] == len(readers):
                break
        return max(fits, key=fits.__getitem__)

    def run_of(self, file: TextFile) -> Run | None:
        return self.runs.get(file.path.absolute().parent.parent)


@dataclass(frozen=True)
class Checked:
    evaluation: Evaluation
    file: TextFile
    predictions: Any


@contextmanager
def hand_in(paths: Sequence[str | Path] | HandedIn, encoding: str) -> Iterator[HandedIn]:
    if isinstance(paths, HandedIn):
        yield paths
        return
    named, found = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for number, path in enumerate(map(Path, paths)):
            if path.is_dir() or is_archive(path):
                found += gather(TextFile(path, encoding), Path(scratch, str(number)))
                found += [TextFile(beside(path))] if beside(path).is_file() else []
            else:
                named.append(TextFile(path, encoding))
        yield HandedIn.of(named, found)


def check(task: Task, handed: HandedIn, protocol: Protocol, wanted: Sequence[str], notes: list[str]) -> list[Checked]:
    """Read each file against its subset's inputs. `wanted` are the subsets that the user named, if any."""
    subsets = list(wanted or protocol.data.parts)
    files: dict[str, TextFile] = {}
    checked = {}
    for file, subset in assign(task, handed, protocol, subsets, notes):
        if subset is None:
            only = _only_fit(task, file, protocol, subsets)
            subset, checked[only.evaluation.subset] = only.evaluation.subset, only
        if subset in files:
            raise InputError(f"{files[subset]} and {file} are both predictions for {subset}.\nHand in only one.")
        files[subset] = file
    if not files:
        example = f"{subsets[0]}/{task.prediction_names(protocol.split)[0]}"
        seen = ", ".join(map(str, (*handed.named, *handed.found)[:3])) or "no files"
        remedy = notes[0] if handed.joined(task) and notes else f"Name them like {example}."
        raise InputError(f"found no {protocol.split} predictions, only {seen}.\n{remedy}")
    if absent := [subset for subset in wanted if subset not in files]:
        raise InputError(f"found no predictions for {', '.join(absent)}.\nAdd them, or change --subset.")
    evaluations, skipped = protocol.evaluations(sorted(files))
    notes += [f"Left out {files[subset]} for {subset}: {reason}" for subset, reason in skipped.items()]
    return [checked.get(e.subset) or _read(task, handed, files[e.subset], e) for e in evaluations]


def _read(task: Task, handed: HandedIn, file: TextFile, evaluation: Evaluation) -> Checked:
    if readers := handed.joined(task).get(file):
        return Checked(evaluation, file, readers[evaluation.subset](evaluation.examples))
    reader = task.for_own_files() if handed.run_of(file) else task
    return Checked(evaluation, file, reader.read_predictions(file, evaluation.examples))


def assign(
    task: Task, handed: HandedIn, protocol: Protocol, subsets: Sequence[str], notes: list[str]
) -> Iterator[tuple[TextFile, str | None]]:
    """Each file of predictions with its subset, or with `None` where only its content can tell."""
    known, names, joined = protocol.data.subsets, task.prediction_names(protocol.split), handed.joined(task)
    for file, readers in joined.items():
        yield from ((file, subset) for subset in readers if subset in subsets)
        if strays := [subset for subset in readers if subset not in protocol.data.parts]:
            notes.append(f"Left out {quote(', '.join(strays))} of {file}: the data has no such subset.")
    for file in (file for file in handed.named if file not in joined):
        hint = subset_in_path(file.path, known)
        yield file, subsets[0] if len(subsets) == 1 else hint if hint in subsets else None
    for file in handed.found:
        hint, name = subset_in_path(file.path, known), file.path.name
        # en/dev.norm.pred, en.dev.norm.pred or en.norm.pred
        plain = name if hint is None else re.sub(rf"^{re.escape(hint)}[._-]", "", name)
        if name in names or plain in names or (plain != name and f"{protocol.split}.{plain}" in names):
            if hint in subsets:
                yield file, hint
            elif hint is None and sum(other.path.name in names for other in handed.found) == 1:
                yield file, None
            elif hint not in protocol.data.parts:
                notes.append(f"Left out {file}: its folder is not named after an installed subset.")


def subset_in_path(path: Path, subsets: Sequence[str]) -> str | None:
    prefixes = [subset for subset in subsets if re.match(rf"{re.escape(subset)}[._-]", path.name)]
    folder = path.absolute().parent.name
    return max(prefixes, key=len) if prefixes else folder if folder in subsets else None


def _only_fit(task: Task, file: TextFile, protocol: Protocol, subsets: Sequence[str]) -> Checked:
    if file.is_pipe or not file.path.is_file():
        next(file.blocks(), None)
        raise UsageError(f"{file} can be read only once.\nSay which subset it is for, with --subset.")
    fits, refusals = [], {}
    for evaluation in protocol.evaluations(subsets)[0]:
        try:
            fits.append(Checked(evaluation, file, task.read_predictions(file, evaluation.examples)))
        except InputError as refusal:
            refusals[evaluation.subset] = refusal
    if len(fits) > 1:
        raise UsageError(f"{file} fits {' and '.join(fit.evaluation.subset for fit in fits)}.\nChoose with --subset.")
    if fits:
        return fits[0]
    # The subset that it matches for longest is most likely the one that was meant.
    subset = max(refusals, key=lambda name: refusals[name].line or 0)
    if len({str(refusal) for refusal in refusals.values()}) == 1:
        raise refusals[subset]
    raise InputError(f"{refusals[subset]}\nThat is read as {subset}; it fits no other subset either (see --subset).")
