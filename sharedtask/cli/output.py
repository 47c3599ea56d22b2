"""Results go to standard output; progress and messages go to standard error."""

from __future__ import annotations

import json
import logging
import sys
import threading
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from sharedtask.base.errors import printable
from sharedtask.cli.options import Formats
from sharedtask.results.observer import Observer

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from sharedtask.display.tables import Table
    from sharedtask.results.record import Run

BAR_DELAY_SECONDS = 0.7
LOG_LINE_SECONDS = 30.0
JOBS_IN_A_LINE = 4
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


class _Step(NamedTuple):
    """What a job last reported."""

    done: float = 0
    total: float | None = None
    label: str = ""

    def describe(self, job: str, with_percentage: bool) -> str:
        words = [job, self.label]
        if self.total and with_percentage:
            words.append(f"{self.done / self.total:.0%}")
        elif self.done and not self.total:
            words.append(f"({self.done:,.0f} so far)")
        return printable(" ".join(filter(None, words)))


class Bars(Observer):
    """Progress bars for work that turns out to be long. Without a terminal, a line now and then, if there is news."""

    def __init__(self, on_scored: Callable[[Run], None] = lambda run: None) -> None:
        self.on_scored, self.lock = on_scored, threading.RLock()
        self.display: Progress | None = None
        self.timer: threading.Timer | None = None
        self.rows: dict[str, TaskID] = {}
        self.active: dict[str, _Step] = {}
        self.title, self.done, self.jobs, self.last_line = "", 0, 0, ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._stop()

    def started(self, title: str, jobs: int) -> None:
        self._stop()
        self.title, self.done, self.jobs, self.last_line = title, 0, jobs, ""
        if sys.stderr.isatty():
            self._later(BAR_DELAY_SECONDS, self._show)
        else:
            self._later(LOG_LINE_SECONDS, self._say_line)

    def progress(self, job: str, done: float, total: float | None, label: str) -> None:
        with self.lock:
            previous = self.active.get(job, _Step())
            self.active[job] = _Step(done, total, label)
            # Without a terminal, a step of unknown length is the one kind worth a line of its own.
            if not sys.stderr.isatty() and total is None and label not in ("", previous.label):
                say(f"{job}: {label}")
            if previous.total and not total:  # Rich cannot make a bar's length unknown again
                self._remove_row(job)
            self._refresh(job)

    def finished(self, job: str) -> None:
        with self.lock:
            self.done += 1
            self.active.pop(job, None)
            self._remove_row(job)
            self._refresh(job)

    def scored(self, run: Run) -> None:
        self._stop()
        self.on_scored(run)

    def _later(self, seconds: float, action: Callable[[], None]) -> None:
        def unless_stopped() -> None:
            with self.lock:
                if self.timer is threading.current_thread():
                    action()

        self.timer = threading.Timer(seconds, unless_stopped)
        self.timer.daemon = True
        self.timer.start()

    def _headline(self) -> str:
        return f"{self.title}: {self.done} of {self.jobs} jobs done" if self.jobs > 1 else self.title

    def _say_line(self) -> None:
        doing = [step.describe(job, with_percentage=True) for job, step in self.active.items()]
        if len(doing) > JOBS_IN_A_LINE:
            doing[JOBS_IN_A_LINE:] = [f"{len(doing) - JOBS_IN_A_LINE} more"]
        line = f"{self._headline()}; now {', '.join(doing)}" if doing else self._headline()
        if line != self.last_line and (doing or self.done < self.jobs):
            self.last_line = line
            say(line)
        self._later(LOG_LINE_SECONDS, self._say_line)

    def _show(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(24), TaskProgressColumn()
        self.display = Progress(
            *columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
        )
        self.rows = {"": self.display.add_task("", total=self.jobs)}
        for job in ("", *self.active):
            self._refresh(job)
        self.display.start()

    def _refresh(self, job: str) -> None:
        if not self.display:
            return
        is_visible = self.jobs > 1 or not self.active
        headline = printable(self._headline())
        self.display.update(self.rows[""], description=headline, completed=self.done, visible=is_visible)
        if step := self.active.get(job):
            if job not in self.rows:
                self.rows[job] = self.display.add_task("", total=None)
            description = step.describe(job, with_percentage=False)
            self.display.update(self.rows[job], completed=step.done, total=step.total, description=description)

    def _remove_row(self, job: str) -> None:
        if self.display and job and job in self.rows:
            self.display.remove_task(self.rows.pop(job))

    def _stop(self) -> None:
        with self.lock:
            if self.timer:
                self.timer.cancel()
            if self.display:
                self.display.stop()
            self.timer, self.display, self.active = None, None, {}
