"""Files with a token a line, in columns, and blank lines between sentences; and JSON Lines with lists of tokens."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sharedtask import InputError, Sentences, TextFile
from sharedtask.toolkit import Ints, offsets_of, quote, tokenize, write_pieces
from sharedtask_kinds.sheets import format_in_name, read_json

DOCUMENT_START = "-DOCSTART-"
_COMMENT = r"(?m)^# (id |[\w.-]++ = |newdoc|newpar).*"
_NOT_A_WORD = r"(?m)^\d++[-.]\d++\t.*"
"""In CoNLL-U: a token of several words, or an empty node."""
_PREDICTION_KEY = r"(.*[_.])?(preds?|predicted|predictions?|hypothesis)([_.](ner_)?(tags|labels))?"
_SPACE_AROUND_CELL = r"(?m)(?<! ) ++(?=[\t\n])|(?:^|(?<=\t)) ++"


class Columns(NamedTuple):
    """A file's tokens and tags. Either may be missing."""

    file: TextFile
    lines: Ints
    """The line of each token."""
    tokens: Sentences | None
    tags: Sentences | None
    last: Sentences | None = None
    """The last column, if that is not the tags'."""

    def error(self, position: int, cause: str, remedy: str) -> InputError:
        return self.file.error(max(int(self.lines[min(position, len(self.lines) - 1)]), 0), cause, remedy)


def read_columns(file: TextFile, options: Any, *, lone: str, tagged: bool = True) -> Columns:
    """`lone` says what a file with one column holds: "tokens" or "tags". One with two has a token and its tag."""
    if format_in_name(file) == "jsonl":
        return _read_lists(file, options, lone=lone, tagged=tagged)
    blocks = list(file.blocks())
    has_tabs = any(re.search(r"\t(?<=[^\t\n]\t)", block) for block in blocks)
    found = tokenize([_cleaned(block, options, has_tabs) for block in blocks], "\t" if has_tabs else " \t")
    words, widths = found.vocabulary.to_pylist(), np.diff(found.offsets)
    rows = np.flatnonzero(widths)
    breaks_before = np.cumsum(widths == 0)
    if DOCUMENT_START in words:
        rows = rows[found.ids[found.offsets[rows]] != words.index(DOCUMENT_START)]
    if not len(rows):
        raise file.error(None, "it holds no tokens.", "Give one token a line, and a blank line after each sentence.")
    width = int(np.bincount(widths[rows]).argmax())
    for row in rows[widths[rows] != width][:1].tolist():
        text = " ".join(words[each] for each in found.ids[found.offsets[row] : found.offsets[row + 1]][:20])
        cause = f"{quote(text)} has {widths[row]} columns, where the other lines have {width}."
        separator = "tabs" if has_tabs else "spaces"
        raise file.error(row + 1, cause, f"Give every token the same columns, with {separator} between them.")
    offsets = np.concatenate([[0], np.flatnonzero(np.diff(breaks_before[rows])) + 1, [len(rows)]])

    def column(number: int) -> Sentences:
        if number > width:
            raise file.error(rows[0] + 1, f"it has no column {number}.", "Check token_column and tag_column.")
        return Sentences.compact(found.ids[found.offsets[rows] + number - 1], offsets, words)

    if width == 1:
        return Columns(file, rows + 1, *((column(1), None) if lone == "tokens" else (None, column(1))))
    if not tagged:
        return Columns(file, rows + 1, column(options.token_column), None)
    if width == 2:
        return Columns(file, rows + 1, column(1), column(2))
    tag_column = options.tag_column or width
    last = column(width) if lone == "tags" and tag_column < width else None
    return Columns(file, rows + 1, column(options.token_column), column(tag_column), last)


def _cleaned(block: str, options: Any, has_tabs: bool) -> str:
    """A line that is no token becomes a document's start, which is left out and keeps the lines' numbers."""
    if block.startswith("# ") or "\n# " in block:
        block = re.sub(_COMMENT, DOCUMENT_START, block)
    if options.token_column > 1:
        block = re.sub(_NOT_A_WORD + r"\t.*", DOCUMENT_START, block)
    if has_tabs and " " in block:
        block = re.sub(_SPACE_AROUND_CELL, "", block)
    return block


def _read_lists(file: TextFile, options: Any, *, lone: str, tagged: bool) -> Columns:
    sheet = read_json(file)
    token_key = sheet.first_of([options.input])
    # A system's output often keeps the gold beside its own tags, and neither may be taken for the other.
    gold_keys = [options.gold, "ner_tags", "labels"]
    predicted_keys = [key for key in sheet.columns if re.fullmatch(_PREDICTION_KEY, key)]
    tag_keys = [*predicted_keys, *gold_keys] if lone == "tags" else [*gold_keys, "prediction"]
    tag_key = sheet.first_of(tag_keys) if tagged else None
    if not (token_key or tag_key):
        sheet.require([options.input], "input")
    columns: dict[str | None, list[list[str]]] = {}
    for key in filter(None, (token_key, tag_key)):
        columns[key] = []
        for row, cells in enumerate(sheet.columns[key]):
            if not isinstance(cells, list):
                raise sheet.error(row, f"its {quote(key)} is not a list.", "Give a list with a string for each token.")
            if key == tag_key:
                cells = [_numbered_tag(cell, options.labels) for cell in cells]
            if odd := [cell for cell in cells if not is_cell(cell)]:
                raise sheet.error(row, f"its {quote(key)} hold {quote(str(odd[0]))}.", "Give a word for each token.")
            if token_key and key == tag_key and len(cells) != len(columns[token_key][row]):
                cause = f"it has {len(cells)} tags for {len(columns[token_key][row])} tokens."
                raise sheet.error(row, cause, "Give a tag for each token.")
            columns[key].append(cells)
    lines = np.repeat(sheet.lines, [len(cells) for cells in columns[token_key or tag_key]])
    if not len(lines):
        raise file.error(None, "it holds no tokens.", "Give each sentence a list of them.")
    tokens, tags = (Sentences.of(filter(None, columns[key])) if key else None for key in (token_key, tag_key))
    return Columns(file, lines, tokens, tags)


def _numbered_tag(cell: Any, labels: Sequence[str]) -> Any:
    """A number stands for that one of the task's labels, counted from 0."""
    if isinstance(cell, int):
        return labels[cell] if 0 <= cell < len(labels) else str(cell)
    return cell


def is_cell(text: Any) -> bool:
    """Whether a column can hold it."""
    return isinstance(text, str) and bool(text) and not re.search(r"[\t\n\r\0\ud800-\udfff]|^ | $", text)


def write_columns(path: Path, tokens: Sentences, tags: Sentences | None) -> None:
    # A tab tells that a space is part of a token, so it also follows a token that stands alone.
    needs_tab = tags is not None or any(" " in word for word in tokens.words)
    pieces = [f"{word}\t" if needs_tab else word for word in tokens.words]
    ends = ["\n"] if tags is None else [f"{tag}\n" for tag in tags.words]
    end_ids = np.zeros_like(tokens.ids) if tags is None else tags.ids
    order = np.column_stack([tokens.ids, end_ids + len(pieces)]).ravel()
    order = np.insert(order, 2 * offsets_of(tokens.lengths)[1:], len(pieces) + len(ends))
    with path.open("wb") as stream:
        if pieces and pieces[0].startswith("\ufeff"):  # or it would be read as a byte-order mark
            stream.write("\ufeff".encode())
        write_pieces(stream, [*pieces, *ends, "\n"], order)
