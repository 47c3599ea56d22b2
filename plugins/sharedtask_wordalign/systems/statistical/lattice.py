"""Link posteriors of one direction, in which each *emitted* word chooses one *given* word or NULL.

Matrices have a row per emitted word and a column per given word. In the HMM a NULL remembers the last position, and
column `n`, after the given words, is the sentence boundary: the state both before the first word and after the last.
"""

from typing import NamedTuple

import numpy as np

from .jit import Floats, Ints, f32, subkernel, u64
from .matrices import aligned_zeros, clear, padded, transpose, weighted_rows
from .simd import LANES, at_least, load, splat, splat_at, store, total

REACH = 32  # longer jumps share one weight
JUMPS = 2 * REACH + 1
_TINY = 1e-15  # keeps products clear of subnormal floats, which are very slow


class Lattice(NamedTuple):
    """Scratch space for the forward-backward algorithm."""

    transitions: Floats  # [from, to]
    transitions_back: Floats  # [to, from]
    forward: Floats  # [emitted word, state]: the forward probabilities before that word
    onward: Floats  # [emitted word, state]: the score of that link, times the backward probability after it
    backward: Floats  # the backward probabilities at one word, followed by each word's scale

    @classmethod
    def of_size(cls, cells: int) -> "Lattice":
        return cls(*(aligned_zeros(cells) for _ in cls._fields))


@subkernel
def positional_posteriors(scores: Floats, nulls: Floats, n: int, m: int, tension: float, out: Floats) -> None:
    """IBM Model 1 when `tension` is 0, else Model 2 with the diagonal prior of Dyer et al. (2013)."""
    stride = padded(n)
    # exp(-tension * |x - y|) is the smaller of exp(tension * x) / exp(tension * y) and its inverse.
    growth = f32(np.exp(tension / n))
    for t in range(m):
        row, weights = out[t * stride :], scores[t * stride :]
        rising = f32(np.exp(tension * (0.5 / n - (t + 0.5) / m)))
        priors = mass = f32(0)
        for i in range(n):
            prior = min(rising, f32(1) / rising)
            row[i] = prior * weights[i]
            priors += prior
            mass += row[i]
            rising *= growth
        scale = f32(1) / (mass + nulls[t] * priors)
        for i in range(n):
            row[i] *= scale


@subkernel
def _jump_index(start: int, end: int) -> int:
    index: int = u64(min(max(end - start, -REACH), REACH) + REACH)
    return index


@subkernel
def set_transitions(work: Lattice, jumps: Floats, kinds: Ints, n: int) -> None:
    """Fill in the probability of moving between each two states, from the jump weights of each state's kind."""
    stride, transitions = padded(n), work.transitions
    clear(transitions, (n + 1) * stride)
    clear(work.transitions_back, (n + 1) * stride)
    for i in range(n + 1):
        position = i if i < n else -1
        weights, row = jumps[kinds[i] * JUMPS :], transitions[i * stride :]
        mass = f32(0)
        for k in range(n + 1):
            row[k] = weights[_jump_index(position, k)]
            mass += row[k]
        for k in range(i * stride, (i + 1) * stride, LANES):
            store(transitions, k, load(transitions, k) * splat(f32(1) / mass))
    transpose(transitions, stride, n + 1, n + 1, work.transitions_back, stride)


@subkernel
def hmm_posteriors(work: Lattice, scores: Floats, nulls: Floats, n: int, m: int, out: Floats) -> None:
    """Scaled forward-backward. `scores` must be zero outside the words, and has room for one more row."""
    stride = padded(n)
    transitions, transitions_back, forward, onward, backward = work
    clear(scores[m * stride :], stride)
    scores[m * stride + n], nulls[m] = 1, 0
    clear(forward, stride)
    forward[n] = 1
    scales = backward[stride:]
    for t in range(m + 1):
        row, null, mass = t * stride, splat_at(nulls, t), splat(0.0)
        for k in range(0, stride, LANES):
            linked = weighted_rows(forward, row, 1, n + 1, transitions, k, stride) * load(scores, row + k)
            either = linked + null * load(forward, row + k)
            store(out, row + k, linked)
            store(forward, row + stride + k, either)
            mass = mass + either
        scales[t] = f32(1) / total(mass)
        for k in range(row + stride, row + 2 * stride, LANES):
            store(forward, k, at_least(load(forward, k) * splat_at(scales, t), _TINY))
    for k in range(0, stride, LANES):
        store(backward, k, splat(1.0))
    for t in range(m, -1, -1):
        row, null, scale = t * stride, splat_at(nulls, t), splat_at(scales, t)
        for k in range(0, stride, LANES):
            rest = load(backward, k) * scale
            store(out, row + k, load(out, row + k) * rest)
            store(onward, row + k, load(scores, row + k) * rest)
        for k in range(0, stride, LANES):
            moved = weighted_rows(onward, row, 1, n + 1, transitions_back, k, stride)
            store(backward, k, at_least(moved + null * scale * load(backward, k), _TINY))


@subkernel
def count_jumps(work: Lattice, kinds: Ints, n: int, m: int, counts: Floats) -> None:
    """Add the expected jumps of the last `hmm_posteriors` to `counts`."""
    stride, expected = padded(n), work.backward
    for i in range(n + 1):
        for k in range(0, stride, LANES):
            through = weighted_rows(work.forward, i, stride, m + 1, work.onward, k, stride)
            store(expected, k, through * load(work.transitions, i * stride + k))
        position = i if i < n else -1
        row = counts[kinds[i] * JUMPS :]
        for k in range(n + 1):
            row[_jump_index(position, k)] += expected[k]
