"""Reading text files as people save them."""

from __future__ import annotations

import codecs
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import webencodings

from sharedtask.errors import InputError, UsageError, quote

MAX_FILE_BYTES = 2**31
MAX_LINE_CHARACTERS = 2**24
BLOCK_BYTES = 2**21


@dataclass(frozen=True)
class TextFile:
    """A text file, or standard input if the path is `-`. A byte-order mark overrides `encoding`."""

    path: Path
    encoding: str = "utf-8"
    label: str = ""
    """What messages call it, if not by its path."""
    started: Iterator[str] | None = field(default=None, compare=False, repr=False)
    longest_line: int | None = None
    """In place of the usual limit, for a format that is often written on one line."""
    notes: list[str] = field(default_factory=list, compare=False, repr=False)
    """What readers inferred about it, each with its name in front. Copies made by `peek` share the list."""

    def __str__(self) -> str:
        return self.label or ("standard input" if self.is_pipe else str(self.path))

    @property
    def is_pipe(self) -> bool:
        return str(self.path) == "-"

    def error(self, line: int | None, cause: str, remedy: str) -> InputError:
        return InputError(f"{self}{f':{line}' if line else ''}: {cause}\n{remedy}", line)

    def note(self, text: str) -> None:
        """Tell the user of something that reading took for granted, such as a header line."""
        if (note := f"{self}: {text}") not in self.notes:
            self.notes.append(note)

    def peek(self) -> tuple[str, TextFile]:
        """The first block, and the file to go on with, which reads once from the start even if this is a pipe."""
        blocks = self.blocks()
        first = next(blocks, "")
        return first, replace(self, started=chain([first], blocks))

    def blocks(self) -> Iterator[str]:
        """The text in pieces of whole lines, each line ending in a bare LF."""
        return self.started or self._decoded()

    def _decoded(self) -> Iterator[str]:
        lines_before, rest = 0, ""
        try:
            for text in webencodings.iter_decode(self._bytes(), self._codec(), errors="strict")[0]:
                block, newline, rest = (rest + text).rpartition("\n")
                if newline:
                    yield self._cleaned(block + newline, lines_before)
                    lines_before += block.count("\n") + 1
                if len(rest) > (limit := self.longest_line or MAX_LINE_CHARACTERS):
                    cause = f"this line passes the limit of {limit:,} characters."
                    raise self.error(lines_before + 1, cause, "Has the file lost its line breaks?")
        except UnicodeDecodeError as error:
            raise self.error(
                lines_before + 1 + error.object[: error.start].count(b"\n"),
                f"this is not {error.encoding.upper()} text (byte 0x{error.object[error.start]:02X}).",
                "Save the file as UTF-8, or name its encoding, as in --encoding cp1252.",
            ) from None
        if rest:
            yield self._cleaned(rest + "\n", lines_before)

    def lines(self) -> Iterator[str]:
        for block in self.blocks():
            yield from block.split("\n")[:-1]

    def read(self) -> str:
        return "".join(self.blocks())

    def _codec(self) -> webencodings.Encoding:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise UsageError(f"unknown encoding {quote(self.encoding)}.\nTry utf-8, cp1252 or latin-1.") from None
        return webencodings.Encoding(self.encoding, codecs.lookup(self.encoding))

    def _bytes(self) -> Iterator[bytes]:
        try:
            if not self.is_pipe and self.path.stat().st_size > MAX_FILE_BYTES:
                raise self.error(None, "the file passes the limit of 2 GiB.", "Split it into smaller files.")
            with nullcontext(sys.stdin.buffer) if self.is_pipe else self.path.open("rb") as stream:
                # read1 returns what a pipe has so far, so a filter answers without waiting for a full block.
                yield from iter(lambda: stream.read1(BLOCK_BYTES), b"")  # type: ignore[union-attr]
        except OSError as error:
            raise self.error(None, f"cannot read it: {error.strerror}.", "Check the path.") from None

    def _cleaned(self, block: str, lines_before: int) -> str:
        if "\r" in block:
            # Windows text mode can double the CR, and pasting files side by side leaves one before each separator.
            block = re.sub(r"\r(?<!\r\r)\r*+(?=[\n\t |<])", "", block.replace("\r\n", "\n"))
            if not lines_before and "\r" in block and block.count("\n") == 1:
                raise self.error(1, "its lines end in CR alone.", "Save it with LF or CRLF line ends.")
        if "\0" in block:
            raise self.error(
                lines_before + 1 + block.count("\n", 0, block.index("\0")),
                "a NUL byte: this is a binary file, or UTF-16 without a byte-order mark.",
                "Give a plain text file, or name its encoding, as in --encoding utf-16-le.",
            )
        return block.replace("\n\ufeff", "\n")  # the marks left by joining files with cat
