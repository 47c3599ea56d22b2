"""A user's own text, for `predict`: plain sentences or a `.norm` file, answered in kind."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from sharedtask import Batch, Flags, Sentences, TextFile, tokenize
from sharedtask_lexnorm.examples import Normalizations
from sharedtask_lexnorm.norm_files import read_norm, write_norm

if TYPE_CHECKING:
    from sharedtask_lexnorm.task import Options


def read_own_text(file: TextFile, options: Options, streaming: bool) -> Iterator[Batch]:
    first, file = file.peek()
    lines = [line for line in first.split("\n", 200)[:200] if line.strip()]
    is_named, tabbed = ".norm" in file.path.suffixes, [line for line in lines if line.count("\t") == 1]
    looks_like_norm = is_named or len(tabbed) * 2 > len(lines)
    has_sentences = sum(len(line.split()) > 2 for line in tabbed) * 2 > len(lines)
    if options.input is None and has_sentences and not is_named:
        remedy = "Keep only the column of text. Or say what it is, with --option input=plain or input=norm."
        raise file.error(None, "most lines have a tab and several words, as in id<TAB>text.", remedy)
    if options.input == "norm" or (options.input is None and looks_like_norm):
        raw = read_norm(file).raw
        yield Batch(raw, partial(_write, raw, np.ones(len(raw), bool), options.output or "norm", options.confidence))
        return
    output = options.output or ("norm" if options.confidence else "plain")
    for blocks in ([block] for block in file.blocks()) if streaming else [file.blocks()]:
        sentences = tokenize(blocks).sentences()
        has_tokens = sentences.lengths > 0  # systems never meet an empty sentence, in a dataset or here
        raw = Sentences(sentences.ids, np.append(0, sentences.offsets[1:][has_tokens]), sentences.words)
        yield Batch(raw, partial(_write, raw, has_tokens, output, options.confidence))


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
