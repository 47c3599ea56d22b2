"""The text that a user gives to `predict` or `train`: files in the task's formats, or columns of a table."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, BinaryIO

from sharedtask.base.errors import UsageError
from sharedtask.base.files import Paths, as_paths
from sharedtask.base.keywords import Keyword
from sharedtask.base.names import check_name, is_name
from sharedtask.contract.parts import Batch, OwnText, RawBatch, own_text
from sharedtask.contract.rules import SPLITS, Dataset
from sharedtask.contract.task import Split, Task
from sharedtask.data.store import Data, split_names
from sharedtask.running.in_memory import unless_missing
from sharedtask.running.sampling import Sample, draw
from sharedtask.text.compression import packing
from sharedtask.text.table_files import Rows, read_rows
from sharedtask.text.text_file import TextFile

log = logging.getLogger("sharedtask")


@dataclass(frozen=True, kw_only=True)
class TextRequest:
    """The keywords that say how one's own text is read."""

    column: Annotated[
        str | Sequence[str] | None,
        Keyword("The text's column in a CSV, TSV, JSON Lines or Parquet file; repeat for source and target.", "NAME"),
    ] = None
    header: Annotated[bool, Keyword("The table has no header, so --column takes a number.", flags="--no-header")] = True
    memory: Annotated[float, Keyword("The gigabytes for learning from the text; beyond them, a sample.", "GB")] = 2.0

    @property
    def budget(self) -> float:
        if not self.memory > 0:
            raise UsageError("--memory must be above 0.")
        return self.memory * 1e9


@dataclass(frozen=True)
class OwnInput:
    reader: OwnText[Any, Any]
    files: list[TextFile]
    columns: list[str]
    header: bool = True
    result_column: str | None = None

    @classmethod
    def of(cls, reader: OwnText[Any, Any], paths: Paths, encoding: str, request: TextRequest) -> OwnInput:
        files, sides = [TextFile(path, encoding, any_size=True) for path in as_paths(paths)], reader.sides
        columns = [request.column] if isinstance(request.column, str) else list(request.column or ())
        if len(columns) == 1 < len(sides):
            columns = split_names(columns)
        if columns and len(columns) != len(sides):
            raise UsageError(f"give one --column for each of: {', '.join(sides)}.")
        if columns and len(files) != 1:
            raise UsageError("--column reads one table.\nGive one --input.")
        if not columns and not request.header:
            raise UsageError("--no-header is for a table.\nAdd --column with the number of the text's column.")
        if not files:
            raise UsageError("there is no input.\nName a file, or - for standard input.")
        if sum(file.is_pipe for file in files) > 1:
            raise UsageError("standard input can be only one of the inputs.\nName a file for the other.")
        return cls(reader, files, columns, request.header)

    def with_files(self, **changes: Any) -> OwnInput:
        return replace(self, files=[replace(file, **changes) for file in self.files])

    def batches(self, *, streaming: bool) -> Iterator[Batch]:
        if not self.columns:
            return iter(self.reader.read_text(self.files, streaming=streaming))
        parts = read_rows(self.files[0], self.columns, header=self.header)
        if streaming:
            return (self._batch([rows]) for rows in parts)
        whole = list(parts)
        return iter([self._batch(whole)] if whole else [])

    def rereadable(self, scratch: Path) -> OwnInput:
        """With a compressed copy in place of each pipe, which can be read only once."""
        files = list(self.files)
        for index, file in enumerate(files):
            if file.is_pipe or (file.path.exists() and not file.path.is_file()):
                copy = scratch / f"{index}-{file.plain_path.name}.zst"
                try:
                    with copy.open("wb") as stream, packing(stream, copy) as packed:
                        packed.writelines(file.byte_blocks())
                except OSError as error:
                    cause = f"cannot keep a copy of it in {scratch.parent} ({error.strerror})."
                    raise file.error(None, cause, "Give a file, or set TMPDIR to a folder with room.") from None
                files[index] = replace(file, path=copy, label=str(file))
        return replace(self, files=files)

    def sample(self, budget: float) -> Sample:
        inputs = (batch.inputs for batch in self.batches(streaming=True))
        sample = draw(inputs, self.reader.bytes_to_learn, budget)
        if not sample.is_whole:
            share = f"{len(sample.inputs):,} of the {sample.total:,} sentences"
            log.warning("%s: learning from %s, drawn evenly. A larger --memory takes more.", self.files[0], share)
        return sample

    def _batch(self, parts: list[Rows]) -> Batch:
        sides = [[cell or "" for rows in parts for cell in rows.cells[side]] for side in range(len(self.columns))]
        with self.files[0].placing_errors(list(chain.from_iterable(rows.lines for rows in parts))):
            raw = self.reader.read_strings(*sides)
        return Batch(raw.inputs, partial(self._write, parts, raw))

    def _write(self, parts: list[Rows], raw: RawBatch[Any, Any], stream: BinaryIO, predictions: Any) -> None:
        added = raw.columns(predictions)
        if self.result_column:
            names = [self.result_column, *(f"{self.result_column}_{name}" for name in list(added)[1:])]
            added = dict(zip(names, added.values(), strict=True))
        start = 0
        for rows in parts:
            end = start + len(rows.lines)
            rows.write(stream, {name: unless_missing(values[start:end], rows.cells) for name, values in added.items()})
            start = end


def text_to_train_on(
    task: Task, paths: Paths, subsets: str | Sequence[str] | None, encoding: str, request: TextRequest
) -> Data:
    """For a task that `trains_on_text`: as much of the files as fits the budget."""
    path = as_paths(paths)[0].absolute()
    in_layout = any(path in task.split_files(path.parent, split) for split in SPLITS) and is_name(path.parent.name)
    subset = one_subset(subsets, path.parent.name if in_layout else task.default_subset)
    text = OwnInput.of(own_text(task, subset), paths, encoding, request)
    inputs = text.sample(request.budget).inputs
    if inputs is None or not len(inputs):
        raise text.files[0].error(None, "it holds no sentences.", "Give the text to learn from.")
    return as_data(task, path, {subset: Split(inputs)})


def one_subset(named: str | Sequence[str] | None, default: str) -> str:
    subsets = split_names(named) or [default]
    if len(subsets) > 1:
        raise UsageError("the training text is of one subset.\nGive --subset one name, or use a data folder.")
    return subsets[0]


def as_data(task: Task, origin: Path, parts: dict[str, Split]) -> Data:
    """Training examples that are in memory, by subset."""
    data = Data(task, Dataset(name=origin.name, task=task.name), origin)
    for subset, examples in parts.items():
        data.preload(check_name("subset", subset), "train", examples)
    return data
