"""Normalizing the tokens of a CoNLL file, so that its labels, comments and other columns still fit them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, pairwise
from typing import BinaryIO, NamedTuple

from sharedtask import Batch, Sentences, TextFile
from sharedtask.toolkit import quote

SUFFIXES = (".conll", ".conllu", ".conllx", ".iob", ".iob2", ".bio")
# The columns of CoNLL-U, which CoNLL-X shares as far as they matter here.
TREE_WIDTH, HEAD, RELATION, GRAPH, MISC = 10, 6, 7, 8, 9
NO_SPACE = "SpaceAfter=No"
UNTAGGED = ("O", "_")

_TAG = re.compile(r"[OBI]|[BIESLU]-\S+")
_ID = re.compile(r"\d{1,9}([-.]\d{1,9})?")
_METADATA = re.compile(r"#\s*[\w.-]+( id)?\s*= ")
# The prefixes of a span's first word, and of its last, when a word with this prefix is split.
_SPLIT_PREFIXES = {"B": "BI", "I": "II", "E": "IE", "L": "IL", "S": "BE", "U": "BL"}
_MERGED_PREFIX = {"BE": "S", "BL": "U", "IE": "E", "IL": "L"}


class Group(NamedTuple):
    """Neighbouring tokens, by their places among the sentence's words, and the words that they become."""

    places: range
    words: list[str]


@dataclass
class Sentence:
    """The lines between two blank ones."""

    first_line: int
    comments: list[str]
    rows: list[list[str]]
    separator: str
    blank_lines: list[str] = field(default_factory=list)
    """Those that follow it."""


def looks_like_conll(start: str) -> bool:
    """Whether the first lines are CoNLL-U, or have a column of BIO tags. No column of words looks like either."""
    sentences = list(_sentences(start.split("\n", 500)[:500], 1))
    rows = [row for sentence in sentences for row in sentence.rows]
    if not rows or len(set(map(len, rows))) > 1:
        return False
    if len(rows[0]) == TREE_WIDTH and _are_numbered(sentences):
        return True
    is_tabbed = all(sentence.separator == "\t" for sentence in sentences if sentence.rows)
    for column in _tag_columns(rows, after=0):
        tags = [row[column] for row in rows]
        if any(tag[1:2] == "-" for tag in tags) and len(rows) > 1:
            return True
        if is_tabbed and sum(row[column] == "O" and row[0].lower() not in ("o", "0") for row in rows) > 2:
            return True
    return False


def read_conll(file: TextFile, parts: Iterable[tuple[int, str]]) -> Iterator[Batch]:
    """`parts` are pieces of the file that hold whole sentences, each after its first line's number."""
    token_column = None
    for first_line, text in parts:
        sentences = list(_sentences(text.split("\n")[:-1], first_line))
        if token_column is None:
            token_column = _token_column(file, sentences)
        for sentence in sentences:
            _check(file, sentence, token_column)
        tokens = ([row[token_column] for row in _words(sentence, token_column)] for sentence in sentences)
        yield Batch(Sentences.of(filter(None, tokens)), partial(_write, sentences, token_column))


def _sentences(lines: Sequence[str], number: int) -> Iterator[Sentence]:
    sentence = Sentence(number, [], [], "\t")
    for is_blank, grouped in groupby(lines, lambda line: not line.strip(" \t")):
        block = list(grouped)
        if is_blank:
            sentence.blank_lines = block
        else:
            yield sentence
            sentence = _sentence(block, number)
        number += len(block)
    yield sentence


def _sentence(lines: list[str], first_line: int) -> Sentence:
    separator = "\t" if "\t" in lines[-1].strip() else " "
    rows = [_fields(line, separator) for line in lines]
    start = 0
    while start < len(lines) and _is_comment(lines[start], rows[start], rows[-1]):
        start += 1
    return Sentence(first_line + start, lines[:start], rows[start:], separator)


def _fields(line: str, separator: str) -> list[str]:
    return line.rstrip(" ").split("\t") if separator == "\t" else re.split("[ \t]+", line.strip(" \t"))


def _is_comment(line: str, row: list[str], last_row: list[str]) -> bool:
    """A hashtag starts with # too, but has the columns of the other tokens."""
    if line.startswith("-DOCSTART-") or _METADATA.match(line):
        return True
    is_alone = row is last_row and line.startswith("# ") and not _TAG.fullmatch(row[-1])
    return line.startswith("#") and (len(row) != len(last_row) or is_alone)


def _are_numbered(sentences: Sequence[Sentence]) -> bool:
    filled = [sentence.rows for sentence in sentences if sentence.rows]
    return bool(filled) and all(
        len(rows[0]) > 2 and re.match(r"(1|0\.1)\b", rows[0][0]) and all(_ID.fullmatch(row[0]) for row in rows)
        for rows in filled
    )


def _token_column(file: TextFile, sentences: Sequence[Sentence]) -> int:
    """Refuses numbers that cannot be kept up to date. They would pass for the tokens, and no word be normalized."""
    if _are_numbered(sentences):
        return 1
    firsts = [row[0] for sentence in sentences for row in sentence.rows if len(row) > 1]
    if len(firsts) > 1 and sum(bool(_ID.fullmatch(first)) for first in firsts) > 0.9 * len(firsts):
        remedy = "Put the token first. Or number every sentence's tokens from 1, in a file of three columns or more."
        raise file.error(None, "its first column holds numbers, but not as in CoNLL-U.", remedy)
    return 0


def _check(file: TextFile, sentence: Sentence, token_column: int) -> None:
    for line, row in enumerate(sentence.rows, sentence.first_line):
        if len(row) != len(sentence.rows[0]) or len(row) <= token_column:
            cause = f"this line has {len(row)} columns, and its sentence starts with {len(sentence.rows[0])}."
            raise file.error(line, cause, "Give each token the same columns, and put comments before the sentence.")
        if not row[token_column].strip():
            raise file.error(line, "the token is empty.", "Remove the line, or fill it in.")
        if token_column and not _ID.fullmatch(row[0]):
            raise file.error(line, f"expected the token's number, found {quote(row[0])}.", "Number every token.")


def _words(sentence: Sentence, token_column: int) -> list[list[str]]:
    """The rows but for CoNLL-U's ranges (3-4) and empty nodes (3.1)."""
    return [row for row in sentence.rows if not token_column or row[0].isdigit()]


def _tag_columns(rows: Sequence[list[str]], after: int) -> list[int]:
    """Those that hold span tags, and nothing else but the _ of a token that has no value."""
    values = {column: {row[column] for row in rows} - {"_"} for column in range(after + 1, len(rows[0]))}
    return [column for column, tags in values.items() if tags and all(map(_TAG.fullmatch, tags))]


def _write(sentences: Sequence[Sentence], token_column: int, stream: BinaryIO, predictions: Sentences) -> None:
    results, lines = iter(predictions), []
    for sentence in sentences:
        rows = sentence.rows
        if _words(sentence, token_column):
            rows = Relabelling(sentence, token_column).rows(next(results))
        lines += [*sentence.comments, *map(sentence.separator.join, rows), *sentence.blank_lines]
    stream.write("".join(f"{line}\n" for line in lines).encode())


class Relabelling:
    """Makes a sentence's rows anew. A change that would lose a label is not made."""

    def __init__(self, sentence: Sentence, token_column: int) -> None:
        self.sentence, self.token_column = sentence, token_column
        self.words = _words(sentence, token_column)
        self.tags = _tag_columns(self.words, after=token_column)
        self.is_tree = bool(token_column) and len(self.words[0]) == TREE_WIDTH
        ranges = [row[0].split("-") for row in sentence.rows if token_column and "-" in row[0]]
        self.ranges = [range(int(first), int(last) + 1) for first, last in ranges]

    def rows(self, results: list[str]) -> list[list[str]]:
        if results == [row[self.token_column] for row in self.words]:
            return self.sentence.rows
        groups = list(self._groups(results))
        made = [self._split(self._merged(group.places), group.words) for group in groups]
        return self._renumbered(groups, made) if self.token_column else [row for rows in made for row in rows]

    def _groups(self, results: list[str]) -> Iterator[Group]:
        starts = [place for place, result in enumerate(results) if result or not place]
        for start, end in pairwise([*starts, len(results)]):
            places, token = range(start, end), self.words[start][self.token_column]
            words = [token] if results[start] == token else results[start].split()
            if self._can_become(places, words):
                yield Group(places, words)
            else:
                yield from (Group(range(n, n + 1), [self.words[n][self.token_column]]) for n in places)

    def _can_become(self, places: range, words: list[str]) -> bool:
        rows = self.words[places.start : places.stop]
        if not words or any(int(row[0]) in numbers for numbers in self.ranges for row in rows):
            return False
        if self.token_column and not self.is_tree and (len(rows), len(words)) != (1, 1):
            # In an unknown layout a number may point to a token, and could not be kept up to date.
            return not any(value.isdigit() for value in rows[0][2:]) and self._is_one_span(rows)
        if self.is_tree and len(rows) > 1 and len({row[HEAD] for row in rows} - {row[0] for row in rows}) > 1:
            return False
        return self._is_one_span(rows)

    def _is_one_span(self, rows: list[list[str]]) -> bool:
        pairs = [(first[column], second[column]) for first, second in pairwise(rows) for column in self.tags]
        tagged = [(a, b) for a, b in pairs if a not in UNTAGGED or b not in UNTAGGED]
        return all(a[0] in "BI" and b[0] in "IEL" and a[1:] == b[1:] for a, b in tagged)

    def _merged(self, places: range) -> list[str]:
        rows = self.words[places.start : places.stop]
        merged = list(rows[0])
        for column in self.tags:
            first, last = rows[0][column], rows[-1][column]
            merged[column] = _MERGED_PREFIX.get(first[0] + last[0], first[0]) + first[1:]
        if self.is_tree and len(rows) > 1:
            ids = {row[0] for row in rows}
            top = next((row for row in rows if row[HEAD] not in ids), rows[0])
            merged[2:MISC] = top[2:MISC]
            if MISC not in self.tags:
                merged[MISC] = _with_spacing(merged[MISC], NO_SPACE in rows[-1][MISC])
        return merged

    def _split(self, row: list[str], words: list[str]) -> list[list[str]]:
        rows = [[*row[: self.token_column], word, *row[self.token_column + 1 :]] for word in words]
        if len(rows) == 1:
            return rows
        for column in self.tags:
            if (tag := row[column]) not in UNTAGGED:
                first, last = tuple(_SPLIT_PREFIXES[tag[0]])
                for own, prefix in zip(rows, [first, *["I"] * (len(rows) - 2), last], strict=True):
                    own[column] = prefix + tag[1:]
        if self.is_tree and NO_SPACE in row[MISC]:
            for own in rows[:-1]:
                own[MISC] = _with_spacing(own[MISC], False)
        return rows

    def _renumbered(self, groups: list[Group], made: list[list[list[str]]]) -> list[list[str]]:
        numbers: dict[str, str] = {}
        count = 0
        for group, rows in zip(groups, made, strict=True):
            numbers |= {self.words[place][0]: str(count + 1) for place in group.places}
            count += len(rows)

        def renumber(text: str) -> str:
            """In an id, a range, a head or the edges of a graph. What follows a dot numbers an empty node."""
            return re.sub(r"(?:^|(?<=\|)|(?<=\d-))\d+", lambda found: numbers.get(found[0], found[0]), text)

        rows_of = {id(self.words[group.places.start]): rows for group, rows in zip(groups, made, strict=True)}
        output = []
        for old in self.sentence.rows:
            rows = rows_of.get(id(old), []) if old[0].isdigit() else [list(old)]
            for offset, row in enumerate(rows):
                row[0] = str(int(rows[0][0]) + offset) if offset else renumber(row[0])
                if not self.is_tree:
                    continue
                if offset and row[HEAD] != "_":  # the further words of a split depend on its first
                    row[HEAD], row[RELATION] = rows[0][0], "dep"
                    row[GRAPH] = "_" if row[GRAPH] == "_" else f"{rows[0][0]}:dep"
                else:
                    row[HEAD], row[GRAPH] = renumber(row[HEAD]), renumber(row[GRAPH])
            output += rows
        return output


def _with_spacing(misc: str, has_no_space: bool) -> str:
    items = [item for item in misc.split("|") if item not in (NO_SPACE, "_")]
    if has_no_space:
        items.append(NO_SPACE)
    return "|".join(items) or "_"
