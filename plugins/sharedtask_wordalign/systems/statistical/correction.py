"""The link classifier on top of an aligner: which links it is asked about, and what it reads of them."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel
from scipy.special import logit

from sharedtask.toolkit import Floats, Ints

from ...examples import Links, ParallelText
from ..learning.classifier import Candidates, Classifier, Table
from ..learning.gold import labels_of, sample_of
from ..learning.grid import (
    DIAGONAL,
    IN_LINE,
    Axis,
    Features,
    Grid,
    as_table,
    is_punctuation,
    log_odds,
    spelling_of,
    surroundings,
    values_at,
)
from ..learning.settings import SURE_ABOVE
from .aligner import Aligner
from .settings import CORRECTING
from .table import Totals
from .vocabulary import Vocabulary
from .word_vectors import vectors_of_kinds
from .workers import in_order

_TOKENS_AT_ONCE = 10_000


@dataclass
class Correction:
    """What gold links have taught about an aligner's links."""

    vectors: Floats
    """Sides by kinds of word by dimensions."""
    classifier: Classifier

    @classmethod
    def fit(
        cls, aligner: Aligner, texts: Sequence[ParallelText], labelled: ParallelText, gold: Links, seed: int
    ) -> Self | None:
        """A correction of an aligner that was trained on `texts`, or None if there is too little gold."""
        labelled, gold = sample_of(labelled, gold, CORRECTING.most_tokens, seed)
        if not len(labelled):
            return None
        source = vectors_of_kinds([text.source for text in texts], aligner.source)
        target = vectors_of_kinds([text.target for text in texts], aligner.target)
        vectors = np.stack([source, target])
        candidates = _describe(labelled, aligner, vectors)
        classifier = Classifier.fit(candidates, labels_of(candidates.grid.keys, gold), seed, aligner.threads)
        return cls(vectors, classifier) if classifier else None

    def links(self, aligner: Aligner, text: ParallelText, threshold: float | None) -> Links:
        """The links whose corrected probability reaches the threshold."""
        batch_of_pair = np.cumsum(text.source.lengths + text.target.lengths) // _TOKENS_AT_ONCE
        batches = np.split(np.arange(len(text)), np.flatnonzero(np.diff(batch_of_pair)) + 1)

        def corrected(rows: Ints) -> Links:
            candidates = _describe(text.take(rows), aligner, self.vectors)
            probabilities = self.classifier.probabilities(candidates)
            links = replace(candidates.grid.links, sure=probabilities > SURE_ABOVE, confidence=probabilities)
            return links.where(probabilities >= (threshold or CORRECTING.threshold))

        if len(batches) == 1:  # a new thread would have to make its scratch space
            return corrected(batches[0])
        found: list[Links] = []
        with ThreadPoolExecutor(aligner.threads) as pool:
            for links in in_order(pool, aligner.threads, corrected, batches):
                found.append(links)
                aligner.progress(len(found), len(batches), "Aligning")
        return Links.concat(found)

    def arrays(self) -> dict[str, Any]:
        return {"vectors": self.vectors, **self.classifier.arrays()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        return cls(arrays["vectors"], Classifier.from_arrays(arrays))


def _describe(text: ParallelText, aligner: Aligner, vectors: Floats) -> Candidates:
    found = aligner.quiet.soft_links(text, CORRECTING.least_posterior)
    grid = Grid(text, _worth_asking(text, found))
    agreed, forward, reverse = (values_at(grid.keys, links.keys(), links.weights.astype(np.float32)) for links in found)
    lexicon = aligner.parameters.lexicon
    lengths = text.source.lengths[grid.rows], text.target.lengths[grid.rows]
    features: Features = {
        **surroundings(grid, agreed),
        "forward": forward,
        "reverse": reverse,
        **_word_features("source", grid.source, aligner.source, lexicon.source, vectors[0]),
        **_word_features("target", grid.target, aligner.target, lexicon.target, vectors[1]),
        "off the diagonal": np.abs((grid.links.source + 0.5) / lengths[0] - (grid.links.target + 0.5) / lengths[1]),
        "similar spelling": _spelling(grid),
    }
    # Uncorrected, a link at the aligner's threshold stands at the classifier's, so both give the same links.
    margin = log_odds(agreed) - log_odds(np.array([aligner.threshold]))
    prior = CORRECTING.prior_weight * margin + logit(CORRECTING.threshold)
    no_weak_features = np.zeros((len(grid), 0), np.float32)
    return Candidates(grid, agreed, Table(prior, as_table(features), no_weak_features))


def _worth_asking(text: ParallelText, found: Sequence[Links]) -> Links:
    """Each link that a model finds possible, and the cells beside a likely one, where guidelines put articles."""
    every = [(links.rows, links.source, links.target) for links in found]
    for links in found:
        likely = links.where(links.weights > CORRECTING.likely)
        every += [(likely.rows, likely.source + down, likely.target + right) for down, right in IN_LINE + DIAGONAL]
    rows, i, j = np.concatenate(every, axis=1)
    inside = (i >= 0) & (i < text.source.lengths[rows]) & (j >= 0) & (j < text.target.lengths[rows])
    return Links.from_rows(len(text), rows[inside], i[inside], j[inside])


def _word_features(side: str, axis: Axis, vocabulary: Vocabulary, totals: Totals, vectors: Floats) -> Features:
    """What the corpus says of one of a candidate's words, and of its two neighbours."""
    words = axis.sentences.words
    encoded = vocabulary.encode(words)
    tokens, linked = totals.tokens[encoded.classes[0]], totals.linked[encoded.classes[0]]
    by_word = {
        "log frequency": np.log(tokens + 2),
        "share linked": (linked + 0.5) / (tokens + 1),
        "log letters": np.log([len(word) + 1 for word in words]),
        "is punctuation": is_punctuation(words),
    }
    features = {
        f"{side} {name} at {step}": axis.of_words(values, step)
        for name, values in by_word.items()
        for step in (-1, 0, 1)
    }
    components = axis.of_words(vectors[encoded.kinds]).T
    return features | {f"{side} vector {number}": component for number, component in enumerate(components)}


def _spelling(grid: Grid) -> Floats:
    source, target = (
        axis.of_words(np.array([spelling_of(word) for word in axis.sentences.words], object))
        for axis in (grid.source, grid.target)
    )
    similarity: Floats = process.cpdist(source, target, scorer=Indel.normalized_similarity)
    return similarity
