"""The file that `predict --out` is writing. It grows batch by batch in `NAME.partial`, where `--resume` finds it."""

from __future__ import annotations

import os
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.base.errors import UsageError
from sharedtask.base.files import atomic, read_json, write_json, writing
from sharedtask.base.fingerprints import fingerprint
from sharedtask.contract.parts import Batch
from sharedtask.text.compression import packing
from sharedtask.text.text_file import TextFile

DRAFT_FORMAT = 1
_OUTPUT, _PROGRESS, _LOCK = "output", "progress.json", "lock"
_START_AGAIN = "Leave out --resume to start again."


class Done(msgspec.Struct, kw_only=True):
    """Written after each batch is on the disk."""

    format: int = DRAFT_FORMAT
    depends_on: dict[str, str] = {}
    batches: int = 0
    sentences: int = 0
    size: int = 0
    input_mark: str = ""


class InputMarks:
    """Tells whether two commands have read the same input so far. What comes later may have been mended between."""

    def __init__(self, files: Sequence[TextFile]) -> None:
        self.files, self.checksum, self.size = files, 0, 0
        self.whole = ""

    def add(self, block: bytes) -> None:
        self.checksum, self.size = zlib.crc32(block, self.checksum), self.size + len(block)

    def mark(self) -> str:
        if self.size:
            return f"{self.size}:{self.checksum}"
        # The reader opens the files itself, as that of Parquet does.
        self.whole = self.whole or " ".join(fingerprint(file.path) for file in self.files)
        return self.whole


@dataclass
class Draft:
    out: Path
    folder: Path
    done: Done

    def check(self, depends_on: dict[str, str]) -> None:
        """Note what the output depends on. Where some is written already, that must not have changed."""
        before = self.done.depends_on
        changed = [name for name in before | depends_on if before.get(name) != depends_on.get(name)]
        if changed and self.done.batches:
            raise UsageError(f"cannot resume {self.out}: there is a change in {changed[0]}.\n{_START_AGAIN}")
        self.done.depends_on = depends_on

    def skip_done(self, batches: Iterator[tuple[Batch, str]]) -> None:
        """Read past the batches that are written already."""
        mark = ""
        for _ in range(self.done.batches):
            mark = next(batches, (None, "ended"))[1]
        if mark != self.done.input_mark:
            raise UsageError(f"cannot resume {self.out}: the input is not the one that it began with.\n{_START_AGAIN}")

    def add(self, batch: Batch, predictions: Any, input_mark: str) -> None:
        with writing(self.out), (self.folder / _OUTPUT).open("ab") as stream:
            stream.truncate(self.done.size)  # a batch that was cut short
            with packing(stream, self.out) as packed:
                batch.write(packed, predictions)
            stream.flush()
            os.fsync(stream.fileno())
            size = os.fstat(stream.fileno()).st_size
        counts = {"batches": self.done.batches + 1, "sentences": self.done.sentences + len(batch.inputs)}
        self.done = msgspec.structs.replace(self.done, size=size, input_mark=input_mark, **counts)
        write_json(self.folder / _PROGRESS, self.done)

    def finish(self, *, as_parquet: bool) -> None:
        output = self.folder / _OUTPUT
        with writing(self.out), output.open("ab") as stream:
            stream.truncate(self.done.size)
            if not self.done.size:
                with packing(stream, self.out):
                    pass  # an empty compressed file is not empty
        if as_parquet:
            from sharedtask.text.parquet_files import write_parquet

            with atomic(self.out.resolve()) as converted, converted.open("wb") as stream:
                write_parquet(output, stream)
        else:
            with writing(self.out):
                output.replace(self.out.resolve())
        (self.folder / _PROGRESS).unlink(missing_ok=True)


@contextmanager
def open_draft(out: Path, *, resume: bool) -> Iterator[Draft]:
    """The draft stays only if the block fails with some output written."""
    import filelock

    folder = out.resolve().with_name(f"{out.resolve().name}.partial")
    names = [path.name for path in folder.glob("*")]
    if folder.is_file() or any(name not in (_OUTPUT, _LOCK) and not name.endswith(_PROGRESS) for name in names):
        raise UsageError(f"{folder} is in the way of the unfinished output.\nMove it, or choose another --out.")
    lock = filelock.FileLock(folder / _LOCK, timeout=0)
    try:
        with writing(out):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except filelock.Timeout:
                raise UsageError(f"another command is writing {out}.\nWait for it, or choose another --out.") from None
            if not resume:
                (folder / _PROGRESS).unlink(missing_ok=True)
        yield Draft(out, folder, _progress(folder))
    finally:
        if lock.is_locked:
            if not (folder / _PROGRESS).exists():
                shutil.rmtree(folder, ignore_errors=True)
            lock.release()


def _progress(folder: Path) -> Done:
    if not (folder / _PROGRESS).is_file():
        return Done()
    done, output = read_json(folder / _PROGRESS, Done, DRAFT_FORMAT), folder / _OUTPUT
    if not output.is_file() or output.stat().st_size < done.size:
        raise UsageError(f"cannot resume: {output} has lost some of its content.\n{_START_AGAIN}")
    return done
