"""The E-step: both directions' link posteriors for a chunk, and the links that are drawn from them."""

from typing import NamedTuple

import numpy as np

from .corpus import MOST_CELLS, Chunk, Pieces
from .jit import Floats, Ints, f32, kernel, subkernel
from .lattice import Lattice, count_jumps, hmm_posteriors, positional_posteriors, set_transitions
from .lexicon import LINKS, ROW, SOURCE_TOKENS, TARGET_TOKENS, Lexicon, Sentence, describe, score_counts, score_priors
from .matrices import aligned_zeros, clear, padded, transpose
from .settings import HMM, Smoothing
from .table import SOURCE_SALT, TARGET_SALT, SoftLinks


class Parameters(NamedTuple):
    """All that the E-step needs of a model."""

    lexicon: Lexicon
    jumps: Floats  # [direction, kind * jump]
    smoothing: Smoothing
    tension: float


class Workspace(NamedTuple):
    """One thread's scratch space. `forward` and `reverse` get each piece's posteriors, a row per source word."""

    source: Sentence
    target: Sentence
    lattice: Lattice
    hits: Ints  # the cells that pass the Bloom filter
    own: Floats  # the piece's earlier links, a row per target word
    scores: Floats  # a row per target word
    flipped: Floats  # the scores, a row per source word
    posteriors: Floats  # of the direction that was computed last
    forward: Floats
    reverse: Floats

    @classmethod
    def for_views(cls, views: int) -> "Workspace":
        return cls(
            source=Sentence.for_views(views),
            target=Sentence.for_views(views),
            lattice=Lattice.of_size(ROW * ROW),
            hits=np.zeros(ROW * ROW, np.int32),
            own=aligned_zeros(ROW * ROW),
            scores=aligned_zeros(ROW * ROW),
            flipped=aligned_zeros(ROW * ROW),
            posteriors=aligned_zeros(ROW * ROW),
            forward=aligned_zeros(MOST_CELLS),
            reverse=aligned_zeros(MOST_CELLS),
        )


@subkernel
def _one_direction(
    work: Workspace,
    scores: Floats,
    given: Sentence,
    n: int,
    emitted: Sentence,
    m: int,
    jumps: Floats,
    tension: float,
    counts: Floats,
) -> None:
    """Fill `work.posteriors`, where each of `m` emitted words chooses among `n` given ones, and add to `counts`."""
    if tension != HMM:
        positional_posteriors(scores, emitted.nulls, n, m, tension, work.posteriors)
        return
    set_transitions(work.lattice, jumps, given.kinds, n)
    hmm_posteriors(work.lattice, scores, emitted.nulls, n, m, work.posteriors)
    if len(counts):
        count_jumps(work.lattice, given.kinds, n, m, counts)


@kernel
def expect(chunk: Chunk, earlier: SoftLinks, parameters: Parameters, work: Workspace, jump_counts: Floats) -> None:
    """Fill `work.forward` and `work.reverse`. `earlier` and the rows of `jump_counts` may be empty."""
    lexicon, jumps, smoothing, tension = parameters
    source, target, pieces = work.source, work.target, chunk.pieces
    source_link_rate = lexicon.sums[LINKS] / lexicon.sums[SOURCE_TOKENS]
    target_link_rate = lexicon.sums[LINKS] / lexicon.sums[TARGET_TOKENS]
    counted = len(earlier.offsets) > 0
    first = 0
    for piece in range(len(pieces.pair)):
        n, m = pieces.source_length[piece], pieces.target_length[piece]
        stride, flipped_stride = padded(n), padded(m)
        clear(work.own, m * stride)
        clear(source.own, stride)
        clear(target.own, flipped_stride)
        if counted:
            for link in range(earlier.offsets[piece], earlier.offsets[piece + 1]):
                i, j, weight = earlier.source[link], earlier.target[link], earlier.weight[link]
                work.own[j * stride + i] = weight
                source.own[i] += weight
                target.own[j] += weight
        source_ids = chunk.source.ids[pieces.source_start[piece] :][:n]
        target_ids = chunk.target.ids[pieces.target_start[piece] :][:m]
        describe(chunk.source, source_ids, lexicon.source, source_link_rate, SOURCE_SALT, counted, smoothing, source)
        describe(chunk.target, target_ids, lexicon.target, target_link_rate, TARGET_SALT, counted, smoothing, target)
        score_priors(source, n, target, m, smoothing, work.scores)
        score_counts(lexicon, source, n, target, m, work.own, work.hits, work.scores)
        clear(work.flipped, n * flipped_stride)
        transpose(work.scores, stride, m, n, work.flipped, flipped_stride)

        _one_direction(work, work.scores, source, n, target, m, jumps[0], tension, jump_counts[0])
        transpose(work.posteriors, stride, m, n, work.forward[first:], m)
        _one_direction(work, work.flipped, target, m, source, n, jumps[1], tension, jump_counts[1])
        for i in range(n):
            row, out = work.posteriors[i * flipped_stride :], work.reverse[first + i * m :]
            for j in range(m):
                out[j] = row[j]
        first += n * m


@kernel
def add_earlier(pieces: Pieces, earlier: SoftLinks, share: float, weights: Floats) -> None:
    """Add a share of the earlier links to `weights`."""
    first = 0
    for piece in range(len(pieces.pair)):
        m = pieces.target_length[piece]
        for link in range(earlier.offsets[piece], earlier.offsets[piece + 1]):
            weights[first + earlier.source[link] * m + earlier.target[link]] += share * earlier.weight[link]
        first += pieces.source_length[piece] * m


@kernel
def draw_links(pieces: Pieces, weights: Floats, least: float, chance: float, out: SoftLinks) -> int:
    """Keep the weights of at least `least`, and return their number.

    With a `chance` in [0, 1) the smaller weights pool their mass, and whichever fills the pool is kept at `least`:
    few links then stand for many, without bias. With a negative one they are dropped.
    """
    first = count = 0
    floor = f32(least)
    pool = f32(max(chance, 0.0) * least)
    pooled_share = f32(1) if chance >= 0 else f32(0)
    for piece in range(len(pieces.pair)):
        m = pieces.target_length[piece]
        for i in range(pieces.source_length[piece]):
            row = weights[first:]
            for j in range(m):
                weight = row[j]
                if weight < floor:
                    pool += weight * pooled_share
                    if pool < floor:
                        continue
                    pool -= floor
                out.source[count], out.target[count], out.weight[count] = i, j, max(weight, floor)
                count += 1
            first += m
        out.offsets[piece + 1] = count
    return count


@subkernel
def _keep_best(values: Floats, first: int, step: int, count: int) -> None:
    best, top, null = first, f32(0), f32(1)
    for cell in range(first, first + step * count, step):
        null -= values[cell]
        if values[cell] > top:
            best, top = cell, values[cell]
        values[cell] = 0
    values[best] = top > null


@kernel
def best_links(pieces: Pieces, forward: Floats, reverse: Floats) -> None:
    """Replace posteriors by 1 for each word's likeliest partner, unless NULL is likelier, and 0 elsewhere."""
    first = 0
    for piece in range(len(pieces.pair)):
        n, m = pieces.source_length[piece], pieces.target_length[piece]
        for j in range(m):
            _keep_best(forward, first + j, m, n)
        for i in range(n):
            _keep_best(reverse, first + i * m, 1, m)
        first += n * m
