"""`.norm` files: `raw<TAB>normalization` on each line, and a blank line after each sentence."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from sharedtask import Flags, InputError, Ints, Sentences, TextFile, Tokens, quote, tokenize, write_pieces

_HEADER = re.compile(
    r'"?(raw|input|token|word|original|source)s?"?\t"?'
    r'(norm|normali[sz](ed|ation)|gold|pred|predict(ed|ion)|output|target)s?"?(\t"?confidence"?)?',
    re.IGNORECASE,
)
_CONFIDENCE = re.compile(r"0[.,]\d+|[01]([.,]0+)?")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


@dataclass(frozen=True)
class NormFile:
    file: TextFile
    raw: Sentences
    norm: Sentences | None
    """`None` where no token has a normalization."""
    is_token: Flags
    """For each line of the file."""

    def line_of(self, position: int) -> int:
        """The line of the token at a flat position, or the line after the last token."""
        lines = np.flatnonzero(self.is_token) + 1
        return int(lines[position] if position < len(lines) else lines[-1] + 1)


def read_norm(file: TextFile) -> NormFile:
    lines = tokenize(file.blocks(), separators="")
    distinct = [line.rstrip(" \t\r") for line in lines.vocabulary.to_pylist()]
    raws, norms = _fields(file, lines, distinct)
    keep = np.array(list(map(bool, raws)), bool)[lines.ids]
    if keep.any() and _HEADER.fullmatch(distinct[lines.ids[first := keep.argmax()]]):
        keep[first] = False
    if not keep.any():
        raise file.error(None, "the file holds no tokens.", "Give one token a line, as raw<TAB>normalization.")
    is_token = np.diff(lines.offsets).astype(bool)
    is_token[is_token] = keep
    ids = lines.ids[keep]
    is_labelled = np.array(list(map(bool, norms)))[ids].any()
    _check_tabs(file, lines, raws, is_labelled)
    starts_sentence = is_token.copy()
    starts_sentence[1:] &= ~is_token[:-1]
    offsets = np.append(np.flatnonzero(starts_sentence[is_token]), len(ids))
    norm = Sentences.compact(ids, offsets, norms) if is_labelled else None
    return NormFile(file, Sentences.compact(ids, offsets, raws), norm, is_token)


def write_norm(stream: BinaryIO, raw: Sentences, norm: Sentences | None, third: Sentences | None = None) -> None:
    columns = [column for column in (raw, norm, third) if column is not None]
    pieces, order = ["\n"], np.empty((len(raw.ids), len(columns)), np.int32)
    for index, column in enumerate(columns):
        order[:, index] = column.ids + len(pieces)
        end = "\t" if index + 1 < len(columns) else "\n"
        pieces += [word + end for word in column.words]
    write_pieces(stream, pieces, np.insert(order.ravel(), raw.offsets[1:] * len(columns), 0))


def check_raw(found: NormFile, expected: Sentences) -> None:
    """Refuse a prediction file whose first column is not the input's, at the first place where they part."""
    raw = found.raw
    same_shape = np.array_equal(raw.offsets, expected.offsets)
    if same_shape and raw.words == expected.words and np.array_equal(raw.ids, expected.ids):
        return
    numbers = {word: number for number, word in enumerate(expected.words)}
    ids: Ints = np.array([numbers.get(word, -1) for word in raw.words], np.int32)[raw.ids]
    position = _first_difference(ids, expected.ids)
    row = _first_difference(raw.offsets[1:], expected.offsets[1:])
    row = min(row, int(np.searchsorted(expected.offsets, position, side="right")) - 1)
    if row >= min(len(raw), len(expected)):
        cause = f"the file has {len(raw):,} sentences, not {len(expected):,}."
        remedy = "Was it cut short?" if len(raw) < len(expected) else "Was it written twice, or joined with another?"
        raise found.file.error(found.line_of(position), cause, f"{remedy} Check the subset and the split, too.")
    raise _sentence_error(found, row, expected[row])


def _sentence_error(found: NormFile, row: int, expected: list[str]) -> InputError:
    tokens, start = found.raw[row], found.line_of(found.raw.offsets[row])
    index = _first_difference(np.array(tokens, object), np.array(expected, object))
    wanted, seen = (
        f"the token {quote(side[index])}" if index < len(side) else "the end of the sentence"
        for side in (expected, tokens)
    )
    length = f"The sentence starting at line {start} has {len(tokens)} tokens, not {len(expected)}."
    if found.norm is not None and found.norm[row] == expected:
        remedy = "The columns look swapped: the raw token comes first, and its normalization second."
    elif row == 0 and index == 0 and len(set(tokens) & set(expected)) * 2 < len(expected) and len(tokens) > 1:
        remedy = "Is this the output for another subset or split?"
    elif len(tokens) == len(expected):
        remedy = "Column 1 must repeat the input exactly; the normalization goes in column 2."
    elif index >= min(len(tokens), len(expected)):
        remedy = f"{length} Keep every token's line, with one blank line after each sentence and nowhere else."
    elif len(tokens) < len(expected):
        remedy = f"{length} For a merged word keep its line and leave column 2 empty."
    else:
        remedy = f"{length} For a split word keep one line and put a space in column 2."
    return found.file.error(start + index, f"expected {wanted}, found {seen.removeprefix('the token ')}.", remedy)


def _first_difference(a: np.ndarray, b: np.ndarray) -> int:
    shared = min(len(a), len(b))
    differs = a[:shared] != b[:shared]
    return int(differs.argmax()) if differs.any() else shared


def _fields(file: TextFile, lines: Tokens, distinct: list[str]) -> tuple[list[str], list[str]]:
    raws, norms = [], []
    for number, line in enumerate(distinct):
        raw, _, norm = line.partition("\t")
        if "\t" in norm:
            norm, _, extra = norm.partition("\t")
            if not _CONFIDENCE.fullmatch(extra.strip(' "')) and not _HEADER.fullmatch(line):
                cause = f"a third column, {quote(extra)}."
                raise _error_at(file, lines, number, cause, "Use one tab a line; a split takes a space, not a tab.")
        raws.append(raw.strip(" "))
        norms.append(norm.strip(" "))
    if _has_spreadsheet_quotes([*raws, *norms]):
        raws, norms = ([f[1:-1].replace('""', '"') if '"' in f else f for f in fields] for fields in (raws, norms))
    for number, raw in enumerate(raws):
        if not raw and norms[number]:
            raise _error_at(file, lines, number, "column 1 is empty.", "Each line starts with its raw token.")
    return raws, norms


def _has_spreadsheet_quotes(fields: list[str]) -> bool:
    """Real tokens can be in quotes too, so this takes a sign that only a spreadsheet's quoting explains."""
    quoted = [field for field in fields if '"' in field]
    if not quoted or not all(map(_QUOTED.fullmatch, quoted)):
        return False
    all_are_quoted = len(quoted) > 2 and len(quoted) == sum(map(bool, fields))
    return all_are_quoted or any('""' in field[1:-1] or field in ('","', '";"') for field in quoted)


def _check_tabs(file: TextFile, lines: Tokens, raws: list[str], is_labelled: bool) -> None:
    """A line with a space and no tab would pass for one raw token, merged into the token before it."""
    separator = re.compile(" " if is_labelled else r"[^,;][,;]| ")
    suspects = [n for n, raw in enumerate(raws) if separator.search(raw) and "\t" not in lines.vocabulary[n].as_py()]
    # Korean has a few raw tokens with a space, which an unlabelled file lists without a tab.
    if suspects and (is_labelled or len(suspects) * 2 > len(raws)):
        raise _error_at(
            file,
            lines,
            suspects[0],
            f"no tab in {quote(raws[suspects[0]])}.",
            "A tab separates the token from its normalization. Have the tabs been turned into spaces or commas?",
        )


def _error_at(file: TextFile, lines: Tokens, number: int, cause: str, remedy: str) -> InputError:
    return file.error(lines.line_of(int((lines.ids == number).argmax())), cause, remedy)
