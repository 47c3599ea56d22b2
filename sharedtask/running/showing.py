"""`show`: how a run was made."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec

from sharedtask.base.errors import InputError, SharedTaskError, UsageError, quote
from sharedtask.base.files import home
from sharedtask.base.keywords import Keyword, command, keyword_in, keywords_of
from sharedtask.data import keywords as k
from sharedtask.data.store import datasets
from sharedtask.discovery.registry import get_task, registry
from sharedtask.display.tables import Table
from sharedtask.results.labels import as_text, short_id
from sharedtask.results.provenance import Provenance
from sharedtask.results.record import Run
from sharedtask.results.run_folder import RECORD, RunFolder
from sharedtask.running.runs import run as run_command
from sharedtask.tracking.lookup import LoggedRuns, RunReference, StoredRun
from sharedtask.tracking.reading import logged_runs

AnyRun = Annotated[
    RunReference, Keyword("A run's id, a system's name for its latest run, or a run folder.", "RUN", positional=True)
]
_DIGEST_SHOWN = 12


@dataclass
class Making:
    """How a run was made."""

    run: Run
    keywords: dict[str, Any]
    """Those of `run` that make it; none if its predictions were made elsewhere."""
    notes: list[str] = field(default_factory=list)

    @property
    def command(self) -> str:
        return command_line(self.keywords) if self.keywords else ""

    @property
    def libraries(self) -> dict[str, str]:
        """Without a provenance, the few versions that any record has."""
        provenance = self.run.provenance
        return {"python": self.run.versions.get("python", "")} | (
            provenance.libraries if provenance else self.run.versions
        )

    def facts(self) -> dict[str, str]:
        """The setting in words, but for the data's digests and the libraries."""
        run, provenance = self.run, self.run.provenance or Provenance()
        facts = {"Task": f"{run.task} {run.task_version}", "System": run.system.name}
        for number, code in enumerate(provenance.code):
            where = code.file or code.package or "a class without a file"
            facts[f"Builds on {code.system}" if number else "Code"] = where
        facts["Code digest"] = run.system.code_digest[:_DIGEST_SHOWN]
        if git := provenance.git:
            facts |= {"Git repository": git.repository, "Git commit": git.commit}
            facts["Git state"] = "dirty" if git.dirty else "clean"
        facts |= {f"Parameter {name}": as_text(value) for name, value in run.system.params.items()}
        facts |= {f"Option {name}": as_text(value) for name, value in run.options.items()}
        facts |= {
            "Track": run.track,
            "Resources": "; ".join(run.system.resources),
            "Seed": "" if run.seed is None else str(run.seed),
            "Dataset": f"{run.dataset}, {run.split}",
            "Data folder": run.data_dir or "",
            "Trained on": " of ".join(filter(None, [run.train_on, ", ".join(run.train_subsets)])),
            "Training sentences": str(run.train_size or ""),
            "Working folder": provenance.folder,
            "Platform": provenance.platform,
        }
        return {name: value for name, value in facts.items() if value}

    def digests(self) -> dict[str, dict[str, str | None]]:
        """Of each subset's parsed data."""
        return {
            subset: {"inputs": result.inputs_digest, "gold": result.gold_digest, "train": result.train_digest}
            for subset, result in self.run.results.items()
        }

    def as_json(self) -> dict[str, Any]:
        made: dict[str, Any] = msgspec.to_builtins(self.run.provenance or Provenance())
        own = {"command": self.command or None, "keywords": self.keywords, "libraries": self.libraries}
        return self.run.as_json() | made | own | {"digests": self.digests()}

    def tables(self, with_command: bool = True) -> list[Table]:
        run = self.run
        facts = {"Command": self.command} if with_command and self.command else {}
        facts |= self.facts() | {"Run folder": run.run_dir or ""}
        title = f"The run {short_id(run)} of {run.created[:16].replace('T', ' ')} UTC"
        data = Table("Data, by its digests", ["Subset", "Protocol", "Sentences", "Inputs", "Gold", "Train"])
        for subset, digests in self.digests().items():
            shortened = [digest and digest[:_DIGEST_SHOWN] for digest in digests.values()]
            data.rows.append([subset, run.results[subset].protocol, run.results[subset].sentences, *shortened])
        libraries = "Libraries that its fits imported" if run.provenance else "Versions"
        return [
            Table(title, ["Setting", "Value"], list(map(list, facts.items()))),
            data,
            Table(libraries, ["Package", "Version"], list(map(list, self.libraries.items()))),
        ]


@command
def show(run: AnyRun, *, task: k.AnyTask = None) -> Making:
    """How a run was made. The `task` is needed only for a system's name that has runs on several."""
    record = _find(run, task)
    if record.provenance:
        keywords = dict(record.provenance.keywords)
        if "params" not in keywords and record.system.changed_params:  # MLflow's copy has them only here
            keywords["params"] = _changed_params(record)
        return Making(record, keywords)
    if record.seed is None:
        return Making(record, {}, ["Its predictions were made elsewhere, and only scored here."])
    note = (
        "An earlier release made this run, and recorded no command, file, commit or imported libraries. "
        "The command is put together from its record."
    )
    return Making(record, _keywords_from_record(record), [note])


def command_line(keywords: Mapping[str, Any]) -> str:
    """The shell command that means these keywords of `run`."""
    words = ["sharedtask", "run"]
    for name, parameter in keywords_of(run_command).items():
        if name not in keywords or not (keyword := keyword_in(parameter.annotation)):
            continue
        value = keywords[name]
        flag = keyword.flags.partition(" ")[0] or f"--{name.replace('_', '-')}"
        if isinstance(value, bool):
            words.append(flag)
        elif isinstance(value, Mapping):
            words += [word for key, item in value.items() for word in (flag, f"{key}={_as_typed(item)}")]
        else:
            words += [flag, _as_typed(value)]
    return shlex.join(words)


def _as_typed(value: Any) -> str:
    if value is None:
        return "none"
    return ",".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def _find(reference: RunReference, task: k.AnyTask) -> Run:
    """The fullest record of the run."""
    if isinstance(reference, Run):
        return reference
    if task:
        return _record_of(LoggedRuns(get_task(task)).find(reference, scored=False))
    is_folder = os.path.isfile(os.path.join(reference, RECORD))  # noqa: PTH113, PTH118 (any text is safe here)
    is_path = isinstance(reference, Path) or os.sep in reference
    found = {} if is_folder and is_path else _in_any_task(str(reference))
    if len(found) > 1:
        raise UsageError(f"{reference} names runs of {' and '.join(found)}.\nAdd --task.")
    if found:
        return _record_of(*found.values())
    if is_folder:
        return RunFolder(Path(reference).absolute()).record()
    raise InputError(
        f"{quote(str(reference))} is no logged run or system, and no folder with a {RECORD}.\n"
        "Give a run's id, a system's name or a run folder. For a task that is not installed, add --task."
    )


def _in_any_task(name: str) -> dict[str, StoredRun]:
    """By task. One that is not installed is found through the `task.toml` that its runs name."""
    tasks = {task.name: task for task in registry().tasks()}
    for other in {folder.name for folder in (home() / "runs").glob("*")} - tasks.keys():
        with suppress(SharedTaskError, IndexError):
            tasks[other] = get_task(logged_runs(other)[-1].run.task_file)
    found = {}
    for task in tasks.values():
        logged = LoggedRuns(task)
        if logged.called(name) or any(str(entry.run.run_id).startswith(name) for entry in logged.everything):
            with suppress(UsageError):
                found[task.name] = logged.find(name, scored=False)
    return found


def _record_of(entry: StoredRun) -> Run:
    record = entry.folder.record() if entry.folder else entry.run
    record.run_id = entry.run.run_id
    return record


def _changed_params(run: Run) -> dict[str, Any]:
    return {name: run.system.params[name] for name in run.system.changed_params}


def _keywords_from_record(run: Run) -> dict[str, Any]:
    is_wrapped = {"command", "train_command", "label"} <= run.system.params.keys()  # it is logged under its label
    system = "command" if is_wrapped else run.system.name
    keywords: dict[str, Any] = {"task": run.task, "system": system, "data": run.data_dir}
    try:
        task = get_task(run.task)
    except SharedTaskError:
        keywords["task"] = run.task_file
    else:
        # A folder that was given with --data can have a dataset's name. One that is gone has moved with its home.
        named, folder = datasets(task).get(run.dataset), Path(str(run.data_dir))
        if named and (run.sample or named.folder == folder or not folder.exists()):
            keywords |= {"data": None, "dataset": run.dataset}
    subsets = sorted({*run.results, *run.failed, *run.skipped})
    if any(result.protocol == "holdout" for result in run.results.values()):
        keywords["no_dev"] = "holdout"
    elif any("--no-dev is skip" in reason for reason in run.skipped.values()):
        keywords["no_dev"] = "skip"
    keywords |= {
        "subsets": subsets if subsets != run.dataset_subsets else None,
        "params": _changed_params(run),
        "options": run.options,
        "split": run.split,
        "train_on": run.train_on if run.train_on != "train" else None,
        "track": run.track,
        "seed": run.seed,
    }
    return {name: value for name, value in keywords.items() if value}
