"""One fit and its predictions. A job holds all that the system gets, and so never the gold of what it predicts."""

from __future__ import annotations

import random
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.random  # which NumPy would otherwise import anew in each forked process

from sharedtask.base.errors import InputError, SharedTaskError
from sharedtask.contract.system import Context, System, Training
from sharedtask.contract.task import Task
from sharedtask.discovery.system_files import load_system_file
from sharedtask.running.workers.footprint import Footprint
from sharedtask.text.columns import Column

JOINT = "all"
LOG, WORK = "log.txt", "work"
"""In a job's folder."""
Report = Callable[[tuple[Any, ...]], None]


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
    timeout: float | None = None
    began_ns: int = 0
    """When the command began. A file that is newer may be another fit's."""
    search_path: list[str] = field(default_factory=lambda: list(sys.path))

    @property
    def log(self) -> Path:
        return self.folder / LOG


class Result(NamedTuple):
    predictions: dict[str, Any]
    seconds: float
    footprint: Footprint | None = None


def perform(job: Job, threads: int, report: Report) -> Result:
    """Do the job in this process."""
    start = time.perf_counter()
    report(("progress", 0, None, ""))
    system = prepare(job, threads, report)
    predictions = {subset: predict(system, job.task, subset, inputs) for subset, inputs in job.inputs.items()}
    return Result(predictions, time.perf_counter() - start)


def prepare(job: Job, threads: int, report: Report) -> System:
    """Build the system, and fit or load it."""
    build = system_class(job.system)
    if isinstance(job.system, str):  # its neighbours come first, also in any process that it spawns
        sys.path.insert(0, str(Path(job.system.rpartition(":")[0]).parent))
    random.seed(job.seed)
    np.random.seed(job.seed % 2**32)
    if (torch := sys.modules.get("torch")) is not None:
        torch.manual_seed(job.seed)
    system = build(**job.params)
    subsets = list(job.train | job.inputs)
    context = Context(
        subset=JOINT if system.joint else subsets[0],
        languages=tuple(dict.fromkeys(language for subset in subsets for language in job.task.languages(subset))),
        inputs=job.inputs if system.joint else job.inputs[subsets[0]],
        work_dir=job.folder / WORK,
        seed=job.seed,
        threads=threads,
        task=job.task,
        report=report,
    )
    context.work_dir.mkdir(parents=True, exist_ok=True)
    object.__setattr__(system, "context", context)  # also on a frozen dataclass
    if job.load_from:
        system.load(job.load_from)
    else:
        system.fit(job.train if system.joint else job.train[subsets[0]])
    if job.save_to:
        job.save_to.mkdir(parents=True, exist_ok=True)
        system.save(job.save_to)
    return system


def predict(system: System, task: Task, subset: str, inputs: Any) -> Any:
    context = replace(system.context, subset=subset, languages=task.languages(subset), inputs=inputs)
    object.__setattr__(system, "context", context)
    output = system.predict(inputs) if len(inputs) else []
    if not isinstance(output, Iterable) or isinstance(output, str | Mapping):
        raise InputError(f"predict returned {type(output).__name__}.\nReturn a list with one prediction per input.")
    listed = output if isinstance(output, Column) else list(output)
    if len(listed) != len(inputs):
        raise InputError(f"predict got {len(inputs)} sentences and returned {len(listed)}.\nReturn one for each.")
    return task.collect(listed, inputs)


def system_class(system: type[System] | str) -> type[System]:
    return _load_once(system) if isinstance(system, str) else system


@cache
def _load_once(reference: str) -> type[System]:
    return load_system_file(reference)
