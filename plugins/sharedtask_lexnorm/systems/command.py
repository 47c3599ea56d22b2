"""Any normalizer that reads and writes text files."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from sharedtask import Command, Sentences, Split, TextFile
from sharedtask.toolkit import quote
from sharedtask_lexnorm.norm_files import read_normalizations
from sharedtask_lexnorm.saved_forms import Quotes


@dataclass(kw_only=True)
class NormalizerCommand(Command):
    """Runs any normalizer from a command line with placeholders such as {train}, {input} and {output}."""

    name = "command"
    kind = "lexnorm"

    writes: Annotated[Literal["norm", "column"], "Its output: a .norm file, or the second column alone."] = "norm"
    pad: Annotated[bool, "Repeat each input token in column 2, for a program that needs two columns."] = False
    quotes: Annotated[Quotes, "Where its output leaves it in doubt: keep quotes around tokens, or strip them."] = None

    def write(self, path: Path, examples: Split, view: str) -> Path:
        padded = Split(examples.inputs, examples.inputs)
        return super().write(path, padded if self.pad and examples.gold is None else examples, view)

    def read(self, file: TextFile, inputs: Sentences) -> Sentences:
        file = replace(file, from_program=True)
        if self.writes == "column":
            return _read_column(file, inputs)
        predictions = read_normalizations(file, inputs, self.quotes)
        sys.stderr.writelines(f"{note}\n" for note in file.notes)
        return predictions


def _read_column(file: TextFile, inputs: Sentences) -> Sentences:
    """A merge and a sentence's end are both blank lines here, so only the inputs can tell them apart."""
    lines = [line.strip(" \t") for line in file.lines()]
    remedy = "Write a line for each token, blank for a merge, and a blank line after each sentence."
    needed = len(inputs.ids) + len(inputs)
    if len(lines) < needed - 1 or any(lines[needed:]):
        raise file.error(min(len(lines), needed + 1), f"it has {len(lines):,} lines, not {needed:,}.", remedy)
    sentences, start = [], 0
    for length in inputs.lengths.tolist():
        *tokens, end = [*lines[start : start + length + 1], ""][: length + 1]
        start += length + 1
        if end:
            raise file.error(start, f"expected the end of a sentence, found {quote(end)}.", remedy)
        sentences.append(tokens)
    return Sentences.of(sentences)
