"""The runs that analysis works on, whether they are in MLflow or in a folder."""

from __future__ import annotations

import logging
import os
import zipfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sharedtask.analysis.labels import short_id
from sharedtask.analysis.significance import Intervals
from sharedtask.data.store import split_names
from sharedtask.errors import InputError, SharedTaskError, UsageError, quote, unknown
from sharedtask.folders import COUNTS, RECORD, RunFolder, pending_marker, read_counts
from sharedtask.record import Run
from sharedtask.registry import registry
from sharedtask.scoring import Counts
from sharedtask.task import Task
from sharedtask.tracking.reading import PREDICTIONS, Logged, logged_runs

log = logging.getLogger("sharedtask")

Reference = str | Path | Run
"""A run's id or its first characters, a system's name for its latest run, a run folder, or what `run` returned."""
_SHORTEST_ID = 6


@dataclass(eq=False)
class Entry:
    run: Run
    logged: Logged | None = None
    """`None` for a run that was given as a folder."""

    @property
    def short_id(self) -> str:
        return short_id(self.run)

    @property
    def intervals(self) -> Intervals:
        return self.logged.intervals if self.logged else Intervals()

    @cached_property
    def counts(self) -> dict[str, Counts]:
        try:
            with self._file(COUNTS, COUNTS) as path:
                return read_counts(path)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"cannot read the counts of the run {self.short_id}: {error}.") from None

    def predictions(self, task: Task, subset: str) -> AbstractContextManager[Path]:
        name = f"{subset}/{task.prediction_names(self.run.split)[0]}"
        return self._file(name, f"{PREDICTIONS}/{name}")

    def _file(self, in_folder: str, in_mlflow: str) -> AbstractContextManager[Path]:
        return self.logged.artifact(in_mlflow) if self.logged else nullcontext(Path(str(self.run.run_dir), in_folder))


@dataclass
class Catalog:
    """A task's logged runs, narrowed by `--split` and `--dataset`. MLflow is opened only if they are asked for."""

    task: Task
    split: str | None = None
    dataset: str | None = None

    @cached_property
    def everything(self) -> list[Entry]:
        if waiting := _waiting(self.task):
            log.warning("left out, since not logged yet: %s.\nLog with `sharedtask sync`.", ", ".join(waiting))
        return [Entry(logged.run, logged) for logged in logged_runs(self.task.name)]

    @cached_property
    def entries(self) -> list[Entry]:
        if self.split not in (None, "train", "dev", "test"):
            raise unknown("split", str(self.split), ("dev", "test"))
        datasets = {entry.run.dataset for entry in self.everything}
        if self.dataset and self.dataset not in {*datasets, *registry().datasets(self.task)} and datasets:
            raise unknown("dataset", self.dataset, datasets, "These have logged runs.")
        wanted = (e for e in self.everything if self.split in (None, e.run.split))
        return [entry for entry in wanted if self.dataset in (None, entry.run.dataset)]

    def find(self, reference: Reference) -> Entry:
        """The run that a user means. It has scores, and is one of this task."""
        entry = self._find(reference)
        run = entry.run
        if run.task != self.task.name:
            raise UsageError(f"{run.system.name} ({entry.short_id}) is a run of {run.task}.\nUse --task {run.task}.")
        if not run.subsets:
            cause = "it failed" if run.failed else f"its {run.split} set had no gold"
            raise InputError(f"the run {entry.short_id} of {run.system.name} has no scores: {cause}.")
        return entry

    def with_id(self, start: str) -> list[Entry]:
        return [e for e in self.everything if len(start) >= _SHORTEST_ID and str(e.run.run_id).startswith(start)]

    def _find(self, reference: Reference) -> Entry:
        if isinstance(reference, Run):
            if not reference.run_dir:
                raise UsageError("this run was not saved.\nGive `score` a `system` or an `out` folder.")
            reference = Path(reference.run_dir)
        is_folder = os.path.isfile(os.path.join(reference, RECORD))  # noqa: PTH113, PTH118 (any text is safe here)
        if isinstance(reference, str) and not (is_folder and os.sep in reference):
            with suppress(SharedTaskError) if is_folder else nullcontext():
                return self._find_logged(reference)
        if not is_folder:
            raise InputError(f"{reference} is not the folder of a run that has ended: it has no {RECORD}.")
        return Entry(RunFolder(Path(reference).absolute()).record())

    def _find_logged(self, name: str) -> Entry:
        if own := [entry for entry in self.entries if entry.run.system.name == name]:
            latest = next((e for e in reversed(own) if e.run.subsets and not e.run.failed), own[-1])
            if latest is not own[-1]:
                log.warning("the latest run of %s failed or has no scores, so this is %s.", name, latest.short_id)
            return latest
        by_id = self.with_id(name)
        if len(by_id) > 1:
            raise UsageError(f"the ids of {len(by_id)} runs start with {quote(name)}.\nGive more of the id.")
        if by_id:
            return by_id[0]
        hint = "Or give a run's id, or its folder if it was not logged."
        raise unknown("logged system or run", name, {entry.run.system.name for entry in self.entries}, hint)


def choose_subsets(task: Task, wanted: str | Sequence[str] | None, available: Sequence[str]) -> list[str]:
    """The named subsets and groups' members, all of which must be available; with no names, all that are."""
    chosen = []
    for name in split_names(wanted):
        chosen += [name] if name in available else task.rules.groups.get(name, [name])
    if strays := [subset for subset in chosen if subset not in available]:
        raise unknown("subset", strays[0], available, "These have scores.")
    return sorted(set(chosen or available))


def _waiting(task: Task) -> list[str]:
    """The systems of the task's saved runs that MLflow has yet to get."""
    names = []
    for marker in pending_marker("any").parent.glob("[!.]*"):
        with suppress(OSError, SharedTaskError):
            run = RunFolder(Path(os.fsdecode(marker.read_bytes()))).record()
            names += [run.system.name] * (run.task == task.name)
    return sorted(set(names))
