"""One fit and its predictions. A job holds all that the system gets, and so never the gold of what it predicts."""

from __future__ import annotations

import random
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.random  # which NumPy would otherwise import anew in each forked process

from sharedtask.base.errors import SharedTaskError
from sharedtask.contract.system import Context, System, Training
from sharedtask.contract.task import Task
from sharedtask.discovery.system_files import file_of, load_beside_others, load_system_file, loose_file
from sharedtask.running.workers import bases
from sharedtask.running.workers.bases import JOINT as JOINT
from sharedtask.running.workers.collecting import Collector
from sharedtask.running.workers.footprint import Footprint
from sharedtask.running.workers.journal import Journal, Tally
from sharedtask.running.workers.journal import Report as Report
from sharedtask.running.workers.libraries import imported_libraries

LOG, WORK = "log.txt", "work"
"""In a job's folder."""


class JobFailed(SharedTaskError):
    """The system raised, exited, crashed or ran out of time. `kind` is the type of its exception, if it raised."""

    def __init__(self, message: str, kind: str = "Crash") -> None:
        super().__init__(message)
        self.kind = kind


@dataclass
class Job:
    name: str
    task: Task
    system: type[System] | str
    """The class, or `file.py:Class`."""
    params: dict[str, Any]
    train: dict[str, Training]
    inputs: dict[str, Any]
    folder: Path
    seed: int = 0
    load_from: Path | None = None
    save_to: Path | None = None
    systems: dict[str, type[System] | str] = field(default_factory=dict)
    """Those that it builds on, by the names that it gives."""
    replace_bad: bool = False
    timeout: float | None = None
    began_ns: int = 0
    """When the command began. A file that is newer may be another fit's."""
    search_path: list[str] = field(default_factory=lambda: list(sys.path))

    @property
    def log(self) -> Path:
        return self.folder / LOG

    def for_sending(self) -> Job:
        """A class from a loose file cannot be imported by its name, so it goes as `file.py:Class`."""
        files = {name: isinstance(system, type) and loose_file(system) for name, system in self.systems.items()}
        return replace(self, systems=self.systems | {name: str(loose) for name, loose in files.items() if loose})


class Result(NamedTuple):
    predictions: dict[str, Any]
    seconds: float
    replaced: dict[str, int]
    counters: dict[str, float]
    notes: list[str]
    libraries: dict[str, str]
    """The modules that its process had imported. A pool puts their packages' versions in their place."""
    footprint: Footprint | None = None


def perform(job: Job, threads: int, report: Report, files_used: Callable[[], Iterable[str]] = tuple) -> Result:
    """Do the job in this process. `files_used` lists the files that it has read so far."""
    start = time.perf_counter()
    report(("progress", 0, None, ""))
    tally = Tally(report, job.params)
    code = file_of(job.system).parent if isinstance(job.system, str) else None
    journal = Journal(job.folder, job.task, tally, files_used, code)
    predictions, replaced = {}, {}
    try:
        system = prepare(job, threads, tally)
        for subset, inputs in job.inputs.items():
            bases.turn_to(system, subset, inputs)
            journal.task = job.task.for_subset(subset)
            collector = Collector(journal.task, subset, inputs, job.replace_bad, journal)
            predictions[subset], replaced[subset] = collector.ask(system), collector.replaced
    except BaseException:
        journal.keep_tally()
        raise
    seconds = time.perf_counter() - start
    return Result(predictions, seconds, replaced, tally.counters, tally.notes, imported_libraries())


def prepare(job: Job, threads: int, report: Report) -> System:
    """Build the system, and fit or load it."""
    build = system_class(job.system)
    finder = bases.Finder(job.task, {name: _base_class(system) for name, system in job.systems.items()})
    if isinstance(job.system, str):  # its neighbours come first, also in any process that it spawns
        sys.path.insert(0, str(file_of(job.system).parent))
    random.seed(job.seed)
    np.random.seed(job.seed % 2**32)
    if (torch := sys.modules.get("torch")) is not None:
        torch.manual_seed(job.seed)
    subsets = list(job.train | job.inputs)
    context = Context(
        subset=JOINT if build.joint else subsets[0],
        languages=tuple(dict.fromkeys(language for subset in subsets for language in job.task.languages(subset))),
        inputs=job.inputs if build.joint else job.inputs[subsets[0]],
        work_dir=job.folder / WORK,
        seed=job.seed,
        threads=threads,
        task=job.task,
        report=report,
    )
    system = bases.build(bases.Base(build, job.params), finder, context, job.train, job.load_from)
    if job.save_to:
        bases.save(system, job.save_to)
    return system


def predict(system: System, task: Task, subset: str, inputs: Any, *, replace_bad: bool = False) -> Any:
    """A prepared system's checked predictions. Nothing is saved."""
    bases.turn_to(system, subset, inputs)
    return Collector(task.for_subset(subset), subset, inputs, replace_bad).ask(system)


def system_class(system: type[System] | str) -> type[System]:
    return _load_once(system) if isinstance(system, str) else system


def _base_class(system: type[System] | str) -> type[System]:
    return _load_base_once(system) if isinstance(system, str) else system


_load_once = cache(load_system_file)
_load_base_once = cache(load_beside_others)
