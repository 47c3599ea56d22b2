"""From subword similarities to link probabilities.

Each side's subwords choose a subword of the other side, or none, in a Markov chain that prefers short jumps: the
alignment model of Vogel, Ney and Tillmann (1996) with similarities for emissions. The constants were tuned on dev sets.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sharedtask import Floats, Ints, compile_and_keep

SHARPNESS = 11.0
NULL_SIMILARITY = 0.2
# How far a subword that resembles many is discounted, and a link between words of many subwords.
_POPULARITY_POWER = 0.25
_LENGTH_POWER = 0.15
# Bounds on what grows with length, so that a very long sentence behaves like a long one.
_MOST_RIVALS = 64
_FAR_WEIGHT = 20.0
_REACH = 10
_JUMPS = np.arange(-_REACH, _REACH + 1)
_NEAR_WEIGHTS = (4 * np.exp(-np.abs(_JUMPS - 0.5) / 2) * np.where(_JUMPS == 1, 0.5, 1)).astype(np.float32)


class Posteriors(NamedTuple):
    """Source tokens by target tokens: each direction's probabilities, and their agreement."""

    source_chooses: Floats
    target_chooses: Floats
    agreed: Floats


def link_probabilities(similarity: Floats, source_bounds: Ints, target_bounds: Ints) -> Posteriors:
    """`similarity` is source subwords by target subwords; the bounds say where each token's subwords start."""
    odds = np.exp(np.float32(SHARPNESS) * (similarity - np.float32(NULL_SIMILARITY)), dtype=np.float32)
    forward, reverse = _choose(odds), _choose(odds.T).T
    rows, columns = np.diff(source_bounds).astype(np.float32)[:, None], np.diff(target_bounds).astype(np.float32)
    by_source, by_target, agreed = (
        per_token(values, source_bounds, target_bounds) for values in (forward, reverse, np.sqrt(forward * reverse))
    )
    return Posteriors(by_source / rows, by_target / columns, np.minimum(agreed / (rows * columns) ** _LENGTH_POWER, 1))


def per_token(values: Floats, source_bounds: Ints, target_bounds: Ints, combine: Any = np.add) -> Floats:
    combined: Floats = combine.reduceat(combine.reduceat(values, source_bounds[:-1], 0), target_bounds[:-1], 1)
    return combined


def _choose(odds: Floats) -> Floats:
    popularity = odds.sum(0) * min(1, _MOST_RIVALS / len(odds))
    emissions = np.ascontiguousarray(odds / (popularity + 1) ** _POPULARITY_POWER)
    posteriors: Floats = _forward_backward(emissions, _NEAR_WEIGHTS, min(odds.shape[1], _FAR_WEIGHT) / odds.shape[1])
    return posteriors


@partial(compile_and_keep, nogil=True, fastmath=True)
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
