"""A user's own text, for `predict`: plain sentences or a `.norm` file, answered in kind."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from sharedtask import Batch, Sentences, TextFile
from sharedtask.toolkit import Flags, tokenize
from sharedtask_lexnorm.examples import Normalizations
from sharedtask_lexnorm.norm_files import read_norm, write_norm

if TYPE_CHECKING:
    from sharedtask_lexnorm.task import Options

# A token, and perhaps a normalization of a few words and a confidence.
_NORM_LINE = re.compile(r"[^\t ]+(\t[^\t ]*( [^\t ]+){0,2}(\t[01]([.,]\d+)?)?)?")


def read_own_text(file: TextFile, options: Options, streaming: bool) -> Iterator[Batch]:
    kind: str | None = options.input
    if kind is None:
        kind, file = _kind_of(file)
    if kind == "norm":
        raw = read_norm(file, options.quotes).raw
        sys.stderr.writelines(f"{note}\n" for note in file.notes)
        yield Batch(raw, partial(_write, raw, np.ones(len(raw), bool), options.output or "norm", options.confidence))
        return
    output = options.output or ("norm" if options.confidence else "plain")
    batches = ([block] for block in file.blocks()) if streaming else [file.blocks()]
    for blocks in batches:
        sentences = tokenize(blocks).sentences()
        has_tokens = sentences.lengths > 0  # systems never meet an empty sentence, in a dataset or here
        raw = Sentences(sentences.ids, np.append(0, sentences.offsets[1:][has_tokens]), sentences.words)
        yield Batch(raw, partial(_write, raw, has_tokens, output, options.confidence))


def _kind_of(file: TextFile) -> tuple[str, TextFile]:
    table, file = file.guess_table()
    if file.path.name.endswith(".norm") or (".norm" in file.path.suffixes and table in (None, "TSV")):
        return "norm", file
    if table in (None, "TSV"):
        first, file = file.peek()
        if _looks_like_norm(first):
            return "norm", file
    if table is None:
        return "plain", file
    cause = "this looks like TSV, as in id<TAB>text" if table == "TSV" else f"this looks like {table}"
    remedy = "Keep only the text, a sentence a line. Or say what it is: --option input=plain or --option input=norm."
    raise file.error(None, f"{cause}, and not like plain text.", remedy)


def _looks_like_norm(start: str) -> bool:
    lines = [line.rstrip(" ") for line in start.split("\n", 200)[:200] if line.strip()]
    tabbed = [line for line in lines if "\t" in line and _NORM_LINE.fullmatch(line)]
    pairs = [line.split("\t")[:2] for line in tabbed]
    ids = sum(raw != norm and bool(re.search(r"\d$|^id$", raw, re.IGNORECASE)) for raw, norm in pairs)
    has_ids = ids >= max(len(pairs) - 1, 2)
    has_sentences = sum(" " in norm for _, norm in pairs) * 2 > len(pairs)
    return len(tabbed) * 2 > len(lines) and not has_ids and not has_sentences


def _write(
    raw: Sentences, has_tokens: Flags, output: str, with_confidence: bool, stream: BinaryIO, norm: Normalizations
) -> None:
    if output == "plain":
        sentences = iter(norm)
        lines = (" ".join(filter(None, next(sentences))) if filled else "" for filled in has_tokens.tolist())
        stream.write("".join(f"{line}\n" for line in lines).encode())
        return
    third = None
    if with_confidence:
        values = [f"{value:.3f}" for value in norm.confidence or [1.0] * len(norm.ids)]
        third = Sentences.of(values[start:end] for start, end in pairwise(norm.offsets.tolist()))
    write_norm(stream, raw, norm, third)
