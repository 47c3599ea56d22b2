"""The runs that analysis works on, whether they are in MLflow or in a folder."""

from __future__ import annotations

import logging
import os
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sharedtask.base.errors import InputError, SharedTaskError, UsageError, quote, unknown
from sharedtask.base.files import read_json
from sharedtask.contract.rules import Rules
from sharedtask.contract.task import Task
from sharedtask.data.store import split_names
from sharedtask.results.labels import TEAM, as_word, changed_settings, name_of, short_id
from sharedtask.results.receipt import ranking_submission
from sharedtask.results.record import RUN_FORMAT, Run
from sharedtask.results.run_folder import COUNTS, RECORD, RunFolder, read_counts
from sharedtask.results.scores import Counts
from sharedtask.results.significance import Intervals
from sharedtask.tracking.moved_home import find_folder, pending_folders
from sharedtask.tracking.reading import Logged, logged_runs
from sharedtask.tracking.withholding import PREDICTIONS

log = logging.getLogger("sharedtask")

RunReference = str | Path | Run
"""A run's id or its first characters, a system's name, `team:NAME`, a run folder, or what `run` returned."""
_SHORTEST_ID = 6


class Withheld(InputError):
    """A file that was kept out of MLflow is needed, and is not on this machine."""


@dataclass(eq=False)
class StoredRun:
    """A run with the way to its counts and predictions, in its folder or in MLflow."""

    run: Run
    """Of a logged run, the part of its record that MLflow may have."""
    logged: Logged | None = None
    """`None` for a run that was given as a folder."""

    @property
    def short_id(self) -> str:
        return short_id(self.run)

    @property
    def run_ids(self) -> list[str | None]:
        """In MLflow."""
        return [self.run.run_id]

    @property
    def intervals(self) -> Intervals:
        return self.logged.intervals if self.logged else Intervals()

    @cached_property
    def folder(self) -> RunFolder | None:
        """The run's folder, if it is on this machine."""
        if self.logged is None:
            return RunFolder(Path(str(self.run.run_dir)))
        return find_folder(self.run.id, str(self.run.run_dir))

    def record(self) -> Run:
        """The fullest record there is: the folder's, or else MLflow's."""
        if self.folder:
            return self.folder.record()
        assert self.logged
        with self.logged.artifact(RECORD) as path:
            return read_json(path, Run, RUN_FORMAT)

    @cached_property
    def counts(self) -> dict[str, Counts]:
        """The stored ones. There are none if they were withheld, and the run's folder is elsewhere."""
        try:
            if self.folder and self.logged is None:
                return self.folder.counts()
            # Someone may have rescored the run elsewhere.
            if self.folder and (self.folder.path / COUNTS).is_file() and self.record().subsets == self.run.subsets:
                return self.folder.counts()
            if self.logged is None or COUNTS in self.logged.withheld:
                return {}
            with self.logged.artifact(COUNTS) as path:
                return read_counts(path)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"cannot read the counts of the run {self.short_id}: {error}.") from None

    def predictions(self, task: Task, subset: str) -> AbstractContextManager[Path]:
        if self.folder:
            path = self.folder.predictions(task, subset, self.run.split)
            if self.logged is None or path.is_file():
                return nullcontext(path)
        if self.logged is None or PREDICTIONS in self.logged.withheld:
            raise Withheld(
                f"the predictions of {self.run.system.name} ({self.short_id}) could reveal withheld gold, so they are "
                "only in its run folder, which is not here.\n"
                "Work where it was scored or, if its folder has moved, run `sharedtask sync` on that."
            )
        return self.logged.predictions(subset, task.prediction_names(self.run.split)[0])


@dataclass
class LoggedRuns:
    """A task's logged runs, narrowed by the options below. MLflow is opened only if they are asked for."""

    task: Task
    split: str | None = None
    dataset: str | None = None
    track: str | None = None
    phase: str | None = None
    """Runs that are no submissions belong to every phase."""
    named: dict[str, StoredRun] = field(default_factory=dict, init=False)
    """The run that each system's name was taken to mean."""

    @property
    def notes(self) -> list[str]:
        """Which runs those are. Whoever looks up a name shows this."""
        notes = []
        for name, entry in self.named.items():
            run = entry.run
            made = run.created[:16].replace("T", " ")
            notes.append(f"{name} is the run {entry.short_id} of {made} UTC, on dataset {run.dataset}, {run.split}.")
        return notes

    @cached_property
    def everything(self) -> list[StoredRun]:
        if waiting := _waiting(self.task):
            log.warning("left out, since not logged yet: %s.\nLog with `sharedtask sync`.", ", ".join(waiting))
        return [StoredRun(logged.run, logged) for logged in logged_runs(self.task.name)]

    @cached_property
    def entries(self) -> list[StoredRun]:
        if self.split not in (None, "train", "dev", "test"):
            raise unknown("split", str(self.split), ("dev", "test"))
        datasets = {entry.run.dataset for entry in self.everything}
        if self.dataset and self.dataset not in {*datasets, *self.task.offers.datasets} and datasets:
            raise unknown("dataset", self.dataset, datasets, "These have logged runs.")
        if self.track is not None and self.track not in self.task.rules.tracks:
            raise unknown("track", self.track, self.task.rules.tracks)
        if self.phase is not None and self.phase not in self.task.rules.phases:
            raise unknown("phase", self.phase, self.task.rules.phases)
        return [entry for entry in self.everything if self._is_wanted(entry.run)]

    def _is_wanted(self, run: Run) -> bool:
        if run.receipt and self.phase not in (None, run.receipt.phase):
            return False
        return (
            self.split in (None, run.split) and self.dataset in (None, run.dataset) and self.track in (None, run.track)
        )

    def called(self, name: str) -> list[StoredRun]:
        """All runs of a system or a team, oldest first. As in a label, settings narrow them: `mfr train_size=100`."""
        if own := self._with_name(name):
            return own
        system, *words = name.split() or [""]
        return [entry for entry in self._with_name(system) if _settings(entry.run).issuperset(words)]

    def _with_name(self, name: str) -> list[StoredRun]:
        """A system's name is never taken for a team's, but a team needs its prefix only where a system has its name."""
        if own := [entry for entry in self.entries if name_of(entry.run) == name]:
            return own
        wanted = name.removeprefix(TEAM)
        return [
            entry
            for entry in self.entries
            if entry.run.receipt and wanted in (entry.run.receipt.team, entry.run.system.name)
        ]

    def find(self, reference: RunReference, *, scored: bool = True) -> StoredRun:
        """The run of this task that a user means. One to hand in need not be `scored`."""
        entry = self._find(reference, scored)
        run = entry.run
        if run.task != self.task.name:
            raise UsageError(f"{run.system.name} ({entry.short_id}) is a run of {run.task}.\nUse --task {run.task}.")
        if scored and not run.subsets:
            cause = "it failed" if run.failed else f"its {run.split} set had no gold"
            raise InputError(f"the run {entry.short_id} of {run.system.name} has no scores: {cause}.")
        return entry

    def _find(self, reference: RunReference, scored: bool) -> StoredRun:
        if isinstance(reference, Run):
            if not reference.run_dir:
                raise UsageError("this run was not saved.\nGive `score` a `system` or an `out` folder.")
            reference = Path(reference.run_dir)
        is_folder = os.path.isfile(os.path.join(reference, RECORD))  # noqa: PTH113, PTH118 (any text is safe here)
        if isinstance(reference, str) and not (is_folder and os.sep in reference):
            with suppress(SharedTaskError) if is_folder else nullcontext():
                return self._find_logged(reference, scored)
        if not is_folder:
            raise InputError(f"{reference} is not the folder of a run that has ended: it has no {RECORD}.")
        return StoredRun(RunFolder(Path(reference).absolute()).record())

    def _find_logged(self, name: str, scored: bool) -> StoredRun:
        if own := self.called(name):
            self.named[name] = self._meant(name, own, scored)
            return self.named[name]
        by_id = []
        if len(name) >= _SHORTEST_ID:
            by_id = [entry for entry in self.everything if str(entry.run.run_id).startswith(name)]
        if len(by_id) > 1:
            raise UsageError(f"the ids of {len(by_id)} runs start with {quote(name)}.\nGive more of the id.")
        if by_id:
            return by_id[0]
        systems = {name_of(entry.run) for entry in self.entries}
        hint = "a run's id, or its folder if it was not logged."
        if self.split:
            raise unknown(
                f"system with a logged {self.split} run", name, systems, f"Run it on {self.split}, or give {hint}"
            )
        raise unknown("logged system or run", name, systems, f"Or give {hint}")

    def _meant(self, name: str, own: Sequence[StoredRun], scored: bool) -> StoredRun:
        """A system's latest run, or the submission of a team that ranks. A trial counts only if there is no other."""
        present = [entry for entry in own if not entry.run.withdrawn] or own
        real = [entry for entry in present if not entry.run.is_trial] or present
        usable = [entry for entry in real if not entry.run.failed and (entry.run.subsets or not scored)]
        if not (usable or scored):
            raise InputError(f"every logged run of {name} here has failed.\nRun it again, or give a run's id.")
        if usable and usable[-1].run.receipt:
            return ranking_entry(self.task.rules, in_latest_phase(usable)) or usable[-1]
        latest = (usable or real)[-1]
        if latest is not real[-1]:
            log.warning("the latest run of %s failed or has no scores, so this is %s.", name, latest.short_id)
        return latest


def in_latest_phase(entries: Sequence[StoredRun]) -> list[StoredRun]:
    """Without the submissions to other phases than that of the last one received."""
    receipts = [entry.run.receipt for entry in entries if entry.run.receipt]
    last = max(receipts, key=lambda receipt: (not receipt.late, receipt.time), default=None)
    return [entry for entry in entries if not (entry.run.receipt and last) or entry.run.receipt.phase == last.phase]


def ranking_entry(rules: Rules, entries: Iterable[StoredRun], subset: str | None = None) -> StoredRun | None:
    """Of one team's submissions to one phase, the one that ranks: on the average, or where each subset ranks, on that.

    One that has every subset goes before those that have not, unless it is late.
    """
    present = [entry for entry in entries if entry.run.receipt and not entry.run.withdrawn]
    in_time = [entry for entry in present if entry.run.receipt and not entry.run.receipt.late] or present
    whole = [entry for entry in in_time if subset or entry.run.complete] or in_time
    receipt = whole[0].run.receipt if whole else None
    if receipt is None:
        return None
    select = rules.phases[receipt.phase].select if receipt.phase in rules.phases else "last"

    def score(run: Run) -> float | None:
        return (run.results[subset].scores if subset else run.overall).get(run.ranked_by)

    chosen = ranking_submission([entry.run for entry in whole], select, score)
    return next(entry for entry in whole if entry.run is chosen)


def choose_subsets(task: Task, wanted: str | Sequence[str] | None, available: Sequence[str]) -> list[str]:
    """The named subsets and groups' members, all of which must be available; with no names, all that are."""
    chosen = []
    for name in split_names(wanted):
        chosen += [name] if name in available else task.rules.groups.get(name, [name])
    if strays := [subset for subset in chosen if subset not in available]:
        raise unknown("subset", strays[0], available, "These have scores.")
    return sorted(set(chosen or available))


def _settings(run: Run) -> set[str]:
    """Every word that a label of the run can have."""
    settings = {"seed": run.seed, "train_size": run.train_size or "all"} | run.system.params | changed_settings(run)
    return {as_word(name, value) for name, value in settings.items()}


def _waiting(task: Task) -> list[str]:
    """The systems of the task's saved runs that MLflow has yet to get."""
    runs = (folder.record() for folder in pending_folders())
    return sorted({run.system.name for run in runs if run.task == task.name})
