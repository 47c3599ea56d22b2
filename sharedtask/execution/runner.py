"""Doing a run's jobs. Each one's checked predictions are saved as it ends, and a resume starts from those."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.errors import InputError
from sharedtask.execution.job import Job, JobFailed
from sharedtask.execution.plan import Step
from sharedtask.execution.pool import Pool
from sharedtask.files import atomic, read_json, write_json
from sharedtask.folders import RunFolder
from sharedtask.observer import Observer
from sharedtask.record import RUN_FORMAT
from sharedtask.task import Split, Task
from sharedtask.text import TextFile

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


@dataclass
class Runner:
    task: Task
    folder: RunFolder
    pool: Pool
    observer: Observer
    make_job: Callable[[Step], Job]
    expected: Callable[[Step, str], Split]
    """What a step's predictions for a subset are checked against."""

    def run(self, steps: Sequence[Step], title: str) -> list[Outcome]:
        self.observer.started(title, len(steps))
        # One thread more than workers, so that none waits while another's output is checked.
        threads = ThreadPoolExecutor(self.pool.size + 1)
        try:
            return list(threads.map(self._run_step, steps))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def part(self, step: Step, subset: str) -> Path:
        return self.folder.job(step.name) / f"{subset}.output"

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
            if is_saved := (folder / DONE).exists():
                outcome.done = read_json(folder / DONE, Done, RUN_FORMAT)
            else:
                self._perform(step, outcome.done)
            for subset in step.predicts:
                file = TextFile(self.part(step, subset))
                outcome.predictions[subset] = self.task.read_predictions(file, self.expected(step, subset))
            if not is_saved:
                write_json(folder / DONE, outcome.done)
        except JobFailed as failure:
            log = folder / "log.txt"
            outcome.failure = f"{failure}\nIts log: {log}" if log.exists() else str(failure)
        except InputError as refusal:
            (folder / DONE).unlink(missing_ok=True)
            outcome.failure = f"its output was refused: {refusal}"
        self.observer.finished(step.name)
        return outcome

    def _perform(self, step: Step, done: Done) -> None:
        def report(event: tuple[Any, ...]) -> None:
            if event[0] == "progress":
                self.observer.progress(step.name, *event[1:])
            else:
                done.curves.setdefault(event[1], []).append((event[3], event[2]))

        job = self.make_job(step)
        shutil.rmtree(job.folder / MODEL, ignore_errors=True)
        predictions, done.seconds = self.pool.run(job, report)
        for subset in step.predicts:
            with atomic(self.part(step, subset)) as draft:
                self.task.write_predictions(draft, job.inputs[subset], predictions[subset])
