"""Worker processes that last for a command, and never longer."""

from __future__ import annotations

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Protocol

import cloudpickle

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.files import cache_folder, writing
from sharedtask.base.processes import ProcessGroup
from sharedtask.base.redaction import HIDDEN, secrets_of
from sharedtask.running.workers import isolation
from sharedtask.running.workers.footprint import library_caches
from sharedtask.running.workers.job import Job, JobFailed, Report, Result
from sharedtask.running.workers.libraries import versions_of
from sharedtask.running.workers.worker import END_OF_LOG, Mode, Notice

THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR", "RAYON")
EXIT_SECONDS = 3


class Pool(Protocol):
    size: int

    def run(self, job: Job, report: Report) -> Result:
        """Raises `JobFailed`. Up to `size` threads call this at once."""

    def close(self) -> None: ...


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_limits(threads: int) -> dict[str, str]:
    return {f"{library}_NUM_THREADS": str(threads) for library in THREAD_VARIABLES}


class _CannotFork(Exception):
    """The system's module leaves something that forked processes cannot share."""


class Worker:
    """The parent's end of a worker process."""

    def __init__(self, mode: Mode) -> None:
        command = [
            sys.executable,
            "-P",
            "-u",
            "-c",
            f"from {type(mode).__module__} import main; main()",
            *map(str, mode),
        ]
        # The hash seed is ours even where one is set, as Dask does: it decides the order of a set of strings.
        environment = {"PYTHONIOENCODING": "utf-8"} | dict(os.environ) | {"PYTHONHASHSEED": "0"}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.group = ProcessGroup(command, env=environment | thread_limits(mode.threads), **pipes)
        self.mode, self.process = mode, self.group.process
        self.usable, self.busy, self.timed_out = True, False, False

    def run(self, job: Job, report: Report) -> Result:
        with writing(job.folder):
            job.folder.mkdir(parents=True, exist_ok=True)
            job.log.touch()
        isolation.clean_up(job.folder)  # after a command that was killed
        logging = threading.Thread(target=_copy_log, args=(self.process.stderr, job), daemon=True)
        logging.start()
        timer = threading.Timer(job.timeout or 0, self._time_out)
        if job.timeout:
            timer.start()
        self.busy, self.usable = True, False
        try:
            with suppress(OSError, ValueError):  # the answer, or the lack of one, says why it stopped reading
                self._send(job)
            while (event := pickle.load(self.process.stdout))[0] not in ("done", "failed", "cannot fork"):
                report(event)
        except (EOFError, pickle.UnpicklingError, ValueError):
            raise JobFailed(self._cause_of_death(job), "Timeout" if self.timed_out else "Crash") from None
        finally:
            timer.cancel()
            logging.join(EXIT_SECONDS)
            isolation.clean_up(job.folder)
        self.busy = logging.is_alive()
        if event[0] == "failed":
            raise JobFailed(*event[1:])
        if event[0] == "cannot fork":
            raise _CannotFork
        goes_on = self.mode.forks or self.mode.keeps_state
        self.usable = goes_on and not (self.timed_out or self.busy)
        result: Result = event[1]
        return result._replace(libraries=versions_of(result.libraries))

    def dismiss(self) -> None:
        """Let an idle worker exit by itself, and stop a busy one."""
        if self.busy:
            self.process.kill()
        with suppress(OSError):
            self.process.stdin.close()

    def close(self) -> None:
        self.dismiss()
        self.group.close(EXIT_SECONDS)
        self.process.stdout.close()
        self.process.stderr.close()

    def _send(self, job: Job) -> None:
        """First the notice, for the worker; then the job, which only the process that does it reads."""
        try:
            notice = pickle.dumps(_notice_of(job))
            self.process.stdin.write(len(notice).to_bytes(8, "little") + notice)
            cloudpickle.dump(job.for_sending(), self.process.stdin)
        except (pickle.PicklingError, TypeError) as error:
            self.process.kill()
            raise JobFailed(f"the system cannot be sent to a worker ({error}).\nPut it in a file.") from None
        self.process.stdin.flush()

    def _time_out(self) -> None:
        self.timed_out = True
        # The fault handler writes where the system hangs to its log, and then lets the signal end it.
        self.process.send_signal(signal.SIGABRT if os.name == "posix" else signal.SIGTERM)
        threading.Timer(1, self.process.kill).start()

    def _cause_of_death(self, job: Job) -> str:
        self.group.close(EXIT_SECONDS)
        status = self.process.returncode
        if self.timed_out:
            return f"the system was stopped at the --timeout of {job.timeout:g} s."
        if status < 0:
            hint = " That often means that memory ran out: try --jobs 1." if status == -9 else ""
            return f"the system's process died of signal {-status} ({signal.strsignal(-status)}).{hint}"
        return f"the system's process exited with status {status}."


def _notice_of(job: Job) -> Notice:
    classes = [system for system in (job.system, *job.systems.values()) if not isinstance(system, str)]
    packages = [sys.modules.get(system.__module__.partition(".")[0]) for system in classes]
    code_folders = [Path(folder) for package in packages for folder in getattr(package, "__path__", ())]
    return Notice(
        search_path=job.search_path,
        code=cloudpickle.dumps((job.system, job.task)),
        folder=job.folder,
        own=[path for path in (job.folder, job.load_from, job.save_to, cache_folder()) if path],
        libraries=[Path(sys.prefix), *library_caches(), *code_folders],
        began_ns=job.began_ns,
    )


def _copy_log(printed: BinaryIO, job: Job) -> None:
    """Write what the worker prints during a job to its log. Secrets are masked before they reach the disk."""
    secrets, rest, has_ended = [os.fsencode(secret) for secret in secrets_of(job.params)], b"", False
    while not has_ended:
        try:
            more = os.read(printed.fileno(), 2**16)
        except (OSError, ValueError):  # the worker was closed
            more = b""
        text, end, _ = (rest + more).partition(END_OF_LOG)
        has_ended = bool(end or not more)
        for secret in secrets:
            text = text.replace(secret, HIDDEN.encode())
        # The start of a line waits for its end, since it may end in the start of a secret.
        whole = len(text) if has_ended else max(text.rfind(b"\n") + 1, text.rfind(b"\r") + 1, len(text) - 2**16)
        rest = text[whole:]
        if whole:
            with suppress(OSError), job.log.open("ab") as log:  # a full disk must not block the system
                log.write(text[:whole])


class LocalPool:
    """Workers that share this machine's cores. One that can take no more jobs is replaced."""

    def __init__(self, size: int, *, keeps_state: bool, threads: int | None = None) -> None:
        self.size, self.mode = size, Mode(threads or max(1, cores() // size), keeps_state)
        self.lock, self.closed = threading.Lock(), False
        self.workers = [Worker(self.mode) for _ in range(size)]
        self.idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in self.workers:
            self.idle.put(worker)

    def run(self, job: Job, report: Report) -> Result:
        while True:
            try:
                return self._run_on_idle_worker(job, report)
            except _CannotFork:
                self.mode = self.mode._replace(forks=False)

    def _run_on_idle_worker(self, job: Job, report: Report) -> Result:
        worker = self.idle.get()
        try:
            with self.lock:
                if self.closed:
                    raise SharedTaskError("the run was interrupted.")
                if not worker.usable or worker.mode != self.mode:
                    worker.close()
                    self.workers.remove(worker)
                    self.workers.append(worker := Worker(self.mode))
                worker.busy = True
            return worker.run(job, report)
        finally:
            self.idle.put(worker)

    def close(self) -> None:
        with self.lock:
            self.closed = True
            for worker in self.workers:
                worker.dismiss()
            for worker in self.workers:
                worker.close()
