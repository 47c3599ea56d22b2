"""A user's own text, for `predict`: plain sentences, a `.norm` file or a CoNLL file, answered in kind."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, BinaryIO

from sharedtask import Batch, Sentences, TextFile, UsageError
from sharedtask_lexnorm import conll
from sharedtask_lexnorm.corpora import has_labels
from sharedtask_lexnorm.examples import Normalizations
from sharedtask_lexnorm.norm_files import read_norm_parts, write_norm

if TYPE_CHECKING:
    from sharedtask_lexnorm.task import Normalization

PART_CHARACTERS = 2**21
"""A file with a token a line streams in parts of this size. What its form leaves in doubt, the first part settles."""

# A token, and perhaps a normalization of a few words and a confidence.
_NORM_LINE = re.compile(r"[^\t ]+(\t[^\t ]*( [^\t ]+){0,2}(\t[01]([.,]\d+)?)?)?")
_BLANK_LINE = re.compile(r"^[ \t]*\n", re.MULTILINE)


def read_own_text(task: Normalization, file: TextFile, streaming: bool) -> Iterator[Batch]:
    options = task.options
    kind: str | None = options.input
    if kind is None:
        kind, file = _kind_of(file)
    if kind == "plain" and (options.output == "plain" or not (options.output or options.confidence)):
        yield from task.read_lines([file], streaming=streaming)
    elif kind == "plain":
        for number, block in enumerate(file.stream() if streaming else [file.read()]):
            raw = task.read_strings(block.split("\n")).inputs
            yield Batch(raw, partial(_write_norm, raw, options.confidence, number == 0))
    elif kind == "conll":
        if options.output or options.confidence:
            raise UsageError("a CoNLL file keeps its columns.\nLeave out the options output and confidence.")
        yield from conll.read_conll(file, _parts(file, streaming))
    else:
        for number, raw in enumerate(read_norm_parts(file, _parts(file, streaming), options.quotes)):
            sys.stderr.writelines(f"{note}\n" for note in file.notes)
            file.notes.clear()
            as_norm = partial(_write_norm, raw, options.confidence, number == 0)
            yield Batch(raw, _write_plain if options.output == "plain" else as_norm)


def _parts(file: TextFile, streaming: bool) -> Iterable[tuple[int, str]]:
    return whole_sentences(file.stream(), PART_CHARACTERS) if streaming else [(1, file.read())]


def whole_sentences(blocks: Iterable[str], size: int) -> Iterator[tuple[int, str]]:
    """Parts that end at the first blank line after `size` characters, each with its first line's number."""
    waiting: list[str] = []
    length, line = 0, 1
    for block in blocks:
        while blank := _BLANK_LINE.search(block, max(size - length, 0)):
            part = "".join([*waiting, block[: blank.end()]])
            yield line, part
            line += part.count("\n")
            block, waiting, length = block[blank.end() :], [], 0
        waiting.append(block)
        length += len(block)
    if length or line == 1:
        yield line, "".join(waiting)


def _kind_of(file: TextFile) -> tuple[str, TextFile]:
    table, file = file.guess_table()
    path = file.plain_path
    if path.name.endswith(".norm") or (".norm" in path.suffixes and table in (None, "TSV")):
        return "norm", file
    if path.suffix.lower() in conll.SUFFIXES:
        return "conll", file
    if table in (None, "TSV"):
        first, file = file.peek()
        if conll.looks_like_conll(first):
            return "conll", file
        if _looks_like_norm(first):
            if has_labels(first):
                remedy = "Add --option input=conll to keep them, or --option input=norm to replace them."
                raise file.error(None, "its second column looks like tags, and not like normalizations.", remedy)
            return "norm", file
    if table is None:
        return "plain", file
    cause = "this looks like TSV, as in id<TAB>text" if table == "TSV" else f"this looks like {table}"
    remedy = "Name the text's column with --column NAME. Or say what it is: --option input=plain, norm or conll."
    raise file.error(None, f"{cause}, and not like plain text.", remedy)


def _looks_like_norm(start: str) -> bool:
    lines = [line.rstrip(" ") for line in start.split("\n", 200)[:200] if line.strip()]
    tabbed = [line for line in lines if "\t" in line and _NORM_LINE.fullmatch(line)]
    pairs = [line.split("\t")[:2] for line in tabbed]
    ids = sum(raw != norm and bool(re.search(r"\d$|^id$", raw, re.IGNORECASE)) for raw, norm in pairs)
    has_ids = ids >= max(len(pairs) - 1, 2)
    has_sentences = sum(" " in norm for _, norm in pairs) * 2 > len(pairs)
    return len(tabbed) * 2 > len(lines) and not has_ids and not has_sentences


def _write_plain(stream: BinaryIO, norm: Normalizations) -> None:
    stream.write("".join(" ".join(filter(None, sentence)) + "\n" for sentence in norm).encode())


def _write_norm(raw: Sentences, with_confidence: bool, is_first: bool, stream: BinaryIO, norm: Normalizations) -> None:
    third = None
    if with_confidence:
        values = [f"{value:.3f}" for value in norm.confidence or [1.0] * len(norm.ids)]
        third = Sentences.of(values[start:end] for start, end in pairwise(norm.offsets.tolist()))
    write_norm(stream, raw, norm, third, starts_file=is_first)
