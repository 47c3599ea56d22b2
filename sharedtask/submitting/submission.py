"""`submit`: from runs or prediction files to what the organizers want handed in."""

from __future__ import annotations

import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from sharedtask.base.errors import UsageError
from sharedtask.base.files import Paths, as_paths, refuse_overlap, write_toml
from sharedtask.base.keywords import Keyword, command_taking
from sharedtask.base.redaction import redact
from sharedtask.contract.parts import Submitting, task_part
from sharedtask.contract.rules import Phase
from sharedtask.contract.task import Split, Task
from sharedtask.data import keywords as k
from sharedtask.data.archives import pack
from sharedtask.data.phases import phase_named
from sharedtask.discovery.registry import get_task
from sharedtask.results.labels import as_text
from sharedtask.results.licences import remarks_on
from sharedtask.scoring import requests
from sharedtask.scoring.checking import Validation
from sharedtask.scoring.declared import declared_system, declared_track
from sharedtask.scoring.description import Description, beside
from sharedtask.scoring.prediction_files import PredictionFiles, open_predictions
from sharedtask.submitting.acceptance import check_for_phases, reminders
from sharedtask.tracking.lookup import LoggedRuns
from sharedtask.tracking.restoring import folder_of

ARCHIVE = "submission.zip"
_OWN_MARK = b"sharedtask submission"


@dataclass(frozen=True)
class Submitted:
    """What `submit` wrote."""

    archive: Path
    description_file: Path
    description: Description
    split: str
    sentences: dict[str, int]
    """By subset."""
    notes: list[str]


@dataclass(frozen=True)
class SubmitRequest(requests.DataRequest):
    task: k.Task
    pred: Annotated[Paths, Keyword("A run folder, or other predictions; repeat to join.", "PATH")] = ()
    out: Annotated[str | Path, Keyword("The archive, or a folder for it.", "ZIP")] = ARCHIVE
    _: KW_ONLY
    runs: Annotated[
        str | Sequence[str], Keyword("A logged run's id, or a system for its latest test run.", "NAME", "--run")
    ] = ()
    phase: Annotated[str | None, Keyword("One of the task's phases.", "NAME")] = None
    any_inputs: Annotated[bool, Keyword("Rehearse on data that is not a phase's.", flags="--no-phase")] = False
    system: Annotated[str | None, Keyword("Its name; by default the run's.", "NAME")] = None
    summary: Annotated[str, Keyword("How the system works.", "TEXT")] = ""
    primary: Annotated[bool, Keyword("Of your result sets, this is the one to rank.")] = False
    track: requests.Track = None
    resources: requests.Resources = ()
    licence: requests.Licence = ""
    source: requests.Source = ""
    split: Annotated[str | None, Keyword("dev or test; by default test, unless the files tell.", "NAME")] = None
    # Without a `Keyword`, the command line does not offer these.
    gold: str | Path | None = None
    inputs: Paths = ()
    no_dev: str = "cv"


@command_taking(SubmitRequest)
def submit(request: SubmitRequest) -> Submitted:
    """Check run folders or predictions, and write the archive `out` with the system's description beside it.

    They must fit `phase`, or by default one of the task's phases; `any_inputs` lifts that, for a rehearsal.
    `runs` are logged runs, by id or by system.
    """
    task = get_task(request.task, request.options)
    phases = _phases(task, request)
    paths, notes = _prediction_paths(task, request)
    archive = _destination(Path(request.out), paths)
    with open_predictions(paths, request.encoding) as files:
        if trials := [run.system.name for run in files.runs.values() if run.is_trial]:
            raise UsageError(f"that run of {trials[0]} was a trial.\nRun it again without --limit and --in-process.")
        name = request.system or _system_name(files)
        system = declared_system(files, name, request.resources, request.licence, request.source)
        phase, validation = check_for_phases(task, files, request, phases)
        track = declared_track(task.rules, files, system, request.track, validation)
    description = Description(
        name=system.name,
        summary=redact(request.summary) or next((each.summary for each in files.descriptions if each.summary), ""),
        task=task.name,
        phase=phase,
        track=track,
        resources=system.resources,
        licence=system.licence,
        source=system.source,
        primary=request.primary or any(each.primary for each in files.descriptions),
        params=_params(files),
    )
    _write_archive(task, validation, archive)
    table = msgspec.to_builtins(description)
    if not description.primary:
        del table["primary"]
    write_toml(beside(archive), table)

    notes += [*validation.notes, *reminders(task, phase, validation), *remarks_on(system.licence)]
    if task.rules.ranking.winner == "open-source" and not system.is_open_source:
        notes.append("Only an open-source system can win: declare it with --licence and --source.")
    sentences = {item.subset: len(item.evaluation.examples.inputs) for item in validation.checked}
    return Submitted(archive, beside(archive), description, validation.split, sentences, notes)


def _phases(task: Task, request: SubmitRequest) -> dict[str, Phase]:
    """The phases of which one must take the predictions."""
    if request.phase and request.any_inputs:
        raise UsageError("give --phase or --no-phase, not both.")
    if request.phase:
        return {request.phase: phase_named(task, request.phase)}
    return {} if request.any_inputs else task.rules.phases


def _prediction_paths(task: Task, request: SubmitRequest) -> tuple[list[Path], list[str]]:
    """The given paths and the folders of the given runs, with notes on how those were found."""
    paths = as_paths(request.pred)
    if not (paths or request.runs):
        raise UsageError("say what to hand in.\nGive --run SYSTEM for its latest test run, or --pred PATH.")
    usual_split = phase_named(task, request.phase).split if request.phase else "test"
    logged = LoggedRuns(task, request.split or usual_split, request.dataset)
    names = [request.runs] if isinstance(request.runs, str) else request.runs
    paths += [folder_of(task, logged.find(name, scored=False)).path for name in names]
    return paths, list(logged.notes)


def _write_archive(task: Task, validation: Validation, archive: Path) -> None:
    parts = {item.subset: Split(item.evaluation.examples.inputs, item.predictions) for item in validation.checked}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, task.rules.submission.folder)
        task_part(task.for_own_files(), Submitting).write_submission(folder, validation.split, parts)
        pack(Path(scratch), archive, _OWN_MARK)


def _destination(out: Path, inputs: Sequence[Path]) -> Path:
    """The archive's path. Only an earlier submission is ever replaced."""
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


def _system_name(files: PredictionFiles) -> str:
    names = {run.system.name for run in files.runs.values()}
    names |= {description.name for description in files.descriptions if description.name}
    if len(names) != 1:
        cause = f"these are runs of {' and '.join(sorted(names))}" if names else "these predictions name no system"
        raise UsageError(f"{cause}.\nName the submission with --system.")
    return names.pop()


def _params(files: PredictionFiles) -> dict[str, str]:
    """The runs' parameters, by subset where the runs differ."""
    runs = list(files.runs.values())
    params = {name: value for description in files.descriptions for name, value in description.params.items()}
    for run in runs:
        for name, value in run.system.shareable().params.items():
            names_a_subset = ":" in name
            if names_a_subset or all(other.system.shareable().params.get(name) == value for other in runs):
                params[name] = as_text(value)
            else:
                params |= {f"{subset}:{name}": as_text(value) for subset in run.results}
    return params
