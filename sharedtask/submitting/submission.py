"""`submit`: from runs or prediction files to what the organizers want handed in."""

from __future__ import annotations

import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.base.errors import InputError, SharedTaskError, UsageError
from sharedtask.base.files import Paths, as_paths, refuse_overlap, write_toml
from sharedtask.base.redaction import redact
from sharedtask.contract.parts import Submitting, task_part
from sharedtask.contract.rules import Phase
from sharedtask.contract.task import Split, Task
from sharedtask.data.archives import pack
from sharedtask.data.phases import objection, phase_named, pins
from sharedtask.data.store import datasets
from sharedtask.discovery.registry import get_task
from sharedtask.results.labels import as_text
from sharedtask.results.licences import remarks_on
from sharedtask.scoring.description import Description, beside
from sharedtask.scoring.handed_in import HandedIn, hand_in
from sharedtask.scoring.scoring import Against, Validation, check_handed_in, declared_system, declared_track
from sharedtask.tracking.lookup import LoggedRuns
from sharedtask.tracking.restoring import folder_of

ARCHIVE = "submission.zip"
_OWN_MARK = b"sharedtask submission"


@dataclass(frozen=True)
class Submitted:
    archive: Path
    description_file: Path
    description: Description
    split: str
    sentences: dict[str, int]
    """By subset."""
    notes: list[str]


def submit(
    task: str | Path | Task,
    pred: Paths = (),
    out: str | Path = ARCHIVE,
    *,
    runs: Sequence[str] = (),
    phase: str | None = None,
    any_inputs: bool = False,
    system: str | None = None,
    summary: str = "",
    track: str | None = None,
    resources: Sequence[str] = (),
    licence: str = "",
    source: str = "",
    **against: Any,
) -> Submitted:
    """Check run folders or predictions, and write the archive `out` with the system's description beside it.

    They must fit `phase`, or by default one of the task's phases; `any_inputs` lifts that, for a rehearsal.
    `runs` are logged runs, by id or by system. The other keywords are those of `Against`.
    """
    reference, paths = Against(**against), as_paths(pred)
    chosen = get_task(task, reference.options)
    if phase and any_inputs:
        raise UsageError("give --phase or --no-phase, not both.")
    phases = {phase: phase_named(chosen, phase)} if phase else {} if any_inputs else chosen.rules.phases
    if not (paths or runs):
        raise UsageError("say what to hand in.\nGive --run SYSTEM for its latest test run, or --pred PATH.")
    logged = LoggedRuns(chosen, reference.split or (phases[phase].split if phase else "test"), reference.dataset)
    names = [runs] if isinstance(runs, str) else runs
    paths += [folder_of(chosen, logged.find(name, scored=False)).path for name in names]
    archive = _destination(Path(out), paths)
    with hand_in(paths, reference.encoding) as handed:
        info = declared_system(handed, system or _name(handed), resources, licence, source)
        accepted, validation = _accept(chosen, handed, _with_runs_data(chosen, handed, reference), phases)
        track = declared_track(chosen.rules, handed, info, track, validation)
    parts = {
        item.evaluation.subset: Split(item.evaluation.examples.inputs, item.predictions) for item in validation.checked
    }
    description = Description(
        name=info.name,
        summary=redact(summary) or next((earlier.summary for earlier in handed.descriptions), ""),
        task=chosen.name,
        phase=accepted,
        track=track,
        resources=info.resources,
        licence=info.licence,
        source=info.source,
        params=_params(handed),
    )
    with tempfile.TemporaryDirectory() as scratch:
        task_part(chosen.for_own_files(), Submitting).write_submission(
            Path(scratch, chosen.rules.submission.folder), validation.split, parts
        )
        pack(Path(scratch), archive, _OWN_MARK)
    write_toml(beside(archive), msgspec.to_builtins(description))
    notes = [*logged.notes, *validation.notes, *_reminders(chosen, accepted, validation), *remarks_on(info.licence)]
    if chosen.rules.ranking.winner == "open-source" and not info.is_open_source:
        notes.append("Only an open-source system can win: declare it with --licence and --source.")
    sentences = {subset: len(part.inputs) for subset, part in parts.items()}
    return Submitted(archive, beside(archive), description, validation.split, sentences, notes)


def _destination(out: Path, inputs: Sequence[Path]) -> Path:
    """Only an earlier submission is ever replaced."""
    if out.suffix.lower() != ".zip" and out.exists() and not out.is_dir():
        raise UsageError(f"{out} is another file.\nGive --out a name that ends in .zip, or a folder.")
    archive = out if out.suffix.lower() == ".zip" else out / ARCHIVE
    refuse_overlap(archive, inputs)
    if any(archive.resolve().is_relative_to(path.resolve()) for path in inputs):
        raise UsageError(f"{archive} would lie among the predictions that it is made from.\nChoose another --out.")
    taken = [path for path in (archive, beside(archive)) if path.exists()]
    if taken and not _is_own(archive):
        raise UsageError(f"{taken[0]} exists, and is not from an earlier `submit`.\nChoose another --out.")
    return archive


def _is_own(archive: Path) -> bool:
    try:
        with zipfile.ZipFile(archive) as zipped:
            return zipped.comment == _OWN_MARK
    except (OSError, zipfile.BadZipFile):
        return False


def _name(handed: HandedIn) -> str:
    names = {run.system.name for run in handed.runs.values()} | {d.name for d in handed.descriptions if d.name}
    if len(names) != 1:
        cause = f"these are runs of {' and '.join(sorted(names))}" if names else "these predictions name no system"
        raise UsageError(f"{cause}.\nName the submission with --system.")
    return names.pop()


def _params(handed: HandedIn) -> dict[str, str]:
    """The runs' parameters, by subset where the runs differ."""
    runs = list(handed.runs.values())
    params = {name: value for earlier in handed.descriptions for name, value in earlier.params.items()}
    for run in runs:
        for name, value in run.system.shareable().params.items():
            is_shared = ":" in name or all(other.system.shareable().params.get(name) == value for other in runs)
            keys = [name] if is_shared else [f"{subset}:{name}" for subset in run.results]
            params |= dict.fromkeys(keys, as_text(value))
    return params


def _with_runs_data(task: Task, handed: HandedIn, against: Against) -> Against:
    """Unless told otherwise, runs are checked against the data that they were made on, if it is still there."""
    folders = {Path(run.data_dir) for run in handed.runs.values() if run.data_dir}
    if against.names_data or len(folders) != 1:
        return against
    if not (folder := folders.pop()).is_dir():
        # The home has moved, and its datasets with it.
        moved = next(iter(handed.runs.values())).dataset
        return replace(against, dataset=moved) if moved in datasets(task) else against
    name = next((name for name, data in datasets(task).items() if data.folder == folder), None)
    return replace(against, dataset=name) if name else replace(against, data=folder)


def _accept(task: Task, handed: HandedIn, against: Against, phases: dict[str, Phase]) -> tuple[str, Validation]:
    """The last of the phases that takes these predictions, with the predictions as checked for it."""
    if not phases:
        return "", check_handed_in(task, handed, against)[1]
    reasons: dict[str, str] = {}
    for name, phase in reversed(phases.items()):
        own = against if against.names_data else replace(against, dataset=task.rules.dataset_of(phase) or None)
        try:
            validation = check_handed_in(task, handed, own, [phase.split])[1]
        except SharedTaskError as error:
            if against.names_data or len(phases) == 1:
                raise
            reasons[name] = str(error).replace("\n", " ")
            continue
        inputs = {item.evaluation.subset: item.evaluation.examples.inputs for item in validation.checked}
        if not (reason := objection(task, phase, validation.split, inputs)):
            return name, validation
        reasons[name] = reason
    lines = [f"The {name} phase: {reason}" for name, reason in reasons.items()]
    hint = "To rehearse on the sample or on other data, add --no-phase."
    raise InputError("\n".join(["the platform would reject these predictions.", *lines, hint]))


def _reminders(task: Task, name: str, validation: Validation) -> list[str]:
    notes = [f"Incomplete: no predictions for {', '.join(validation.missing)}."] if validation.missing else []
    if not (phase := task.rules.phases.get(name)):
        if task.rules.phases:
            notes.append("A rehearsal: these predictions were checked against no phase.")
        return notes
    subsets = {item.evaluation.subset for item in validation.checked}
    if unpinned := sorted(subsets - phase.inputs.keys()):
        is_compared = pins(task, phase).keys() >= subsets
        basis = f"your copy of the dataset {task.rules.dataset_of(phase)}" if is_compared else "your own data"
        counted = f" and the count of {phase.sentences:,} sentences" if phase.sentences else ""
        notes.append(f"The {name} phase does not pin the text of {', '.join(unpinned)}: checked by {basis}{counted}.")
    if phase.max_submissions:
        noun = "submissions" if phase.max_submissions > 1 else "submission"
        notes.append(f"The {name} phase allows {phase.max_submissions} {noun}.")
    return notes
