"""A worker process: it reads pickled jobs from standard input, and answers on what was standard output."""

import faulthandler
import os
import pickle
import sys
import threading
import time
import traceback
from typing import Any, BinaryIO

from sharedtask.errors import SharedTaskError
from sharedtask.execution.job import perform

PROGRESS_INTERVAL = 0.1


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
    threads = int(sys.argv.pop())
    # The system must be able to use the standard streams without touching the conversation with the parent.
    requests, answers = os.fdopen(os.dup(0), "rb"), Answers(os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    while requests.peek(1):
        log, search_path = pickle.load(requests)
        sys.path[:] = dict.fromkeys([*search_path, *sys.path])
        with open(log, "ab") as stream:  # noqa: PTH123
            os.dup2(stream.fileno(), 1)
            os.dup2(stream.fileno(), 2)
        try:
            answers.send(("done", perform(pickle.load(requests), threads, answers.send)))
        except BaseException as error:
            answers.send(("failed", _describe(error), traceback.format_exc()))
            return  # what the failure left behind must not reach the next job


def _describe(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"the system called sys.exit({error.code!r})."
    return str(error) if isinstance(error, SharedTaskError) else f"{type(error).__name__}: {error}"
