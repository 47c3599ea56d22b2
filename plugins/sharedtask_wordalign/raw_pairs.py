"""A user's own sentence pairs as an aligner gets them, and its links in the user's terms: tokens and characters."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, BinaryIO, Literal, NamedTuple, Self

from sharedtask import Batch, InputError, RawBatch, Sentences, Span
from sharedtask.toolkit import Floats, Ints, offsets_of, tokenize
from sharedtask_wordalign.examples import MAX_TOKENS, NULL, Links, ParallelText
from sharedtask_wordalign.link_files import write_links, write_pharaoh
from sharedtask_wordalign.pair_scores import pair_scores
from sharedtask_wordalign.splitting import Tokenize, split_pairs

OutputFormat = Literal["pharaoh", "links", "jsonl", "scores"]
Place = tuple[int, int]
DIGITS = 4


class _Origins(NamedTuple):
    """Of one side's words: where each sentence's start, and the position of each one's token unless that is its own."""

    offsets: Ints
    positions: Ints | None

    def tokens_of(self, rows: Ints, words: Ints) -> Ints:
        if self.positions is None:
            return words
        tokens = self.positions.take(self.offsets[rows] + words, mode="clip").astype(words.dtype)
        tokens[words == NULL] = NULL
        return tokens


class _ToTokens(NamedTuple):
    """All that writing links needs. It holds no text, so it is cheap to keep while a large corpus is learned from."""

    source: _Origins
    target: _Origins
    numbers: Ints

    def moved(self, links: Links) -> Links:
        if self.source.positions is None and self.target.positions is None:
            return links
        rows = links.rows
        source, target = self.source.tokens_of(rows, links.source), self.target.tokens_of(rows, links.target)
        return Links.from_rows(len(links), rows, source, target, links.sure, links.confidence)

    def write_pharaoh(self, stream: BinaryIO, links: Links) -> None:
        write_pharaoh(stream, self.moved(links))

    def write_links(self, stream: BinaryIO, links: Links) -> None:
        write_links(stream, self.moved(links), self.numbers)


class RawPairs(RawBatch[ParallelText, Links]):
    """`strings` are the pairs as written, `tokens` what stands between their spaces, and `inputs` the words inside."""

    def __init__(
        self,
        tokens: ParallelText,
        strings: Sequence[tuple[str, str]],
        tokenize: Tokenize = "auto",
        output: OutputFormat = "pharaoh",
    ) -> None:
        self.tokens, self.strings, self.output = tokens, strings, output
        source, target = split_pairs(tokens, tokenize)
        self.inputs = ParallelText(source.words, target.words, tokens.numbers)
        origins = [_Origins(side.words.offsets, side.positions) for side in (source, target)]
        self._to_tokens = _ToTokens(origins[0], origins[1], tokens.numbers)

    @classmethod
    def of_strings(
        cls, sources: Sequence[str], targets: Sequence[str], tokenize: Tokenize, output: OutputFormat = "pharaoh"
    ) -> Self:
        tokens = ParallelText(_tokens_of(sources), _tokens_of(targets))
        return cls(tokens, list(zip(sources, targets, strict=True)), tokenize, output)

    def between_tokens(self, links: Links) -> Links:
        """Links between words as links between their tokens. Where several fall together, the firmest stays."""
        return self._to_tokens.moved(links)

    def places(self) -> Iterator[tuple[list[Place], list[Place]]]:
        """For each pair, where the words of each side start and end in its string."""
        for (source, target), words in zip(self.strings, self.inputs, strict=True):
            yield _places(source, words.source), _places(target, words.target)

    def texts(self, predictions: Links) -> list[str]:
        stream = io.BytesIO()
        write_pharaoh(stream, self.between_tokens(predictions))
        return stream.getvalue().decode().split("\n")[:-1]

    def spans(self, predictions: Links) -> list[list[Span]]:
        has_confidence = predictions.confidence is not None
        pairs = []
        for (source, target), places, links in zip(
            self.strings, self.places(), predictions.without_null(), strict=True
        ):
            spans = []
            for link in links:
                (start, end), (target_start, target_end) = places[0][link.source], places[1][link.target]
                result = target[target_start:target_end], target_start, target_end
                spans.append(Span(source[start:end], start, end, result, link.confidence if has_confidence else None))
            pairs.append(spans)
        return pairs

    def columns(self, predictions: Links) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {"links": self.texts(predictions)}
        if self.output in ("scores", "jsonl"):
            columns["score"] = pair_scores(self.inputs, predictions).round(DIGITS).tolist()
        if self.output == "jsonl":
            columns["spans"] = [list(map(_as_json, spans)) for spans in self.spans(predictions)]
        return columns

    def batch(self) -> Batch:
        """For `predict`, which writes in the format `output`."""
        writers = {
            "pharaoh": self._to_tokens.write_pharaoh,
            "links": self._to_tokens.write_links,
            "scores": self._write_scores,
            "jsonl": self._write_records,
        }
        return Batch(self.inputs, writers[self.output])

    def _write_scores(self, stream: BinaryIO, links: Links) -> None:
        write_scores(stream, pair_scores(self.inputs, links))

    def _write_records(self, stream: BinaryIO, links: Links) -> None:
        columns = self.columns(links)
        for (source, target), *values in zip(self.strings, *columns.values(), strict=True):
            write_json_line(stream, {"source": source, "target": target} | dict(zip(columns, values, strict=True)))


def as_one_batch(batches: Iterable[Batch]) -> Batch:
    """An aligner gets all the text at once, and each batch still writes its own part."""
    texts, writers = zip(*((batch.inputs, batch.write) for batch in batches), strict=True)
    bounds = offsets_of([len(text) for text in texts]).tolist()

    def write(stream: BinaryIO, links: Links) -> None:
        for write_part, (first, last) in zip(writers, pairwise(bounds), strict=True):
            write_part(stream, links[first:last])

    return Batch(ParallelText.concat(texts), write)


def _tokens_of(strings: Sequence[str]) -> Sentences:
    """A line break in a string separates tokens, as a space does."""
    lines = [string.replace("\n", " ") for string in strings]
    try:
        side = tokenize(["\n".join([*lines, ""])], separators=" \t\r").sentences()
    except UnicodeEncodeError as error:
        message = "the text holds half of a surrogate pair.\nMend the string, or leave it out."
        raise InputError(message, error.object.count("\n", 0, error.start) + 1) from None
    if (too_long := side.lengths > MAX_TOKENS).any():
        message = f"the sentence passes the limit of {MAX_TOKENS:,} tokens.\nGive one sentence at a time."
        raise InputError(message, int(too_long.argmax()) + 1)
    return side


def write_scores(stream: BinaryIO, scores: Floats) -> None:
    stream.write("".join(f"{score:.{DIGITS}f}\n" for score in scores.round(DIGITS).tolist()).encode())


def write_json_line(stream: BinaryIO, record: dict[str, Any]) -> None:
    line = json.dumps(record, ensure_ascii=False)
    # Some readers end a line at these too.
    for character in "\x85\u2028\u2029":
        line = line.replace(character, f"\\u{ord(character):04x}")
    stream.write(f"{line}\n".encode(errors="backslashreplace"))


def _places(string: str, words: Sequence[str]) -> list[Place]:
    places, end = [], 0
    for word in words:
        start = string.index(word, end)
        end = start + len(word)
        places.append((start, end))
    return places


def _as_json(span: Span) -> dict[str, Any]:
    text, start, end = span.result
    return {
        "source": {"text": span.text, "start": span.start, "end": span.end},
        "target": {"text": text, "start": start, "end": end},
        "confidence": None if span.confidence is None else round(span.confidence, DIGITS),
    }
