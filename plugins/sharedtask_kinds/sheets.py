"""Files with a row for each item, as named columns: plain lines, TSV, CSV and JSON Lines."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from sharedtask import InputError, TextFile
from sharedtask.toolkit import quote

FORMAT_OF_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
ANY_MORE = "*"
"""As the last of the names of a file's columns: a row may have further ones."""
MOST_KEYS = 1_000
_LONGEST_FIELD = 2**24
_SEPARATORS = {
    "csv": "Put a text that holds a comma in quotation marks.",
    "tsv": "Put a tab between them, and none inside one; if fields are in quotation marks, set quoted = true.",
}

Naming = Callable[[list[str]], Sequence[str] | None]
"""From a table's first row to its columns' names, or to `None` if that row is the header."""


class Sheet(NamedTuple):
    file: TextFile
    lines: Sequence[int]
    """The line at which each row starts. A JSON array has none, and counts its items from -1 downwards."""
    columns: dict[str, list[Any]]
    """By their names in lower case."""

    def place(self, row: int) -> str:
        line = self.lines[row]
        return f"line {line}" if line > 0 else f"item {-line}"

    def error(self, row: int, cause: str, remedy: str) -> InputError:
        if self.lines[row] > 0:
            return self.file.error(self.lines[row], cause, remedy)
        return self.file.error(None, f"in {self.place(row)}: {cause}", remedy)

    def first_of(self, names: Iterable[str]) -> str | None:
        return next((name.lower() for name in names if name.lower() in self.columns), None)

    def require(self, names: Sequence[str], option: str) -> list[list[Any]]:
        for name in names:
            if name.lower() not in self.columns:
                found = quote(", ".join(self.columns), 200)
                remedy = f"Name the right one in task.toml, as `{option}` under [options]."
                raise self.file.error(None, f"it has no column {quote(name)}, only {found}.", remedy)
        return [self.columns[name.lower()] for name in names]

    def texts(self, name: str) -> list[str]:
        """A column in which each row must have a text or a number."""
        [cells] = self.require([name], "input")
        for row, cell in enumerate(cells):
            if not isinstance(cell, str | int | float):
                raise self.error(row, f"its {quote(name)} is missing, or is not text.", "Give each item a text there.")
        return [str(cell).strip() for cell in cells]


def format_in_name(file: TextFile) -> str | None:
    name = file.plain_path.name.lower().removesuffix(".pred")
    return next((format for suffix, format in FORMAT_OF_SUFFIX.items() if name.endswith(suffix)), None)


def first_line(file: TextFile) -> tuple[str, TextFile]:
    """The first line that is not blank, and the file to go on with."""
    block, file = file.peek()
    match = re.search(r"^.*\S.*$", block.lstrip("\n")[:_LONGEST_FIELD].lstrip(" \t\n"), re.MULTILINE)
    return match[0] if match else "", file


def read_lines(file: TextFile, name: str, *, count: int | None, keep_blank: bool) -> Sheet:
    """A value a line. Blank lines at the end are left out, but for those that `count` items need."""
    cells = [line.strip() for line in file.lines()]
    if not keep_blank and sum(map(bool, cells)) == count:
        return Sheet(file, [line for line, cell in enumerate(cells, 1) if cell], {name: list(filter(None, cells))})
    while len(cells) > (count or 0) and not cells[-1]:
        cells.pop()
    return Sheet(file, range(1, len(cells) + 1), {name: cells})


def read_table(file: TextFile, format: str, naming: Naming, *, quoted: bool) -> Sheet:
    """In TSV a quotation mark is text like any other, unless the file is `quoted` or all of its first row is."""
    first, file = first_line(file)
    if format == "csv":
        numbered = _quoted_rows(file, ";" if ";" in first and "," not in first else ",")
    elif quoted or re.fullmatch(r'"[^\t]*"(\t"[^\t]*")+', first):
        numbered = _quoted_rows(file, "\t")
    else:
        numbered = ((number, line.split("\t")) for number, line in enumerate(file.lines(), 1))
    rows = {number: cells for number, row in numbered if any(cells := [cell.strip() for cell in row])}
    if not rows:
        raise file.error(None, "the file is empty.", "Give it a row for each item.")
    while all(len(row) > 2 and not row[-1] for row in rows.values()):  # a spreadsheet's empty columns
        for row in rows.values():
            row.pop()
    top = min(rows)
    names = [name.lower() for name in naming(rows[top]) or rows.pop(top)]
    if repeated := [name for number, name in enumerate(names[:MOST_KEYS]) if name and name in names[:number]]:
        raise file.error(top, f"two columns are called {quote(repeated[0])}.", "Rename one.")
    is_open = names[-1] == ANY_MORE
    names = names[:-1] if is_open else names
    for number, row in rows.items():
        if len(row) < len(names) or (any(row[len(names) :]) and not is_open):
            remedy = f"Each row has {quote(', '.join(names), 200)}. {_SEPARATORS[format]}"
            raise file.error(number, f"found {len(row)} columns, not {len(names)}.", remedy)
    columns = {name: [row[place] for row in rows.values()] for place, name in enumerate(names)}
    return Sheet(file, list(rows), columns)


def _quoted_rows(file: TextFile, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))
    lines = (line.rstrip(" ") + "\n" for line in file.lines())
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    start = 1
    try:
        for row in reader:
            yield start, row
            start = reader.line_num + 1
    except csv.Error as error:
        remedy = 'Close each quotation mark, and double one that is part of the text, as in "a ""b"" c".'
        raise file.error(start, f"this row cannot be read: {error}.", remedy) from None


def read_json(file: TextFile) -> Sheet:
    """An object a line, or one array of them. The key `b` of an object under `a` is the column `a.b`."""
    first, file = first_line(file)
    if first.startswith("["):
        records = {-number: record for number, record in enumerate(_decoded(file, None, file.read()), 1)}
    else:
        records = {number: _decoded(file, number, line) for number, line in enumerate(file.lines(), 1) if line.strip()}
    sheet = Sheet(file, list(records), {})
    for row, record in enumerate(records.values()):
        if not isinstance(record, dict):
            raise sheet.error(row, "this is not a JSON object.", 'Give each item one, as in {"id": 1, "label": "a"}.')
        for key, value in _flattened(record):
            if key not in sheet.columns:
                if len(sheet.columns) == MOST_KEYS:
                    raise sheet.error(row, f"the keys pass the limit of {MOST_KEYS:,}.", "Give each item one object.")
                sheet.columns[key] = [None] * len(records)
            sheet.columns[key][row] = value
    return sheet


def _decoded(file: TextFile, line: int | None, text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        remedy = "Give one JSON object a line, with double quotation marks and no NaN."
        raise file.error(line, f"cannot read {quote(text)}: {error}.", remedy) from None


def _flattened(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}".lower(), each) for inner, each in value.items())
        else:
            yield key.lower(), value
