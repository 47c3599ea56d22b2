"""Running a plan's fits. Each one's checked predictions are saved as it ends, and a resume starts from those."""

from __future__ import annotations

import logging
import shutil
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.base.errors import InputError, UsageError
from sharedtask.base.files import atomic, read_json, write_json
from sharedtask.base.fingerprints import name_of
from sharedtask.base.progress import Progress
from sharedtask.base.redaction import redact
from sharedtask.results.record import RUN_FORMAT
from sharedtask.results.run_folder import RunFolder
from sharedtask.running.configuration import Configured
from sharedtask.running.planning import MODEL, Fit, Plan
from sharedtask.running.requests import JobsRequest
from sharedtask.running.workers.bases import BASES
from sharedtask.running.workers.collecting import BadOutput
from sharedtask.running.workers.in_process import InProcess
from sharedtask.running.workers.isolation import WRITTEN
from sharedtask.running.workers.job import LOG, WORK, JobFailed
from sharedtask.running.workers.journal import JOURNAL
from sharedtask.running.workers.pool import LocalPool, Pool, cores
from sharedtask.running.workers.sharing import Sharing
from sharedtask.text.text_file import TextFile

log = logging.getLogger("sharedtask")

DONE = "done.json"
DEFAULT_MOST_JOBS = 8
_LONGEST_TIMEOUT = 1e9


class Done(msgspec.Struct):
    """Written last, so a job's folder that has it is whole."""

    format: int = RUN_FORMAT
    seconds: float = 0.0
    curves: dict[str, list[tuple[int, float | None]]] = {}
    replaced: dict[str, int] = {}
    counters: dict[str, float] = {}
    notes: list[str] = []
    libraries: dict[str, str] = {}


@dataclass
class Outcome:
    fit: Fit
    done: Done = field(default_factory=Done)
    predictions: dict[str, Any] = field(default_factory=dict)
    failure: str | None = None
    failure_type: str = ""


@contextmanager
def start_runner(
    request: JobsRequest, configured: Configured, most_fits: int, sharing: Sharing | None = None
) -> Iterator[Runner]:
    """Start the workers. That is best done before the data is read, so that they start up meanwhile."""
    if request.timeout is not None and not 0 < request.timeout < _LONGEST_TIMEOUT:
        raise UsageError("--timeout must be above 0.")
    systems = configured.classes
    jobs = 1 if any(system.serial for system in systems) else request.jobs
    keeps_state = all(system.keeps_state for system in systems)
    progress = request.observer or Progress()
    pool: Pool
    if request.in_process:
        if request.cluster or request.timeout or (request.jobs or 1) > 1:
            raise UsageError("--in-process runs one job at a time, here.\nLeave out --cluster, --timeout and --jobs.")
        pool, progress = InProcess(systems[0]), Progress()  # bars would draw over the debugger's prompt
    elif request.cluster:
        from sharedtask.running.workers.cluster import ClusterPool

        pool = ClusterPool(request.cluster, systems[0], jobs, keeps_state=keeps_state)
    else:
        pool = LocalPool(min(jobs or min(cores(), DEFAULT_MOST_JOBS), most_fits), keeps_state=keeps_state)
    with closing(pool):
        yield Runner(pool, progress, sharing or Sharing(), request.timeout)


@dataclass
class Runner:
    pool: Pool
    progress: Progress
    sharing: Sharing
    timeout: float | None
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    def run(self, plan: Plan, folder: RunFolder) -> list[Outcome]:
        """Do the fits that the folder still lacks. A failed one stops no other."""
        self.progress.started(plan.setup.info.name, len(plan.fits))
        # One thread more than workers, so that none waits while another's output is checked.
        threads = ThreadPoolExecutor(self.pool.size + 1)
        each = map if isinstance(self.pool, InProcess) else threads.map
        try:
            outcomes = list(each(partial(self._outcome, plan, folder), plan.fits))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        for outcome in outcomes:
            job_folder = folder.job(outcome.fit.name)
            if objection := self.sharing.objection(job_folder):
                _forget(job_folder)
                outcome.failure, outcome.failure_type = objection, "SharedFile"
        return outcomes

    def _outcome(self, plan: Plan, folder: RunFolder, fit: Fit) -> Outcome:
        job_folder, task, outcome = folder.job(fit.name), plan.setup.task.for_own_files(), Outcome(fit)
        try:
            is_saved = _is_saved(folder, fit)
            outcome.done = read_json(job_folder / DONE, Done, RUN_FORMAT) if is_saved else self._do(plan, folder, fit)
            for subset in fit.predicts:
                file = TextFile(output_file(folder, fit, subset))
                reader = task.for_subset(subset)
                outcome.predictions[subset] = reader.checked_predictions(file, plan.expected(fit, subset), own=True)
            if not is_saved:
                write_json(job_folder / DONE, outcome.done)
        except JobFailed as failure:
            printed = job_folder / LOG
            outcome.failure = f"{failure}\nIts log: {printed}" if printed.exists() else str(failure)
            outcome.failure_type = failure.kind
            if failure.kind == BadOutput.__name__ and len(plan.fits) > 1:  # the others may take hours yet
                cause = str(failure).partition("\n")[0]
                log.warning("%s has stopped: %s", fit.name, redact(cause, plan.setup.configured.summary()))
        except InputError as refusal:
            _forget(job_folder)
            outcome.failure, outcome.failure_type = f"its output was refused: {refusal}", type(refusal).__name__
        self.progress.finished(fit.name)
        return outcome

    def _do(self, plan: Plan, folder: RunFolder, fit: Fit) -> Done:
        """Have a worker do the fit, and write its predictions."""
        done = Done()

        def report(event: tuple[Any, ...]) -> None:
            if event[0] == "progress":
                self.progress.progress(fit.name, *event[1:])
            elif event[0] == "warning":
                log.warning("%s: %s", fit.name, redact(event[1], plan.setup.configured.summary()))
            elif event[0] == "metric":
                _, name, value, step = event
                done.curves.setdefault(name, []).append((step, value))

        job = replace(plan.job(fit, folder.job(fit.name)), timeout=self.timeout, began_ns=self.sharing.began_ns)
        (job.folder / DONE).unlink(missing_ok=True)
        shutil.rmtree(job.folder / MODEL, ignore_errors=True)
        result = self.pool.run(job, report)
        done.seconds, done.replaced, done.libraries = result.seconds, result.replaced, result.libraries
        done.counters, done.notes = result.counters, result.notes
        if footprint := result.footprint:
            with self._lock:
                self.sharing.add(job.folder, footprint)
                outputs = {name_of(place) for path in map(Path, footprint.written) for place in (path, *path.parents)}
                folder.add_dependencies(footprint.inputs, outputs)
        for subset in fit.predicts:
            with atomic(output_file(folder, fit, subset)) as draft:
                job.task.for_subset(subset).write_predictions(draft, job.inputs[subset], result.predictions[subset])
        return done


def output_file(folder: RunFolder, fit: Fit, subset: str) -> Path:
    return folder.job(fit.name) / f"{subset}.output"


def notes_on_files(plan: Plan, folder: RunFolder) -> list[str]:
    """Where the files are that the system meant for the working folder."""
    for fit in plan.fits:
        if file := next(filter(Path.is_file, (folder.job(fit.name) / WRITTEN).rglob("*")), None):
            return [f"Each fit's files are kept apart from the working folder: see {file}."]
    return []


def tidy(plan: Plan, folder: RunFolder) -> None:
    """Once the run has succeeded, keep only the logs and work folders that hold something."""
    for fit in plan.fits:
        job_folder = folder.job(fit.name)
        shutil.rmtree(job_folder / MODEL, ignore_errors=True)
        _forget(job_folder)
        for subset in fit.predicts:
            output_file(folder, fit, subset).unlink(missing_ok=True)
        with suppress(OSError):
            if not (job_folder / LOG).stat().st_size:
                (job_folder / LOG).unlink()
        inside = sorted((job_folder / WORK / BASES).rglob("*"), reverse=True)
        for empty in (*inside, job_folder / WORK / BASES, job_folder / WORK, job_folder, job_folder.parent):
            with suppress(OSError):
                empty.rmdir()


def _forget(job_folder: Path) -> None:
    """No resume builds on what the job has predicted."""
    for name in (DONE, JOURNAL):
        (job_folder / name).unlink(missing_ok=True)


def _is_saved(folder: RunFolder, fit: Fit) -> bool:
    needed = [folder.job(fit.name) / DONE, *(output_file(folder, fit, subset) for subset in fit.predicts)]
    if fit.saves:
        needed.append(folder.job(fit.name) / MODEL)
    return all(map(Path.exists, needed))
