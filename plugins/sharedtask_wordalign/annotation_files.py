"""The files that `links project` reads for the source and writes for the target: tags, CoNLL, or character spans."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO, Literal

from sharedtask import InputError, TextFile
from sharedtask.toolkit import quote
from sharedtask_wordalign.examples import Links, SentencePair
from sharedtask_wordalign.projection import best_stretch, project_tags
from sharedtask_wordalign.raw_pairs import RawPairs, write_json_line

AnnotationFormat = Literal["lines", "conll", "spans"]
_CONLL_SUFFIXES = (".conll", ".bio", ".iob", ".iob2")
_FIELD = re.compile(r"[^ \t]+")
_SPANS = 'A line is {"spans": [{"start": 0, "end": 5, "label": "LOC"}]}, in characters of the source.'


class Annotations:
    """Reads the source's annotation in step with the text, and writes the target's in the same format."""

    def __init__(self, file: TextFile, given: AnnotationFormat | None, unlinked: str) -> None:
        first_block, self.file = file.peek()
        self.format = given or _format_of(file, first_block)
        self.unlinked = unlinked
        self.lines = self._numbered_lines()
        self.spans = self.lost = 0

    def project(self, stream: BinaryIO, pairs: RawPairs, links: Links) -> None:
        if self.format == "spans":
            self._project_spans(stream, pairs, links)
            return
        written = []
        sentences = zip(pairs.tokens.numbers.tolist(), pairs.tokens, pairs.between_tokens(links), strict=True)
        for number, pair, some in sentences:
            tags = self._line_of_tags(number, pair) if self.format == "lines" else self._conll_tags(number, pair)
            projected = project_tags(tags, some, len(pair.target), self.unlinked)
            self.spans, self.lost = self.spans + projected.spans, self.lost + projected.lost
            if self.format == "lines":
                written.append(" ".join(projected.tags))
            elif pair.target:
                written += [*map("\t".join, zip(pair.target, projected.tags, strict=True)), ""]
        stream.write("\n".join([*written, ""]).encode())

    def refuse_rest(self) -> None:
        for line, text in self.lines:
            if text.strip():
                raise self.file.error(line, "this goes beyond the end of the text.", "Both need the same sentences.")

    def _numbered_lines(self) -> Iterator[tuple[int, str]]:
        return enumerate((line for block in self.file.stream() for line in block.split("\n")[:-1]), 1)

    def _ended(self, number: int) -> InputError:
        return self.file.error(None, f"it ends before sentence {number} of the text.", "Both need the same sentences.")

    def _line_of_tags(self, number: int, pair: SentencePair) -> list[str]:
        line, text = next(self.lines, (None, ""))
        if line is None and pair.source:
            raise self._ended(number)
        if len(tags := _FIELD.findall(text)) != len(pair.source):
            cause = f"there are {len(tags)} tags for the {len(pair.source)} source tokens of sentence {number}."
            remedy = "Give one for each token between spaces. For a token a line, add --tags-format conll."
            raise self.file.error(line, cause, remedy)
        return tags

    def _conll_tags(self, number: int, pair: SentencePair) -> list[str]:
        """The token is a line's first field, and the tag its last."""
        tags: list[str] = []
        remedy = "The file needs the source's tokens, each with its tag, and a blank line after each sentence."
        for line, text in self.lines if pair.source else ():
            fields = _FIELD.findall(text)
            is_comment = text.startswith("# ") and (len(fields) > 2 or pair.source[0] != "#")
            if not tags and (not fields or fields[0] == "-DOCSTART-" or is_comment):
                continue
            expected = pair.source[len(tags) : len(tags) + 1]
            if fields[:1] != expected:
                wanted, found = (quote(some[0]) if some else "the sentence's end" for some in (expected, fields))
                raise self.file.error(line, f"sentence {number} has {wanted} here, and not {found}.", remedy)
            if not fields:
                break
            if len(fields) < 2:
                raise self.file.error(line, f"the token {quote(fields[0])} has no tag.", remedy)
            tags.append(fields[-1])
        if len(tags) < len(pair.source):
            raise self._ended(number)
        return tags

    def _project_spans(self, stream: BinaryIO, pairs: RawPairs, links: Links) -> None:
        sentences = zip(pairs.tokens.numbers.tolist(), pairs.strings, pairs.places(), links.without_null(), strict=True)
        for number, (source, target), (source_places, target_places), some in sentences:
            record = self._record(number, source)
            moved = []
            for span in record["spans"]:
                inside = {
                    n for n, (start, end) in enumerate(source_places) if start < span["end"] and span["start"] < end
                }
                if place := best_stretch(link for link in some if link.source in inside):
                    start, end = target_places[place[0]][0], target_places[place[-1]][1]
                    moved.append(span | {"start": start, "end": end, "text": target[start:end]})
            self.spans, self.lost = self.spans + len(record["spans"]), self.lost + len(record["spans"]) - len(moved)
            write_json_line(stream, record | {"text": target, "spans": moved})

    def _record(self, number: int, source: str) -> dict[str, Any]:
        line, text = next(self.lines, (None, ""))
        if line is None and source.strip():
            raise self._ended(number)
        try:
            record = json.loads(text) if text.strip() else {"spans": []}
        except (ValueError, RecursionError):
            raise self.file.error(line, f"{quote(text)} is not JSON.", _SPANS) from None
        if not isinstance(record, dict) or not isinstance(record.get("spans"), list):
            raise self.file.error(line, 'there is no list of "spans".', _SPANS)
        if str(record.get("text", source)).rstrip() != source.rstrip():
            cause = f'its "text" is not the source of sentence {number}, {quote(source)}.'
            raise self.file.error(line, cause, "Both need the same sentences, with the same spaces.")
        for span in record["spans"]:
            start, end = (span.get(key) if isinstance(span, dict) else None for key in ("start", "end"))
            if not (type(start) is int and type(end) is int and 0 <= start < end <= len(source)):
                cause = f"{quote(json.dumps(span))} is no span within the {len(source)} characters of its source."
                raise self.file.error(line, cause, _SPANS)
        return record


def _format_of(file: TextFile, first_block: str) -> AnnotationFormat:
    """A wrong guess cannot pass, since each format is checked against the text."""
    first_line = first_block.lstrip().partition("\n")[0]
    if first_line.startswith("{") or file.plain_path.suffix.lower() == ".jsonl":
        return "spans"
    is_conll = "\t" in first_line.strip() or first_line.startswith(("-DOCSTART-", "# "))
    return "conll" if is_conll or file.plain_path.suffix.lower() in _CONLL_SUFFIXES else "lines"
