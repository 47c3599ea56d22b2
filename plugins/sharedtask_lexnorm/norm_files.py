"""`.norm` files: `raw<TAB>normalization` on each line, and a blank line after each sentence."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np

from sharedtask import InputError, Sentences, TextFile
from sharedtask.toolkit import Flags, Ints, Tokens, as_arrow, as_numpy, quote, tokenize, write_pieces
from sharedtask_lexnorm import saved_forms
from sharedtask_lexnorm.saved_forms import Quotes

_THIRD_COLUMN = re.compile(r'"?(0[.,]\d+|[01]([.,]0+)?|[Cc]onfidence)"?')


@dataclass(frozen=True)
class NormFile:
    file: TextFile
    raw: Sentences
    norm: Sentences | None
    """`None` where no token has a normalization."""
    is_token: Flags
    """For each line of the file."""
    is_literal: bool
    quotes: Quotes
    """What was done with quotes, if the file has any."""

    def line_of(self, position: int) -> int:
        """The line of the token at a flat position, or the line after the last token."""
        lines = np.flatnonzero(self.is_token) + 1
        return int(lines[position] if position < len(lines) else lines[-1] + 1)


def read_norm(
    file: TextFile,
    quotes: Quotes = None,
    expected: Sentences | None = None,
    *,
    is_ours: bool = False,
    after: NormFile | None = None,
) -> NormFile:
    """`expected` are the raw tokens, if they are known. Of a file that `is_ours`, nothing is inferred.

    A file's later part is read as the part that it comes `after` was.
    """
    import pyarrow.compute as pc

    first, file = file.peek()
    is_literal = after.is_literal if after else is_ours or saved_forms.is_marked_literal(first)
    blocks = file.blocks() if is_literal else saved_forms.without_additions(file, expected, is_start=after is None)
    lines = tokenize(blocks, separators="")
    raws, norms = _columns(file, lines)
    done = after.quotes if after else None
    if not is_literal and done is None:
        done = saved_forms.what_quotes_need(file, raws, norms, quotes, expected)
    if done == "strip":
        raws, norms = saved_forms.unquoted(raws), saved_forms.unquoted(norms)
    has_raw, has_norm = (as_numpy(pc.binary_length(column), np.int64) > 0 for column in (raws, norms))
    if (has_norm & ~has_raw).any():
        number = int((has_norm & ~has_raw).argmax())
        raise _error_at(file, lines, number, "column 1 is empty.", "Each line starts with its raw token.")
    if not has_raw.any():
        raise file.error(None, "the file holds no tokens.", "Give one token a line, as raw<TAB>normalization.")
    is_labelled = is_ours or bool(has_norm.any())
    if not is_ours and (is_labelled or not is_literal):
        _check_tabs(file, lines, is_labelled)
    keep = has_raw[lines.ids]
    is_token = lines.offsets[1:] > lines.offsets[:-1]
    is_token[is_token] = keep
    starts_sentence = is_token.copy()
    starts_sentence[1:] &= ~is_token[:-1]
    ids = lines.ids if keep.all() else lines.ids[keep]
    offsets = np.append(np.flatnonzero(starts_sentence[is_token]), len(ids))

    def sentences(column: Any) -> Sentences:
        # The distinct lines are in order of first appearance, so the words that they give are too.
        words = column.take(as_arrow(np.flatnonzero(has_raw))).dictionary_encode()
        numbers = np.zeros(len(column), np.int32)
        numbers[has_raw] = as_numpy(words.indices, np.int32)
        return Sentences(numbers[ids], offsets, words.dictionary.to_pylist())

    return NormFile(file, sentences(raws), sentences(norms) if is_labelled else None, is_token, is_literal, done)


def read_norm_parts(file: TextFile, parts: Iterable[tuple[int, str]], quotes: Quotes) -> Iterator[Sentences]:
    """The raw tokens of each of a file's parts, which hold whole sentences and come with their first line's number."""
    content = None
    for first_line, text in parts:
        if content is None or text.strip():
            part = replace(file, started=iter([text]))
            try:
                content = read_norm(part, quotes, after=content)
            except InputError as error:
                if not error.line:
                    raise
                cause, _, remedy = str(error).removeprefix(f"{file}:{error.line}: ").partition("\n")
                raise file.error(error.line + first_line - 1, cause, remedy) from None
            yield content.raw


def read_normalizations(file: TextFile, raw: Sentences, quotes: Quotes = None, *, is_ours: bool = False) -> Sentences:
    """Column 2 of a file of predictions for `raw`."""
    content = read_norm(file, quotes, raw, is_ours=is_ours)
    if content.norm is None:
        remedy = "Give the system's output, with each token's normalization after a tab, changed or not."
        raise file.error(None, "column 2 is empty throughout, so the file is unlabelled.", remedy)
    _check_raw(content, raw)
    return content.norm


def write_norm(
    stream: BinaryIO, raw: Sentences, norm: Sentences | None, third: Sentences | None = None, starts_file: bool = True
) -> None:
    columns = [column for column in (raw, norm, third) if column is not None]
    if starts_file and saved_forms.would_be_misread(raw, norm):
        stream.write(b" ")
    pieces, order = ["\n"], np.empty((len(raw.ids), len(columns)), np.int32)
    for index, column in enumerate(columns):
        order[:, index] = column.ids + len(pieces)
        end = "\t" if index + 1 < len(columns) else "\n"
        pieces += [word + end for word in column.words]
    write_pieces(stream, pieces, np.insert(order.ravel(), raw.offsets[1:] * len(columns), 0))


def _check_raw(found: NormFile, expected: Sentences) -> None:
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
    elif index < min(len(tokens), len(expected)) and tokens[index] == f"\ufeff{expected[index]}":
        remedy = "Joining files has left a byte-order mark here: save them without one."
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


def _columns(file: TextFile, lines: Tokens) -> tuple[Any, Any]:
    """The raw token and the normalization of each distinct line, as Arrow arrays."""
    import pyarrow as pa
    import pyarrow.compute as pc

    split = pc.split_pattern(pc.ascii_rtrim(lines.vocabulary, " \t\r"), "\t", max_splits=2)
    offsets, fields = as_numpy(split.offsets, np.int64), pc.ascii_trim(split.values, " ")
    starts, widths = offsets[:-1], np.diff(offsets)
    wide = np.flatnonzero(widths > 2)
    for number, extra in zip(wide.tolist(), fields.take(as_arrow(starts[wide] + 2)).to_pylist(), strict=True):
        if not _THIRD_COLUMN.fullmatch(extra):
            cause = f"a third column, {quote(extra)}."
            raise _error_at(file, lines, number, cause, "Use one tab a line; a split takes a space, not a tab.")
    padded = pa.concat_arrays([fields, pc.utf8_slice_codeunits(fields[:1], 0, 0)])
    return fields.take(as_arrow(starts)), padded.take(as_arrow(np.where(widths > 1, starts + 1, len(fields))))


def _check_tabs(file: TextFile, lines: Tokens, is_labelled: bool) -> None:
    """A line with a space and no tab would pass for one raw token, merged into the token before it."""
    import pyarrow.compute as pc

    pattern = "^ *[^\t ]+ +[^\t \r][^\t]*$" + ("" if is_labelled else "|^[^\t]*[^\t,;][,;][^\t]*$")
    suspects = as_numpy(pc.match_substring_regex(lines.vocabulary, pattern), np.bool_)
    # Korean has a few raw tokens with a space, which an unlabelled file lists without a tab.
    if suspects.any() and (is_labelled or suspects.mean() > 0.5):
        number = int(suspects.argmax())
        remedy = "A tab separates the token from its normalization. Have the tabs been turned into spaces or commas?"
        raise _error_at(file, lines, number, f"no tab in {quote(lines.vocabulary[number].as_py())}.", remedy)


def _error_at(file: TextFile, lines: Tokens, number: int, cause: str, remedy: str) -> InputError:
    return file.error(lines.line_of(int((lines.ids == number).argmax())), cause, remedy)
