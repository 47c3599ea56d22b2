"""Threads that run the kernels, each with its own scratch space."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from .corpus import MOST_CELLS, Chunk, Pieces
from .expectation import Parameters, Workspace, draw_links, expect
from .jit import Floats
from .table import Entries, SoftLinks

Item = TypeVar("Item")
Result = TypeVar("Result")

NO_LINKS = SoftLinks.empty()
NO_COUNTS = np.zeros((2, 0), np.float32)


class Scratch(threading.local):
    """The kernels' scratch space. Every thread sees arrays of its own, which its next call overwrites."""

    def __init__(self, views: int) -> None:
        self.work = Workspace.for_views(views)
        self.links = SoftLinks.empty(MOST_CELLS)
        self.entries = Entries(np.zeros(MOST_CELLS, np.uint64), np.zeros(MOST_CELLS, np.float32))

    def posteriors(
        self, chunk: Chunk, parameters: Parameters, earlier: SoftLinks = NO_LINKS, jump_counts: Floats = NO_COUNTS
    ) -> tuple[Floats, Floats]:
        """The chunk's forward and reverse posteriors, piece after piece."""
        expect(chunk, earlier, parameters, self.work, jump_counts)
        cells = chunk.pieces.cells.sum()
        return self.work.forward[:cells], self.work.reverse[:cells]

    def draw(self, pieces: Pieces, weights: Floats, least: float, chance: float = -1.0) -> SoftLinks:
        """The links that `draw_links` keeps, in arrays of their own."""
        count = draw_links(pieces, weights, float(least), chance, self.links)
        offsets, source, target, weight = self.links
        return SoftLinks(
            offsets[: len(pieces.pair) + 1].copy(), source[:count].copy(), target[:count].copy(), weight[:count].copy()
        )


def in_order(
    pool: ThreadPoolExecutor, threads: int, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `pool.map`, but with few results waiting, and little left to do after an interruption."""
    running: deque[Future[Result]] = deque()
    for item in items:
        running.append(pool.submit(function, item))
        if len(running) > 4 * threads:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
