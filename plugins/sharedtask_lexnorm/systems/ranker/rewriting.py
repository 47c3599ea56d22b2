"""The cheapest way to rewrite a word into a given candidate: an edit distance with the transducer's costs."""

from typing import NamedTuple

import numpy as np

from .arrays import Array, Packed, inlined, kernel
from .edits import KEPT, SAME_CODE, START_CODE, Lattice
from .search import LONGEST
from .settings import SEARCH

TYPO = SEARCH.typo_cost
UNREACHED = 200
COST, CHANNEL, TYPO_COUNT, COSTLIEST = range(4)
"""A cell of the table has the fields of `RewritingCosts`."""


class RewritingCosts(NamedTuple):
    """Per word and candidate, along the cheapest way from the one to the other."""

    total: Array
    channel: Array
    """The cost of the other direction: that a writer who meant the candidate typed the word."""
    typos: Array
    """How many edits training did not teach."""
    costliest: Array
    """The cost of the dearest single edit."""


def rewriting_costs(lattice: Lattice, words: Array, targets: Packed) -> RewritingCosts:
    """`words` has each target's word in the lattice."""
    size = len(RewritingCosts._fields)
    cells, costs = np.zeros((LONGEST + 1, LONGEST + 1, size), np.float32), np.zeros((len(words), size), np.float32)
    _rewriting_costs(lattice, words, targets, cells, costs)
    return RewritingCosts(*costs.T)


@kernel
def _rewriting_costs(lattice: Lattice, words: Array, targets: Packed, cells: Array, result: Array) -> None:
    """Cell (i, j) is for reading i characters of the word and writing j of the target."""
    source, rewrites, text = lattice.words.codes, lattice.rewrites, targets.codes
    for pair in range(len(words)):
        start, first = lattice.words.offsets[words[pair]], targets.offsets[pair]
        height = min(lattice.words.offsets[words[pair] + 1] - start, LONGEST)
        width = min(targets.offsets[pair + 1] - first, LONGEST - 1)
        for i in range(height + 1):
            for j in range(width + 1):
                cells[i, j, COST] = UNREACHED if i or j else 0
        cells[height, width, CHANNEL] = cells[height, width, TYPO_COUNT] = cells[height, width, COSTLIEST] = UNREACHED
        for i in range(height + 1):
            cheapest = UNREACHED
            for j in range(width + 1):
                cheapest = min(cheapest, cells[i, j, COST] + TYPO * abs(width - j - height + i) / 2)
            own = source[start + i] if i < height else -1
            limit = cheapest + SEARCH.pruned_typos * TYPO
            for j in range(width + 1):
                # Cells far dearer than the best of their row are not worth extending.
                if i < height and cells[i, j, COST] + TYPO * abs(width - j - height + i) / 2 > limit:
                    continue
                if j < width:
                    _relax(cells, i, j, 0, 1, TYPO, TYPO, 1)  # a character added
                if i == height:
                    continue
                _relax(cells, i, j, 1, 0, TYPO, TYPO, 1)  # dropped
                if j < width:
                    _relax(cells, i, j, 1, 1, TYPO, TYPO, 1)  # replaced
                if (
                    i + 1 < height
                    and j + 1 < width
                    and own == text[first + j + 1]
                    and source[start + i + 1] == text[first + j]
                ):
                    _relax(cells, i, j, 2, 2, TYPO, TYPO, 1)  # two swapped
                for rank in range(KEPT):
                    if lattice.costs[start + i, rank] > 2 * TYPO:
                        break
                    rewrite, written, fits = lattice.choices[start + i, rank], 0, True
                    for at in range(rewrites.offsets[rewrite], rewrites.offsets[rewrite + 1]):
                        code = own if rewrites.codes[at] == SAME_CODE else rewrites.codes[at]
                        if code != START_CODE:
                            fits = j + written < width and text[first + j + written] == code
                            written += 1
                            if not fits:
                                break
                    if fits:
                        _relax(cells, i, j, 1, written, lattice.costs[start + i, rank], lattice.channel[rewrite], 0)
        for column in range(result.shape[1]):
            result[pair, column] = cells[height, width, column]


@inlined
def _relax(cells: Array, i: int, j: int, read: int, written: int, cost: float, channel: float, typos: int) -> None:
    down, right = i + read, j + written
    if cells[i, j, COST] + cost < cells[down, right, COST]:
        cells[down, right, COST] = cells[i, j, COST] + cost
        cells[down, right, CHANNEL] = cells[i, j, CHANNEL] + channel
        cells[down, right, TYPO_COUNT] = cells[i, j, TYPO_COUNT] + typos
        cells[down, right, COSTLIEST] = max(cells[i, j, COSTLIEST], cost)
