"""Data is held in columns, for speed, and read as plain Python values, for convenience."""

from __future__ import annotations

import hashlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Self, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]


class Column(Sequence[Item]):
    """One value per sentence: inputs, gold or predictions."""

    @abstractmethod
    def item(self, row: int) -> Item: ...

    @abstractmethod
    def take(self, rows: Ints) -> Self:
        """The given rows, with no trace of the others: held-out gold must not travel with a training fold."""

    @classmethod
    @abstractmethod
    def concat(cls, parts: Sequence[Self]) -> Self: ...

    @abstractmethod
    def digest(self) -> str:
        """A hash of the content, whatever the file that held it looked like."""

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Item | Self:
        if isinstance(index, slice):
            return self.take(np.arange(*index.indices(len(self))))
        return self.item(range(len(self))[index])

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} sentences>"


def digest_of(*parts: NDArray[Any] | bytes | str) -> str:
    """A hash of arrays, bytes and text, for `Column.digest`."""
    hashed = hashlib.sha256()
    for part in parts:
        data = np.frombuffer(part.encode() if isinstance(part, str) else part, np.uint8)
        hashed.update(len(data).to_bytes(8, "little"))
        hashed.update(data.data)
    return hashed.hexdigest()[:32]


def offsets_of(lengths: Ints | Sequence[int]) -> NDArray[np.int64]:
    """Where each run of the given lengths starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def select_runs(offsets: Ints, rows: Ints) -> tuple[Ints, NDArray[np.int64]]:
    """The flat positions that the given rows cover, and those rows' new offsets."""
    lengths = offsets[rows + 1] - offsets[rows]
    selected = offsets_of(lengths)
    return np.repeat(offsets[rows] - selected[:-1], lengths) + np.arange(selected[-1]), selected


def sum_runs(values: NDArray[Any], offsets: Ints) -> NDArray[Any]:
    """Per-sentence sums of per-token values; an empty sentence sums to 0."""
    sums = np.zeros(len(offsets) - 1, np.float64 if values.dtype.kind == "f" else np.int64)
    filled = np.flatnonzero(np.diff(offsets))
    sums[filled] = np.add.reduceat(values, offsets[filled], dtype=np.int32 if values.dtype == bool else sums.dtype)
    return sums


def number_words(words: Iterable[str], numbers: dict[str, int]) -> NDArray[np.int32]:
    """Each word's number in `numbers`, which gains the words it lacks."""
    return np.array([numbers.setdefault(word, len(numbers)) for word in words], np.int32)


def _in_order_of_use(ids: Ints, size: int) -> Ints:
    first_use = np.full(size, len(ids), np.int32)
    np.minimum.at(first_use, ids, np.arange(len(ids), dtype=np.int32))
    return np.argsort(first_use)[: np.count_nonzero(first_use < len(ids))]


class Sentences(Column[list[str]]):
    """Tokenized sentences. Sentence `n` is `words[i] for i in ids[offsets[n]:offsets[n + 1]]`.

    `words` holds exactly the words in use, in order of first appearance, so equal content has equal arrays.
    """

    def __init__(self, ids: NDArray[np.int32], offsets: NDArray[np.int64], words: list[str]) -> None:
        self.ids, self.offsets, self.words = ids, offsets, words

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> Self:
        listed = list(sentences)
        numbers: dict[str, int] = {}
        ids = number_words(chain.from_iterable(listed), numbers)
        return cls(ids, offsets_of([len(sentence) for sentence in listed]), list(numbers))

    @classmethod
    def compact(cls, ids: Ints, offsets: NDArray[np.int64], words: Sequence[str]) -> Self:
        """From ids into a word list that may hold repeats and unused words, in any order."""
        used, numbers = _in_order_of_use(ids, len(words)), dict[str, int]()
        renumbered = np.zeros(len(words), np.int32)
        renumbered[used] = number_words([words[i] for i in used.tolist()], numbers)
        return cls(renumbered[ids], offsets, list(numbers))

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def item(self, row: int) -> list[str]:
        return [self.words[i] for i in self.ids[self.offsets[row] : self.offsets[row + 1]].tolist()]

    def __iter__(self) -> Iterator[list[str]]:
        words = np.array(self.words, object)
        batch = 10_000
        for start in range(0, len(self), batch):
            offsets = self.offsets[start : start + batch + 1]
            tokens = words[self.ids[offsets[0] : offsets[-1]]].tolist()
            yield from (tokens[begin:end] for begin, end in pairwise((offsets - offsets[0]).tolist()))

    def take(self, rows: Ints) -> Self:
        positions, offsets = select_runs(self.offsets, rows)
        ids, renumbered = self.ids[positions], np.zeros(len(self.words), np.int32)
        used = _in_order_of_use(ids, len(self.words))
        renumbered[used] = np.arange(len(used))
        return type(self)(renumbered[ids], offsets, [self.words[i] for i in used.tolist()])

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        numbers: dict[str, int] = {}
        ids = np.concatenate([number_words(part.words, numbers)[part.ids] for part in parts])
        return cls(ids, offsets_of(np.concatenate([part.lengths for part in parts])), list(numbers))

    def digest(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        """An event asks for that of the same gold with each submission."""
        return digest_of(self.ids, self.offsets, "\n".join(self.words))
