"""A user's parallel text of any size, batch by batch: `source ||| target` lines, two columns, or two files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Literal

import numpy as np

from sharedtask import TextFile, UsageError
from sharedtask_wordalign.examples import ParallelText
from sharedtask_wordalign.sentence_files import (
    SEPARATOR,
    Side,
    check_lengths,
    is_tagged,
    sentences_in,
    shared_numbers,
    split_at_separator,
    untagged,
)

InputFormat = Literal["plain", "tsv"] | None
Batches = Iterator[tuple[ParallelText, Sequence[tuple[str, str]]]]

BATCH_CHARACTERS = 2**23  # enough that looking up a batch's vocabulary takes a small part of its time
_FULL_BLOCK = 2**19  # a shorter one is all that a pipe has for now, and is answered at once
_LINES_PER_THREAD = 10_000
_SEPARATOR = re.compile(r"(?:^|[ \t])\|\|\|\r*(?:[ \t]|$)")
_MARKUP = r"[ \t]?(\|\|\||<s[ \t]snum[^>\n]{0,20}>|</s>)[ \t]?"
_FORMATS = f"`source {SEPARATOR} target` lines, two columns with a tab between them, or two files"


class LineReader:
    """Hands out the lines of some blocks of text: as many as have arrived, or as many as another file's batch has."""

    def __init__(self, blocks: Iterable[str]) -> None:
        self.blocks, self.waiting, self.taken = iter(blocks), list[str](), 0

    def some(self) -> list[str]:
        """A batch, which is empty only at the end."""
        size = 0
        for block in self.blocks:
            self.waiting += block.split("\n")[:-1]
            size += len(block)
            if self.waiting and (size >= BATCH_CHARACTERS or len(block) < _FULL_BLOCK):
                break
        return self.take(len(self.waiting))

    def take(self, count: int) -> list[str]:
        """The next lines, and fewer only at the end."""
        while len(self.waiting) < count and (block := next(self.blocks, None)) is not None:
            self.waiting += block.split("\n")[:-1]
        lines, self.waiting = self.waiting[:count], self.waiting[count:]
        self.taken += len(lines)
        return lines

    def next_filled(self) -> int | None:
        """The number of the first remaining line that is not blank."""
        rest = chain(self.waiting, (line for block in self.blocks for line in block.split("\n")[:-1]))
        return next((number for number, line in enumerate(rest, self.taken + 1) if line.strip(" \t")), None)


def read_batches(files: Sequence[TextFile], given: InputFormat = None, *, streaming: bool = True) -> Batches:
    """Each batch's tokens, and its pairs as they were written. Only `streaming` lifts the limit on a file's size."""
    if len(files) not in (1, 2):
        raise UsageError(f"sentences come as {_FORMATS}.")
    if sum(file.is_pipe for file in files) > 1:
        raise UsageError(f"only one side can be standard input.\nPipe in `source {SEPARATOR} target` lines.")
    if given == "tsv" and len(files) > 1:
        raise UsageError("input=tsv reads both sides from one file.\nGive one --input, or leave out the option.")
    batches = _from_one(files[0], given, streaming) if len(files) == 1 else _from_two(files, given, streaming)
    has_words = False
    for text, strings in batches:
        has_words |= bool(text.source.words or text.target.words)
        yield text, strings
    if not has_words:
        raise files[0].error(None, "the corpus holds no sentences.", "Give one sentence pair a line.")


class _SideReader:
    """One file's sentences. Tagged ones carry their ids, and plain ones are numbered by their line."""

    def __init__(self, file: TextFile, streaming: bool, may_be_tagged: bool = True) -> None:
        first, self.file = file.peek()
        blocks = self.file.stream() if streaming else self.file.blocks()
        self.lines_by_number: dict[int, int] | None = {} if may_be_tagged and is_tagged(first) else None
        if self.lines_by_number is not None:
            blocks = untagged(self.file, blocks, self.lines_by_number)
        self.lines = LineReader(blocks)

    def side(self, lines: list[str], first: int) -> Side:
        """Of the sentences that follow the `first` ones."""
        starts = range(0, len(lines), _LINES_PER_THREAD)
        sentences = sentences_in(self.file, ("\n".join([*lines[n : n + _LINES_PER_THREAD], ""]) for n in starts))
        if self.lines_by_number is None:
            return Side(self.file, sentences, None, np.arange(len(lines)) + first + 1)
        numbers = list(islice(self.lines_by_number, len(lines)))
        places = [self.lines_by_number.pop(number) for number in numbers]
        return Side(self.file, sentences, np.array(numbers, np.int64), np.array(places, np.int64))

    def refuse_rest(self, unpaired: list[str], other: TextFile, paired: int) -> None:
        """Blank lines at the end need no partner."""
        rest = LineReader(chain(["\n".join([*unpaired, *self.lines.waiting, ""])], self.lines.blocks))
        if rest.next_filled() or self.lines_by_number:
            line = next(iter(self.lines_by_number.values())) if self.lines_by_number else paired + 1
            cause = f"this sentence has no partner: {other} ends after {paired:,} sentences."
            raise self.file.error(line, cause, "Look for a lost line, or an extra blank one.")


def _from_two(files: Sequence[TextFile], given: InputFormat, streaming: bool) -> Batches:
    source, target = (_SideReader(file if given else _as_plain_text(file), streaming) for file in files)
    paired, unpaired = 0, list[str]()
    while not unpaired and (sources := source.lines.some()):
        targets = target.lines.take(len(sources))
        sources, unpaired = sources[: len(targets)], sources[len(targets) :]
        sides = source.side(sources, paired), target.side(targets, paired)
        first, paired = paired, paired + len(targets)
        if unpaired:
            source.refuse_rest(unpaired, target.file, paired)
        if sources:
            yield _text(*sides, first), list(zip(sources, targets, strict=True))
    if not unpaired:
        target.refuse_rest([], source.file, paired)


def _from_one(file: TextFile, given: InputFormat, streaming: bool) -> Batches:
    first_block, file = file.peek()
    is_tsv = given == "tsv" or (given is None and _has_two_columns(first_block))
    reader = _SideReader(file if given or is_tsv else _as_plain_text(file), streaming, may_be_tagged=False)
    first = 0
    while lines := reader.lines.some():
        if is_tsv:
            strings = [_columns(line, file, number) for number, line in enumerate(lines, first + 1)]
            source, target = (reader.side(list(side), first) for side in zip(*strings, strict=True))
            yield _text(source, target, first), strings
        else:
            yield _text(*split_at_separator(reader.side(lines, first)), first), _Joined(lines)
        first += len(lines)


def _text(source: Side, target: Side, first: int) -> ParallelText:
    check_lengths(source, target)
    count = len(source.sentences)
    numbers = shared_numbers(source, target, count)
    return ParallelText(
        source.sentences, target.sentences, np.arange(count) + first + 1 if numbers is None else numbers
    )


@dataclass(frozen=True)
class _Joined(Sequence[tuple[str, str]]):
    """The sides of `source ||| target` lines. Most output needs none, so they are cut apart only when asked for."""

    lines: list[str]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, row: Any) -> Any:
        sides = _SEPARATOR.split(self.lines[row], maxsplit=1)
        return tuple(sides) if len(sides) == 2 else ("", "")


def _has_two_columns(block: str) -> bool:
    first_line = next((line for line in block[: 2**20].split("\n", 200) if line.strip()), "")
    tabs = first_line.count("\t"), first_line.rstrip().count("\t")  # with and without any at its end
    return 1 in tabs and SEPARATOR not in first_line and not _starts_with_ids(block)


def _starts_with_ids(block: str) -> bool:
    """Whether the first column holds no text, but an id such as 17 or a7, perhaps under a heading."""
    firsts = [line.partition("\t")[0] for line in block[: 2**16].split("\n", 200)[:200] if "\t" in line]
    is_id = [bool(re.fullmatch(r"[\w-]*\d", first)) for first in firsts]
    return len(firsts) > 1 and all(is_id[1:]) and (is_id[0] or len(firsts) > 2 or firsts[0].lower().endswith("id"))


def _columns(line: str, file: TextFile, number: int) -> tuple[str, str]:
    source, tab, target = line.partition("\t")
    if "\t" in target.rstrip(" \t") or (source.strip(" ") and not tab):
        cause = f"expected the source, a tab and the target, but found {line.count(chr(9))} tabs."
        raise file.error(number, cause, "Keep one tab a line. To choose among several columns, give --column twice.")
    return source, target


def _as_plain_text(file: TextFile) -> TextFile:
    """The file to go on with, unless it is a table, whose ids and field names would be aligned as words."""
    table, file = file.guess_table(ignoring=_MARKUP)
    if table:
        remedy = "Name the two sides' columns with --column SOURCE --column TARGET."
        override = f"If it is plain text, pass {file.setting('input=plain')}."
        raise file.error(None, f"this looks like {table}, and not like plain text.", f"{remedy} {override}")
    return file
