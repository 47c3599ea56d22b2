"""Text with its links, batch by batch, for the commands that use both: from a file of links, or from an aligner."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import sharedtask
from sharedtask import Batch, Keyword, Observer, TextFile, UsageError
from sharedtask_wordalign.examples import Links
from sharedtask_wordalign.link_streams import LinkReader
from sharedtask_wordalign.raw_pairs import RawPairs
from sharedtask_wordalign.task import Alignment

File = str | Path
Encoding = Annotated[str, Keyword("Of your files, if they have no byte-order mark.", "NAME")]
Use = Callable[[RawPairs, Links], None]
"""Gets each batch, with links between the words of its `inputs`."""

_TEXT = Keyword("Your text, by default standard input; repeat for source and target.", "FILE", "--input")


@dataclass(frozen=True, kw_only=True)
class AlignedText:
    """The keywords that say which text, and where its links come from."""

    inputs: Annotated[File | Sequence[File], _TEXT] = "-"
    column: Annotated[str | Sequence[str] | None, Keyword("Of a table: the source's, then the target's.", "NAME")] = (
        None
    )
    links: Annotated[File | None, Keyword("Links that you have, in place of an aligner.", "FILE")] = None
    model: Annotated[File | None, Keyword("A saved aligner.", "DIR")] = None
    system: Annotated[str | type | None, Keyword("An aligner that learns from the text; by default hmm.", "NAME")] = (
        None
    )
    params: Annotated[Mapping[str, Any] | None, Keyword("An aligner's parameter.", "K=V", "--param")] = None
    options: Annotated[Mapping[str, Any] | None, Keyword("input or tokenize, as in predict.", "K=V", "--option")] = None
    subset: Annotated[str | None, Keyword("The pair of languages, if the model has several.", "NAME")] = None
    encoding: Encoding = "utf-8"
    seed: Annotated[int, Keyword("The random seed.", "N", least=0)] = 0
    threads: Annotated[int | None, Keyword("By default all cores.", "N", least=1)] = None
    memory: Annotated[float, Keyword("The gigabytes for learning from the text.", "GB")] = 2.0
    observer: Observer | None = None

    @property
    def text_paths(self) -> list[Path]:
        return [Path(self.inputs)] if isinstance(self.inputs, File) else [Path(path) for path in self.inputs]

    @property
    def paths(self) -> list[Path]:
        """All that is read, and so must not be written to."""
        model = Path(self.model).rglob("*") if self.model else ()
        return [*self.text_paths, *([Path(self.links)] if self.links else ()), *model]

    def each_batch(self, use: Use) -> int:
        """Returns the number of pairs."""
        check_standard_input(self.paths)
        task = sharedtask.get_task("wordalign", self.options)
        assert isinstance(task, Alignment)
        if self.links:
            return self._with_given_links(task, Path(self.links), use)
        with tempfile.TemporaryDirectory(prefix="sharedtask-") as scratch:
            # Nothing of predict's own output is needed, but it writes Parquet to a file only.
            is_parquet = any(path.suffix.lower() == ".parquet" for path in self.text_paths)
            return sharedtask.predict(
                _observed(use)(task.declaration, self.options),
                self.text_paths,
                Path(scratch, "unused.parquet") if is_parquet else os.devnull,
                column=self.column,
                system=self.system or (None if self.model else "hmm"),
                model=self.model,
                params=self.params,
                subset=self.subset,
                encoding=self.encoding,
                seed=self.seed,
                threads=self.threads,
                memory=self.memory,
                observer=self.observer,
            )

    def _with_given_links(self, task: Alignment, path: Path, use: Use) -> int:
        if self.model or self.system or self.params:
            raise UsageError("--links takes the place of an aligner.\nLeave out --model, --system and --param.")
        if self.column:
            raise UsageError("--links goes with lines of text, and not with a table.\nLeave out --links or --column.")
        reader, count = LinkReader(TextFile(path, self.encoding, any_size=True)), 0
        files = [TextFile(path, self.encoding, any_size=True) for path in self.text_paths]
        for pairs in task.with_options({"tokenize": "never"}).read_pairs(files):
            use(pairs, reader.of_text(pairs.tokens))
            count += len(pairs.tokens)
        reader.refuse_rest("the text")
        return count


def _observed(use: Use) -> type[Alignment]:
    """The task with `use` in place of its writing, so that `predict` does the aligning, at any size."""
    rows_before = 0

    class ObservedRows(RawPairs):
        def columns(self, predictions: Links) -> dict[str, list[Any]]:
            nonlocal rows_before
            self.tokens.numbers = self.tokens.numbers + rows_before
            rows_before += len(predictions)
            use(self, predictions)
            return {}

    class Observed(Alignment):
        def batch_of(self, pairs: RawPairs) -> Batch:
            return Batch(pairs.inputs, lambda stream, links: use(pairs, links))

        def read_strings(self, *sides: Sequence[str]) -> RawPairs:
            return ObservedRows.of_strings(sides[0], sides[1], self.options.tokenize)

    return Observed


def check_standard_input(paths: Sequence[File]) -> None:
    piped = sum(str(path) == "-" for path in paths)
    if piped > 1:
        raise UsageError("only one file can be standard input.\nName the others, as in --input FILE.")
    if piped and sys.stdin.isatty():
        raise UsageError("give --input FILE, or pipe the text in.")
