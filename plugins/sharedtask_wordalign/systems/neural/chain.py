"""From subword similarities to link probabilities.

Each side's subwords choose a subword of the other side, or none, in a Markov chain that prefers short jumps: the
alignment model of Vogel, Ney and Tillmann (1996) with similarities for emissions.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sharedtask.toolkit import Compiler, Floats, Ints

from .settings import CHAIN

_compiler = Compiler(fastmath=True)


class Posteriors(NamedTuple):
    """Source tokens by target tokens: each direction's probabilities, and their agreement."""

    source_chooses: Floats
    target_chooses: Floats
    agreed: Floats


def link_probabilities(similarity: Floats, source_bounds: Ints, target_bounds: Ints) -> Posteriors:
    """Tokens' link probabilities, from the `similarity` of their subwords, which start at the bounds."""
    margin = similarity - np.float32(CHAIN.null_similarity)
    odds = np.exp(np.float32(CHAIN.sharpness) * margin, dtype=np.float32)
    source_chooses, target_chooses = _choose(odds), _choose(odds.T).T
    agreed = np.sqrt(source_chooses * target_chooses)

    source_lengths = np.diff(source_bounds).astype(np.float32)[:, None]
    target_lengths = np.diff(target_bounds).astype(np.float32)
    length_discount = (source_lengths * target_lengths) ** CHAIN.length_power
    return Posteriors(
        source_chooses=per_token(source_chooses, source_bounds, target_bounds) / source_lengths,
        target_chooses=per_token(target_chooses, source_bounds, target_bounds) / target_lengths,
        agreed=np.minimum(per_token(agreed, source_bounds, target_bounds) / length_discount, 1),
    )


def per_token(values: Floats, source_bounds: Ints, target_bounds: Ints, combine: Any = np.add) -> Floats:
    """A matrix over subwords as one over tokens."""
    by_source_token = combine.reduceat(values, source_bounds[:-1], axis=0)
    combined: Floats = combine.reduceat(by_source_token, target_bounds[:-1], axis=1)
    return combined


def _choose(odds: Floats) -> Floats:
    """The probability that each row chooses each column."""
    rows, columns = odds.shape
    popularity = odds.sum(axis=0) * min(1, CHAIN.most_rivals / rows)
    emissions = np.ascontiguousarray(odds / (popularity + 1) ** CHAIN.popularity_power)
    far = min(columns, CHAIN.far_weight) / columns
    posteriors: Floats = _forward_backward(emissions, _near_weights(), far)
    return posteriors


@cache
def _near_weights() -> Floats:
    """The extra weight of each short jump, which is greatest between staying and going on by one."""
    jumps = np.arange(-CHAIN.reach, CHAIN.reach + 1)
    weights: Floats = CHAIN.near_weight * np.exp(-np.abs(jumps - 0.5) / CHAIN.near_decay)
    weights[jumps == 1] *= CHAIN.next_discount
    return weights.astype(np.float32)


@_compiler.allocating_kernel
def _forward_backward(emissions: Any, near: Any, far: float) -> Any:
    """The probability that each row chooses each column. Choosing none has odds 1 and leaves the position as it is.

    Position 0 is before the first column. A jump weighs `far`, plus `near[jump + reach]` within that reach, so a step
    takes time linear in the number of columns.
    """
    steps, columns = emissions.shape
    reach = len(near) // 2
    scale = np.empty(columns + 1)
    for position in range(columns + 1):
        within = near[max(0, reach + 1 - position) : reach + 1 + columns - position].sum()
        scale[position] = far * columns / (far * columns + within)

    chosen = np.empty((steps, columns), np.float32)
    totals = np.empty(steps)
    forward, padded = np.zeros(columns + 1), np.zeros(columns + 2 + 2 * reach)
    forward[0] = 1
    for step in range(steps):
        padded[reach : reach + columns + 1] = forward * scale
        anywhere = far * padded.sum()
        for column in range(columns):
            arriving = anywhere
            for k in range(len(near)):
                arriving += padded[column + 1 + 2 * reach - k] * near[k]
            chosen[step, column] = arriving * emissions[step, column]
            forward[column + 1] += chosen[step, column]
        totals[step] = forward.sum()
        forward /= totals[step]

    # The chain ends with a jump to just past the last column.
    backward = np.full(columns + 1, far)
    for jump in range(1, min(reach, columns + 1) + 1):
        backward[columns + 1 - jump] += near[reach + jump]
    backward *= scale
    backward /= (forward * backward).sum()
    padded[:] = 0
    for step in range(steps - 1, -1, -1):
        backward /= totals[step]
        for column in range(columns):
            chosen[step, column] *= backward[column + 1]
            padded[reach + column + 1] = emissions[step, column] * backward[column + 1]
        anywhere = far * padded.sum()
        for position in range(columns + 1):
            leaving = anywhere
            for k in range(len(near)):
                leaving += padded[position + k] * near[k]
            backward[position] += leaving * scale[position]
    return chosen
