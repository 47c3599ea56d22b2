"""`rerun`: making a run again, and saying what differs."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from sharedtask.base.errors import UsageError
from sharedtask.base.keywords import Keyword, command_taking
from sharedtask.base.redaction import HIDDEN
from sharedtask.data import keywords as k
from sharedtask.discovery.registry import get_task, registry
from sharedtask.discovery.system_files import file_of, is_file_reference
from sharedtask.display.tables import Cell, Table
from sharedtask.results.labels import short_id
from sharedtask.results.observer import Observer
from sharedtask.results.record import OUTSIDE, Run, Scores
from sharedtask.results.run_folder import PLAN, RunFolder
from sharedtask.results.summaries import shown_score
from sharedtask.running.failures import RunFailed
from sharedtask.running.runs import run
from sharedtask.running.showing import AnyRun, Making, show
from sharedtask.text.columns import digest_of

AVERAGE = "average"
_NOT_REPEATED = ("out", "save_model", "cluster", "log")
"""They say where results and work go, and would overwrite the original's or reach for a cluster that is gone."""


@dataclass(frozen=True)
class RerunRequest:
    run: AnyRun
    _: KW_ONLY
    task: k.AnyTask = None
    system: Annotated[str | type | None, Keyword("Its file.py:Class, if that has moved.", "NAME")] = None
    data: Annotated[str | Path | None, Keyword("The data folder, if it is not where it was.", "DIR")] = None
    model: Annotated[str | Path | None, Keyword("Its saved model, if that has moved.", "DIR")] = None
    params: Annotated[
        Mapping[str, Any] | None,
        Keyword("A parameter to change, or a secret, which is never stored.", "K=V", "--param"),
    ] = None
    resume: Annotated[bool, Keyword("Redo only what an interrupted or failed run lacks.")] = False
    jobs: Annotated[int | None, Keyword("Subsets and folds to run at once; by default as before.", "N", least=1)] = None
    cluster: Annotated[str | None, Keyword("Run the jobs on this Dask scheduler.", "ADDRESS")] = None
    out: Annotated[str | Path | None, Keyword("The run folder; by default in the home.", "DIR")] = None
    log: k.Log = True
    observer: Observer | None = None


class Change(NamedTuple):
    what: str
    before: Any
    after: Any


@dataclass
class Rerun:
    """A run and its repetition."""

    original: Run
    run: Run
    setting: list[Change]
    """What differs in the code, the parameters, the data and the libraries."""
    scores: list[Change]
    """The scores that differ, each named as in `de err`."""
    notes: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        changes = {"setting": [c._asdict() for c in self.setting], "scores": [c._asdict() for c in self.scores]}
        original = {"run_id": self.original.run_id, "run_dir": self.original.run_dir, "overall": self.original.overall}
        return self.run.as_json() | {"original": original, "same_scores": not self.scores, "differences": changes}

    def tables(self) -> list[Table]:
        name, before, after = self.original.ranked_by, _scores_by_part(self.original), _scores_by_part(self.run)
        info = (self.run.score_info | self.original.score_info).get(name)
        title = (
            f"{self.run.system.name} again: {info.label if info else name} against the run {short_id(self.original)}"
        )
        scores, digits = Table(title, ["Subset", "Before", "Now", "Difference"]), info.decimals if info else 2
        for part in sorted(before | after, key=lambda part: part == AVERAGE):
            old, new = (shown_score(side.get(part, {}), name) for side in (before, after))
            figures = [old, new, None if old is None or new is None else new - old]
            scores.rows.append([part, *(Cell(figure, digits=digits) for figure in figures)])
        if self.scores:
            scores.captions.append(
                f"Scores differ on {', '.join(dict.fromkeys(c.what.split()[0] for c in self.scores))}."
            )
        else:
            scores.captions.append("All scores are the same." if before else "Neither run has scores.")
        if not self.setting:
            scores.captions.append("Nothing that is recorded of the setting differs.")
            return [scores]
        return [
            scores,
            Table("What differs in the setting", ["Setting", "Before", "Now"], list(map(list, self.setting))),
        ]


@command_taking(RerunRequest)
def rerun(request: RerunRequest) -> Rerun:
    """Make a run again with today's code and data, in the working folder that it had. `Rerun.run` may have failed."""
    original = show(request.run, task=request.task)
    if not original.keywords:
        raise UsageError(
            f"the predictions of {original.run.system.name} were made elsewhere, so there is nothing to run.\n"
            "`sharedtask rescore` scores them again."
        )
    keywords, notes = _keywords(original, request), list(original.notes)
    folder = Path(original.run.provenance.folder if original.run.provenance else ".")
    if not folder.is_dir():
        notes.append(f"Its working folder {folder} is not here, so it ran in this one.")
        folder = Path()
    with contextlib.chdir(folder):
        _check_system_is_here(keywords)
        try:
            again = run(**keywords)
        except RunFailed as failure:
            again = failure.run
    setting = _changes_of_setting(original, show(again))
    return Rerun(original.run, again, setting, _changes_of_scores(original.run, again), notes)


def _keywords(original: Making, request: RerunRequest) -> dict[str, Any]:
    record = original.run
    keywords = {name: value for name, value in original.keywords.items() if name not in _NOT_REPEATED}
    if request.data:
        keywords.pop("dataset", None)
    elif "data" not in keywords:  # the default may be another dataset by now
        keywords["dataset"] = record.dataset
    paths = {"data": request.data, "model": request.model, "out": request.out}
    keywords |= {name: Path(path).absolute() for name, path in paths.items() if path}
    if request.task:
        keywords["task"] = get_task(request.task)
    if isinstance(request.system, str) and is_file_reference(request.system):
        keywords["system"] = str(Path(request.system).absolute())
    elif request.system:
        keywords["system"] = request.system
    elif record.provenance and not record.provenance.code[0].package and "system" in keywords:
        _refuse_class(keywords["system"])
    if not record.provenance and not request.model and _used_a_model(record):
        raise UsageError("this run evaluated a saved model, and did not record which.\nGive it with --model DIR.")
    if request.jobs:
        keywords["jobs"] = request.jobs
    keywords["params"] = _params(original, request.params or {})
    return keywords | {name: getattr(request, name) for name in ("resume", "cluster", "log", "observer")}


def _refuse_class(system: str) -> None:
    """A class that a script gave to `run` is not found by its name, and importing the script would run it again."""
    if not is_file_reference(system):
        raise UsageError(
            f"{system} was given to `run` as a class.\n"
            "Give it again: as `system=` in Python, or with --system FILE.py:CLASS."
        )


def _params(original: Making, given: Mapping[str, Any]) -> dict[str, Any]:
    """A secret is never stored, and MLflow's copy of a record has no command line."""
    system = original.run.system
    stored = original.keywords.get("params", {})
    kept = {key: value for key, value in stored.items() if key not in given and key.rpartition(":")[2] not in given}
    for key, value in kept.items():
        is_digest = "(digest " in str(value) and system.shareable().params.get(key) == value
        if HIDDEN in str(value) or is_digest:
            raise UsageError(f"the run's value of {key} is not stored here.\nGive it again, with --param {key}=VALUE.")
    return kept | dict(given)


def _used_a_model(record: Run) -> bool:
    """The plan of a run without a provenance has a digest of the list of its model's files."""
    folder, no_files = RunFolder(Path(str(record.run_dir))), digest_of("[]")
    return (folder.path / PLAN).is_file() and folder.plan().depends_on.get("the model", no_files) != no_files


def _check_system_is_here(keywords: Mapping[str, Any]) -> None:
    system = keywords.get("system")
    if not isinstance(system, str):
        return
    if is_file_reference(system):
        is_here = file_of(system).is_file()
    else:
        is_here = system in registry().systems(get_task(keywords["task"]))
    if not is_here:
        raise UsageError(
            f"the system {system} is not here.\nInstall it, or give its place with --system FILE.py:CLASS."
        )


def _changes_of_setting(before: Making, after: Making) -> list[Change]:
    old, new = _setting(before), _setting(after)
    if before.run.provenance is None:  # what it did not record cannot be said to differ
        new = {name: value for name, value in new.items() if name in old or name.startswith("Parameter")}
        new |= {name: version for name, version in after.run.versions.items() if name in old}
    elif before.run.provenance.files and after.run.provenance:
        old |= {f"File {name}": digest[:12] for name, digest in before.run.provenance.files.items()}
        new |= {f"File {name}": digest[:12] for name, digest in after.run.provenance.files.items()}
    return _changes(old, new)


def _setting(making: Making) -> dict[str, Any]:
    """With a command line as its digest, since MLflow's copy of a record has no more."""
    run = making.run
    facts: dict[str, Any] = Making(msgspec.structs.replace(run, system=run.system.shareable()), {}).facts()
    for subset, digests in making.digests().items():
        facts |= {f"Data: {subset} {part}": digest and digest[:12] for part, digest in digests.items()}
        facts[f"Replaced in {subset}"] = run.results[subset].replaced or None
    return facts | making.libraries


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Change]:
    names = dict.fromkeys([*before, *after])
    return [Change(name, before.get(name), after.get(name)) for name in names if before.get(name) != after.get(name)]


def _scores_by_part(record: Run) -> dict[str, Scores]:
    return record.subsets | ({AVERAGE: record.overall} if len(record.subsets) > 1 else {})


def _flat_scores(record: Run) -> dict[str, float | None]:
    return {f"{part} {name}": value for part, row in _scores_by_part(record).items() for name, value in row.items()}


def _changes_of_scores(before: Run, after: Run) -> list[Change]:
    """Of the scores that both could have: a metric may have been installed since, and a score attached."""
    computed = {name for name, info in before.score_info.items() if info.metric != OUTSIDE}
    names = computed & after.score_info.keys() if before.subsets and after.subsets else {before.ranked_by}
    changes = _changes(_flat_scores(before), _flat_scores(after))
    return [change for change in changes if change.what.split()[1] in names]
