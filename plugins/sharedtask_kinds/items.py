"""The base of the kinds that have one answer for each item: labels, numbers and texts."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from sharedtask import Batch, InputError, RawBatch, Span, Split, TextFile, UsageError
from sharedtask.toolkit import quote
from sharedtask_kinds.columns import Values, as_json
from sharedtask_kinds.item_files import OWN_SUFFIX, ItemReader
from sharedtask_kinds.sheets import Sheet
from sharedtask_kinds.stock import BadValue, StockTask

_NOT_FOR_A_LINE = r"[\t\n\r\0]|^[{\ufeff]"


class ItemTask(StockTask):
    suffix = OWN_SUFFIX
    other_suffixes = (".jsonl", ".tsv", ".csv")
    gold_names: ClassVar[tuple[str, ...]]
    """What the gold's column is called, unless the options say."""
    is_free_text: ClassVar[bool] = False
    """An answer may hold anything, so a tab or a comma is no sign of a table."""

    @property
    def may_be_blank(self) -> bool:
        return self.is_free_text

    def parse(self, cell: Any) -> Any:
        """An answer, from a file's cell or from a system. Raises `BadValue`."""
        raise NotImplementedError

    def parse_gold(self, cells: Sequence[Any]) -> Any:
        """An item's gold, from its cell in each of the gold's columns or files."""
        if len(cells) > 1:
            raise BadValue(f"the gold has {len(cells)} columns or files.", "Name only one, in task.toml.")
        return self.parse(cells[0])

    def as_text(self, answer: Any) -> str:
        return str(answer)

    def doubt(self, sheet: Sheet, predictions: Sequence[Any], gold: Values) -> None:
        """Refuse or remark on predictions, here in their file's order, that look wrong beside the gold."""

    def read(self, file: TextFile) -> Split[Values, Values | None]:
        return ItemReader(self).examples([], [file], maybe_gold=True)

    def read_files(self, gold: TextFile | None, inputs: Sequence[TextFile]) -> Split:
        """As `--train TEXT --train LABELS` gives them, files beyond an item's texts are the gold."""
        if gold:
            return self.read_shipped([gold], inputs)
        texts = len(self.sides)
        return ItemReader(self).examples(inputs[texts:], inputs[:texts], maybe_gold=True)

    def read_shipped(self, gold: Sequence[TextFile], inputs: Sequence[TextFile]) -> Split:
        return ItemReader(self).examples(gold, inputs, maybe_gold=False)

    def write(self, path: Path, examples: Split[Values, Values | None]) -> None:
        columns = {"id": examples.inputs.ids, "input": examples.inputs, "gold": examples.gold}
        _write_json_lines(path, {name: column for name, column in columns.items() if column is not None})

    def collect(self, output: Iterable[Any], inputs: Values) -> Values:
        answers = []
        for number, answer in enumerate(output, 1):
            try:
                answers.append(self.parse(answer.tolist() if hasattr(answer, "tolist") else answer))
            except BadValue as bad:
                raise InputError(f"in the prediction for item {number}: {bad.cause}\n{bad.remedy}") from None
        return Values(answers)

    def read_predictions(self, file: TextFile, expected: Split[Values]) -> Values:
        return ItemReader(self).predictions(file, expected)

    def read_own_predictions(self, file: TextFile, expected: Split[Values]) -> Values:
        return ItemReader(self).predictions(file, Split(expected.inputs), own=True)

    def write_predictions(self, path: Path, inputs: Values, predictions: Values) -> None:
        """An answer a line, after its id if there are ids. Answers that a line cannot hold go in JSON Lines."""
        cells = list(map(self.as_text, predictions))
        fits_lines = not any(map(re.compile(_NOT_FOR_A_LINE).search, [*cells, *(inputs.ids or ())]))
        if not (fits_lines and all(map(self.reads_back, predictions))):
            ids = {"id": inputs.ids} if inputs.ids else {}
            _write_json_lines(path, ids | {"prediction": predictions})
            return
        if inputs.ids:
            cells = ["id\tprediction", *map("\t".join, zip(inputs.ids, cells, strict=True))]
        path.write_text("".join(f"{cell}\n" for cell in cells), encoding="utf-8", newline="\n")

    def reads_back(self, answer: Any) -> bool:
        """Whether the answer can be told from its text."""
        return True

    @property
    def sides(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self.options.input) if len(self.options.input) > 1 else ("text",)

    def inputs_of(self, items: Iterable[Any]) -> Values:
        listed = [tuple(item) if isinstance(item, list) else item for item in items]
        for number, item in enumerate(listed, 1):
            if not all(isinstance(text, str) for text in (item if isinstance(item, tuple) else [item])):
                raise InputError(
                    f"input {number} is {quote(str(item))}.\nGive a string, or a tuple of them for a pair."
                )
        return Values(listed)

    def read_strings(self, *sides: Sequence[str]) -> RawBatch[Values, Values]:
        return _RawItems(self, sides)

    def read_text(self, files: Sequence[TextFile], *, streaming: bool) -> Iterator[Batch]:
        for file in files:
            if file.plain_path.suffix.lower() in self.other_suffixes:
                raise UsageError(f"{file} is a table.\nName the text's column with --column NAME.")
        return self.read_lines(files, streaming=streaming)


class _RawItems(RawBatch[Values, Values]):
    def __init__(self, task: ItemTask, sides: Sequence[Sequence[str]]) -> None:
        self.task, self.strings = task, sides[0]
        stripped = [[text.strip() for text in side] for side in sides]
        self.inputs = Values(stripped[0] if len(sides) == 1 else zip(*stripped, strict=True))

    def texts(self, predictions: Values) -> list[str]:
        return [self.task.as_text(answer).replace("\n", " ") for answer in predictions]

    def spans(self, predictions: Values) -> list[list[Span]]:
        return [[Span(text, 0, len(text), answer)] for text, answer in zip(self.strings, predictions, strict=True)]

    def columns(self, predictions: Values) -> dict[str, list[Any]]:
        return {"prediction": list(predictions)}


def _write_json_lines(path: Path, columns: dict[str, Any]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for row in zip(*columns.values(), strict=True):
            print(json.dumps(dict(zip(columns, map(as_json, row), strict=True)), ensure_ascii=False), file=file)
