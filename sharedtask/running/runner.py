"""Doing a run's jobs. Each one's checked predictions are saved as it ends, and a resume starts from those."""

from __future__ import annotations

import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.base.errors import InputError
from sharedtask.base.files import atomic, read_json, write_json
from sharedtask.base.fingerprints import name_of
from sharedtask.base.progress import Observer
from sharedtask.contract.task import Split, Task
from sharedtask.results.record import RUN_FORMAT
from sharedtask.results.run_folder import RunFolder
from sharedtask.running.planning import Step
from sharedtask.running.workers.isolation import WRITTEN
from sharedtask.running.workers.job import Job, JobFailed
from sharedtask.running.workers.pool import Pool
from sharedtask.running.workers.sharing import Sharing
from sharedtask.text.text_file import TextFile

DONE, MODEL = "done.json", "model"


class Done(msgspec.Struct):
    """Written last, so a job's folder that has it is whole."""

    format: int = RUN_FORMAT
    seconds: float = 0.0
    curves: dict[str, list[tuple[int, float | None]]] = {}


@dataclass
class Outcome:
    step: Step
    done: Done = field(default_factory=Done)
    predictions: dict[str, Any] = field(default_factory=dict)
    failure: str | None = None
    failure_type: str = ""


@dataclass
class Runner:
    task: Task
    folder: RunFolder
    pool: Pool
    observer: Observer
    sharing: Sharing
    make_job: Callable[[Step], Job]
    expected: Callable[[Step, str], Split]
    """What a step's predictions for a subset are checked against."""
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    def run(self, steps: Sequence[Step], title: str) -> list[Outcome]:
        self.observer.started(title, len(steps))
        # One thread more than workers, so that none waits while another's output is checked.
        threads = ThreadPoolExecutor(self.pool.size + 1)
        try:
            outcomes = list(threads.map(self._run_step, steps))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        for outcome in outcomes:
            folder = self.folder.job(outcome.step.name)
            if objection := self.sharing.objection(folder):
                (folder / DONE).unlink(missing_ok=True)
                outcome.failure, outcome.failure_type = objection, "SharedFile"
        return outcomes

    def part(self, step: Step, subset: str) -> Path:
        return self.folder.job(step.name) / f"{subset}.output"

    def notes(self, steps: Sequence[Step]) -> list[str]:
        """Where the files are that the system meant for the working folder."""
        for folder in (self.folder.job(step.name) / WRITTEN for step in steps):
            if file := next(filter(Path.is_file, folder.rglob("*")), None):
                return [f"Each fit's files are kept apart from the working folder: see {file}."]
        return []

    def tidy(self, steps: Sequence[Step]) -> None:
        """Once the run has succeeded, keep only the logs and work folders that hold something."""
        for step in steps:
            folder = self.folder.job(step.name)
            shutil.rmtree(folder / MODEL, ignore_errors=True)
            log = folder / "log.txt"
            empty_log = [log] if log.exists() and not log.stat().st_size else []
            for path in (folder / DONE, *empty_log, *(self.part(step, subset) for subset in step.predicts)):
                path.unlink(missing_ok=True)
            for empty in (folder / "work", folder, folder.parent):
                with suppress(OSError):
                    empty.rmdir()

    def _run_step(self, step: Step) -> Outcome:
        folder, outcome = self.folder.job(step.name), Outcome(step)
        try:
            if is_saved := self._is_saved(step):
                outcome.done = read_json(folder / DONE, Done, RUN_FORMAT)
            else:
                self._perform(step, outcome.done)
            for subset in step.predicts:
                file = TextFile(self.part(step, subset))
                outcome.predictions[subset] = self.task.checked_predictions(file, self.expected(step, subset), own=True)
            if not is_saved:
                write_json(folder / DONE, outcome.done)
        except JobFailed as failure:
            log = folder / "log.txt"
            outcome.failure = f"{failure}\nIts log: {log}" if log.exists() else str(failure)
            outcome.failure_type = failure.kind
        except InputError as refusal:
            (folder / DONE).unlink(missing_ok=True)
            outcome.failure = f"its output was refused: {refusal}"
            outcome.failure_type = type(refusal).__name__
        self.observer.finished(step.name)
        return outcome

    def _is_saved(self, step: Step) -> bool:
        folder = self.folder.job(step.name)
        needed = [folder / DONE, *(self.part(step, subset) for subset in step.predicts)]
        return all(map(Path.exists, needed)) and (not step.saves or (folder / MODEL).exists())

    def _perform(self, step: Step, done: Done) -> None:
        def report(event: tuple[Any, ...]) -> None:
            if event[0] == "progress":
                self.observer.progress(step.name, *event[1:])
            else:
                done.curves.setdefault(event[1], []).append((event[3], event[2]))

        job = replace(self.make_job(step), began_ns=self.sharing.began_ns)
        (job.folder / DONE).unlink(missing_ok=True)
        shutil.rmtree(job.folder / MODEL, ignore_errors=True)
        predictions, done.seconds, footprint = self.pool.run(job, report)
        if footprint:
            with self._lock:
                self.sharing.add(job.folder, footprint)
                self.folder.add_dependencies(footprint.inputs, outputs=set(map(name_of, footprint.written)))
        for subset in step.predicts:
            with atomic(self.part(step, subset)) as draft:
                self.task.write_predictions(draft, job.inputs[subset], predictions[subset])
