"""Parallel text as a stream of encoded pairs of bounded size, and their probabilities back as links."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sharedtask.toolkit import Floats, Ints
from sharedtask_wordalign.examples import Links, ParallelText, link_keys

from ..learning.gold import labels_of
from ..learning.settings import SURE_ABOVE
from .cutting import cut
from .encoder import Encoded, Encoder
from .subwords import Splitter, Subwords, Window

_BATCH_FLOATS = 1 << 25

Progress = Callable[[float, float, str], None]


class Side(NamedTuple):
    """A sentence, or one window of its tokens."""

    window: Window
    words: list[str]
    subwords: Subwords


class Part(NamedTuple):
    """The sentence pair in a row of the text, or one part of a very long one."""

    row: int
    source: Side
    target: Side

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.source.words), len(self.target.words)

    def labels(self, gold: Links) -> Ints:
        """What the text's gold says of each source token and target token."""
        i, j = np.mgrid[self.source.window.seen, self.target.window.seen]
        return labels_of(link_keys(np.zeros_like(i), i, j), gold[self.row : self.row + 1])


class EncodedPair(NamedTuple):
    """A part, with what the encoder makes of each side."""

    part: Part
    source: Encoded
    target: Encoded

    @property
    def bounds(self) -> tuple[Ints, Ints]:
        return self.part.source.subwords.bounds, self.part.target.subwords.bounds

    def similarity(self, layers: Iterable[int]) -> Floats:
        """Source subwords by target subwords: the mean cosine over some of the encoder's layers, by their index."""
        cosines = [self.source.vectors[layer] @ self.target.vectors[layer].T for layer in layers]
        mean: Floats = sum(cosines[1:], cosines[0]) / len(cosines)
        return mean


def encoded_batches(
    text: ParallelText, encoder: Encoder, progress: Progress, label: str
) -> Iterator[list[EncodedPair]]:
    """Every pair that has two sides, in order."""
    batch: list[Part] = []
    size = 0
    for part in _parts(text, encoder):
        batch.append(part)
        size += len(part.source.subwords.ids) + len(part.target.subwords.ids)
        if size * encoder.floats_per_subword >= _BATCH_FLOATS:
            progress(batch[0].row, len(text), label)
            yield _encode(batch, encoder)
            batch, size = [], 0
    if batch:
        progress(batch[0].row, len(text), label)
        yield _encode(batch, encoder)
    progress(len(text), len(text), label)


def text_of(parts: Iterable[Part]) -> ParallelText:
    return ParallelText.of((part.source.words, part.target.words) for part in parts)


def to_links(count: int, scored: Iterable[tuple[Part, Floats]], threshold: float) -> Links:
    """The cells above the threshold, as the links of `count` pairs."""
    positions, confidences = [np.zeros((3, 0), np.int32)], [np.zeros(0, np.float32)]
    for (row, source, target), probabilities in scored:
        kept = probabilities[source.window.kept_within, target.window.kept_within]
        i, j = np.nonzero(kept > threshold)
        sources, targets = i + source.window.kept.start, j + target.window.kept.start
        positions.append(np.array([np.full(len(i), row), sources, targets], np.int32))
        confidences.append(kept[i, j].astype(np.float32))
    rows, sources, targets = np.concatenate(positions, 1)
    confidence = np.minimum(np.concatenate(confidences), 1)
    return Links.from_rows(count, rows, sources, targets, confidence > SURE_ABOVE, confidence)


def _encode(batch: list[Part], encoder: Encoder) -> list[EncodedPair]:
    encoded = encoder.encode([side.subwords.ids for part in batch for side in (part.source, part.target)])
    sources, targets = encoded[::2], encoded[1::2]
    return [EncodedPair(*columns) for columns in zip(batch, sources, targets, strict=True)]


def _parts(text: ParallelText, encoder: Encoder) -> Iterator[Part]:
    sources, targets = Splitter(encoder.tokenizer, text.source), Splitter(encoder.tokenizer, text.target)
    for row, pair in enumerate(text):
        if pair.source and pair.target:
            source, target = sources[row], targets[row]
            for source_window, target_window in cut(source, target, encoder):
                yield Part(row, _side(source_window, pair.source, source), _side(target_window, pair.target, target))


def _side(window: Window, words: list[str], subwords: Subwords) -> Side:
    return Side(window, words[window.seen], subwords.of_tokens(window.seen))
