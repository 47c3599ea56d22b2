"""A worker process. It never sees data: for each job it forks a process, which reads the job and answers.

Jobs come on standard input, answers go to what was standard output, and all that is printed goes to standard error.
"""

from __future__ import annotations

import atexit
import faulthandler
import mmap
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, NoReturn

from sharedtask.base.errors import SharedTaskError
from sharedtask.running.workers import isolation

if TYPE_CHECKING:
    from sharedtask.running.workers.job import Job

PROGRESS_INTERVAL = 0.1
END_OF_LOG = b"\0sharedtask: the job has ended\0\n"


class Mode(NamedTuple):
    """How a worker treats its jobs."""

    threads: int
    keeps_state: bool = False
    """It does all jobs itself, since the system keeps only label-free state between them."""
    forks: bool = True
    """Without forking, it does one job and exits."""
    overlays: bool = True


class Answers:
    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.lock, self.pid = stream, threading.Lock(), os.getpid()
        self.last_progress = 0.0

    def send(self, event: tuple[Any, ...]) -> None:
        if os.getpid() != self.pid:  # a process that the system forked would garble the stream
            return
        if event[0] == "progress":
            if time.monotonic() - self.last_progress < PROGRESS_INTERVAL:
                return
            self.last_progress = time.monotonic()
        message = pickle.dumps(event, pickle.HIGHEST_PROTOCOL)
        with self.lock:
            self.stream.write(message)
            self.stream.flush()


def main() -> None:
    mode = Mode(int(sys.argv[1]), *(flag == "True" for flag in sys.argv[2:]))
    del sys.argv[1:]
    if mode.overlays and not mode.keeps_state:
        isolation.gain_right_to_mount()  # before NumPy starts its threads
    # The system must be able to use the standard streams without touching the conversation with the parent.
    requests, answers = os.dup(0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    from sharedtask.running.workers.job import system_class

    usual_threads, can_fork = _thread_count(), None
    while size := int.from_bytes(_read_exactly(requests, 8), "little"):
        search_path, code = pickle.loads(_read_exactly(requests, size))
        sys.path[:] = dict.fromkeys([*search_path, *sys.path])
        with suppress(Exception, SystemExit):  # the job meets the same fault, and reports it
            system_class(pickle.loads(code)[0])
        if can_fork is None:
            # Threads that an import started, as a GPU's driver does, would be missing in a forked process.
            can_fork = mode.forks and not mode.keeps_state and 0 < _thread_count() <= usual_threads
        goes_on = can_fork or mode.keeps_state

        def serve(goes_on: bool = goes_on) -> bool:
            return _serve(requests, Answers(answers), mode, goes_on)

        succeeded = _in_child(serve) if can_fork else serve()
        os.write(2, END_OF_LOG)
        if not (succeeded and goes_on):  # what a failure left behind must not reach the next job
            return


def _serve(requests: int, answers: Answers, mode: Mode, goes_on: bool) -> bool:
    """Read one job, do it and answer. Returns whether it succeeded."""
    from sharedtask.running.workers.footprint import tracing
    from sharedtask.running.workers.job import perform

    try:
        with os.fdopen(requests, "rb", closefd=False) as stream:
            job: Job = pickle.load(stream)
        own = [path for path in (job.folder, job.load_from, job.save_to, job.cache_dir) if path]
        overlay = None
        if mode.overlays and not mode.keeps_state:
            overlay = isolation.make_private(job.folder, [*own, *_libraries(job)])
        with tracing(job.began_ns, own, overlay) as footprint:
            result = perform(job, mode.threads, answers.send)
        answers.send(("done", result._replace(footprint=footprint), goes_on))
    except BaseException as error:
        traceback.print_exc()
        answers.send(("failed", _describe(error), type(error).__name__))
        return False
    return True


def _libraries(job: Job) -> list[Path]:
    """Folders in which code and downloads are cached. They hold no fit's files, and are costly to fill anew."""
    from sharedtask.running.workers.footprint import library_caches

    package = None if isinstance(job.system, str) else sys.modules.get(job.system.__module__.partition(".")[0])
    return [Path(sys.prefix), *library_caches(), *map(Path, getattr(package, "__path__", ()))]


def _in_child(serve: Callable[[], bool]) -> bool:
    """Serve in a forked process. If that dies instead, this one dies the same way, which tells the parent how."""
    succeeded = mmap.mmap(-1, 1)
    if (child := os.fork()) == 0:
        try:
            atexit._clear()  # those so far are this process's, which lives on
            succeeded[0] = 1 + serve()
            atexit._run_exitfuncs()
        finally:
            os._exit(0)
    faulthandler.disable()
    signal.signal(signal.SIGABRT, lambda number, frame: os.kill(child, number))  # the time is up
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    signal.signal(signal.SIGABRT, signal.SIG_DFL)
    if not succeeded[0]:
        _die(status)
    faulthandler.enable()
    return succeeded[0] == 2


def _die(status: int) -> NoReturn:
    if status < 0:
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


def _read_exactly(descriptor: int, size: int) -> bytes:
    """Without a buffer, which would take in the start of the job's data."""
    data = bytearray()
    while len(data) < size and (more := os.read(descriptor, size - len(data))):
        data += more
    return bytes(data)


def _thread_count() -> int:
    """0 where it cannot be known: on macOS, where forking is unsafe anyway, and on Windows."""
    return sum(1 for _ in Path("/proc/self/task").glob("*"))


def _describe(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"the system called sys.exit({error.code!r})."
    return str(error) if isinstance(error, SharedTaskError) else f"{type(error).__name__}: {error}"
