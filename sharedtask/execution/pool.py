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
from typing import Protocol

import cloudpickle

from sharedtask.errors import SharedTaskError
from sharedtask.execution.group import ProcessGroup
from sharedtask.execution.job import Job, JobFailed, Report, Result
from sharedtask.files import writing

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


class Worker:
    def __init__(self, threads: int) -> None:
        command = [
            sys.executable,
            "-P",
            "-u",
            "-c",
            "from sharedtask.execution.worker import main; main()",
            str(threads),
        ]
        environment = {"PYTHONHASHSEED": "0", "PYTHONIOENCODING": "utf-8"} | dict(os.environ) | thread_limits(threads)
        self.group = ProcessGroup(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self.process = self.group.process
        self.usable, self.busy, self.timed_out = True, False, False

    def run(self, job: Job, report: Report) -> Result:
        with writing(job.folder):
            job.folder.mkdir(parents=True, exist_ok=True)
            job.log.touch()
        timer = threading.Timer(job.timeout or 0, self._time_out)
        if job.timeout:
            timer.start()
        self.busy, self.usable = True, False
        try:
            with suppress(BrokenPipeError, ValueError):  # the answer, or the lack of one, says why it stopped reading
                self._send(job)
            while (event := pickle.load(self.process.stdout))[0] not in ("done", "failed"):
                report(event)
        except (EOFError, pickle.UnpicklingError, ValueError):
            raise JobFailed(self._cause_of_death(job)) from None
        finally:
            timer.cancel()
        self.busy = False
        if event[0] == "failed":
            with suppress(OSError), job.log.open("a", encoding="utf-8", errors="backslashreplace") as log:
                log.write(event[2])
            raise JobFailed(event[1])
        self.usable = not self.timed_out
        return event[1]  # type: ignore[no-any-return]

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

    def _send(self, job: Job) -> None:
        pickle.dump((job.log, job.search_path), self.process.stdin)
        try:
            cloudpickle.dump(job, self.process.stdin)
        except (pickle.PicklingError, TypeError) as error:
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


class LocalPool:
    """Workers that share this machine's cores. One whose job failed is replaced."""

    def __init__(self, size: int, threads: int | None = None) -> None:
        self.size, self.threads = size, threads or max(1, cores() // size)
        self.lock, self.closed = threading.Lock(), False
        self.workers = [Worker(self.threads) for _ in range(size)]
        self.idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in self.workers:
            self.idle.put(worker)

    def run(self, job: Job, report: Report) -> Result:
        worker = self.idle.get()
        try:
            with self.lock:
                if self.closed:
                    raise SharedTaskError("the run was interrupted.")
                if not worker.usable:
                    worker.close()
                    self.workers.remove(worker)
                    self.workers.append(worker := Worker(self.threads))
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
