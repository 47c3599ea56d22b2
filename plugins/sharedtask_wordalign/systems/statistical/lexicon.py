"""How much likelier two words are to be linked than chance: p(e, f) / (p(e) p(f)), which serves both directions.

Each view adds its own estimate, and passes on to the next, coarser view the share that its counts are too small to
claim. What is left after the last goes to chance and to similar spelling. In training a word's own earlier links are
left out of the counts, so that a rare word cannot vouch for itself.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .corpus import LONGEST_PIECE, Side
from .jit import Floats, Ints, Offsets, f32, i64, subkernel, u64
from .matrices import aligned_zeros, padded
from .settings import SCORING, Smoothing
from .simd import LANES, at_least, count_bits, load, lowest_bit, prefetch, splat, splat_at, store
from .table import BUCKET, Totals, bloom_bits, bucket_of, class_hash, count_of
from .vocabulary import BOUNDARY_KIND, SIGNATURE_WORDS

ROW = LONGEST_PIECE + LANES
LINKS, SOURCE_TOKENS, TARGET_TOKENS = range(3)  # in `Lexicon.sums`

View = tuple[Floats, NDArray[np.uint32]]  # a table and its Bloom filter


class Lexicon(NamedTuple):
    """The counts that scores are made from."""

    tables: Floats  # of all views, end to end
    blooms: NDArray[np.uint32]  # their Bloom filters, a word of bits per bucket
    bounds: Offsets  # each view's buckets
    source: Totals
    target: Totals
    sums: NDArray[np.float64]  # links, source tokens, target tokens


class Sentence(NamedTuple):
    """Scratch space for one side of a pair."""

    own: Floats  # each word's links when it was last counted
    share: Floats  # [view, word]; the row after the last view is the share of chance
    hashes: NDArray[np.uint64]  # [view, word]
    signatures: NDArray[np.uint64]  # [signature word, word]
    bits: Floats  # the size of each signature
    nulls: Floats
    kinds: Ints
    common: NDArray[np.bool_]
    positions: Ints  # 0, 1, 2 and so on
    rare: Ints  # the positions of the words that are not common
    rare_hashes: NDArray[np.uint64]

    @classmethod
    def for_views(cls, views: int) -> "Sentence":
        return cls(
            own=aligned_zeros(ROW),
            share=aligned_zeros((views + 1) * ROW),
            hashes=np.zeros((views, ROW), np.uint64),
            signatures=np.zeros((SIGNATURE_WORDS, ROW), np.uint64),
            bits=aligned_zeros(ROW),
            nulls=aligned_zeros(ROW),
            kinds=np.zeros(ROW, np.int32),
            common=np.zeros(ROW, np.bool_),
            positions=np.arange(ROW, dtype=np.int32),
            rare=np.zeros(ROW, np.int32),
            rare_hashes=np.zeros(ROW, np.uint64),
        )


@subkernel
def describe(
    side: Side,
    ids: Ints,
    totals: Totals,
    link_rate: float,
    salt: np.uint64,
    counted: bool,
    smoothing: Smoothing,
    out: Sentence,
) -> None:
    """Look up what scoring needs of each word; `counted` says that the totals include this sentence."""
    views = len(side.words.classes)
    typical = max(1 - link_rate, SCORING.least_typical)
    own_token = 1 if counted else 0
    for i in range(len(ids)):
        word, left = u64(ids[i]), 1.0
        for view in range(views):
            word_class = side.words.classes[view, word]
            linked = max(totals.linked[u64(word_class)] - out.own[i], 0.0)
            tokens = totals.tokens[u64(word_class)] - own_token
            seen = linked + smoothing.unlinked * (tokens - linked)
            out.hashes[view, i] = class_hash(word_class, salt)
            out.share[view * ROW + i] = left / (seen + smoothing.prior)
            left *= (smoothing.trust + smoothing.passed_on * seen) / (smoothing.trust + seen)
            if view == 0:
                out.common[i] = tokens > SCORING.common
                unlinked = (max(tokens - linked, 0.0) + SCORING.null_prior * typical) / (tokens + SCORING.null_prior)
                out.nulls[i] = smoothing.null * (SCORING.null_floor + unlinked / typical)
        out.kinds[i] = side.words.kinds[word]
        out.share[views * ROW + i] = left
        bits = 1
        for part in range(SIGNATURE_WORDS):
            out.signatures[part, i] = side.words.signatures[word, part]
            bits += count_bits(side.words.signatures[word, part])
        out.bits[i] = bits
    out.kinds[len(ids)] = BOUNDARY_KIND


@subkernel
def score_priors(source: Sentence, n: int, target: Sentence, m: int, smoothing: Smoothing, out: Floats) -> None:
    """Fill `out`, a row per target word, with the scores that need no counts; zero beyond the words."""
    stride, last = padded(n), len(source.hashes) * ROW
    for j in range(m):
        row = out[j * stride :]
        for i in range(stride):
            shared = 0
            for part in range(SIGNATURE_WORDS):
                shared += count_bits(source.signatures[part, i] & target.signatures[part, j])
            row[i] = f32(2 * shared) / (source.bits[i] + target.bits[j])
        for i in range(0, stride, LANES):
            alike = at_least(load(row, i) - splat(SCORING.alike), 0.0)
            prior = splat(smoothing.chance) + splat(smoothing.spelling) * alike * alike
            unclaimed = prior * load(source.share, last + i) * splat_at(target.share, last + j)
            store(row, i, splat(smoothing.floor) + unclaimed)
        store(row, n, splat(0.0))


@subkernel
def _filter_row(
    hashes: NDArray[np.uint64], columns: Ints, row: int, row_hash: int, view: View, hits: Ints, count: int
) -> int:
    """Add to `hits` a row's cells that pass the Bloom filter, prefetch their buckets, and return the new count."""
    table, bloom = view
    for first in range(0, len(columns), 64):
        # A mask first: a store whose address waited for the filter would hold up the loads behind it.
        block, mask, size = hashes[first:], u64(0), min(len(columns) - first, 64)
        for i in range(size):
            pair_hash = block[i] + row_hash
            bits = bloom_bits(pair_hash)
            passes = bloom[bucket_of(pair_hash, len(bloom))] & bits == bits
            mask |= u64(passes) << u64(i)
        while mask:
            i = lowest_bit(mask)
            mask &= mask - u64(1)
            prefetch(table, i64(bucket_of(block[u64(i)] + row_hash, len(bloom))) * BUCKET)
            hits[u64(count)] = row << 16 | columns[u64(first + i)]
            count += 1
    return count


@subkernel
def score_counts(
    lexicon: Lexicon, source: Sentence, n: int, target: Sentence, m: int, own: Floats, hits: Ints, out: Floats
) -> None:
    """Add each view's estimate to `out`; `own` holds, in the same shape, the counts to leave out."""
    stride, links = u64(padded(n)), f32(lexicon.sums[LINKS])
    for view in range(len(source.hashes)):
        table = lexicon.tables[lexicon.bounds[view] * BUCKET :]
        bloom = lexicon.blooms[lexicon.bounds[view] : lexicon.bounds[view + 1]]
        source_hashes, target_hashes = source.hashes[view], target.hashes[view]
        source_share, target_share = source.share[view * ROW :], target.share[view * ROW :]
        rare = count = 0
        for i in range(n):
            source.rare[rare], source.rare_hashes[rare] = i, source_hashes[i]
            rare += 0 if source.common[i] else 1
        for j in range(m):
            # Two common words pass next to nothing on to the later views.
            if view and target.common[j]:
                hashes, columns = source.rare_hashes, source.rare[:rare]
            else:
                hashes, columns = source_hashes, source.positions[:n]
            count = _filter_row(hashes, columns, j, target_hashes[j], (table, bloom), hits, count)
        for hit in hits[:count]:
            row, column = u64(hit >> 16), u64(hit & 0xFFFF)
            cell = row * stride + column
            seen = count_of(table, len(bloom), source_hashes[column] + target_hashes[row]) - own[cell]
            out[cell] += max(seen, f32(0)) * links * source_share[column] * target_share[row]
