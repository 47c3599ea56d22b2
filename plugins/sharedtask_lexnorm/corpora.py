"""A user's own corpus: two columns of words, or a table or records with raw and normalized text under any names."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from sharedtask import Found, InputError, Split, TextFile, UsageError
from sharedtask.toolkit import quote, read_rows
from sharedtask_lexnorm.conll import looks_like_conll
from sharedtask_lexnorm.norm_files import read_norm
from sharedtask_lexnorm.record_files import RECORD_SUFFIXES, read_records
from sharedtask_lexnorm.records import Records, grouped_by_language

if TYPE_CHECKING:
    from sharedtask_lexnorm.task import Options

RAW_NAMES = re.compile(r"raw|input|source|src|orig(inal)?|noisy|informal|text|tweet|sentence|tokens?|words?")
NORM_NAMES = re.compile(r"norms?|normali[sz](ed|ations?)|output|target|tgt|gold|clean(ed)?|corrected|standard|formal")
LEAST_SIMILARITY = 0.4
"""Of a text and its normalization, in shared characters. Labels, ids and counts have far less."""
SAMPLE_ROWS = 500
NAME_THE_COLUMNS = "--option raw_column=NAME --option norm_column=NAME"


@dataclass(frozen=True)
class Corpora:
    """Reads such files. Columns are guessed only where their names tell them, and their texts are alike."""

    options: Options
    subset: str
    """The one that the user names, by whose conventions sentences are tokenized."""

    def recognize(self, files: Sequence[TextFile]) -> Iterator[Found]:
        """A file that is no corpus gets a note that says why."""
        for file in files:
            try:
                found = list(self._found_in(file))
            except (InputError, UsageError) as error:
                reason = " ".join(str(error).removeprefix(str(file)).lstrip(":").split())
                file.note(f"skipped, at line {reason}" if getattr(error, "line", None) else f"skipped: {reason}")
            else:
                yield from found

    def is_table(self, file: TextFile) -> tuple[bool, TextFile]:
        """Whether a file has named columns or whole sentences, unlike a `.norm` file; and the file to go on with."""
        suffix = file.plain_path.suffix.lower()
        if suffix in (*RECORD_SUFFIXES, ".csv") or self.options.raw_column or self.options.norm_column:
            return True, file
        if ".norm" in file.path.suffixes:
            return False, file
        first, file = file.peek()
        rows = _first_rows(first)
        has_sentences = sum(len(row) > 1 and " " in row[0].strip() for row in rows) * 2 > len(rows)
        return has_sentences or (bool(rows) and len(rows[0]) > 2 and bool(_known_names(rows[0]))), file

    def by_language(self, file: TextFile) -> dict[str, Records]:
        """Records that name no language, and all rows of a CSV file, are under the empty name."""
        is_csv = file.plain_path.suffix.lower() not in RECORD_SUFFIXES
        records = self._csv_records(file) if is_csv else read_records(file, every_column=True)
        if not isinstance(records[0], dict) or self._has_official_keys(records[0]):
            return grouped_by_language(file, records)
        raw, norm = self._columns(file, list(records[0]))
        if not (self.options.raw_column and self.options.norm_column):
            self._check_guess(file, records, raw, norm)
        converted = []
        for number, record in enumerate(records, 1):
            if not isinstance(record, dict) or raw not in record or norm not in record:
                cause = f"record {number:,} lacks {quote(raw)} or {quote(norm)}."
                raise file.error(None, cause, "Give every record both, or remove it.")
            language = {"lang": record["lang"]} if "lang" in record and not is_csv else {}
            try:
                tokens, norms = self.as_tokens(record[raw], record[norm], language.get("lang"))
            except InputError as error:
                raise InputError(f"{file}: record {number:,}: {error}") from None
            if tokens or norms:
                converted.append({"raw": tokens, "norm": norms, **language})
        if not converted:
            raise file.error(None, "the file holds no text.", "Give a raw sentence and its normalization in each row.")
        return grouped_by_language(file, converted)

    def _found_in(self, file: TextFile) -> Iterator[Found]:
        if file.plain_path.name.endswith(".pred"):
            raise file.error(None, "its name marks it as a system's output.", "If it is gold, rename it.")
        is_table, peeked = self.is_table(file)
        if is_table:
            for language, records in self.by_language(peeked).items():
                yield Found(str(file), records.examples, language or None)
        else:
            check_two_columns(file, peeked.peek()[0])
            yield Found(str(file), partial(self._read_two_columns, file))

    def _read_two_columns(self, file: TextFile) -> Split:
        content = read_norm(file, self.options.quotes)
        return Split(content.raw, content.norm, tuple(file.notes))

    def _has_official_keys(self, record: dict[str, Any]) -> bool:
        is_chosen = self.options.raw_column or self.options.norm_column
        names = _known_names(list(record))
        return not is_chosen and isinstance(record.get("raw"), list) and ("norm" in record or not names)

    def _csv_records(self, file: TextFile) -> list[Any]:
        first, file = file.peek()
        header = first.lstrip(" \t\n").partition("\n")[0]
        if not header:
            raise file.error(None, "it is empty.", "Give a header, then a pair of sentences in each row.")
        delimiter = "\t" if "\t" in header else max(",;", key=header.count)
        names = [name.strip(' "') for name in header.split(delimiter)]
        chosen = (self.options.raw_column, self.options.norm_column)
        is_numbered = all(str(name).isdigit() for name in chosen)
        columns = (str(chosen[0]), str(chosen[1])) if all(chosen) else self._columns(file, names)
        batches = read_rows(file, columns, header=not is_numbered)
        rows = [row for batch in batches for row in zip(*batch.cells, strict=True)]
        if is_numbered and _known_names(names):
            rows = rows[1:]  # it has a header after all
        if not rows:
            raise file.error(None, "the file holds no rows.", "Give a header, then a pair of sentences in each row.")
        return [{name: cell or "" for name, cell in zip(columns, row, strict=True)} for row in rows]

    def _columns(self, file: TextFile, names: Sequence[str]) -> tuple[str, str]:
        listed = ", ".join(map(quote, names[:10]))
        remedy = f"Add {NAME_THE_COLUMNS}. In a CSV file without a header, the names are 1, 2 and so on."
        raw, norm = self.options.raw_column, self.options.norm_column
        if raw and norm:
            if missing := [name for name in (raw, norm) if name not in names]:
                raise file.error(None, f"it has no column {quote(missing[0])}, but {listed}.", remedy)
            return raw, norm
        known = _known_names(names)
        if not known or raw not in (None, known[0]) or norm not in (None, known[1]):
            raise file.error(None, f"nothing tells which of {listed} is raw text, and which normalized.", remedy)
        return known

    def _check_guess(self, file: TextFile, records: Sequence[Any], raw: str, norm: str) -> None:
        sample = [record for record in records[:SAMPLE_ROWS] if isinstance(record, dict)]
        if not _are_alike([(_text(record.get(raw)), _text(record.get(norm))) for record in sample]):
            cause = f"{quote(norm)} does not look like a normalization of {quote(raw)}."
            raise file.error(None, cause, f"If it is one, add {NAME_THE_COLUMNS}.")

    def as_tokens(self, raw: Any, norm: Any, language: Any = None) -> tuple[Any, Any]:
        """The tokens and the normalization of each, from a sentence and its rewriting. Lists stay as they are."""
        if not isinstance(norm, str) or not (isinstance(raw, str) or _is_token_list(raw)):
            return raw, norm

        from sharedtask_lexnorm.raw_text.tokenizer import tokenizer_for
        from sharedtask_lexnorm.rewriting import to_tokens

        tokenize = tokenizer_for(language if isinstance(language, str) else self.subset, self.options.tokenized)
        tokens = tokenize(raw) if isinstance(raw, str) else raw
        if bool(tokens) != bool(norm.strip()):
            raise InputError("it has text on one side only.\nRepeat a sentence that needs no change, or remove it.")
        return tokens, tokens if norm == raw else to_tokens(tokens, " ".join(tokenize(norm)))

    def examples(self, pairs: Sequence[Any]) -> list[Any]:
        """Examples in memory, with each pair of strings as a pair of lists. Blank ones are left out."""
        examples = []
        for number, pair in enumerate(pairs, 1):
            is_pair = isinstance(pair, list | tuple) and len(pair) == 2
            try:
                examples.append(self.as_tokens(*pair) if is_pair else pair)
            except InputError as error:
                raise InputError(f"example {number:,}: {error}") from None
        return [example for example in examples if example != ([], [])]


def check_two_columns(file: TextFile, start: str) -> None:
    """Refuse a file whose first lines are not words with their normalizations."""
    rows = _first_rows(start)
    pairs = [(row[0], row[1]) for row in rows if len(row) > 1]
    remedy = "If it is raw<TAB>normalization after all, give it a name that ends in .norm."
    if len(pairs) * 2 <= len(rows):
        raise file.error(
            None, "it does not have two columns with a tab between them.", "A line is raw<TAB>normalization."
        )
    if looks_like_conll(start) or not _are_alike(pairs):
        raise file.error(None, "its second column does not look like a normalization of its first.", remedy)


def has_labels(start: str) -> bool:
    """Whether a second column holds labels, such as parts of speech: unlike their words, and in capitals or few."""
    rows = [(row[0], row[1].strip()) for row in _first_rows(start) if len(row) > 1]
    pairs = [(word, label) for word, label in rows if any(map(str.isalpha, word)) and label[:1].isalpha()]
    in_capitals = [label.isupper() and label != word.upper() for word, label in pairs if not word.isupper()]
    are_few = len({word for word, _ in pairs}) > 1.5 * len({label for _, label in pairs})
    return (sum(in_capitals) * 2 > len(in_capitals) or are_few) and not _are_alike(pairs)


def _first_rows(start: str) -> list[list[str]]:
    return [line.split("\t") for line in start.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS] if line.strip()]


def _known_names(names: Sequence[str]) -> tuple[str, str] | None:
    """The raw and the normalized column, if exactly one name says each. `normalized_text` says the second."""
    words = {name: re.split(r"[\W_]+", name.lower()) for name in names}
    norms = [name for name in names if len(words[name]) < 3 and any(map(NORM_NAMES.fullmatch, words[name]))]
    raws = [name for name in names if name not in norms and all(map(RAW_NAMES.fullmatch, words[name]))]
    return (raws[0], norms[0]) if len(raws) == len(norms) == 1 else None


def _is_token_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(token, str) for token in value)


def _text(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)


def _are_alike(pairs: Sequence[tuple[str, str]]) -> bool:
    """Normalization keeps many of a text's characters, and a translation has other words."""
    from rapidfuzz.distance import Indel

    texts = [(raw.strip().lower()[:1000], norm.strip().lower()[:1000]) for raw, norm in pairs]
    if sum(Indel.normalized_similarity(*pair) for pair in texts) < LEAST_SIMILARITY * len(texts):
        return False
    sentences = [(raw.split(), norm.split()) for raw, norm in texts if len(raw.split()) > 4]
    return sum(Indel.normalized_similarity(*pair) for pair in sentences) >= LEAST_SIMILARITY / 2 * len(sentences)
