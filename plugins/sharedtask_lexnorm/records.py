"""From records to each language's sentences, and the record files that `data import` recognizes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sharedtask import Found, InputError, Sentences, Split, TextFile
from sharedtask.toolkit import quote
from sharedtask_lexnorm.examples import UNWRITABLE
from sharedtask_lexnorm.record_files import SHAPE, holds_records, read_records

_SHARD = re.compile(r"-\d+-of-\d+(-[0-9a-f]+)?(?=\.\w+$)")


@dataclass
class Records:
    """One language's records in a file, each with its number there."""

    file: TextFile
    numbers: list[int] = field(default_factory=list)
    records: list[dict[str, Any]] = field(default_factory=list)

    def error(self, row: int, cause: str, remedy: str) -> InputError:
        return self.file.error(None, f"record {self.numbers[row]:,}: {cause}", remedy)

    def tokens(self, key: str) -> Sentences:
        """The lists under a key, exactly as written."""
        for row, record in enumerate(self.records):
            value = record.get(key)
            if not isinstance(value, list) or not all(type(token) is str for token in value):
                found = quote(repr(value)) if key in record else "nothing"
                remedy = f'{SHAPE}; a submission adds "pred": [tokens].'
                raise self.error(row, f'expected a list of strings as "{key}", found {found}.', remedy)
            if not value or len(value) != len(record["raw"]):
                cause = f'"{key}" has {len(value)} tokens'
                if key != "raw":
                    cause += f', and "raw" {len(record["raw"])}'
                raise self.error(row, f"{cause}.", 'Give one string per token: "" continues a merge, a space splits.')
        column = Sentences.of(record[key] for record in self.records)
        for word in column.words:
            if UNWRITABLE.search(word) or (key == "raw" and not word.strip(" \r")):
                row = next(row for row, record in enumerate(self.records) if word in record[key])
                cause = f'the "{key}" token {quote(word)} is empty, or holds a tab or a line break.'
                raise self.error(row, cause, "A token is text on one line; a split takes a space.")
        return column

    def examples(self) -> Split:
        written = self.tokens("raw")
        raw = trimmed(written)
        norm = trimmed(self.tokens("norm")) if any(record.get("norm") for record in self.records) else None
        notes = [f"{self.file}: spaces around raw tokens were dropped."] if raw.words != written.words else []
        return Split(raw, norm if norm is not None and any(norm.words) else None, tuple(notes))


def trimmed(column: Sentences) -> Sentences:
    """Without spaces around tokens, as a `.norm` file reads, so that both formats score alike."""
    return Sentences.compact(column.ids, column.offsets, [word.rstrip(" \r").lstrip(" ") for word in column.words])


def by_language(file: TextFile) -> dict[str, Records]:
    return grouped_by_language(file, read_records(file))


def grouped_by_language(file: TextFile, records: Sequence[Any]) -> dict[str, Records]:
    """In order of first appearance. Records that name no language are under the empty name."""
    languages: dict[str, Records] = {}
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict) or not isinstance(language := record.get("lang", ""), str):
            raise file.error(None, f"record {number:,} is {quote(repr(record))}.", f"{SHAPE}, and a file lists them.")
        if languages and bool(language) == ("" in languages):
            raise file.error(None, f'record {number:,}: some records have a "lang" and others none.', f"{SHAPE}.")
        own = languages.get(language) or languages.setdefault(language, Records(file))
        own.numbers.append(number)
        own.records.append(record)
    return languages


def recognize_records(files: Sequence[TextFile]) -> Iterator[Found]:
    """A file's shards, as Hugging Face names them, are joined."""
    shards: dict[tuple[str, str], list[Records]] = {}
    for file in sorted(filter(holds_records, files), key=str):
        for language, records in by_language(file).items():
            shards.setdefault((_SHARD.sub("", str(file)), language), []).append(records)
    for (_, language), parts in shards.items():
        file = parts[0].file
        yield Found(str(file), partial(_joined, parts), language or None)


def _joined(shards: Sequence[Records]) -> Split:
    parts = [shard.examples() for shard in shards]
    labelled = [part.gold for part in parts if part.gold is not None]
    if 0 < len(labelled) < len(parts):
        raise shards[0].file.error(None, "some of its shards have gold and others none.", "Import one release.")
    notes = tuple(note for part in parts for note in part.notes)
    return Split(Sentences.concat([p.inputs for p in parts]), Sentences.concat(labelled) if labelled else None, notes)
