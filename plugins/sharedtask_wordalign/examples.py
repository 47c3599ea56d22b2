"""What an aligner gets and returns. Positions start at 0 here, whatever they do in a file."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sharedtask import Column, InputError, Sentences
from sharedtask.toolkit import Flags, Ints, digest_of, offsets_of, select_runs

NULL = -1
MAX_TOKENS = 10_000
_POSITION_BITS = 15


class SentencePair(NamedTuple):
    source: list[str]
    target: list[str]


class Link(NamedTuple):
    source: int
    target: int
    sure: bool = True
    confidence: float = 1.0


class ParallelText(Column[SentencePair]):
    """Sentence pairs. `numbers` are their ids in link files; `has_text` is false where only those are known."""

    def __init__(self, source: Sentences, target: Sentences, numbers: Ints | None = None, has_text: bool = True):
        self.source, self.target, self.has_text = source, target, has_text
        self.numbers: Ints = np.arange(1, len(source) + 1) if numbers is None else numbers

    @classmethod
    def of(cls, pairs: Iterable[tuple[Sequence[str], Sequence[str]]]) -> Self:
        listed = list(pairs)
        return cls(Sentences.of(pair[0] for pair in listed), Sentences.of(pair[1] for pair in listed))

    @classmethod
    def without_text(cls, numbers: Ints) -> Self:
        blank = Sentences(np.zeros(0, np.int32), np.zeros(len(numbers) + 1, np.int64), [])
        return cls(blank, blank, numbers, has_text=False)

    @property
    def is_numbered_by_line(self) -> bool:
        return np.array_equal(self.numbers, np.arange(1, len(self) + 1))

    def __len__(self) -> int:
        return len(self.source)

    def item(self, row: int) -> SentencePair:
        return SentencePair(self.source.item(row), self.target.item(row))

    def __iter__(self) -> Iterator[SentencePair]:
        return map(SentencePair, self.source, self.target)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.source.take(rows), self.target.take(rows), self.numbers[rows], self.has_text)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """The pairs in order, numbered afresh from 1."""
        return cls(Sentences.concat([p.source for p in parts]), Sentences.concat([p.target for p in parts]))

    def digest(self) -> str:
        return digest_of(self.source.digest(), self.target.digest())


@dataclass(eq=False, repr=False)
class Links(Column[list[Link]]):
    """The links of sentence `n` are at `offsets[n]:offsets[n + 1]`. Without `sure` or `confidence` all are S, at 1."""

    offsets: NDArray[np.int64]
    source: Ints
    target: Ints
    sure: Flags | None = None
    confidence: NDArray[np.floating[Any]] | None = None

    @classmethod
    def of(cls, sentences: Iterable[Iterable[Sequence[Any]]]) -> Self:
        """From `(source, target)` pairs or `Link`s per sentence."""
        links: list[Link] = []
        offsets = [0]
        for sentence in sentences:
            try:
                links += map(_as_link, sentence)
            except (TypeError, ValueError):
                raise InputError(
                    f"sentence {len(offsets)}: expected links such as (0, 1) or Link(0, 1, sure=False, confidence=0.4)"
                    f", with positions from 0 to {MAX_TOKENS - 1}."
                ) from None
            offsets.append(len(links))
        source, target, sure, confidence = np.array(links, np.float64).reshape(-1, 4).T
        return cls(np.array(offsets), source.astype(np.int32), target.astype(np.int32), sure == 1, confidence.copy())

    @classmethod
    def from_rows(
        cls, count: int, rows: Ints, source: Ints, target: Ints, sure: Flags | None = None, confidence: Any = None
    ) -> Self:
        """Sorted and distinct, from links in any order. Of a repeated link, S and the top confidence stay."""
        keys = link_keys(rows, source, target)
        if not (keys[1:] > keys[:-1]).all():
            order = np.argsort(keys, kind="stable")
            keys = keys[order]
            firsts = np.flatnonzero(np.diff(keys, prepend=-1))
            sure, confidence = (_top_of_runs(values, order, firsts) for values in (sure, confidence))
            order, keys = order[firsts], keys[firsts]
            source, target = source[order], target[order]
        offsets = np.searchsorted(keys, np.arange(count + 1) << 2 * _POSITION_BITS)
        sure = None if sure is None or sure.all() else sure
        return cls(offsets, source, target, sure, None if confidence is None or (confidence == 1).all() else confidence)

    @property
    def rows(self) -> NDArray[np.int32]:
        """Each link's sentence."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.offsets))

    @property
    def is_sure(self) -> Flags:
        return np.ones(len(self.source), bool) if self.sure is None else self.sure

    @property
    def weights(self) -> NDArray[np.floating[Any]]:
        return np.ones(len(self.source)) if self.confidence is None else self.confidence

    def keys(self) -> NDArray[np.int64]:
        return link_keys(self.rows, self.source, self.target)

    def where(self, keep: Flags) -> Self:
        if keep.all():
            return self
        positions = np.flatnonzero(keep)
        return self._at(positions, np.searchsorted(positions, self.offsets))

    def without_null(self) -> Self:
        return self.where((self.source != NULL) & (self.target != NULL))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def item(self, row: int) -> list[Link]:
        one = self._at(slice(self.offsets[row], self.offsets[row + 1]), self.offsets[:0])
        return list(map(Link, one.source.tolist(), one.target.tolist(), one.is_sure.tolist(), one.weights.tolist()))

    def take(self, rows: Ints) -> Self:
        return self._at(*select_runs(self.offsets, rows))

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            np.concatenate([part.source for part in parts]),
            np.concatenate([part.target for part in parts]),
            None if all(p.sure is None for p in parts) else np.concatenate([p.is_sure for p in parts]),
            None if all(p.confidence is None for p in parts) else np.concatenate([p.weights for p in parts]),
        )

    def digest(self) -> str:
        return digest_of(self.offsets, self.source.astype(np.int16), self.target.astype(np.int16), self.is_sure)

    def _at(self, positions: Ints | slice, offsets: NDArray[np.int64]) -> Self:
        sure = None if self.sure is None else self.sure[positions]
        confidence = None if self.confidence is None else self.confidence[positions]
        return type(self)(offsets, self.source[positions], self.target[positions], sure, confidence)


def link_keys(rows: Ints, source: Ints, target: Ints) -> NDArray[np.int64]:
    """One integer per link, which sorts by sentence, source and target."""
    keys = rows.astype(np.int64)
    for positions in (source, target):
        keys <<= _POSITION_BITS
        keys += positions
        keys -= NULL
    return keys


def _top_of_runs(values: Any, order: Ints, firsts: Ints) -> Any:
    if values is None:
        return None
    return values[order] if len(firsts) == len(order) else np.maximum.reduceat(values[order], firsts)


def _as_link(fields: Sequence[Any]) -> Link:
    source, target, sure, confidence = Link(*fields)
    if sure not in (True, False) or not (NULL <= source < MAX_TOKENS and NULL <= target < MAX_TOKENS):
        raise ValueError
    return Link(operator.index(source), operator.index(target), sure, float(confidence))
