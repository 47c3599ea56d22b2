"""What the encoder and the statistical model each say about a pair, and their mixture without labels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sharedtask.toolkit import Floats
from sharedtask_wordalign.examples import ParallelText

from ..statistical.aligner import Aligner
from .chain import Posteriors, link_probabilities
from .encoder import Encoder
from .pairs import EncodedPair, Progress, encoded_batches, text_of
from .settings import MIXTURE


class Evidence(NamedTuple):
    """One pair's link probabilities: by the encoder, by the statistical model, and mixed."""

    pair: EncodedPair
    neural: Posteriors
    statistical: Posteriors
    mixed: Floats


def gather(
    text: ParallelText, encoder: Encoder, averaged: int, aligner: Aligner, progress: Progress, label: str
) -> Iterator[Evidence]:
    """The evidence on each pair. The encoder's posteriors come from the first `averaged` of its layers."""
    for batch in encoded_batches(text, encoder, progress, label):
        parts = text_of(pair.part for pair in batch)
        for pair, (forward, reverse) in zip(batch, aligner.quiet.posteriors(parts), strict=True):
            neural = link_probabilities(pair.similarity(range(averaged)), *pair.bounds)
            statistical = Posteriors(source_chooses=reverse, target_chooses=forward, agreed=np.sqrt(forward * reverse))
            share = statistical_share(neural.agreed)
            yield Evidence(pair, neural, statistical, (1 - share) * neural.agreed + share * statistical.agreed)


def statistical_share(neural: Floats) -> float:
    """The statistical model's share in the mixture, given the encoder's link probabilities.

    An encoder spreads its probability thinly over text that it does not know, so it tells how far to trust it. The
    statistical model cannot tell: it is as sure of itself on a thousand pairs as on a million.
    """
    decisiveness = float(np.square(neural).sum() / (neural.sum() + 1e-9))
    return float(np.interp(decisiveness, MIXTURE.decisiveness, MIXTURE.statistical_share))
