"""A user's table, read in batches of rows and written again with more columns: CSV, TSV and JSON Lines.

A row goes out as the text that came in, so its other cells keep their spelling, quotes and precision.
"""

from __future__ import annotations

import csv
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from pathlib import Path
from typing import Any, BinaryIO

from sharedtask.base.errors import InputError, UsageError, printable, quote, unknown
from sharedtask.text.compression import plain_path
from sharedtask.text.text_file import MAX_LINE_CHARACTERS, TextFile

FORMATS = {".csv": "CSV", ".tsv": "TSV", ".jsonl": "JSON Lines", ".ndjson": "JSON Lines", ".parquet": "Parquet"}
_DELIMITERS = ",\t;|"
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_FORMULA = re.compile(r"=.|[-+@].*[(|!]", re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass
class Rows:
    """Some rows of a table."""

    file: TextFile
    lines: Sequence[int]
    """Where each row starts."""
    cells: list[list[str | None]]
    """For each of the named columns, each row's text; `None` where it has no value."""

    def write(self, stream: BinaryIO, added: Mapping[str, Sequence[Any]]) -> None:
        """Write the rows, with these columns after their own."""
        raise NotImplementedError

    def name_taken(self, name: str, line: int | None = None) -> InputError:
        return self.file.error(
            line, f"it has a column {quote(name)} already.", "Name the new one with --result-column NAME."
        )


def format_by_name(path: Path) -> str | None:
    return FORMATS.get(plain_path(path).suffix.lower())


def read_rows(file: TextFile, columns: Sequence[str], *, header: bool = True) -> Iterator[Rows]:
    """The table in batches. Without a `header`, the columns are given by their numbers, from 1."""
    named = format_by_name(file.path)
    if named == "Parquet":
        from sharedtask.text.parquet_files import read_parquet

        return read_parquet(file, columns)
    if file.plain_path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise file.error(None, "this is a workbook.", "Save the sheet as CSV.")
    start, file = _first_line(replace(file, keeps_returns=True))
    if named == "JSON Lines" or (not named and re.match(r'\s*[{\[]\s*(["{\[]|$)', start)):
        return _read_json_lines(file, columns)
    if not start:
        raise file.error(None, "it is empty.", "Give a table whose first line names its columns.")
    return _read_delimited(_layout(file, start, columns, header))


def as_cell(value: Any) -> str:
    """A result for a cell that holds only text."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def no_such_column(file: TextFile, name: str, names: Sequence[str], hint: str = "") -> UsageError:
    shown = [printable(each[:40]) for each in names[:50]]
    return UsageError(f"{file}: {unknown('column', name, shown, hint)}")


def _first_line(file: TextFile) -> tuple[str, TextFile]:
    """The first line that is not blank, and the file to go on with."""
    blocks, blank_lines = file.stream(), 0
    for block in blocks:
        if filled := re.search(r"\S", block):
            start = block[block.rfind("\n", 0, filled.start()) + 1 : block.index("\n", filled.start())]
            return start.rstrip("\r"), replace(file, started=chain(["\n" * blank_lines + block], blocks))
        blank_lines += block.count("\n")
    return "", replace(file, started=iter(()))


@dataclass(frozen=True)
class _Layout:
    """What the first line of a CSV or TSV file tells."""

    file: TextFile
    delimiter: str
    columns: Sequence[str]
    has_header: bool


def _layout(file: TextFile, start: str, columns: Sequence[str], has_header: bool) -> _Layout:
    """The delimiter is the one by which the header has the named columns."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    if "\r" in start:
        raise file.error(1, "its lines end in CR alone.", "Save it with LF or CRLF line ends.")
    names = {each: [name.strip() for name in next(csv.reader([start], delimiter=each))] for each in _DELIMITERS}
    usual = "\t" if format_by_name(file.path) == "TSV" or len(names["\t"]) > 1 else ","
    choices = [usual, *(each for each in _DELIMITERS if len(names[each]) > 1)]
    if has_header:
        fitting = [each for each in choices if set(columns) <= set(names[each])]
        delimiter = fitting[0] if fitting else max(choices, key=lambda each: len(names[each]))
    else:
        fitting = [each for each in choices if _has_numbers(columns, len(names[each]))] or [usual]
        delimiter = fitting[0]
        if delimiter != "\t" and len(names[delimiter]) > 1:
            delimiter = max(fitting, key=lambda each: _signs_of_delimiter(each, start))
    return _Layout(file, delimiter, columns, has_header)


def _signs_of_delimiter(mark: str, row: str) -> tuple[bool, bool]:
    """Unlike the text's own punctuation, it ends a first cell that is a number or quoted, or has no space beside it."""
    mark = re.escape(mark)
    return bool(re.match(rf"(\d+|{_QUOTED.pattern}){mark}", row)), bool(re.search(rf'\S{mark}[\w"@#]', row))


def _has_numbers(columns: Sequence[str], width: int) -> bool:
    return set(columns) <= {str(number + 1) for number in range(width)}


def _positions(layout: _Layout, first_row: list[str]) -> list[int]:
    if layout.has_header:
        names = [name.strip() for name in first_row]
        hint = "The first line must name the columns; if none does, give --no-header and the column's number."
    else:
        names = [str(number + 1) for number in range(len(first_row))]
        hint = "With --no-header, columns have numbers."
    for column in layout.columns:
        if column not in names:
            raise no_such_column(layout.file, column, names, hint)
        if names.count(column) > 1:
            raise layout.file.error(1, f"several columns are called {quote(column)}.", "Rename all but one.")
    return [names.index(column) for column in layout.columns]


@dataclass
class _Records:
    """The whole rows at the start of some lines: each one's cells and text, and the index of its first line."""

    cells: list[list[str]]
    texts: list[str]
    starts: list[int]
    lines_used: int = 0

    def add(self, cells: list[str], lines: list[str], end: int) -> None:
        self.cells.append(cells)
        self.texts.append("\n".join(lines[self.lines_used : end]))
        self.starts.append(self.lines_used)
        self.lines_used = end

    def keep(self, flags: list[bool]) -> None:
        self.cells, self.texts = list(compress(self.cells, flags)), list(compress(self.texts, flags))
        self.starts = list(compress(self.starts, flags))


def _read_delimited(layout: _Layout) -> Iterator[Rows]:
    file, first_line, width = layout.file, 1, 0
    waiting: list[str] = []
    positions: list[int] = []
    for block in chain(file.stream(), [None]):
        lines = waiting + (block or "").split("\n")[:-1]
        try:
            if layout.delimiter == "\t":
                records = _tsv_records(lines, width, is_last=block is None)
            else:
                records = _csv_records(lines, layout.delimiter, is_last=block is None)
        except InputError as error:
            cause, remedy = str(error).split("\n")
            raise file.error(first_line + (error.line or 0), cause, remedy) from None
        header = None
        if not width:
            first = next((row for row, text in enumerate(records.texts) if text.strip()), len(records.texts))
            if first < len(records.texts):
                width, positions = len(records.cells[first]), _positions(layout, records.cells[first])
                if layout.has_header:
                    header = _Header(records.texts[first], [name.strip() for name in records.cells[first]])
                    first += 1
            records.keep([row >= first for row in range(len(records.texts))])
        _check_widths(file, records, width, first_line)
        if records.texts or header:
            cells: list[list[str | None]] = [[row[at] if row else "" for row in records.cells] for at in positions]
            starts = [first_line + start for start in records.starts]
            yield _DelimitedRows(file, starts, cells, records.texts, layout.delimiter, positions[0], header)
        waiting = lines[records.lines_used :]
        first_line += records.lines_used


def _check_widths(file: TextFile, records: _Records, width: int, first_line: int) -> None:
    """Drop blank lines, but where there is one column they are its empty cells. Refuse any other odd row."""
    if set(map(len, records.cells)) <= {width}:
        return
    kept = []
    for cells, text, start in zip(records.cells, records.texts, records.starts, strict=True):
        if len(cells) != width and text.strip():
            cause = f"this row has {len(cells)} cells, and the first has {width}."
            raise file.error(first_line + start, cause, "Put quotes around a cell with a delimiter or a line break.")
        kept.append(len(cells) == width or width == 1)
    records.keep(kept)


def _csv_records(lines: list[str], delimiter: str, *, is_last: bool) -> _Records:
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, strict=True))
        if len(rows) == len(lines):  # no cell holds a line break, which is usual and twice as fast
            return _Records(rows, lines, list(range(len(lines))), len(lines))
    except csv.Error:
        pass  # the careful way finds the line
    records = _Records([], [], [])
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, strict=True)
    try:
        for cells in reader:
            records.add(cells, lines, reader.line_num)
    except csv.Error as error:
        if is_last or not _is_unfinished(error):
            raise _malformed(error, records.lines_used) from None
    return records


def _tsv_records(lines: list[str], width: int, *, is_last: bool) -> _Records:
    """Some programs quote the cells of a TSV file, and others leave a quotation mark in the text as it is.

    So quotes join lines, or hide a tab, only where the lines do not make rows without that.
    """
    records = _Records([], [], [])
    while (start := records.lines_used) < len(lines):
        plain = lines[start].rstrip("\r").split("\t")
        if not width and lines[start].strip():
            width = len(plain)
        if '"' not in lines[start]:
            records.add(plain, lines, start + 1)
            continue
        is_open = any(cell.startswith('"') and not _QUOTED.fullmatch(cell) for cell in plain)
        next_is_row = width > 1 and start + 1 < len(lines) and lines[start + 1].count("\t") + 1 == width
        cells, count = [_unquoted(cell) for cell in plain], 1
        if is_open and not (len(plain) == width and next_is_row):
            reader = csv.reader((lines[n] + "\n" for n in range(start, len(lines))), delimiter="\t", strict=True)
            try:
                if len(quoted := next(reader)) == width:
                    cells, count = quoted, reader.line_num
            except csv.Error as error:
                if _is_unfinished(error) and not is_last:
                    break
        records.add(cells, lines, start + count)
    return records


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def _is_unfinished(error: csv.Error) -> bool:
    return "end of data" in str(error)


def _malformed(error: csv.Error, index: int) -> InputError:
    if _is_unfinished(error) or "field limit" in str(error):
        cause = f"a quotation mark in this row is not closed, or its cell passes {MAX_LINE_CHARACTERS:,} characters."
    else:
        cause = "this row has text after a closing quotation mark, or a line break outside quotes."
    return InputError(f'{cause}\nPut the whole cell in quotes, and write a quotation mark in it as "".', index)


@dataclass(frozen=True)
class _Header:
    text: str
    names: list[str]


@dataclass
class _DelimitedRows(Rows):
    texts: list[str]
    delimiter: str
    position: int
    """Of the first named column."""
    header: _Header | None

    def write(self, stream: BinaryIO, added: Mapping[str, Sequence[Any]]) -> None:
        columns = [[text.rstrip("\r") for text in self.texts], *map(self._column, added.values())]
        lines = list(map(self.delimiter.join, zip(*columns, strict=True)))
        if self.header:
            if taken := [name for name in added if name in self.header.names]:
                raise self.name_taken(taken[0])
            names = [_quoted(name) if self._needs_quotes().search(name) else name for name in added]
            lines.insert(0, self.delimiter.join([self.header.text.rstrip("\r"), *names]))
        stream.write("\n".join([*lines, ""]).encode())

    def _needs_quotes(self) -> re.Pattern[str]:
        return re.compile(f'["\r\n{re.escape(self.delimiter)}]')

    def _column(self, values: Sequence[Any]) -> list[str]:
        cells = [value if type(value) is str else as_cell(value) for value in values]
        for row in [row for row, cell in enumerate(cells) if cell[:1] in "=-+@"]:
            # A spreadsheet must find no formula that the user's own cell did not start.
            if cells[row][:1] != (self.cells[0][row] or "")[:1] and _FORMULA.match(cells[row]):
                cells[row] = f"'{cells[row]}"
        needs_quotes = self._needs_quotes().search
        if self.delimiter == "\t":
            return [self._tsv_cell(row, cell) if needs_quotes(cell) else cell for row, cell in enumerate(cells)]
        return [_quoted(cell) if needs_quotes(cell) else cell for cell in cells]

    def _tsv_cell(self, row: int, cell: str) -> str:
        """Quoted as the row's own text is, so that whatever reads the input reads the output."""
        if re.search(r"[\t\r\n]", cell):
            return _quoted(cell)
        own = self.texts[row].rstrip("\r").split("\t")[self.position]
        is_bare = own == self.cells[0][row]
        return cell if is_bare and (own.startswith('"') or not cell.startswith('"')) else _quoted(cell)


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _read_json_lines(file: TextFile, columns: Sequence[str]) -> Iterator[Rows]:
    first_line, is_first = 1, True
    for block in file.stream():
        lines = block.split("\n")[:-1]
        numbers = [first_line + index for index, line in enumerate(lines) if line.strip()]
        texts = [lines[number - first_line].rstrip() for number in numbers]
        first_line += len(lines)
        if not texts:
            continue
        records = [_json_object(file, number, text) for number, text in zip(numbers, texts, strict=True)]
        if is_first and (missing := [column for column in columns if column not in records[0]]):
            raise no_such_column(file, missing[0], list(records[0]), "These are the keys of its first line.")
        is_first = False
        cells = [
            [_json_text(file, number, column, record) for number, record in zip(numbers, records, strict=True)]
            for column in columns
        ]
        yield _JsonRows(file, numbers, cells, texts, records)


def _json_object(file: TextFile, line: int, text: str) -> dict[str, Any]:
    remedy = "Write each row as one object on one line; `jq -c '.[]'` does that for a JSON list."
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise file.error(line, f"this line is not JSON ({getattr(error, 'msg', 'too large')}).", remedy) from None
    if not isinstance(record, dict):
        raise file.error(line, "this line is not a JSON object.", remedy)
    return record


def _json_text(file: TextFile, line: int, column: str, record: Mapping[str, Any]) -> str | None:
    value = record.get(column)
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)  # half an emoji, where a post was cut
    if is_missing(value):
        return None
    raise file.error(line, f"{quote(column)} is {quote(as_cell(value))}, and not a string.", "Name the text's key.")


def is_missing(value: Any) -> bool:
    """`None`, or what pandas has in its place."""
    return value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ == "NAType"


@dataclass
class _JsonRows(Rows):
    texts: list[str]
    records: list[dict[str, Any]]

    def write(self, stream: BinaryIO, added: Mapping[str, Sequence[Any]]) -> None:
        encode = json.JSONEncoder(ensure_ascii=False).encode
        columns = []
        for name, values in added.items():
            for line, record in zip(self.lines, self.records, strict=True):
                if name in record:
                    raise self.name_taken(name, line)
            key = encode(name)
            columns.append([f"{key}: {encode(value)}" for value in values])
        lines = []
        for text, record, members in zip(self.texts, self.records, zip(*columns, strict=True), strict=True):
            opening = f"{text[:-1]}, " if record else "{"
            lines.append(f"{opening}{', '.join(members)}}}\n")
        stream.write("".join(lines).encode())
