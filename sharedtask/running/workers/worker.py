"""A worker process. It never sees data: for each job it forks a process, which reads the job and answers.

Jobs come on standard input, answers go to what was standard output, and all that is printed goes to standard error.
"""

from __future__ import annotations

import atexit
import bdb
import errno
import faulthandler
import gc
import importlib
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
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, NoReturn

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.fingerprints import Fingerprints
from sharedtask.running.workers import isolation
from sharedtask.running.workers.footprint import tracing

PROGRESS_INTERVAL = 0.1
_NO_ANSWER, _FAILED, _SUCCEEDED = range(3)
END_OF_LOG = b"\0sharedtask: the job has ended\0\n"


class Mode(NamedTuple):
    """How a worker treats its jobs."""

    threads: int
    keeps_state: bool = False
    """It does all jobs itself, since the system keeps only label-free state between them."""
    forks: bool = sys.platform == "linux"
    """Without forking, it does one job and exits. Forking is unsafe on macOS."""
    overlays: bool = True


class Notice(NamedTuple):
    """What a worker hears of a job. It holds no data."""

    search_path: list[str]
    code: bytes
    """The system and the task, pickled."""
    folder: Path
    own: list[Path]
    """The folders that are the job's business."""
    libraries: list[Path]
    """Where code and downloads are cached. They hold no fit's files, and are costly to fill anew."""
    began_ns: int


class Breakpoint(BaseException):
    """A worker has no terminal for a debugger. It is no `Exception`, so that the system does not catch it."""


class Answers:
    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.lock, self.pid = stream, threading.Lock(), os.getpid()
        self.last_progress = 0.0

    def send(self, event: tuple[Any, ...]) -> None:
        if os.getpid() != self.pid:  # a process that the system forked would garble the stream
            return
        if event[0] == "progress" and any(event[1:]):  # a job's mere start must not hold back its first label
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
    if os.environ.get("PYTHONBREAKPOINT", "") == "":
        sys.breakpointhook = _refuse_breakpoint
    importlib.import_module("sharedtask.running.workers.job")  # while the parent reads the data
    imported = None
    while size := int.from_bytes(_read_exactly(requests, 8), "little"):
        notice: Notice = pickle.loads(_read_exactly(requests, size))
        sys.path[:] = dict.fromkeys([*notice.search_path, *sys.path])
        if mode.keeps_state or not mode.forks:
            goes_on = _serve(requests, answers, mode, notice, {}) and mode.keeps_state
        else:
            imported = _import_for_forking(notice) if imported is None else imported
            if imported is None:
                Answers(answers).send(("cannot fork",))
                return
            goes_on = _in_child(partial(_serve, requests, answers, mode, notice, imported))
        os.write(2, END_OF_LOG)
        if not goes_on:  # what a failure left behind must not reach the next job
            return


def _import_for_forking(notice: Notice) -> Fingerprints | None:
    """Import the system once for all its fits. Returns the files that this read, or `None` if forks would clash.

    They would share a file that the import left open, and lack a thread that it started, as a GPU's driver does.
    """
    from sharedtask.running.workers.job import system_class

    threads, files = _thread_count(), _open_files()
    with tracing(notice.began_ns, notice.own, None) as footprint:
        try:
            system_class(pickle.loads(notice.code)[0])
        except (Exception, SystemExit, Breakpoint):  # the job meets the same fault, and reports it
            return None
    gc.freeze()  # or each fork would copy every page that the collector visits
    is_clean = 0 < _thread_count() <= threads and _open_files() <= files
    return footprint.inputs if is_clean and not (footprint.written or footprint.fresh) else None


def _serve(requests: int, stream: BinaryIO, mode: Mode, notice: Notice, imported: Fingerprints) -> bool:
    """Read one job, do it and answer. Returns whether it succeeded."""
    from sharedtask.running.workers.job import perform

    answers, overlay = Answers(stream), None
    try:
        if mode.overlays and not mode.keeps_state:
            overlay = isolation.make_private(notice.folder, [*notice.own, *notice.libraries])
        with tracing(notice.began_ns, notice.own, overlay) as footprint:
            with os.fdopen(requests, "rb", closefd=False) as request:
                job = pickle.load(request)
            read = footprint.read_so_far or set
            result = perform(job, mode.threads, answers.send, lambda: {*read(), *imported})
        footprint.inputs |= imported
        answers.send(("done", result._replace(footprint=footprint)))
    except BaseException as error:
        traceback.print_exc()
        answers.send(("failed", describe(error), type(error).__name__))
        return False
    return True


def _in_child(serve: Callable[[], bool]) -> bool:
    """Serve in a forked process. If that dies instead, this one dies the same way, which tells the parent how."""
    verdict = mmap.mmap(-1, 1)  # shared with the child, whose exit status the system could set to anything
    if (child := os.fork()) == 0:
        try:
            atexit._clear()  # those so far are this process's, which lives on
            verdict[0] = _SUCCEEDED if serve() else _FAILED
            atexit._run_exitfuncs()
        finally:
            os._exit(0)
    faulthandler.disable()
    signal.signal(signal.SIGABRT, lambda number, frame: os.kill(child, number))  # the time is up
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    signal.signal(signal.SIGABRT, signal.SIG_DFL)
    if verdict[0] == _NO_ANSWER:
        _die(status)
    faulthandler.enable()
    return verdict[0] == _SUCCEEDED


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
    return sum(1 for _ in Path("/proc/self/task").glob("*"))


def _open_files() -> set[Path]:
    return {link.resolve() for link in list(Path("/proc/self/fd").glob("*")) if link.is_file()}


def _refuse_breakpoint(*arguments: Any, **keywords: Any) -> NoReturn:
    raise Breakpoint


def describe(error: BaseException) -> str:
    if isinstance(error, Breakpoint | bdb.BdbQuit):
        frames = traceback.extract_tb(error.__traceback__)
        frame = [frame for frame in frames if frame.filename not in (__file__, bdb.__file__)][-1]
        place = f"{frame.filename}:{frame.lineno}"
        return f"it reached a breakpoint at {place}, and a worker has no terminal.\nAdd --in-process to debug it."
    if isinstance(error, SystemExit):
        return f"the system called sys.exit({error.code!r})."
    if isinstance(error, OSError) and error.errno == errno.EXDEV:
        return f"OSError: {error}\nEach fit has its own working folder: move files out of it with shutil.move."
    return str(error) if isinstance(error, SharedTaskError) else f"{type(error).__name__}: {error}"
