"""The two formats of links: the task's `sentence L1 L2 [S|P] [confidence]`, and Pharaoh's `0-0 1p2`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from sharedtask import TextFile
from sharedtask.toolkit import Flags, Floats, Ints, Tokens, as_numpy, quote, tokenize, write_lines, write_pieces
from sharedtask_wordalign.examples import MAX_TOKENS, Links

PHARAOH_LINK = re.compile(r'"?([0-9]{1,9})([-pP?sS])([0-9]{1,9})"?')
_LINK_LINE = "A line is `sentence position_L1 position_L2 [S|P] [confidence]`, with spaces or tabs between."
_NUMBER = r"^([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$"


@dataclass
class Listed:
    """Links as a file lists them: in its order, with its sentence ids and its base for positions."""

    file: TextFile
    sentence: Ints
    """The id or, in Pharaoh format, the line counted from 0."""
    source: Ints
    target: Ints
    sure: Flags | None
    confidence: Floats | None
    line_of: Callable[[int], int]
    pharaoh_lines: int | None = None

    @property
    def is_pharaoh(self) -> bool:
        return self.pharaoh_lines is not None


def looks_like_links(text: str) -> bool:
    lines = [line.split() for line in text.split("\n", 50)[:50] if line.strip()]
    is_pharaoh = (all(map(PHARAOH_LINK.fullmatch, fields)) for fields in lines)
    is_link = (3 <= len(fields) <= 5 and all(map(str.isdigit, fields[:3])) for fields in lines)
    return max(sum(is_pharaoh), sum(is_link)) * 2 > len(lines)


def read_links(file: TextFile, blocks: Iterable[str] | None = None, *, may_be_empty: bool = False) -> Listed:
    """Read either format, told apart by the first link."""
    import pyarrow.compute as pc

    tokens = _fields(blocks or file.blocks())
    if not len(tokens.ids) and may_be_empty:
        return Listed(file, tokens.ids, tokens.ids, tokens.ids, None, None, lambda _: 1)
    if not len(tokens.ids):
        raise file.error(None, "the file holds no links.", "Check that the aligner finished and wrote to this file.")
    if pc.any(pc.match_substring(tokens.vocabulary, '"')).as_py():
        file.note("the quotes around its fields were removed, as a spreadsheet's.")
    leading = tokens.vocabulary[:50].to_pylist()
    first = next((word for word in leading if re.match(r'"?[0-9]', word)), "")
    return _read_pharaoh(file, tokens) if PHARAOH_LINK.fullmatch(first) else _read_link_lines(file, tokens)


def read_pharaoh(file: TextFile, lines: Iterable[str]) -> Listed:
    """Some lines of a file that is known to be in Pharaoh format."""
    return _read_pharaoh(file, _fields(["\n".join([*lines, ""])]))


def write_links(stream: BinaryIO, links: Links, numbers: Ints, *, labelled: bool = False) -> None:
    """The task's format. Unless `labelled`, labels are written only if some link has one; confidences always so."""
    width = int(max(links.source.max(initial=0), links.target.max(initial=0))) + 2
    positions = [f" {position}" for position in range(width)]
    fields: list[tuple[list[str], Any]] = [(list(map(str, numbers.tolist())), links.rows)]
    fields += [(positions, links.source + 1), (positions, links.target + 1)]
    if labelled or links.sure is not None or links.confidence is not None:
        fields.append(([" P", " S"], links.is_sure))
    if links.confidence is not None:
        values, indices = np.unique(links.confidence, return_inverse=True)
        fields.append(([f" {value}" for value in values.astype(str).tolist()], indices))
    pieces, order = ["\n"], np.zeros((len(links.source), len(fields) + 1), np.int32)
    for column, (texts, indices) in enumerate(fields):
        order[:, column] = indices
        order[:, column] += len(pieces)
        pieces += texts
    write_pieces(stream, pieces, order.ravel())


def write_pharaoh(stream: BinaryIO, links: Links, batch: int = 50_000, *, marks_probable: bool = False) -> None:
    """0-based, a line per sentence pair. Most tools read only `i-j`, so a P link is `ipj` only if asked for."""
    for start in range(0, len(links), batch):
        part = links[start : start + batch].without_null()
        width = int(part.target.max(initial=0)) + 1
        cells = part.source.astype(np.int32) * width + part.target
        is_used = np.zeros(cells.max(initial=0) + 1, bool)
        is_used[cells] = True
        used = np.flatnonzero(is_used)
        ids = np.zeros(len(is_used), np.int32)
        ids[used] = np.arange(len(used))
        words, order = [f"{cell // width}-{cell % width}" for cell in used.tolist()], ids[cells]
        if marks_probable:
            order[~part.is_sure] += len(words)
            words += [word.replace("-", "p") for word in words]
        write_lines(stream, words, order, part.offsets)


def _fields(blocks: Iterable[str]) -> Tokens:
    # Links hold no words, so U+FEFF and CR can only be left over from joining or pasting files.
    return tokenize(block.replace("\ufeff", "").replace("\r ", " ") for block in blocks)


def _read_pharaoh(file: TextFile, tokens: Tokens) -> Listed:
    table = np.zeros((3, len(tokens.vocabulary)), np.int16)
    for number, word in enumerate(tokens.vocabulary.to_pylist()):
        match = PHARAOH_LINK.fullmatch(word)
        if not match or max(int(match[1]), int(match[3])) > MAX_TOKENS:
            line = tokens.line_of(int((tokens.ids == number).argmax()))
            remedy = f"A line lists one sentence pair's links, such as 0-0 1-2 3p4, with positions up to {MAX_TOKENS}."
            raise file.error(line, f"{quote(word)} is not a link.", remedy)
        table[:, number] = int(match[1]), int(match[3]), match[2] in "-sS"
    lines = len(tokens.offsets) - 1
    rows = np.repeat(np.arange(lines, dtype=np.int32), np.diff(tokens.offsets))
    sure = None if table[2].all() else table[2].astype(bool)[tokens.ids]
    return Listed(file, rows, table[0][tokens.ids], table[1][tokens.ids], sure, None, lambda n: int(rows[n]) + 1, lines)


def _read_link_lines(file: TextFile, tokens: Tokens) -> Listed:
    integers, labels, numbers = _parse_fields(tokens.vocabulary)
    ids, widths = tokens.ids, np.diff(tokens.offsets)
    is_link = widths > 0
    first = int(is_link.argmax())
    heading = ids[tokens.offsets[first] : tokens.offsets[first + 1]]
    if 3 <= len(heading) <= 5 and np.isnan(numbers[heading]).all() and is_link.sum() > 1:
        is_link[first] = False
        header = " ".join(tokens.vocabulary[int(field)].as_py() for field in heading)
        file.note(f"its first line, {quote(header)}, was skipped as a header.")
    starts, widths = tokens.offsets[:-1][is_link], np.minimum(widths, 6, out=widths).astype(np.int8)[is_link]

    def line_of(link: int) -> int:
        return int(np.flatnonzero(is_link)[link]) + 1

    def require(valid: Flags, field: Any, expected: str) -> None:
        if not valid.all():
            link = int(valid.argmin())
            found = tokens.vocabulary[int(ids[starts[link] + np.broadcast_to(field, len(valid))[link]])].as_py()
            raise file.error(line_of(link), f"expected {expected}, found {quote(found)}.", _LINK_LINE)

    if (wrong := (widths < 3) | (widths > 5)).any():
        line = line_of(int(wrong.argmax()))
        fields = ids[tokens.offsets[line - 1] : tokens.offsets[line]]
        text = " ".join(tokens.vocabulary[int(field)].as_py() for field in fields[:20])
        hint = "The file has no line breaks. " if len(widths) == 1 and len(fields) > 5 else ""
        hint = "Commas and semicolons do not separate fields. " if re.match(r'"?\w+"?[,;]', text) else hint
        raise file.error(line, f"expected 3 to 5 fields, found {len(fields):,}: {quote(text, 40)}.", hint + _LINK_LINE)
    sentence = integers[ids[starts]]
    require(sentence >= 0, 0, "a sentence number")
    positions = np.where(integers <= MAX_TOKENS, integers, -1).astype(np.int16)
    source, target = positions[ids[1:][starts]], positions[ids[2:][starts]]
    for field, side in enumerate((source, target), 1):
        require(side >= 0, field, f"a position from 0 to {MAX_TOKENS}")
    if (widths == 3).all():
        return Listed(file, sentence, source, target, None, None, line_of)
    label = np.where(widths > 3, labels[ids[3:].take(starts, mode="clip")], np.int8(0))
    require((widths < 5) | (label > 0), 3, "S or P")
    confidence = None
    if (has_confidence := widths - (label > 0) > 3).any():
        confidence = np.where(has_confidence, numbers[ids[starts + widths - 1]], 1.0)
        require((confidence > 0) & (confidence <= 1), widths - 1, "S, P, or a confidence above 0 and at most 1")
    return Listed(file, sentence, source, target, label != ord("P"), confidence, line_of)


def _parse_fields(vocabulary: Any) -> tuple[Ints, Ints, Floats]:
    """Each distinct field as a whole number (else -1), a label's letter (else 0) and a number (else NaN)."""
    import pyarrow.compute as pc

    fields = pc.replace_substring(pc.ascii_trim(vocabulary, '"'), ",", ".")
    integers, labels, numbers = np.full(len(fields), -1), np.zeros(len(fields), np.int8), np.full(len(fields), np.nan)
    for values, pattern in ((integers, r"^[0-9]{1,15}$"), (numbers, _NUMBER)):
        matches = pc.match_substring_regex(fields, pattern)
        values[as_numpy(matches, np.bool_)] = as_numpy(fields.filter(matches), values.dtype.type)
    matches = pc.match_substring_regex(fields, "^[SPsp]$")
    labels[as_numpy(matches, np.bool_)] = [ord(label.upper()) for label in fields.filter(matches).to_pylist()]
    return integers, labels, numbers
