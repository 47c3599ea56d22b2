"""Matching files to the subsets that they are predictions for: by their names, or else by their content."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sharedtask.base.errors import InputError, SharedTaskError, UsageError, quote
from sharedtask.contract.task import Task
from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.scoring.prediction_files import PredictionFiles, unused_notes
from sharedtask.scoring.reading import Checked, read_predictions
from sharedtask.text.text_file import TextFile


class NoPredictions(InputError):
    """Nothing that was handed in is predictions for the split. The message tells nothing of the gold."""


def match_and_read(
    task: Task, files: PredictionFiles, protocol: EvaluationProtocol, wanted: Sequence[str], notes: list[str]
) -> list[Checked]:
    """Read each file against its subset's inputs. `wanted` are the subsets that the user named, if any."""
    subsets = list(wanted or protocol.data.parts)
    file_of: dict[str, TextFile] = {}
    already_read: dict[str, Checked] = {}
    notes += files.notes
    for file, subset in match_by_name(task, files, protocol, subsets, notes):
        if subset is None:
            fit = _match_by_content(task, files, file, protocol, subsets)
            subset = fit.subset
            already_read[subset] = fit
        if subset in file_of:
            raise InputError(f"{file_of[subset]} and {file} are both predictions for {subset}.\nHand in only one.")
        file_of[subset] = file
    if not file_of:
        raise _nothing_found(task, files, protocol.split, subsets[0], notes)
    if absent := [subset for subset in wanted if subset not in file_of]:
        lines = [f"found no predictions for {', '.join(absent)}.", "Add them, or change --subset.", *files.notes]
        raise NoPredictions("\n".join(lines))

    evaluations, skipped = protocol.evaluations(sorted(file_of))
    notes += [f"Left out {file_of[subset]} for {subset}: {reason}" for subset, reason in skipped.items()]
    checked = [
        already_read.get(evaluation.subset) or read_predictions(task, files, file_of[evaluation.subset], evaluation)
        for evaluation in evaluations
    ]
    notes += dict.fromkeys(note for item in checked for note in item.file.notes)
    return checked


def subsets_fitting(file: TextFile, protocol: EvaluationProtocol) -> list[str]:
    """The subsets that a file would be read as, if it were given by itself."""
    alone = PredictionFiles(named=[replace(file, notes=[])])
    try:
        return [item.subset for item in match_and_read(protocol.data.task, alone, protocol, wanted=[], notes=[])]
    except SharedTaskError:
        return []


def match_by_name(
    task: Task, files: PredictionFiles, protocol: EvaluationProtocol, subsets: Sequence[str], notes: list[str]
) -> Iterator[tuple[TextFile, str | None]]:
    """Each file of predictions with its subset, or with `None` where only its content can tell."""
    data = protocol.data
    joined = files.joined(task)
    for file, readers in joined.items():
        yield from ((file, subset) for subset in readers if subset in subsets)
        if strays := [subset for subset in readers if subset not in data.parts]:
            notes.append(f"Left out {quote(', '.join(strays))} of {file}: the data has no such subset.")

    for file in files.named:
        if file in joined:
            continue
        subset = subsets[0] if len(subsets) == 1 else subset_in_path(file.path, data.subsets)
        yield file, (subset if subset in subsets else None)

    names = task.prediction_names(protocol.split)
    has_one_candidate = sum(file.path.name in names for file in files.found) == 1
    unused = []
    for file in files.found:
        if file in joined:
            continue
        subset = subset_in_path(file.path, data.subsets)
        if not _is_prediction_name(file.path.name, subset, protocol.split, names):
            unused.append(file)
        elif subset in subsets or (subset is None and has_one_candidate):
            yield file, subset
        elif subset not in data.parts:
            notes.append(f"Left out {file}: its folder is not named after an installed subset.")
    notes += unused_notes(unused, protocol.split)


def subset_in_path(path: Path, subsets: Sequence[str]) -> str | None:
    """The subset that the file's name starts with, or else that its folder is named after."""
    prefixes = [subset for subset in subsets if re.match(rf"{re.escape(subset)}[._-]", path.name)]
    if prefixes:
        return max(prefixes, key=len)
    folder = path.absolute().parent.name
    return folder if folder in subsets else None


def _is_prediction_name(name: str, subset: str | None, split: str, prediction_names: Sequence[str]) -> bool:
    """Whether it is like `dev.norm.pred`, `en.dev.norm.pred` or `en.norm.pred`."""
    if name in prediction_names:
        return True
    prefix = re.match(rf"{re.escape(subset)}[._-]", name) if subset else None
    if prefix is None:
        return False
    rest = name[prefix.end() :]
    return rest in prediction_names or f"{split}.{rest}" in prediction_names


def _match_by_content(
    task: Task, files: PredictionFiles, file: TextFile, protocol: EvaluationProtocol, subsets: Sequence[str]
) -> Checked:
    """The file as read for the only subset that it fits."""
    if file.is_pipe or not file.path.is_file():
        next(file.blocks(), None)  # a file that is missing or unreadable says so here
        raise UsageError(f"{file} can be read only once.\nSay which subset it is for, with --subset.")
    fits: list[Checked] = []
    refusals: dict[str, InputError] = {}
    evaluations, _ = protocol.evaluations(subsets)
    for evaluation in evaluations:
        try:
            fits.append(read_predictions(task, files, replace(file, notes=[]), evaluation))
        except InputError as refusal:
            refusals[evaluation.subset] = refusal
    if len(fits) > 1:
        raise UsageError(f"{file} fits {' and '.join(fit.subset for fit in fits)}.\nChoose with --subset.")
    if fits:
        return fits[0]
    # The subset that it matches for longest is most likely the one that was meant.
    subset = max(refusals, key=lambda name: refusals[name].line or 0)
    if len({str(refusal) for refusal in refusals.values()}) == 1:
        raise refusals[subset]
    hint = f"That is read as {subset}; it fits no other subset either (see --subset)."
    raise InputError(f"{refusals[subset]}\n{hint}", refusals[subset].line)


def _nothing_found(task: Task, files: PredictionFiles, split: str, subset: str, notes: Sequence[str]) -> NoPredictions:
    cause = f"found no {split} predictions"
    if seen := files.every_file[:3]:
        cause += f", only {', '.join(map(str, seen))}"
    if files.joined(task) and notes:
        remedies = list(notes)
    else:
        remedies = [f"Name them like {subset}/{task.prediction_names(split)[0]}.", *files.notes]
    return NoPredictions("\n".join([f"{cause}.", *remedies]))
