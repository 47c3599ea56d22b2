"""Expected link counts of class pairs, in a hash table that prunes itself.

A bucket is one cache line: seven 32-bit fingerprints, a gap, their seven counts, and a zero that a failed search
lands on. A lookup is thus one memory access and no branch. A full bucket keeps its largest counts. Most pairs of a
sentence have no count that matters, and a Bloom filter that fits in the processor's cache says so.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .corpus import Chunk, Side
from .jit import Floats, Offsets, i64, kernel, subkernel, u32, u64
from .simd import find_among_seven, prefetch

BUCKET = 16
SOURCE_SALT = np.uint64(0x9E3779B97F4A7C15)
TARGET_SALT = np.uint64(0xC2B2AE3D27D4EB4F)
_SLOTS = 7
_COUNTS = 8  # from a fingerprint to its count
_AHEAD = 24  # links between asking for a bucket and using it


class SoftLinks(NamedTuple):
    """The expected links of a chunk: those of piece p are at offsets[p]:offsets[p + 1]."""

    offsets: Offsets
    source: NDArray[np.uint16]
    target: NDArray[np.uint16]
    weight: Floats

    @classmethod
    def empty(cls, size: int = 0) -> "SoftLinks":
        return cls(
            np.zeros(size, np.int64), np.zeros(size, np.uint16), np.zeros(size, np.uint16), np.zeros(size, np.float32)
        )


class Totals(NamedTuple):
    """For each class of one language, its expected links and its tokens."""

    linked: NDArray[np.float64]
    tokens: NDArray[np.float64]


@subkernel
def class_hash(word_class: int, salt: np.uint64) -> int:
    """The hash of a pair is the sum of its two classes' hashes."""
    mixed: int = u64(word_class + 1) * salt
    mixed = (mixed ^ mixed >> u64(31)) * u64(0xBF58476D1CE4E5B9)
    folded: int = mixed ^ mixed >> u64(29)
    return folded


@subkernel
def bucket_of(pair_hash: int, buckets: int) -> int:
    bucket: int = (pair_hash >> u64(32)) * u64(buckets) >> u64(32)
    return bucket


@subkernel
def bloom_bits(pair_hash: int) -> int:
    """The two bits that stand for a pair in its bucket's word of the Bloom filter."""
    key = u32(pair_hash)
    bits: int = u32(1 << (key & 31) | 1 << (key >> 5 & 31))
    return bits


@subkernel
def count_of(table: Floats, buckets: int, pair_hash: int) -> float:
    start = i64(bucket_of(pair_hash, buckets)) * BUCKET
    count: float = table[u64(start + _COUNTS + find_among_seven(table, start, u32(pair_hash)))]
    return count


@subkernel
def _add_tokens(side: Side, view: int, start: int, length: int, totals: Totals) -> None:
    for word in side.ids[start : start + length]:
        totals.tokens[u64(side.words.classes[view, u64(word)])] += 1


class Entries(NamedTuple):
    """By link: its pair's hash, and the count from which that pair matters."""

    hashes: NDArray[np.uint64]
    needed: Floats


@kernel
def tally(
    chunk: Chunk,
    links: SoftLinks,
    view: int,
    totals: tuple[Totals, Totals],
    earlier: tuple[Totals, Totals],
    negligible: float,
    out: Entries,
) -> None:
    """Add to the totals of one view's classes. A count is `negligible` times the product of its `earlier` totals."""
    pieces = chunk.pieces
    source, target = totals
    earlier_source, earlier_target = earlier
    source_classes, target_classes = chunk.source.words.classes[view], chunk.target.words.classes[view]
    for piece in range(len(pieces.pair)):
        _add_tokens(chunk.source, view, pieces.source_start[piece], pieces.source_length[piece], source)
        _add_tokens(chunk.target, view, pieces.target_start[piece], pieces.target_length[piece], target)
        source_ids = chunk.source.ids[pieces.source_start[piece] :]
        target_ids = chunk.target.ids[pieces.target_start[piece] :]
        for link in range(links.offsets[piece], links.offsets[piece + 1]):
            e = source_classes[u64(source_ids[links.source[link]])]
            f = target_classes[u64(target_ids[links.target[link]])]
            source.linked[u64(e)] += links.weight[link]
            target.linked[u64(f)] += links.weight[link]
            out.hashes[link] = class_hash(e, SOURCE_SALT) + class_hash(f, TARGET_SALT)
            out.needed[link] = negligible * earlier_source.linked[u64(e)] * earlier_target.linked[u64(f)]


@kernel
def add_counts(
    entries: Entries, weights: Floats, table: Floats, keys: NDArray[np.uint32], bloom: NDArray[np.uint32]
) -> int:
    """Add to one view's table, which `keys` shows as integers. Returns the number of new pairs."""
    added, hashes = 0, entries.hashes
    for link in range(len(weights)):
        prefetch(table, i64(bucket_of(hashes[min(link + _AHEAD, len(weights) - 1)], len(bloom))) * BUCKET)
        bucket, key = bucket_of(hashes[link], len(bloom)), u32(hashes[link])
        start = i64(bucket) * BUCKET
        slot = start + find_among_seven(keys, start, key)
        if slot == start + _SLOTS:
            added += 1
            slot = _weakest(table, keys, start)
            if table[slot + _COUNTS] > weights[link]:
                continue
            keys[slot], table[slot + _COUNTS] = key, 0
        table[slot + _COUNTS] += weights[link]
        matters = table[slot + _COUNTS] >= entries.needed[link]
        bloom[bucket] |= bloom_bits(hashes[link]) if matters else u32(0)
    return added


@subkernel
def _weakest(table: Floats, keys: NDArray[np.uint32], start: int) -> int:
    """A bucket's first free slot, or else that of its smallest count."""
    slot: int = start + find_among_seven(keys, start + _COUNTS, u32(0))
    if slot == start + _SLOTS:
        slot = start
        for other in range(start + 1, start + _SLOTS):
            if table[other + _COUNTS] < table[slot + _COUNTS]:
                slot = other
    return slot
