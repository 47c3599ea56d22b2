"""Incremental EM, with both directions trained by agreement (Liang, Taskar and Klein 2006).

The state is a few expected links per token. A step renews those of some chunks, and counts all of them afresh. A
large corpus thus needs only one or two passes, after a start on a sample.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from .corpus import Chunk
from .expectation import Parameters, add_earlier
from .jit import Floats
from .lattice import JUMPS, REACH
from .lexicon import Lexicon
from .matrices import aligned_zeros
from .settings import HMM, Settings
from .table import BUCKET, Totals, add_counts, tally
from .vocabulary import BOUNDARY_KIND, KINDS
from .workers import NO_COUNTS, NO_LINKS, Scratch, in_order

Progress = Callable[[float, float | None, str], None]

# In chunks, each about 130,000 word pairs.
_SAMPLE = 48
_BUDGET = 500
_JUMP_CHUNKS = 200

_MOST_PASSES = 5
_LEAST_FIRST, _LEAST = 0.1, 0.05  # the smallest weight of an expected link, in the first step and later
_DAMPING = 0.4  # the share of a chunk's links that stays; without it rare words swap partners in every pass
_PLAIN_JUMPS = (4 + abs(np.arange(-REACH, REACH + 1, dtype=np.float32) - 1)) ** -1.5
_JUMP_PRIOR = 10.0  # jumps' worth of the general distribution, in each word's own


class Step(NamedTuple):
    chunks: Sequence[int]
    tension: float
    damping: float = 0.0
    is_first: bool = False


def schedule(chunks: int, settings: Settings) -> list[Step]:
    seen = chunks if chunks < 1.5 * _SAMPLE else _SAMPLE
    tension, passes = settings.final_tension, min(max(round(_BUDGET / chunks), 1), _MOST_PASSES)
    steps = [Step(range(seen), settings.tension, is_first=number == 0) for number in range(settings.positional_rounds)]
    steps += [Step(range(seen), tension)] * (1 if seen == chunks else 2)
    while seen < chunks:
        grown = chunks if chunks < 3 * seen else 2 * seen
        # With no further pass to come, redo the first chunks, which the weakest models aligned.
        again = range(min(seen, 2 * _SAMPLE) if grown == chunks and passes == 1 else 0)
        steps.append(Step([*range(seen, grown), *again], tension))
        seen = grown
    return steps + [Step(range(chunks), tension, _DAMPING * (passes == _MOST_PASSES))] * (passes - 1)


class Trainer:
    def __init__(self, chunks: Sequence[Chunk], classes: tuple[int, int], settings: Settings, seed: int) -> None:
        self.random = np.random.default_rng(seed % 2**64)
        self.chunks = [chunks[index] for index in self.random.permutation(len(chunks))]
        self.classes, self.settings = classes, settings
        self.links = [NO_LINKS] * len(chunks)
        self.scratch = Scratch(len(settings.views))
        self.pairs_per_link = np.ones(len(settings.views))

    def run(self, threads: int, progress: Progress) -> Parameters:
        steps = schedule(len(self.chunks), self.settings)
        done, total = 0, sum(len(step.chunks) for step in steps)
        lexicon = self._empty_lexicon(np.zeros(len(self.settings.views)))
        jumps = np.tile(_PLAIN_JUMPS, (2, KINDS))
        with ThreadPoolExecutor(threads) as pool:
            for step in steps:
                parameters = Parameters(lexicon, jumps, self.settings.smoothing, step.tension)
                tasks = [(turn, step, parameters, self.random.random()) for turn in range(len(step.chunks))]
                counts = np.zeros_like(jumps)
                for chunk_counts in in_order(pool, threads, lambda task: self._renew(*task), tasks):
                    if chunk_counts.size:
                        counts += chunk_counts
                    done += 1
                    progress(done, total, "Training")
                totals, links = (lexicon.source, lexicon.target), lexicon.sums[0]
                del lexicon, parameters, tasks  # the old table goes before the new one is made
                lexicon = self._count(pool, totals, self.settings.negligible / max(links, 1.0))
                if step.tension == HMM:
                    jumps = _jump_weights(counts, self.settings.jump_floor)
        return Parameters(lexicon, jumps, self.settings.smoothing, self.settings.final_tension)

    def _renew(self, turn: int, step: Step, parameters: Parameters, chance: float) -> Floats:
        """Replace one chunk's expected links, and return its expected jumps."""
        index, is_first = step.chunks[turn], step.is_first
        chunk, earlier = self.chunks[index], self.links[index]
        wanted = step.tension == HMM and turn < _JUMP_CHUNKS
        counts = np.zeros_like(parameters.jumps) if wanted else NO_COUNTS
        left_out = earlier if self.settings.leave_own_out else NO_LINKS
        weights, reverse = self.scratch.posteriors(chunk, parameters, left_out, counts)
        if is_first:
            # Nothing is known yet, and the product of two flat distributions would amount to one link a sentence.
            np.sqrt(np.multiply(weights, reverse, out=weights), out=weights)
        elif step.tension != self.settings.final_tension:
            weights *= reverse
        else:
            # Later the product would starve the second word of a one-to-two translation.
            np.minimum(weights, reverse, out=weights)
        if step.damping:
            weights *= 1 - step.damping
            add_earlier(chunk.pieces, earlier, step.damping, weights)
        self.links[index] = self.scratch.draw(chunk.pieces, weights, _LEAST_FIRST if is_first else _LEAST, chance)
        return counts

    def _count(self, pool: ThreadPoolExecutor, earlier: tuple[Totals, Totals], negligible: float) -> Lexicon:
        aligned = [
            (chunk, links) for chunk, links in zip(self.chunks, self.links, strict=True) if links is not NO_LINKS
        ]
        size = max(sum(len(links.weight) for _, links in aligned), 1)
        lexicon = self._empty_lexicon(self.pairs_per_link * size)

        def count_view(view: int) -> int:
            first, last = lexicon.bounds[view : view + 2]
            table, pairs = lexicon.tables[first * BUCKET : last * BUCKET], 0
            for chunk, links in aligned:
                tally(chunk, links, view, (lexicon.source, lexicon.target), earlier, negligible, self.scratch.entries)
                pairs += add_counts(
                    self.scratch.entries, links.weight, table, table.view(np.uint32), lexicon.sieves[first:last]
                )
            return pairs

        views = len(self.settings.views)
        self.pairs_per_link = np.array(list(pool.map(count_view, range(views)))) / size
        totals = lexicon.source.linked, lexicon.source.tokens, lexicon.target.tokens
        lexicon.sums[:] = [total.sum() / views for total in totals]
        return lexicon

    def _empty_lexicon(self, pairs: np.typing.NDArray[np.float64]) -> Lexicon:
        """With room for about as many pairs per view."""
        bounds = np.cumsum([0, *(pairs // 3 + 256)]).astype(np.int64)
        source, target = (Totals(np.zeros(size), np.zeros(size)) for size in self.classes)
        tables, sieves = aligned_zeros(bounds[-1] * BUCKET), np.zeros(bounds[-1], np.uint32)
        return Lexicon(tables, sieves, bounds, source, target, np.array([1.0, 2.0, 2.0]))


def _jump_weights(flat_counts: Floats, floor: float) -> Floats:
    counts = flat_counts.reshape(2, KINDS, JUMPS).astype(np.float64) + 1e-6
    counts[:, :, [0, -1]] /= 16  # each stands for many distances
    general = counts[:, BOUNDARY_KIND + 1 :].sum(axis=1, keepdims=True)
    counts += _JUMP_PRIOR * general / general.sum(axis=2, keepdims=True)
    weights: Floats = (counts / counts.sum(axis=2, keepdims=True) + floor * _PLAIN_JUMPS / _PLAIN_JUMPS.sum()).astype(
        np.float32
    )
    return weights.reshape(2, -1)
