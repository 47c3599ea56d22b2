"""Any aligner that reads parallel text and writes links, such as fast_align or eflomal."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from sharedtask import Command, Sentences, Split, TextFile, UsageError
from sharedtask.toolkit import Ints, offsets_of, write_lines
from sharedtask_wordalign.examples import Links, ParallelText
from sharedtask_wordalign.link_files import read_links
from sharedtask_wordalign.placing import place_predictions
from sharedtask_wordalign.sentence_files import SEPARATOR
from sharedtask_wordalign.symmetrize import HEURISTICS, symmetrize

# Programs split at these too, which would shift every later position.
_SPLITS_TOKENS = re.compile(rf"\s|{re.escape(SEPARATOR)}")


@dataclass(kw_only=True)
class AlignerCommand(Command):
    """Runs any aligner from a command line, in one direction or in two that it then symmetrizes."""

    name = "command"
    kind = "wordalign"
    views = ("", ".source", ".target")
    outputs = ("output", "reverse")

    symmetrize: Annotated[str | None, f"Merge two directions by one of: {', '.join(HEURISTICS)}."] = None
    reverse_command: Annotated[str, "The reverse direction; by default the command on swapped sides."] = ""
    lowercase: Annotated[bool, "Lower the text that the program gets."] = False
    pred_base: Annotated[Literal[0, 1] | None, "The first position in its output; 0 in Pharaoh format."] = None
    swap: Annotated[bool, "Its links give the target's position first."] = False
    trust: Annotated[bool, "Take its links even if they look shifted or cut short."] = False

    @classmethod
    def check(cls, params: Mapping[str, Any]) -> None:
        super().check(params)
        placeholders = cls.program(params["command"]).placeholders
        if params["reverse_command"]:
            cls.program(params["reverse_command"]).check()
        if "reverse" in placeholders and ("output" not in placeholders or params["reverse_command"]):
            raise UsageError(
                "{reverse} is for a program that writes both directions.\nGive it {output}, and no reverse_command."
            )
        has_reverse = "reverse" in placeholders or params["reverse_command"]
        if params["symmetrize"] not in HEURISTICS and (params["symmetrize"] or has_reverse):
            raise UsageError(
                f"two directions need a heuristic.\nGive --param symmetrize= one of: {', '.join(HEURISTICS)}."
            )
        if params["symmetrize"] and params["train_command"] and not has_reverse:
            raise UsageError("a trained model has one direction.\nGive the other as {reverse} or as reverse_command.")

    def predict(self, inputs: ParallelText) -> Links:
        rows = _full_pairs(inputs)
        lengths = np.zeros(len(inputs), np.int64)
        links = self._align(ParallelText.concat([inputs.take(rows)])) if len(rows) else Links.of([])
        lengths[rows] = np.diff(links.offsets)
        return replace(links, offsets=offsets_of(lengths))

    def _align(self, text: ParallelText) -> Links:
        directions: list[Links] = self.call(self.command, text)
        if not self.symmetrize:
            return directions[0]
        if len(directions) == 1:
            directions.append(self.call(self.reverse_command, text)[0] if self.reverse_command else self._swapped(text))
        return symmetrize(directions[0], directions[1], self.symmetrize)

    def _swapped(self, text: ParallelText) -> Links:
        mirror, train = replace(self), self.train.inputs
        mirror.context, mirror.train = (
            self.context,
            replace(self.train, inputs=ParallelText(train.target, train.source)),
        )
        links = mirror.call(self.command, ParallelText(text.target, text.source))[0]
        return Links.from_rows(len(links), links.rows, links.target, links.source)

    def training_text(self) -> Split:
        text = self.train.inputs
        rows = _full_pairs(text)
        return Split(text if len(rows) == len(text) else text.take(rows))

    def write(self, path: Path, examples: Split, view: str) -> Path:
        text = examples.inputs
        side = getattr(text, view[1:]) if view else _on_one_line(text)
        words = [_SPLITS_TOKENS.sub("_", word.lower() if self.lowercase else word) for word in side.words]
        with path.open("wb") as stream:
            write_lines(stream, words if view else [*words, SEPARATOR], side.ids, side.offsets)
        return path

    def read(self, file: TextFile, inputs: ParallelText) -> Links:
        listed = read_links(replace(file, from_program=True))
        links = place_predictions(listed, Split(inputs), self.pred_base, self.swap, self.trust)
        sys.stderr.writelines(f"{note}\n" for note in file.notes)
        return links


def _full_pairs(text: ParallelText) -> Ints:
    """Aligners stop at a pair with an empty side, and it can have no link."""
    return np.flatnonzero((text.source.lengths > 0) & (text.target.lengths > 0))


def _on_one_line(text: ParallelText) -> Sentences:
    """Source, separator and target in each row; the separator's id is one past the words."""
    source, target = text.source, text.target
    runs = np.stack([source.lengths, np.ones(len(text), np.int64), target.lengths], axis=1)
    part = np.repeat(np.tile(np.arange(3, dtype=np.int8), len(text)), runs.ravel())
    ids = np.full(len(part), len(source.words) + len(target.words), np.int32)
    ids[part == 0], ids[part == 2] = source.ids, target.ids + len(source.words)
    return Sentences(ids, offsets_of(runs.sum(axis=1)), [*source.words, *target.words])
