"""Reading text files as people save them."""

from __future__ import annotations

import codecs
import csv
import re
import select
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import webencodings

from sharedtask.base.errors import InputError, UsageError, printable, quote
from sharedtask.text import compression

MAX_FILE_BYTES = 2**31
MAX_LINE_CHARACTERS = 2**24
BLOCK_BYTES = 2**21
_PAUSE_SECONDS = 0.002

_PACKED_STARTS = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"BZh", b"\xfd7zXZ", b"PAR1")
_TABLES_BY_SUFFIX = {".csv": "CSV", ".json": "JSON", ".jsonl": "JSON Lines", ".ndjson": "JSON Lines"}
_TABLES_BY_SUFFIX |= {".parquet": "Parquet", ".xlsx": "a workbook"}
_JSON_STRING = r'"[^"\s](?:[^"\\\n]|\\.)*+"'
_JSON_START = re.compile(rf'[\s\[]*+\{{\s*+"[^"\n]*+"\s*+:|\s*+\[[\s\[]*+(\d++,\s*+)?{_JSON_STRING}\s*+[,\]]')
_COLUMN_NAME = re.compile(r"(\w+_)?(id|text|sentence|tweet|content|raw|source|target|src|tgt|label)s?(_\w+)?", re.I)


@dataclass(frozen=True)
class TextFile:
    """A text file, or standard input if the path is `-`. A byte-order mark overrides `encoding`.

    A file whose name ends in .gz, .zst, .bz2 or .xz is unpacked as it is read.
    """

    path: Path
    encoding: str = "utf-8"
    label: str = ""
    """What messages call it, if not by its path."""
    started: Iterator[str] | None = field(default=None, compare=False, repr=False)
    longest_line: int | None = None
    """In place of the usual limit, for a format that is often written on one line."""
    notes: list[str] = field(default_factory=list, compare=False, repr=False)
    """What readers inferred about it, each with its name in front. Copies made by `peek` share the list."""
    from_program: bool = False
    """A wrapped program wrote it, so `--option` and `--encoding` do not reach it, and messages must not name them."""
    any_size: bool = False
    """It may be streamed, so `peek` does not refuse it for its size."""
    is_live: bool = False
    """Someone waits for each answer, so a block ends where a pipe pauses. Otherwise the text alone decides that."""
    keeps_returns: bool = False
    """Leave each CR where it is, for a format in which one can be data."""
    on_read: Callable[[bytes], None] | None = field(default=None, compare=False, repr=False)
    """Hears of each block of bytes that is read."""

    def __str__(self) -> str:
        return self.label or ("standard input" if self.is_pipe else str(self.path))

    @property
    def is_pipe(self) -> bool:
        return str(self.path) == "-"

    @property
    def plain_path(self) -> Path:
        """The path without a suffix of compression, by which to tell the format."""
        return compression.plain_path(self.path)

    def error(self, line: int | None, cause: str, remedy: str) -> InputError:
        """The error to raise for a fault in this file."""
        place = f"{self}:{line}" if line else str(self)
        return InputError(f"{place}: {cause}\n{remedy}", line)

    @contextmanager
    def placing_errors(self, lines: Sequence[int]) -> Iterator[None]:
        """Turn the item's number in an error into a place in this file, given each item's line."""
        try:
            yield
        except InputError as error:
            line = lines[error.line - 1] if error.line and error.line <= len(lines) else None
            raise InputError(f"{self}:{line}: {error}" if line else f"{self}: {error}", line) from None

    def note(self, text: str) -> None:
        """Tell the user of something that reading took for granted, such as a header line."""
        if (note := f"{self}: {text}") not in self.notes:
            self.notes.append(note)

    def setting(self, assignment: str) -> str:
        """What to add to the command line to say how this file is read, as in `--option swap=true`."""
        return f"--param {assignment}" if self.from_program else f"--option {assignment}"

    def guess_table(self, ignoring: str = "") -> tuple[str | None, TextFile]:
        """The format, such as "CSV", if the name or the first lines are not plain text's; and the file to go on with.

        `ignoring` is a pattern for markup that the caller's plain text may hold.
        """
        if named := _TABLES_BY_SUFFIX.get(self.plain_path.suffix.lower()):
            return named, self
        first, file = self.peek()
        sample = first[: 2**16]
        return _table_format(re.sub(ignoring, " ", sample) if ignoring else sample), file

    def peek(self) -> tuple[str, TextFile]:
        """The first block, and the file to go on with, which reads once from the start even if this is a pipe."""
        if not self.any_size:
            self._check_size()
        blocks = self.stream()
        first = next(blocks, "")
        return first, replace(self, started=chain([first], blocks))

    def blocks(self) -> Iterator[str]:
        """The text in pieces of whole lines, each line ending in a bare LF. For a reader that keeps it all."""
        self._check_size()
        size = 0
        for block in self.stream():
            size += len(block) if block.isascii() else len(block.encode())
            if size > MAX_FILE_BYTES:
                raise self._too_large()
            yield block

    def stream(self) -> Iterator[str]:
        """Like `blocks`, but of any size. For a reader that lets go of each block."""
        return self.started or self._decoded()

    def _check_size(self) -> None:
        if not self.is_pipe and self.path.is_file() and self.path.stat().st_size > MAX_FILE_BYTES:
            raise self._too_large()

    def _too_large(self) -> InputError:
        return self.error(None, "the text passes the limit of 2 GiB.", "Split it into smaller files.")

    def _decoded(self) -> Iterator[str]:
        lines_before, rest = 0, ""
        try:
            for text in webencodings.iter_decode(self.byte_blocks(), self._codec(), errors="strict")[0]:
                block, newline, rest = (rest + text).rpartition("\n")
                if newline:
                    yield self._cleaned(block + newline, lines_before)
                    lines_before += block.count("\n") + 1
                if len(rest) > (limit := self.longest_line or MAX_LINE_CHARACTERS):
                    cause = f"this line passes the limit of {limit:,} characters."
                    raise self.error(lines_before + 1, cause, "Has the file lost its line breaks?")
        except UnicodeDecodeError as error:
            if not lines_before and error.object.startswith(_PACKED_STARTS):
                remedy = "Give --input the file itself, with its suffix (.gz, .zst, .bz2, .xz or .parquet)."
                raise self.error(None, "this is compressed, and not text.", remedy) from None
            raise self.error(
                lines_before + 1 + error.object[: error.start].count(b"\n"),
                f"this is not {error.encoding.upper()} text (byte 0x{error.object[error.start]:02X}).",
                self._encoding_remedy("Save the file as UTF-8", "cp1252"),
            ) from None
        except UnicodeError as error:  # UTF-16 or UTF-32 whose byte order is not known
            remedy = self._encoding_remedy("Save the file as UTF-8", "utf-16-le")
            raise self.error(None, f"cannot read it as {self.encoding} ({error}).", remedy) from None
        if rest:
            yield self._cleaned(rest + "\n", lines_before)

    def lines(self) -> Iterator[str]:
        for block in self.blocks():
            yield from block.split("\n")[:-1]

    def read(self) -> str:
        return "".join(self.blocks())

    def _encoding_remedy(self, remedy: str, example: str) -> str:
        if self.from_program:
            return "Have the program write UTF-8 text."
        return f"{remedy}, or name its encoding, as in --encoding {example}."

    def _codec(self) -> webencodings.Encoding:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise UsageError(f"unknown encoding {quote(self.encoding)}.\nTry utf-8, cp1252 or latin-1.") from None
        return webencodings.Encoding(self.encoding, codecs.lookup(self.encoding))

    def byte_blocks(self) -> Iterator[bytes]:
        """The bytes, unpacked but not decoded."""
        try:
            with nullcontext(sys.stdin.buffer) if self.is_pipe else compression.unpacking(self.path) as stream:
                can_pause = self.is_live and not self.path.is_file() and not compression.is_compressed(self.path)
                while block := _arrived(stream) if can_pause else stream.read(BLOCK_BYTES):
                    if self.on_read:
                        self.on_read(block)
                    yield block
        except compression.damage() as error:
            if reason := getattr(error, "strerror", None):
                raise self.error(None, f"cannot read it: {reason}.", "Check the path.") from None
            remedy = f"It is damaged, cut short, or not compressed as {self.path.suffix} says: get it again."
            raise self.error(None, f"cannot unpack it ({printable(str(error))}).", remedy) from None

    def _cleaned(self, block: str, lines_before: int) -> str:
        if "\r" in block and not self.keeps_returns:
            # Windows text mode can double the CR, and pasting files side by side leaves one before each tab.
            block = re.sub(r"\r(?<!\r\r)\r*+(?= *+[\n\t])", "", block.replace("\r\n", "\n"))
            if not lines_before and block.count("\n") == 1 and re.search(r"\r[^ |<\r]", block):
                raise self.error(1, "its lines end in CR alone.", "Save it with LF or CRLF line ends.")
        if "\0" in block:
            raise self.error(
                lines_before + 1 + block.count("\n", 0, block.index("\0")),
                "a NUL byte: this is a binary file, or UTF-16 without a byte-order mark.",
                self._encoding_remedy("Give a plain text file", "utf-16-le"),
            )
        return block


def _arrived(pipe: Any) -> bytes:
    """What a pipe gives before it pauses: a line from someone who waits for the answer, or a block from a program."""
    pieces = [pipe.read1(BLOCK_BYTES)]
    size = len(pieces[0])
    with suppress(OSError, ValueError):  # not every system can ask a pipe whether more is waiting
        while pieces[-1] and size < BLOCK_BYTES and select.select([pipe], [], [], _PAUSE_SECONDS)[0]:
            pieces.append(pipe.read1(BLOCK_BYTES))
            size += len(pieces[-1])
    return b"".join(pieces)


def lines_side_by_side(files: Sequence[TextFile], *, streaming: bool) -> Iterator[tuple[int, list[list[str]]]]:
    """Batches of equally many lines from each file, each after its first line's number; one unless `streaming`."""
    readers = [file.stream() if streaming else iter([file.read()]) for file in files]
    waiting: list[list[str]] = [[] for _ in files]
    first_line = 1
    while True:
        for lines, reader in zip(waiting, readers, strict=True):
            if not lines:
                lines += next(reader, "").split("\n")[:-1]
        if not (count := min(map(len, waiting))):
            break
        yield first_line, [lines[:count] for lines in waiting]
        waiting = [lines[count:] for lines in waiting]
        first_line += count
    shorter = files[waiting.index([])]
    for file, lines, reader in zip(files, waiting, readers, strict=True):
        if any(text.strip() for text in chain(lines, reader)):  # blank lines at the end need no partner
            cause = f"this line has no partner: {shorter} ends after {first_line - 1:,} lines."
            raise file.error(first_line, cause, "Look for a lost line, or an extra blank one.")


def _table_format(sample: str) -> str | None:
    if _JSON_START.match(sample):
        return "JSON or JSON Lines"
    lines = [line for line in sample.split("\n", 200)[:200] if line.strip()]
    if sum("\t" in line.strip() for line in lines) * 2 > len(lines):
        return "TSV"
    if lines and "\t" in lines[0] and _is_header(lines[0], "\t"):
        return "TSV"
    if len(lines) > 1 and all(re.fullmatch(r'"[^\s"](?:\\.|[^"]|"")*+"', line) for line in lines[1:]):
        return "CSV"  # a single column, in quotes
    return "CSV" if lines and (_is_csv(lines, ",") or _is_csv(lines, ";")) else None


def _is_header(line: str, delimiter: str) -> bool:
    names = [name.strip(' "') for name in line.split(delimiter)]
    is_short = all(re.fullmatch(r"[\w.:-]*( [\w.:-]+)?", name) for name in names)
    has_columns = sum(map(bool, names)) > 1 or not names[0]  # a data frame's index has no name
    return has_columns and is_short and any(map(_COLUMN_NAME.fullmatch, names))


def _is_csv(lines: list[str], delimiter: str) -> bool:
    """In prose a comma has a space beside it or stands in a number, and lines differ in how many they have."""
    if f" {delimiter}" not in lines[0] and _is_header(lines[0], delimiter):
        return f"{delimiter} " not in lines[0] or (len(lines) > 1 and delimiter in lines[1])
    after_ids = [re.match(rf"[\w-]*\d{delimiter}(\S)", line) for line in lines]
    if all(after_ids) and any(match and not match[1].isdigit() for match in after_ids):
        return True
    is_bare_header = re.fullmatch(rf"[^\W\d]\w*({delimiter}[^\W\d]\w*)+", lines[0])
    if is_bare_header and len(lines) > 1 and all(delimiter in line for line in lines):
        return True
    rows = list(csv.reader((line.replace("\r", " ") for line in lines), delimiter=delimiter))
    if len(rows) < 2 or len(rows[0]) < 2:
        return False
    tight = re.compile(rf"[^\s\d]{delimiter}(?!\s)|(?<!\s){delimiter}[^\s\d]")
    regular = sum(len(row) == len(rows[0]) for row in rows)
    return regular >= 0.8 * len(rows) and sum(bool(tight.search(line)) for line in lines) >= 0.8 * len(rows)
