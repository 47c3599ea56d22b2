"""Parallel text: two files of plain or tagged sentences, or one of `source ||| target` lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sharedtask import Sentences, TextFile, UsageError
from sharedtask.toolkit import Ints, offsets_of, quote, tokenize, write_lines
from sharedtask_wordalign.examples import MAX_TOKENS, ParallelText

SEPARATOR = "|||"
_TAG_START = re.compile(r'^[ \t"]*<s[ \t]+snum', re.MULTILINE)
_PASTED_CR = re.compile(r"\r(?<!\r\r)\r*+(?=[ \n]|\|\|\| )")
_TAGGED = re.compile(r'<s[ \t]+snum="?([0-9]{1,15})"?>(.*)</s>')


@dataclass(frozen=True)
class Side:
    file: TextFile
    sentences: Sentences
    numbers: Ints | None = None
    lines: Ints | None = None
    """Tagged sentences have `numbers`. Without `lines`, the sentences are the file's lines from its first."""

    def line_of(self, row: int) -> int:
        return int(row + 1 if self.lines is None else self.lines[row])


def read_parallel(files: Sequence[TextFile]) -> ParallelText:
    if len(files) not in (1, 2):
        raise UsageError(f"sentences come as one file of `source {SEPARATOR} target` lines, or as two files.")
    if len(files) == 1:
        source, target = split_at_separator(Side(files[0], sentences_in(files[0], files[0].blocks())))
    else:
        source, target = map(_read_side, files)
    check_lengths(source, target)
    shorter, longer = sorted((source, target), key=lambda side: len(side.sentences))
    count, needed = len(shorter.sentences), max(map(_needed_rows, (source, target)))
    if not needed:
        raise source.file.error(None, "the corpus holds no sentences.", "Give one sentence pair a line.")
    if count < needed:
        cause = f"this sentence has no partner: {shorter.file} ends after {count:,} sentences, not {needed:,}."
        raise longer.file.error(longer.line_of(count), cause, "Look for a lost line, or an extra blank one.")
    heads = [Sentences(s.sentences.ids, s.sentences.offsets[: needed + 1], s.sentences.words) for s in (source, target)]
    return ParallelText(heads[0], heads[1], shared_numbers(source, target, needed))


def check_lengths(*sides: Side) -> None:
    for side in sides:
        if (too_long := side.sentences.lengths > MAX_TOKENS).any():
            cause = f"the sentence passes the limit of {MAX_TOKENS:,} tokens."
            line = side.line_of(int(too_long.argmax()))
            raise side.file.error(line, cause, "Put each sentence on a line of its own.")


def is_tagged(first_block: str) -> bool:
    return bool(_TAG_START.search(first_block))


def join_parallel(parts: Sequence[ParallelText], origin: TextFile) -> ParallelText:
    """Text from several pairs of files. Tagged ids run on across them, and plain lines are numbered straight on."""
    joined = ParallelText.concat(parts)
    if not all(part.is_numbered_by_line for part in parts):
        joined.numbers = np.concatenate([part.numbers for part in parts])
        if len(np.unique(joined.numbers)) < len(joined):
            raise origin.error(None, "its files repeat a sentence id.", "Ids must run on from one file to the next.")
    return joined


def write_side(path: Path, sentences: Sentences, text: ParallelText) -> None:
    with path.open("wb") as stream:
        if text.is_numbered_by_line and not _needs_tags(sentences):
            write_lines(stream, sentences.words, sentences.ids, sentences.offsets)
        else:
            lines = zip(text.numbers.tolist(), map(" ".join, sentences), strict=True)
            stream.writelines(f"<s snum={number}> {line} </s>\n".encode() for number, line in lines)
        if len(sentences) == 1 and any("\r" in word for word in sentences.words):
            stream.write(b"\n")  # a file's only line, with a CR in it, would pass for lines that end in CR


def _needs_tags(sentences: Sentences) -> bool:
    """Whether plain lines would not read back: they start with a byte-order mark, or look tagged."""
    starts_with_mark = len(sentences.ids) > 0 and sentences.words[sentences.ids[0]].startswith("\ufeff")
    return starts_with_mark or any(word.endswith("<s") for word in sentences.words)


def sentences_in(file: TextFile, blocks: Iterable[str]) -> Sentences:
    """Pasting the lines of Windows files together leaves a CR at the end of a token, which is no part of it."""
    sentences = tokenize(_PASTED_CR.sub("", block) if "\r" in block else block for block in blocks).sentences()
    if "\ufeff" in sentences.words:
        file.note("a U+FEFF that stands alone was kept, and counts as a token.")
    return sentences


def _needed_rows(side: Side) -> int:
    """How many sentences there are, without the blank lines at the file's end."""
    offsets = side.sentences.offsets
    return int(np.searchsorted(offsets, offsets[-1])) if side.numbers is None else len(side.numbers)


def shared_numbers(source: Side, target: Side, count: int) -> Ints | None:
    if source.numbers is None or target.numbers is None:
        return target.numbers if source.numbers is None else source.numbers
    if (differs := source.numbers[:count] != target.numbers[:count]).any():
        row = int(differs.argmax())
        cause = f"found sentence {target.numbers[row]} where {source.file} has sentence {source.numbers[row]}."
        raise target.file.error(target.line_of(row), cause, "Both files must list the same sentences in one order.")
    return source.numbers


def _read_side(file: TextFile) -> Side:
    first, file = file.peek()
    if not is_tagged(first):
        return Side(file, sentences_in(file, file.blocks()))
    lines_by_number: dict[int, int] = {}
    sentences = sentences_in(file, untagged(file, file.blocks(), lines_by_number))
    return Side(file, sentences, np.array(list(lines_by_number)), np.array(list(lines_by_number.values())))


def untagged(file: TextFile, blocks: Iterable[str], lines_by_number: dict[int, int]) -> Iterator[str]:
    """The blocks without their tags and blank lines. `lines_by_number` gains each sentence's id and line."""
    line_number = 0
    for block in blocks:
        bodies = []
        for line in block.split("\n")[:-1]:
            line_number += 1
            if not (line := line.strip(" \t\ufeff")):
                continue
            if not (match := _TAGGED.fullmatch(line)):
                cause = f"expected <s snum=NUMBER> tokens </s>, found {quote(line)}."
                raise file.error(line_number, cause, "Tag every sentence or none, and keep each on one line.")
            if (earlier := lines_by_number.setdefault(int(match[1]), line_number)) != line_number:
                raise file.error(line_number, f"sentence {match[1]} was at line {earlier} too.", "Ids must differ.")
            bodies.append(match[2] + "\n")
        yield "".join(bodies)


def split_at_separator(joined: Side) -> tuple[Side, Side]:
    """The two sides of `source ||| target` lines."""
    file, lines = joined.file, joined.sentences
    separators = np.flatnonzero(lines.ids == (lines.words.index(SEPARATOR) if SEPARATOR in lines.words else -1))
    per_line, filled = np.diff(np.searchsorted(separators, lines.offsets)), lines.lengths > 0
    if (wrong := per_line != filled).any():
        row = int(wrong.argmax())
        line = joined.line_of(row)
        if per_line[row]:
            raise file.error(
                line, f"{SEPARATOR} is there {per_line[row]} times.", "Keep only the one between the sides."
            )
        if any(SEPARATOR in token for token in lines[row]):
            raise file.error(line, f"{SEPARATOR} touches a word.", "Put a space on each side of it.")
        remedy = f"Write each pair as `source {SEPARATOR} target`, or give the two sides as two files."
        raise file.error(line, f"there is no {SEPARATOR} in this line.", remedy)
    runs = np.zeros((len(lines), 3), np.int64)  # the lengths of each line's source, separator and target
    runs[filled, 0], runs[filled, 1] = separators - lines.offsets[:-1][filled], 1
    runs[filled, 2] = lines.offsets[1:][filled] - separators - 1
    part = np.repeat(np.tile(np.arange(3, dtype=np.int8), len(lines)), runs.ravel())
    source, target = (Sentences.compact(lines.ids[part == n], offsets_of(runs[:, n]), lines.words) for n in (0, 2))
    return replace(joined, sentences=source), replace(joined, sentences=target)
