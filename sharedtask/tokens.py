"""Splitting text into numbered tokens at array speed. Readers then parse each distinct token only once."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sharedtask.columns import Sentences, offsets_of

LINE_FEED = 10
BLOCKS_IN_FLIGHT = 4


class Tokens(NamedTuple):
    """Like `Sentences`, with a row per line, and the distinct tokens still in an Arrow array."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    vocabulary: Any

    def sentences(self) -> Sentences:
        return Sentences(self.ids, self.offsets, self.vocabulary.to_pylist())

    def line_of(self, position: int) -> int:
        """The line, counted from 1, of the token at a flat position."""
        return int(np.searchsorted(self.offsets, position, side="right"))


def tokenize(blocks: Iterable[str], separators: str = " \t") -> Tokens:
    """Split blocks of whole lines at runs of the ASCII `separators`. With none, each non-empty line is one token."""
    parts = list(_split_in_threads(blocks, separators.encode("ascii"))) or [_split("", b"")]
    if len(parts) == 1:
        return parts[0]
    merged = pa.concat_arrays([part.vocabulary for part in parts]).dictionary_encode()
    renumbered = as_numpy(merged.indices, np.int32)
    offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
    ids = np.empty(offsets[-1], np.int32)
    position = word = 0
    parts.reverse()
    while parts:  # popping frees each part as it is copied
        part = parts.pop()
        ids[position : position + len(part.ids)] = renumbered[word:][part.ids]
        position, word = position + len(part.ids), word + len(part.vocabulary)
    return Tokens(ids, offsets, merged.dictionary)


def as_numpy(array: Any, dtype: Any) -> NDArray[Any]:
    """An Arrow array without nulls. Arrow's own conversions import pandas, which costs more than most commands."""
    if not len(array):
        return np.zeros(0, dtype)
    cast = array.cast(pa.uint8() if dtype is np.bool_ else pa.from_numpy_dtype(dtype))
    return np.frombuffer(cast.buffers()[1], dtype)[cast.offset : cast.offset + len(cast)]


def _split_in_threads(blocks: Iterable[str], separators: bytes) -> Iterator[Tokens]:
    with ThreadPoolExecutor(BLOCKS_IN_FLIGHT) as pool:
        pending: deque[Future[Tokens]] = deque()
        for block in blocks:
            pending.append(pool.submit(_split, block, separators))
            if len(pending) > BLOCKS_IN_FLIGHT:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _split(block: str, separators: bytes) -> Tokens:
    data = np.frombuffer(block.encode(), np.uint8)
    is_text = data != LINE_FEED
    for separator in separators:
        is_text &= data != separator
    gaps = np.flatnonzero(~is_text)
    text_before = gaps - np.arange(len(gaps))
    ends_token = np.diff(text_before, prepend=0) > 0
    bounds = np.concatenate([[0], text_before[ends_token]])
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data[is_text])]
    encoded = pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, buffers).dictionary_encode()
    offsets = np.concatenate([[0], np.cumsum(ends_token)[data[gaps] == LINE_FEED]])
    return Tokens(as_numpy(encoded.indices, np.int32), offsets, encoded.dictionary)
