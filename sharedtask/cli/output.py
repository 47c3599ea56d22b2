"""Results go to standard output; progress and messages go to standard error."""

from __future__ import annotations

import json
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from sharedtask.base.errors import printable
from sharedtask.cli.options import Formats
from sharedtask.results.observer import Observer

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from sharedtask.display.tables import Table
    from sharedtask.results.record import Run

BAR_DELAY_SECONDS = 0.7
LOG_LINE_SECONDS = 30
_COLOURS = {"error": 31, "warning": 33}


def say(message: str, kind: str = "") -> None:
    """A message on standard error, unwrapped, so that its paths and commands can be copied."""
    label = f"\x1b[1;{_COLOURS[kind]}m{kind}:\x1b[0m " if kind and sys.stderr.isatty() else f"{kind}: " if kind else ""
    print(label + "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def emit(output_format: Formats, value: Any, tables: Iterable[Table]) -> None:
    """Print a result: `value` as JSON, or else its tables."""
    if output_format is Formats.json:
        print(json.dumps(value, indent=2, default=str))
    elif output_format is Formats.table:
        from rich.console import Console

        console = Console(highlight=False)
        for number, table in enumerate(tables):
            console.line(bool(number))
            table.show(console)
    else:
        print("\n".join(getattr(table, output_format)() for table in tables), end="")
    sys.stdout.flush()


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "warning")


class Bars(Observer):
    """Progress bars for work that turns out to be long; a line now and then where there is no terminal."""

    def __init__(self, on_scored: Callable[[Run], None] = lambda run: None) -> None:
        self.on_scored, self.lock = on_scored, threading.RLock()
        self.display: Progress | None = None
        self.timer: threading.Timer | None = None
        self.rows: dict[str, TaskID] = {}
        self.active: dict[str, tuple[float, float | None, str]] = {}
        self.title, self.done, self.jobs, self.last_line = "", 0, 0, 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._stop()

    def started(self, title: str, jobs: int) -> None:
        self._stop()
        self.title, self.done, self.jobs, self.last_line = title, 0, jobs, time.monotonic()
        if sys.stderr.isatty():
            self.timer = threading.Timer(BAR_DELAY_SECONDS, self._show)
            self.timer.start()

    def progress(self, job: str, done: float, total: float | None, label: str) -> None:
        with self.lock:
            previous, self.active[job] = self.active.get(job, (0, None, "")), (done, total, label)
            # Without a terminal, a step of unknown length is the one kind worth a line of its own.
            if not sys.stderr.isatty() and total is None and label not in ("", previous[2]):
                say(f"{job}: {label}")
            self._refresh(job)

    def finished(self, job: str) -> None:
        with self.lock:
            self.done += 1
            self.active.pop(job, None)
            self._refresh(job)

    def scored(self, run: Run) -> None:
        self._stop()
        self.on_scored(run)

    def _show(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        with self.lock:
            if self.timer:
                columns = TextColumn("{task.description}", markup=False), BarColumn(24), TaskProgressColumn()
                self.display = Progress(
                    *columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
                )
                self.rows = {"": self.display.add_task(self.title, total=self.jobs, visible=self.jobs > 1)}
                self.display.start()
                for job in ("", *self.active):
                    self._refresh(job)

    def _refresh(self, job: str) -> None:
        if self.display:
            self.display.update(self.rows[""], completed=self.done, visible=self.jobs > 1 or not self.active)
            if job in self.active:
                done, total, label = self.active[job]
                if job not in self.rows:
                    self.rows[job] = self.display.add_task("", total=None)
                self.display.update(
                    self.rows[job], completed=done, total=total, description=printable(f"{job} {label}")
                )
            elif job and job in self.rows:
                self.display.remove_task(self.rows.pop(job))
        elif not sys.stderr.isatty() and time.monotonic() - self.last_line > LOG_LINE_SECONDS:
            self.last_line = time.monotonic()
            say(f"{self.title}: {self.done} of {self.jobs} jobs done")

    def _stop(self) -> None:
        with self.lock:
            if self.timer:
                self.timer.cancel()
            if self.display:
                self.display.stop()
            self.timer, self.display, self.active = None, None, {}
