"""A trained aligner, which is all that other code needs of this engine.

aligner = Aligner.fit([train_text, test_text], threads=2)
links = aligner.links(test_text)
for forward, reverse in aligner.posteriors(test_text): ...
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import NamedTuple, Self, TypeVar

import numpy as np

from sharedtask import InputError
from sharedtask.toolkit import offsets_of

from ...examples import Links, ParallelText
from .corpus import Chunk, chunks_of
from .expectation import Parameters, best_links
from .function_words import Roles, attach_function_words, have_like_words, roles_of
from .jit import CACHE_FOLDER, Floats
from .settings import SURE_FROM, Settings, settings_for
from .table import SoftLinks
from .training import Progress, Trainer
from .vocabulary import Vocabulary
from .workers import Scratch, in_order

Result = TypeVar("Result")


def _quiet(done: float, total: float | None, label: str) -> None:
    pass


class Opinions(NamedTuple):
    """Links with their confidences: by both directions together, and by each alone."""

    agreed: Links
    forward: Links
    reverse: Links


class _PiecePosteriors(NamedTuple):
    pair: int
    source: slice  # of the pair's tokens
    target: slice
    posteriors: Floats  # [direction, source, target]


@dataclass
class Aligner:
    """A trained model. In the forward direction each target word chooses a source word; in reverse, the opposite."""

    source: Vocabulary
    target: Vocabulary
    parameters: Parameters
    roles: tuple[Roles, Roles]
    threshold: float
    threads: int = 1
    progress: Progress = _quiet
    encoded: Sequence[tuple[ParallelText, list[Chunk]]] = ()  # the training texts, which are often asked about

    @classmethod
    def fit(
        cls,
        texts: Sequence[ParallelText],
        model: str = "hmm",
        seed: int = 0,
        threads: int = 1,
        progress: Progress = _quiet,
    ) -> Self:
        """Train `hmm`, `ibm1` or `ibm2` on all of `texts`. Include, once, any text that you will ask about."""
        cells = sum(int(text.source.lengths @ text.target.lengths) for text in texts)
        if not cells:
            raise InputError(
                "the corpus is empty: no sentence pair has words on both sides, so there is nothing to learn from.\n"
                'Give lines such as "das Haus ||| the house", or two files of parallel text.'
            )
        compile_once(progress)
        return cls._trained(texts, settings_for(model, cells), seed, threads, progress)

    @classmethod
    def _trained(
        cls, texts: Sequence[ParallelText], settings: Settings, seed: int, threads: int, progress: Progress
    ) -> Self:
        source = Vocabulary.of([text.source for text in texts], settings.views)
        target = Vocabulary.of([text.target for text in texts], settings.views)
        encoded = [(text, chunks_of(text, source, target)) for text in texts]
        chunks = [chunk for _, some in encoded for chunk in some]
        parameters = Trainer(chunks, (source.size, target.size), settings, seed).run(threads, progress)
        roles = np.zeros(source.size, np.int8), np.zeros(target.size, np.int8)
        if settings.function_words and have_like_words(parameters.lexicon):
            roles = (
                roles_of([text.source for text in texts], source, parameters.lexicon.source),
                roles_of([text.target for text in texts], target, parameters.lexicon.target),
            )
        return cls(source, target, parameters, roles, settings.threshold, threads, progress, encoded)

    def posteriors(self, text: ParallelText) -> Iterator[tuple[Floats, Floats]]:
        """For each pair in order, the forward and the reverse link posteriors, both len(source) x len(target).

        A column of the first and a row of the second sum to 1 less the probability of NULL.
        """
        shapes = list(zip(text.source.lengths.tolist(), text.target.lengths.tolist(), strict=True))
        pieces = self._piece_posteriors(text)
        piece = next(pieces, None)
        for pair, shape in enumerate(shapes):
            both = np.zeros((2, *shape), np.float32)
            while piece is not None and piece.pair == pair:
                both[:, piece.source, piece.target] = piece.posteriors
                piece = next(pieces, None)
            yield both[0], both[1]

    def links(self, text: ParallelText, threshold: float | None = None) -> Links:
        """The links whose confidence, the geometric mean of their two posteriors, reaches the threshold."""
        least = self.threshold if threshold is None else threshold
        return _joined(text, list(self._map(text, partial(self._agreed, least=least))), labelled=True)

    def directional_links(self, text: ParallelText) -> tuple[Links, Links]:
        """The forward and the reverse model's own links, both as (source, target): each word's likeliest choice."""

        def best(chunk: Chunk, forward: Floats, reverse: Floats) -> tuple[SoftLinks, SoftLinks]:
            best_links(chunk.pieces, forward, reverse)
            return self._scratch.draw(chunk.pieces, forward, 0.5), self._scratch.draw(chunk.pieces, reverse, 0.5)

        found = list(self._map(text, best))
        forward = [(chunk, links) for chunk, (links, _) in found]
        reverse = [(chunk, links) for chunk, (_, links) in found]
        return _joined(text, forward, labelled=False), _joined(text, reverse, labelled=False)

    def soft_links(self, text: ParallelText, least: float) -> Opinions:
        """All links from this confidence up."""

        def draw(chunk: Chunk, forward: Floats, reverse: Floats) -> list[tuple[Chunk, SoftLinks]]:
            each = [self._scratch.draw(chunk.pieces, posteriors, least) for posteriors in (forward, reverse)]
            return [(chunk, links) for links in (self._agreed(chunk, forward, reverse, least), *each)]

        by_chunk = [found for _, found in self._map(text, draw)]
        return Opinions(*(_joined(text, [found[which] for found in by_chunk], labelled=True) for which in range(3)))

    @cached_property
    def quiet(self) -> Self:
        """The same model without progress, for a caller that reports its own."""
        return replace(self, progress=_quiet)

    def _agreed(self, chunk: Chunk, forward: Floats, reverse: Floats, least: float) -> SoftLinks:
        """Overwrites `forward`."""
        np.sqrt(np.multiply(forward, reverse, out=forward), out=forward)
        attach_function_words(chunk, *self.roles, forward)
        return self._scratch.draw(chunk.pieces, forward, least)

    @cached_property
    def _scratch(self) -> Scratch:
        return Scratch(len(self.source.views))

    def _map(
        self, text: ParallelText, use: Callable[[Chunk, Floats, Floats], Result]
    ) -> Iterator[tuple[Chunk, Result]]:
        """Each chunk in order, with what `use` makes of its forward and reverse posteriors."""
        known = next((chunks for trained_on, chunks in self.encoded if trained_on is text), None)
        chunks = known or chunks_of(text, self.source, self.target)
        scratch = self._scratch

        def align(chunk: Chunk) -> Result:
            return use(chunk, *scratch.posteriors(chunk, self.parameters))

        if len(chunks) == 1:  # a new thread would take longer to make its scratch space than to align a sentence
            yield chunks[0], align(chunks[0])
            return
        with ThreadPoolExecutor(self.threads) as pool:
            results = in_order(pool, self.threads, align, chunks)
            for done, (chunk, result) in enumerate(zip(chunks, results, strict=True), 1):
                self.progress(done, len(chunks), "Aligning")
                yield chunk, result

    def _piece_posteriors(self, text: ParallelText) -> Iterator[_PiecePosteriors]:
        for chunk, both in self._map(text, lambda chunk, forward, reverse: np.stack([forward, reverse])):
            first = 0
            pieces = zip(*(column.tolist() for column in chunk.pieces), strict=True)
            for pair, source_start, n, target_start, m in pieces:
                i = source_start - text.source.offsets[pair]
                j = target_start - text.target.offsets[pair]
                block = both[:, first : first + n * m].reshape(2, n, m)
                yield _PiecePosteriors(pair, slice(i, i + n), slice(j, j + m), block)
                first += n * m


def _joined(text: ParallelText, found: list[tuple[Chunk, SoftLinks]], labelled: bool) -> Links:
    """All chunks' links, by their positions in sentences; if `labelled`, with confidences and as sure or probable."""
    bounds = offsets_of([len(links.weight) for _, links in found])
    source, target = np.empty(bounds[-1], np.int32), np.empty(bounds[-1], np.int32)
    confidence = np.empty(bounds[-1] if labelled else 0, np.float32)
    counts = np.zeros(len(text), np.int64)
    for (chunk, links), (first, last) in zip(found, pairwise(bounds), strict=True):
        pieces, sizes = chunk.pieces, np.diff(links.offsets)
        np.add.at(counts, pieces.pair, sizes)
        source[first:last] = links.source + np.repeat(pieces.source_start - text.source.offsets[pieces.pair], sizes)
        target[first:last] = links.target + np.repeat(pieces.target_start - text.target.offsets[pieces.pair], sizes)
        if labelled:
            confidence[first:last] = np.minimum(links.weight, 1)
    if not labelled:
        return Links(offsets_of(counts), source, target)
    return Links(offsets_of(counts), source, target, confidence >= SURE_FROM, confidence)


def compile_once(progress: Progress) -> None:
    """Compile every kernel, unless that was done before. Of several processes, one does and the others wait."""
    if CACHE_FOLDER is not None and (CACHE_FOLDER / "complete").exists():
        return
    progress(0, None, "Compiling the aligner, once per installation")
    if CACHE_FOLDER is None:
        _run_every_kernel()
        return
    from filelock import FileLock

    with FileLock(CACHE_FOLDER / "lock"):
        _run_every_kernel()
        (CACHE_FOLDER / "complete").touch()


@cache
def _run_every_kernel() -> None:
    text = ParallelText.of([(["a"], ["b"])])
    aligner = Aligner._trained([text], Settings(), 0, 1, _quiet)
    aligner.links(text)
    aligner.directional_links(text)
