"""Between text and numbered tokens at array speed, so that readers and writers handle each distinct token once."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sharedtask.text.columns import Ints, Sentences, offsets_of

LINE_FEED = 10
BLOCKS_IN_FLIGHT = 4
WRITE_BATCH = 2**20


class Tokens(NamedTuple):
    """Like `Sentences`, with a row per line, and the distinct tokens still in an Arrow array."""

    ids: NDArray[np.int32]
    offsets: NDArray[Any]
    vocabulary: Any

    def sentences(self) -> Sentences:
        return Sentences(self.ids, self.offsets, self.vocabulary.to_pylist())

    def line_of(self, position: int) -> int:
        """The line, counted from 1, of the token at a flat position."""
        return int(np.searchsorted(self.offsets, position, side="right"))


def tokenize(blocks: Iterable[str], separators: str = " \t") -> Tokens:
    """Split blocks of whole lines at runs of the ASCII `separators`. With none, each non-empty line is one token."""
    import pyarrow as pa  # here and below: workers import the readers, but never read

    parts = list(_split_in_threads(blocks, separators.encode("ascii"))) or [_split("", b"")]
    if len(parts) == 1:
        return parts[0]._replace(offsets=parts[0].offsets.astype(np.int64))
    merged = pa.concat_arrays([part.vocabulary for part in parts]).dictionary_encode()
    renumbered = as_numpy(merged.indices, np.int32)
    ids = np.empty(sum(len(part.ids) for part in parts), np.int32)
    offsets = np.zeros(1 + sum(len(part.offsets) - 1 for part in parts), np.int64)
    position = word = line = 0
    parts.reverse()
    while parts:  # popping frees each part as it is copied
        part = parts.pop()
        renumbered[word:].take(part.ids, out=ids[position : position + len(part.ids)], mode="wrap")
        np.add(part.offsets, position, out=offsets[line : line + len(part.offsets)], dtype=np.int64)
        position += len(part.ids)
        word += len(part.vocabulary)
        line += len(part.offsets) - 1
    return Tokens(ids, offsets, merged.dictionary)


def as_numpy(array: Any, dtype: Any) -> NDArray[Any]:
    """An Arrow array without nulls as a NumPy array.

    Arrow's own conversions import pandas, which costs more than most commands.
    """
    import pyarrow as pa

    if not len(array):
        return np.zeros(0, dtype)
    cast = array.cast(pa.uint8() if dtype is np.bool_ else pa.from_numpy_dtype(dtype))
    return np.frombuffer(cast.buffers()[1], dtype)[cast.offset : cast.offset + len(cast)]


def as_arrow(values: Ints) -> Any:
    """A NumPy array of integers as an Arrow array, without importing pandas."""
    import pyarrow as pa

    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def _split_in_threads(blocks: Iterable[str], separators: bytes) -> Iterator[Tokens]:
    blocks = iter(blocks)
    yield from (_split(block, separators) for block in islice(blocks, 1))  # most files are one, and need no thread
    with ThreadPoolExecutor(BLOCKS_IN_FLIGHT) as pool:
        pending: deque[Future[Tokens]] = deque()
        for block in blocks:
            pending.append(pool.submit(_split, block, separators))
            if len(pending) > BLOCKS_IN_FLIGHT:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _split(block: str, separators: bytes) -> Tokens:
    import pyarrow as pa

    data = np.frombuffer(block.encode(), np.uint8)
    is_text = data != LINE_FEED
    for separator in separators:
        is_text &= data != separator
    gaps = np.flatnonzero(~is_text)
    text_before = gaps - np.arange(len(gaps))
    ends_token = is_text[gaps - 1]  # before the block's first byte comes its last, a line feed
    bounds = np.concatenate([[0], text_before[ends_token]])
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data[is_text])]
    encoded = pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, buffers).dictionary_encode()
    offsets = np.insert(np.cumsum(ends_token, dtype=np.int32)[data[gaps] == LINE_FEED], 0, 0)
    return Tokens(as_numpy(encoded.indices, np.int32), offsets, encoded.dictionary)


def write_pieces(stream: BinaryIO, pieces: Sequence[str], order: Ints) -> None:
    """Write `pieces[i]` for each `i` in `order`."""
    import pyarrow as pa

    data = np.frombuffer("".join(pieces).encode(), np.uint8)
    offsets = offsets_of(np.fromiter(map(len, pieces), np.int64, len(pieces)))
    if offsets[-1] != len(data):  # from characters to bytes: in UTF-8, 10xxxxxx continues a character
        offsets = np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))[offsets]
    table = pa.Array.from_buffers(pa.large_binary(), len(pieces), [None, pa.py_buffer(offsets), pa.py_buffer(data)])
    for start in range(0, len(order), WRITE_BATCH):
        batch = order[start : start + WRITE_BATCH]
        _, bounds, text = table.take(as_arrow(batch)).buffers()
        stream.write(text[: np.frombuffer(bounds, np.int64)[len(batch)]])


def write_lines(stream: BinaryIO, words: Sequence[str], ids: Ints, offsets: Ints) -> None:
    """Write a line per row, with a space between its words."""
    is_empty = np.diff(offsets) == 0
    order = ids.astype(np.int32)
    order[offsets[1:][~is_empty] - 1] += len(words)
    order = np.insert(order, offsets[1:][is_empty], 2 * len(words))
    write_pieces(stream, [*(f"{word} " for word in words), *(f"{word}\n" for word in words), "\n"], order)
