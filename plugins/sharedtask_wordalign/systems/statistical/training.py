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
from .lexicon import LINKS, SOURCE_TOKENS, TARGET_TOKENS, Lexicon
from .matrices import aligned_zeros
from .settings import HMM, Settings
from .table import BUCKET, Totals, add_counts, tally
from .vocabulary import BOUNDARY_KIND, KINDS
from .workers import NO_COUNTS, NO_LINKS, Scratch, in_order

Progress = Callable[[float, float | None, str], None]

_PLAIN_JUMPS = (4 + abs(np.arange(-REACH, REACH + 1, dtype=np.float32) - 1)) ** -1.5


class Step(NamedTuple):
    """One E-step over some chunks, by their numbers, and the M-step after it."""

    chunks: Sequence[int]
    tension: float
    damping: float = 0.0
    is_first: bool = False


def schedule(chunks: int, settings: Settings) -> list[Step]:
    """The steps of training: positional rounds on a sample, a first pass that grows from it, and further passes."""
    plan, tension = settings.schedule, settings.final_tension
    passes = min(max(round(plan.budget / chunks), 1), plan.most_passes)
    seen = chunks if chunks < 1.5 * plan.sample else plan.sample

    steps = [Step(range(seen), settings.tension, is_first=number == 0) for number in range(settings.positional_rounds)]
    steps.append(Step(range(seen), tension))
    if seen < chunks:
        steps.append(Step(range(seen), tension))
    while seen < chunks:
        grown = chunks if chunks < 3 * seen else 2 * seen
        renewed = list(range(seen, grown))
        if grown == chunks and passes == 1:
            # With no further pass to come, redo the first chunks, which the weakest models aligned.
            renewed += range(min(seen, 2 * plan.sample))
        steps.append(Step(renewed, tension))
        seen = grown
    damping = plan.damping if passes == plan.most_passes else 0.0
    steps += [Step(range(chunks), tension, damping) for _ in range(passes - 1)]
    return steps


class Trainer:
    """One training run. It holds each chunk's expected links, from which the parameters are counted."""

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
                totals, links = (lexicon.source, lexicon.target), lexicon.sums[LINKS]
                del lexicon, parameters, tasks  # the old table goes before the new one is made
                lexicon = self._count(pool, totals, self.settings.negligible / max(links, 1.0))
                if step.tension == HMM:
                    jumps = _jump_weights(counts, self.settings)
        return Parameters(lexicon, jumps, self.settings.smoothing, self.settings.final_tension)

    def _renew(self, turn: int, step: Step, parameters: Parameters, chance: float) -> Floats:
        """Replace one chunk's expected links, and return its expected jumps."""
        index, plan = step.chunks[turn], self.settings.schedule
        chunk, earlier = self.chunks[index], self.links[index]
        counts_jumps = step.tension == HMM and turn < plan.jump_chunks
        counts = np.zeros_like(parameters.jumps) if counts_jumps else NO_COUNTS
        left_out = earlier if self.settings.leave_own_out else NO_LINKS
        weights, reverse = self.scratch.posteriors(chunk, parameters, left_out, counts)
        if step.is_first:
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
        least = plan.least_first_weight if step.is_first else plan.least_weight
        self.links[index] = self.scratch.draw(chunk.pieces, weights, least, chance)
        return counts

    def _count(self, pool: ThreadPoolExecutor, earlier: tuple[Totals, Totals], negligible: float) -> Lexicon:
        """The M-step: a new lexicon from all expected links, with a thread per view."""
        aligned = [
            (chunk, links) for chunk, links in zip(self.chunks, self.links, strict=True) if links is not NO_LINKS
        ]
        size = max(sum(len(links.weight) for _, links in aligned), 1)
        lexicon = self._empty_lexicon(self.pairs_per_link * size)

        def count_view(view: int) -> int:
            first, last = lexicon.bounds[view : view + 2]
            table, bloom = lexicon.tables[first * BUCKET : last * BUCKET], lexicon.blooms[first:last]
            pairs = 0
            for chunk, links in aligned:
                tally(chunk, links, view, (lexicon.source, lexicon.target), earlier, negligible, self.scratch.entries)
                pairs += add_counts(self.scratch.entries, links.weight, table, table.view(np.uint32), bloom)
            return pairs

        views = len(self.settings.views)
        self.pairs_per_link = np.array(list(pool.map(count_view, range(views)))) / size
        lexicon.sums[LINKS] = lexicon.source.linked.sum() / views
        lexicon.sums[SOURCE_TOKENS] = lexicon.source.tokens.sum() / views
        lexicon.sums[TARGET_TOKENS] = lexicon.target.tokens.sum() / views
        return lexicon

    def _empty_lexicon(self, pairs: np.typing.NDArray[np.float64]) -> Lexicon:
        """A lexicon without counts, with room for about as many pairs per view."""
        bounds = np.cumsum([0, *(pairs // 3 + 256)]).astype(np.int64)
        source, target = (Totals(np.zeros(size), np.zeros(size)) for size in self.classes)
        tables, blooms = aligned_zeros(bounds[-1] * BUCKET), np.zeros(bounds[-1], np.uint32)
        return Lexicon(tables, blooms, bounds, source, target, np.array([1.0, 2.0, 2.0]))


def _jump_weights(flat_counts: Floats, settings: Settings) -> Floats:
    """Each kind's distribution of jumps, smoothed towards that of all words and towards a fixed one."""
    counts = flat_counts.reshape(2, KINDS, JUMPS).astype(np.float64) + 1e-6
    counts[:, :, [0, -1]] /= 16  # each stands for many distances
    general = counts[:, BOUNDARY_KIND + 1 :].sum(axis=1, keepdims=True)
    counts += settings.jump_prior * general / general.sum(axis=2, keepdims=True)
    learned = counts / counts.sum(axis=2, keepdims=True)
    fixed = settings.jump_floor * _PLAIN_JUMPS / _PLAIN_JUMPS.sum()
    weights: Floats = (learned + fixed).astype(np.float32)
    return weights.reshape(2, -1)
