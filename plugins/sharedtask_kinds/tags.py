"""The kind `tags`: a tag for each token, which may mark spans."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import sharedtask
from sharedtask import Batch, InputError, Mistake, Output, RawBatch, Sentences, Span, Split, TextFile, View
from sharedtask.toolkit import in_context, quote, shortened
from sharedtask_kinds import spans
from sharedtask_kinds.conll import Columns, is_cell, read_columns, write_columns
from sharedtask_kinds.stock import (
    TEMPLATES,
    BadValue,
    StockTask,
    doubt_labels,
    lazy_options,
    listing,
    load_learned,
    save_learned,
)
from sharedtask_kinds.views import NONE, Pairs, label_views

_RAW_TOKEN = r"https?://\S+|[@#]?[^\s!-/:-@\[-^`{-~“”‘’…]+(?:['’.-][^\s!-/:-@\[-^`{-~“”‘’…]+)*|\S"
"""An address, a word with any marks inside it, or one mark."""


class Tags(StockTask):
    """Inputs, gold and predictions are `Sentences`."""

    kind = "tags"
    suffix = ".conll"
    other_suffixes = (".tsv", ".jsonl")
    Options = lazy_options("TagOptions")
    scoring_options = ("spans",)
    template = TEMPLATES / "tags"

    def read(self, file: TextFile) -> Split[Sentences, Sentences | None]:
        found = read_columns(file, self.options, lone="tokens")
        if found.tokens is None:
            raise file.error(None, f"it has no {quote(self.options.input)}.", "Name the tokens' key as `input`.")
        return Split(found.tokens, None if found.tags is None else self._checked_tags(found))

    def read_files(self, gold: TextFile | None, inputs: Sequence[TextFile]) -> Split:
        return self.read_shipped([gold], inputs) if gold else self.read(inputs[0])

    def read_shipped(self, gold: Sequence[TextFile], inputs: Sequence[TextFile]) -> Split:
        for extra in [*gold[1:], *inputs[1:]]:
            raise extra.error(None, "a split has one file of tokens and one of tags at most.", "Name only one.")
        if not inputs:
            return self.read(gold[0])
        tokens = read_columns(inputs[0], self.options, lone="tokens", tagged=False).tokens
        return Split(tokens, self.read_predictions(gold[0], Split(tokens)) if gold else None)

    def write(self, path: Path, examples: Split[Sentences, Sentences | None]) -> None:
        write_columns(path, examples.inputs, examples.gold)

    def read_predictions(self, file: TextFile, expected: Split[Any]) -> Sentences:
        found = read_columns(file, self.options, lone="tags")
        if found.tags is None or (found.tokens is None and found.tags.words == expected.inputs.words):
            raise file.error(None, "it holds no tags.", "Give the system's output, not its input.")
        self._check_tokens(found, found.tags, expected.inputs)
        tags = self._checked_tags(found)
        ends_in_tags = found.last is not None and not set(found.last.words).isdisjoint(tags.words)
        if ends_in_tags and expected.gold is not None and list(tags) == list(expected.gold):
            cause = f"its column {self.options.tag_column} is the gold, and its last column has tags too."
            raise file.error(None, cause, "Put the predictions in the gold's place, or give only tokens and tags.")
        if expected.gold is not None and not self.options.labels:
            first_lines: dict[str, int] = {}
            # Tags are numbered in order of first use, so each first use is a new maximum.
            first_uses = np.searchsorted(np.maximum.accumulate(tags.ids), np.arange(len(tags.words)))
            for tag, position in zip(tags.words, first_uses, strict=True):
                first_lines.setdefault(self._label_of(tag), int(found.lines[position]))
            first_lines.pop(NONE, None)
            doubt_labels(file, first_lines, {self._label_of(tag) for tag in expected.gold.words} - {NONE})
        return tags

    def read_own_predictions(self, file: TextFile, expected: Split[Any]) -> Sentences:
        return self.read_predictions(file, Split(expected.inputs))

    def _label_of(self, tag: str) -> str:
        if not self.options.spans:
            return tag
        return NONE if tag == spans.OUTSIDE else spans.type_of(tag)

    def _check_tag(self, tag: Any) -> None:
        labels = self.options.labels
        if not is_cell(tag) or " " in tag:
            raise BadValue(f"{quote(str(tag))} is no tag.", "A tag is a string with no space in it.")
        if self.options.spans and not spans.is_span_tag(tag):
            remedy = "Tags are O, or like B-PER and I-PER. If they mark no spans, set spans = false in task.toml."
            raise BadValue(f"unknown tag {quote(tag)}.", remedy)
        if labels and tag not in labels and self._label_of(tag) not in (*labels, NONE):
            raise BadValue(f"unknown tag {quote(tag)}.", f"The labels are {listing(labels)}.")

    def _checked_tags(self, found: Columns) -> Sentences:
        assert found.tags is not None
        for number, tag in enumerate(found.tags.words):
            try:
                self._check_tag(tag)
            except BadValue as bad:
                raise found.error(int(np.argmax(found.tags.ids == number)), bad.cause, bad.remedy) from None
        return found.tags

    def _check_tokens(self, found: Columns, tags: Sentences, inputs: Sentences) -> None:
        """The sentences must be as long as the inputs and, unless the task goes by position, have the same tokens."""
        is_aligned = np.array_equal(tags.offsets, inputs.offsets)
        shared = min(len(tags), len(inputs))
        uneven = np.flatnonzero(tags.lengths[:shared] != inputs.lengths[:shared])
        row = int(uneven[0]) if len(uneven) else shared
        remedy = "Give a line for each token, and a blank line after each sentence. Is it for another subset or split?"
        if found.tokens is not None:
            end = min(inputs.offsets[min(row + 1, shared)], tags.offsets[min(row + 1, shared)])
            numbers = {word: number for number, word in enumerate(inputs.words)}
            theirs = np.array([numbers.get(word, -1) for word in found.tokens.words], np.int32)[found.tokens.ids]
            differing = np.flatnonzero(theirs[:end] != inputs.ids[:end])
            if self.options.by_position and not is_aligned:  # the fault is in the first sentence of another length
                differing = differing[differing >= inputs.offsets[row]]
            if len(differing):
                at = int(differing[0])
                wanted, given = inputs.words[inputs.ids[at]], found.tokens.words[found.tokens.ids[at]]
                cause = f"expected the token {quote(wanted)}, found {quote(given)}."
                if not is_aligned:
                    raise found.error(at, cause, remedy)
                if not self.options.by_position:
                    remedy = f"Leave the tokens as they are. {found.file.setting('by_position=true')} accepts the file."
                    raise found.error(at, cause, remedy)
                first = f"On line {found.lines[at]}: {cause}"
                found.file.note(f"scored by position, although {len(differing):,} of its tokens differ. {first}")
        if len(uneven):
            cause = f"sentence {row + 1:,} has {tags.lengths[row]:,} tokens, not {inputs.lengths[row]:,}."
            raise found.error(int(tags.offsets[row]), cause, remedy)
        if not is_aligned:
            raise found.error(int(tags.offsets[row]), f"it has {len(tags):,} sentences, not {len(inputs):,}.", remedy)

    def collect(self, output: Iterable[Any], inputs: Sentences) -> Sentences:
        predictions = list(output)
        for number, (tags, length) in enumerate(zip(predictions, inputs.lengths.tolist(), strict=True), 1):
            is_list = isinstance(tags, Sequence | np.ndarray) and not isinstance(tags, str)
            if not is_list or len(tags) != length or not all(isinstance(tag, str) for tag in tags):
                cause = f"sentence {number} has {length} tokens, and its prediction is {quote(str(tags))}."
                raise InputError(f"{cause}\nReturn a list with one tag, a string, for each token.")
        column = Sentences.of(predictions)
        try:
            for tag in column.words:
                self._check_tag(tag)
        except BadValue as bad:
            number = next(number for number, tags in enumerate(predictions, 1) if tag in tags)
            raise InputError(f"in the prediction for sentence {number}: {bad.cause}\n{bad.remedy}") from None
        return column

    def neutral(self, input: Sequence[str]) -> list[str]:
        """No spans or, where tags mark none, the first of `labels`."""
        tag = spans.OUTSIDE if self.options.spans else next(iter(self.options.labels), spans.OUTSIDE)
        return [tag] * len(input)

    def read_strings(self, *sides: Sequence[str]) -> RawBatch[Sentences, Sentences]:
        return _RawSentences(sides[0])

    def read_text(self, files: Sequence[TextFile], *, streaming: bool) -> Iterator[Batch]:
        """Plain text, or a file whose name says that it has a token a line."""
        suffix = files[0].plain_path.suffix.lower()
        if suffix in (".csv", ".tsv", ".jsonl"):
            raise sharedtask.UsageError(f"{files[0]} is a table.\nName the text's column with --column NAME.")
        if suffix.startswith(self.suffix):
            return super().read_text(files, streaming=streaming)
        return self.read_lines(files, streaming=streaming)

    def mistakes(self, output: Output[Sentences, Sentences]) -> Iterator[Mistake]:
        tokens = output.inputs
        for row, start, end, gold, predicted in self._decisions(output):
            if gold != predicted:
                first, last, sentence = start - tokens.offsets[row], end - tokens.offsets[row], tokens[row]
                text = shortened(spans.surface(tokens, start, end))
                context = in_context([*sentence[:first], text, *sentence[last + 1 :]], int(first))
                yield Mistake(row, (start, end), text, gold, predicted, context)

    def error_views(self, outputs: Sequence[Output[Sentences, Sentences]], limit: int) -> Iterable[View]:
        pairs = {each.subset: Pairs(decision[3:] for decision in self._decisions(each)) for each in outputs}
        return label_views(pairs, {output.subset: self.mistakes(output) for output in outputs}, limit)

    def _decisions(self, output: Output[Sentences, Sentences]) -> Iterator[tuple[int, int, int, str, str]]:
        """The sentence, first and last position, gold and prediction of each token, or of each span of either side."""
        if not self.for_subset(output.subset).options.spans:
            rows = np.repeat(np.arange(len(output.gold)), output.gold.lengths).tolist()
            ours, theirs = (
                [side.words[each] for each in side.ids.tolist()] for side in (output.gold, output.predictions)
            )
            yield from zip(rows, range(len(rows)), range(len(rows)), ours, theirs, strict=True)
            return
        types, *sides = spans.spans_of(output.gold, output.predictions)
        gold, predicted = ({(row, a, b): types[type] for a, b, row, type in side.listed()} for side in sides)
        for extent in sorted({*gold, *predicted}):
            yield *extent, gold.get(extent, NONE), predicted.get(extent, NONE)


class _RawSentences(RawBatch[Sentences, Sentences]):
    def __init__(self, strings: Sequence[str]) -> None:
        self.tokens = [[(match[0], *match.span()) for match in re.finditer(_RAW_TOKEN, text)] for text in strings]
        self.inputs = Sentences.of([word for word, _, _ in tokens] for tokens in self.tokens if tokens)

    def spans(self, predictions: Sentences) -> list[list[Span]]:
        remaining = iter(predictions)
        tagged = (zip(tokens, next(remaining) if tokens else [], strict=True) for tokens in self.tokens)
        return [[Span(*token, tag) for token, tag in sentence] for sentence in tagged]

    def texts(self, predictions: Sentences) -> list[str]:
        return [" ".join(f"{span.text}/{span.result}" for span in sentence) for sentence in self.spans(predictions)]


class MostFrequent(sharedtask.System[Sentences, list[str]]):
    """Gives each word its most frequent tag, and a new word the most frequent of all."""

    name = "most-frequent"
    kind = "tags"

    def fit(self, train: sharedtask.Training[Sentences, Sentences]) -> None:
        sentences = zip(train.labelled, train.gold, strict=True)
        pairs = Counter(pair for words, tags in sentences for pair in zip(words, tags, strict=True))
        self.tags = dict(pair for pair, _ in reversed(pairs.most_common()))
        assert self.context.task
        [self.tags[""]] = self.context.task.for_subset(self.context.subset).neutral([""])  # for words never seen
        if pairs:
            self.tags[""] = train.gold.words[np.bincount(train.gold.ids).argmax()]

    def predict(self, inputs: Sentences) -> list[list[str]]:
        return [[self.tags.get(word, self.tags[""]) for word in sentence] for sentence in inputs]

    def save(self, folder: Path) -> None:
        save_learned(folder, self.tags)

    def load(self, folder: Path) -> None:
        self.tags = load_learned(folder, dict[str, str])


METRICS = [spans.SpanScores(), spans.SurfaceForms(), spans.Accuracy()]
