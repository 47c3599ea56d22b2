"""What the encoder and the statistical model each say about a pair, and their mixture without labels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sharedtask import Floats
from sharedtask_wordalign.examples import ParallelText

from ..statistical.aligner import Aligner
from .chain import Posteriors, link_probabilities
from .encoder import Encoder
from .pairs import EncodedPair, Progress, encoded_batches

# The statistical model's share, from where the encoder is lost to where it is sure of itself.
_DECISIVENESS = (0.35, 0.75)
_STATISTICAL_SHARE = (0.55, 0.15)


class Evidence(NamedTuple):
    pair: EncodedPair
    neural: Posteriors
    statistical: Posteriors
    mixed: Floats


def gather(
    text: ParallelText, encoder: Encoder, averaged: int, aligner: Aligner, progress: Progress, label: str
) -> Iterator[Evidence]:
    """The similarities of the encoder's first `averaged` layers decide its posteriors."""
    quiet = replace(aligner, progress=lambda *_: None)
    for batch in encoded_batches(text, encoder, progress, label):
        parts = ParallelText.of((pair.part.source.words, pair.part.target.words) for pair in batch)
        for pair, (forward, reverse) in zip(batch, quiet.posteriors(parts), strict=True):
            neural = link_probabilities(pair.similarity(range(averaged)), *pair.bounds)
            statistical = Posteriors(reverse, forward, np.sqrt(forward * reverse))
            share = statistical_share(neural.agreed)
            yield Evidence(pair, neural, statistical, (1 - share) * neural.agreed + share * statistical.agreed)


def statistical_share(neural: Floats) -> float:
    """An encoder spreads its probability thinly over text that it does not know, so it tells how far to trust it.

    The statistical model cannot tell: it is as sure of itself on a thousand pairs as on a million.
    """
    decisiveness = float(np.square(neural).sum() / (neural.sum() + 1e-9))
    return float(np.interp(decisiveness, _DECISIVENESS, _STATISTICAL_SHARE))
