"""The predictions that a job has yielded so far: a line of JSON is appended for each, so `kill -9` loses none."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.files import atomic, writing
from sharedtask.base.fingerprints import Fingerprints, fingerprint, name_of
from sharedtask.base.redaction import redact
from sharedtask.contract.task import Split, Task
from sharedtask.text.text_file import TextFile

JOURNAL = "yielded.jsonl"
"""In a job's folder."""
JOURNAL_FORMAT = 1
_CODE = "<code>/"
"""Stands for the folder of a system's file, which on a cluster is another for each command."""
Report = Callable[[tuple[Any, ...]], None]


@dataclass
class Tally:
    """A system's counters and notes. It passes all other events on."""

    report: Report
    params: Mapping[str, Any]
    """The system's, whose secrets no note may hold."""
    counters: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, event: tuple[Any, ...]) -> None:
        if event[0] not in ("count", "note"):
            self.report(event)
            return
        with self._lock:
            if event[0] == "count":
                self.counters[event[1]] = self.counters.get(event[1], 0) + event[2]
            elif (note := redact(event[1], self.params)) not in self.notes:
                self.notes.append(note)


class Entry(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One line: predictions from row `start` on, and what has happened since the line before."""

    format: int
    subset: str = ""
    start: int = 0
    count: int = 0
    values: list[Any] | None = None
    file: bytes | None = None
    """In the task's own format, where JSON cannot hold the `values`."""
    replaced: int = 0
    used: Fingerprints = {}
    """The files that the job has read."""
    counters: dict[str, float] = {}
    """So far, in all."""
    notes: list[str] = []


class Journal:
    def __init__(
        self, folder: Path, task: Task, tally: Tally, files_used: Callable[[], Iterable[str]], code: Path | None
    ) -> None:
        """`code` is the folder of the system's file. What an earlier attempt saved is kept unless a file changed."""
        self.path, self.task, self.tally, self.files_used, self.code = folder / JOURNAL, task, tally, files_used, code
        self.entries = _read(self.path)
        self.noted_files: set[str] = set()
        self.noted_notes = 0
        used = [pair for entry in self.entries for pair in entry.used.items()]
        if changed := [name for name, before in used if fingerprint(self._path_of(name)) != before]:
            name = changed[0].removeprefix(_CODE)
            tally(("warning", f"{name} has changed, so the predictions that were saved are asked for again."))
            self.entries = []
        for name, amount in (self.entries[-1].counters if self.entries else {}).items():
            tally(("count", name, amount))
        for note in (note for entry in self.entries for note in entry.notes):
            tally(("note", note))
        if self.path.exists():  # without a last line that was cut short
            with atomic(self.path) as draft:
                draft.write_bytes(msgspec.json.Encoder().encode_lines(self.entries))

    def earlier(self, subset: str, rows: Callable[[int, int], Any]) -> tuple[list[Any], int]:
        """The columns that were saved for the subset's first rows, and how many predictions in them were replaced."""
        parts, done, replaced = [], 0, 0
        for entry in self.entries:
            if entry.subset == subset and entry.start == done and entry.count:
                parts.append(self._column(entry, rows(done, done + entry.count)))
                done, replaced = done + entry.count, replaced + entry.replaced
        return parts, replaced

    def add(self, subset: str, start: int, inputs: Any, column: Any, replaced: int) -> None:
        entry = Entry(format=JOURNAL_FORMAT, subset=subset, start=start, count=len(column), replaced=replaced)
        with suppress(SharedTaskError, TypeError, ValueError, AttributeError, OverflowError):
            values = msgspec.json.decode(msgspec.json.encode(list(column)))
            if list(self.task.collect(values, inputs)) == list(column):
                entry.values = values
        if entry.values is None:
            with tempfile.TemporaryDirectory() as scratch:
                self.task.write_predictions(path := Path(scratch, "output"), inputs, column)
                entry.file = path.read_bytes()
        self._append(entry)

    def keep_tally(self) -> None:
        """After a failure: what was counted since the last prediction has been spent too."""
        if self.path.exists():
            self._append(Entry(format=JOURNAL_FORMAT))

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def _append(self, entry: Entry) -> None:
        new = set(self.files_used()) - self.noted_files
        entry.used = {self._name_of(Path(path)): fingerprint(path) for path in sorted(new)}
        entry.counters, entry.notes = dict(self.tally.counters), self.tally.notes[self.noted_notes :]
        self.noted_files |= new
        self.noted_notes += len(entry.notes)
        line = msgspec.json.encode(entry) + b"\n"
        append(self.path, line)
        self.tally(("saved", line))

    def _column(self, entry: Entry, inputs: Any) -> Any:
        if entry.values is not None:
            return self.task.collect(entry.values, inputs)
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, "output")).write_bytes(entry.file or b"")
            return self.task.checked_predictions(TextFile(path), Split(inputs), own=True)

    def _name_of(self, path: Path) -> str:
        if self.code and path.absolute().is_relative_to(self.code):
            return _CODE + path.absolute().relative_to(self.code).as_posix()
        return name_of(path)

    def _path_of(self, name: str) -> Path:
        return self.code / name.removeprefix(_CODE) if self.code and name.startswith(_CODE) else Path(name)


def append(path: Path, line: bytes) -> None:
    with writing(path), path.open("ab") as file:
        file.write(line)


def _read(path: Path) -> list[Entry]:
    """Up to the first line that is damaged, or from a newer release."""
    entries = []
    with suppress(OSError, msgspec.DecodeError):
        for line in path.read_bytes().splitlines():
            if (entry := msgspec.json.decode(line, type=Entry)).format > JOURNAL_FORMAT:
                break
            entries.append(entry)
    return entries
