"""Matching the files that someone hands in to the subsets that they are predictions for."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sharedtask.base.errors import InputError, SharedTaskError, UsageError, quote
from sharedtask.contract.parts import Submitting, task_part
from sharedtask.contract.task import Split, Task, one_per_input
from sharedtask.data.archives import gather, is_archive
from sharedtask.data.copies import data_among
from sharedtask.data.protocol import Evaluation, EvaluationProtocol
from sharedtask.data.splits import EVALUATED, choose_split, predicted_splits, split_in_name
from sharedtask.data.store import Data
from sharedtask.results.record import Run
from sharedtask.results.run_folder import COUNTS, JOBS, PLAN, RECORD, RunFolder
from sharedtask.results.scores import blank_result, score_subset
from sharedtask.scoring.description import Description, beside, is_description, read_description
from sharedtask.text.text_file import TextFile

Reader = Callable[[Split], Any]
MOST_LISTED = 100
PAPERWORK = re.compile(
    r"(readme|licen[cs]e|notes|description)(\.(txt|rst))?|.*\.(md|pdf|docx?|tex|html|py|sh|log|xlsx?)", re.I
)


class NoPredictions(InputError):
    """Nothing that was handed in is predictions for the split. The message tells nothing of the gold."""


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
    notes: list[str] = field(default_factory=list)
    """Which files were set aside, and why."""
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

    def without_data(self, task: Task, data: Data | None, given: Sequence[Path] = ()) -> HandedIn:
        """Without the gold and the input text that lie in the folders and archives."""
        aside = data_among(task, self.found, data, given)
        found = [file for file in self.found if file not in aside]
        return replace(self, found=found, notes=[*self.notes, *data_notes(task, aside)])

    def joined(self, task: Task) -> dict[TextFile, Mapping[str, Reader]]:
        """The files that hold several subsets' predictions, each with a reader for every subset in it."""
        for file in (*self.named, *self.found):
            if file not in self._joined:
                self._joined[file] = task_part(task, Submitting).predictions_in(file, named=file in self.named)
        return {file: readers for file, readers in self._joined.items() if readers}

    def named_splits(self, task: Task) -> list[str]:
        return predicted_splits(task, (file.path for file in (*self.named, *self.found)))

    def split(self, task: Task, data: Data, preferred: Sequence[str] = ()) -> str:
        """The split that the files are for. Of two that their names tell, it is the first that is `preferred`."""
        named = self.named_splits(task)
        if len(named) > 1:
            usable = list(preferred) or [split for split in EVALUATED if _has_gold(data, split)]
        elif self.joined(task) or self.mentions_test:
            usable = [*preferred, *(split for split in EVALUATED if split not in preferred)]
        else:
            usable = list(preferred) or ["dev"]
        return choose_split(named, usable, lambda split: self._fit(task, data, split))

    @property
    def mentions_test(self) -> bool:
        return any(split_in_name(Path(file.path.name)) == "test" for file in self.named)

    def _fit(self, task: Task, data: Data, split: str) -> int:
        """How many subsets have predictions that fit this split."""
        joined, count = self.joined(task), 0
        for subset, read in (pair for readers in joined.values() for pair in readers.items()):
            if data.has(subset, split):
                with suppress(InputError):
                    read(data.read(subset, split))
                    count += 1
        for file in self.named:
            if file not in joined and file.path.is_file():
                count += len(subsets_fitting(file, EvaluationProtocol(data, split)))
        return count

    def run_of(self, file: TextFile) -> Run | None:
        return self.runs.get(file.path.absolute().parent.parent)


def _has_gold(data: Data, split: str) -> bool:
    return any(data.has(subset, split) and data.read(subset, split).gold is not None for subset in data.parts)


def data_notes(task: Task, files: Sequence[TextFile]) -> list[str]:
    if not files:
        return []
    remedy = f"A system's output takes a name like {task.prediction_names('test')[0]}."
    return [f"Left out as gold or input text: {_listed(files)}. {remedy}"]


def unused_notes(files: Iterable[TextFile], split: str) -> list[str]:
    """Name the files that were not read, but for those that nobody would take for predictions."""
    own = (RECORD, PLAN, COUNTS)
    unused = [
        file
        for file in files
        if not (PAPERWORK.fullmatch(file.path.name) or is_description(file.path) or file.path.name in own)
    ]
    return [f"Left out, as not named like {split} predictions: {_listed(unused)}."] if unused else []


def _listed(files: Sequence[TextFile]) -> str:
    names = [str(file) for file in files[:MOST_LISTED]]
    if len(files) > MOST_LISTED:
        names.append(f"and {len(files) - MOST_LISTED:,} more")
    return ", ".join(names)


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


def check(
    task: Task, handed: HandedIn, protocol: EvaluationProtocol, wanted: Sequence[str], notes: list[str]
) -> list[Checked]:
    """Read each file against its subset's inputs. `wanted` are the subsets that the user named, if any."""
    subsets = list(wanted or protocol.data.parts)
    files: dict[str, TextFile] = {}
    checked = {}
    notes += handed.notes
    for file, subset in assign(task, handed, protocol, subsets, notes):
        if subset is None:
            only = _only_fit(task, handed, file, protocol, subsets)
            subset, checked[only.evaluation.subset] = only.evaluation.subset, only
        if subset in files:
            raise InputError(f"{files[subset]} and {file} are both predictions for {subset}.\nHand in only one.")
        files[subset] = file
    if not files:
        example = f"{subsets[0]}/{task.prediction_names(protocol.split)[0]}"
        seen = ", ".join(map(str, (*handed.named, *handed.found)[:3]))
        cause = f"found no {protocol.split} predictions" + (f", only {seen}." if seen else ".")
        remedies = notes if handed.joined(task) and notes else [f"Name them like {example}.", *handed.notes]
        raise NoPredictions("\n".join([cause, *remedies]))
    if absent := [subset for subset in wanted if subset not in files]:
        lines = [f"found no predictions for {', '.join(absent)}.", "Add them, or change --subset.", *handed.notes]
        raise NoPredictions("\n".join(lines))
    evaluations, skipped = protocol.evaluations(sorted(files))
    notes += [f"Left out {files[subset]} for {subset}: {reason}" for subset, reason in skipped.items()]
    results = [checked.get(e.subset) or _read(task, handed, files[e.subset], e) for e in evaluations]
    notes += dict.fromkeys(note for item in results for note in item.file.notes)
    return results


def subsets_fitting(file: TextFile, protocol: EvaluationProtocol) -> list[str]:
    """The subsets that a file would be read as, if it were given by itself."""
    try:
        return [
            item.evaluation.subset
            for item in check(protocol.data.task, HandedIn([replace(file, notes=[])]), protocol, [], [])
        ]
    except SharedTaskError:
        return []


def _read(task: Task, handed: HandedIn, file: TextFile, evaluation: Evaluation) -> Checked:
    examples = evaluation.examples
    if readers := handed.joined(task).get(file):
        return Checked(evaluation, file, one_per_input(readers[evaluation.subset](examples), examples, file))
    run = handed.run_of(file)
    made = run.results.get(evaluation.subset) if run else None
    # Against other text than the run's own, its output is as doubtful as anybody's.
    if run is None or made is None or made.inputs_digest != examples.inputs.digest():
        return Checked(evaluation, file, task.checked_predictions(file, examples))
    try:
        return Checked(evaluation, file, task.for_own_files().checked_predictions(file, examples))
    except InputError as doubt:
        cause = str(doubt).splitlines()[0].removeprefix(f"{file}: ")
    # A system's own output is scored however odd it is, but somebody may have changed the file since.
    predictions = task.for_own_files().checked_predictions(file, examples, own=True)
    same_setting = (
        made.gold_digest == blank_result(task, evaluation).gold_digest and run.options == task.score_settings()
    )
    if not (made.scores and same_setting):
        file.note(f"it is taken as its run wrote it, although {cause}")
    elif _ranking_score(task, run, evaluation, predictions) != made.scores.get(task.rules.ranking.score):
        raise file.error(None, f"it has changed since its run, and {cause}", "Run the system again.")
    return Checked(evaluation, file, predictions)


def _ranking_score(task: Task, run: Run, evaluation: Evaluation, predictions: Any) -> float | None:
    trial = deepcopy(run)
    score_subset(task, trial, evaluation.subset, evaluation.examples, predictions)
    return trial.results[evaluation.subset].scores[task.rules.ranking.score]


def assign(
    task: Task, handed: HandedIn, protocol: EvaluationProtocol, subsets: Sequence[str], notes: list[str]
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
    unused = []
    for file in (file for file in handed.found if file not in joined):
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
        else:
            unused.append(file)
    notes += unused_notes(unused, protocol.split)


def subset_in_path(path: Path, subsets: Sequence[str]) -> str | None:
    prefixes = [subset for subset in subsets if re.match(rf"{re.escape(subset)}[._-]", path.name)]
    folder = path.absolute().parent.name
    return max(prefixes, key=len) if prefixes else folder if folder in subsets else None


def _only_fit(
    task: Task, handed: HandedIn, file: TextFile, protocol: EvaluationProtocol, subsets: Sequence[str]
) -> Checked:
    if file.is_pipe or not file.path.is_file():
        next(file.blocks(), None)
        raise UsageError(f"{file} can be read only once.\nSay which subset it is for, with --subset.")
    fits, refusals = [], {}
    for evaluation in protocol.evaluations(subsets)[0]:
        try:
            fits.append(_read(task, handed, replace(file, notes=[]), evaluation))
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
