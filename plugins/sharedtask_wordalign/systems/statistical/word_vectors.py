"""A few numbers for each kind of word, from the words that stand beside it. They tell much of its part of speech."""

from collections.abc import Sequence

import numpy as np

from sharedtask import Sentences

from .jit import Floats
from .settings import CORRECTING
from .vocabulary import BOUNDARY_KIND, KINDS, Vocabulary

_TOKENS_AT_MOST = 2_000_000  # of each text; the counts of so few kinds have long settled by then


def vectors_of_kinds(texts: Sequence[Sentences], vocabulary: Vocabulary) -> Floats:
    """Kinds by the principal components of the square roots of their neighbours' distribution (Hellinger PCA)."""
    contexts = CORRECTING.context_words + 1
    counts = np.zeros((2, KINDS * contexts))
    for whole in texts:
        text = whole[: int(np.searchsorted(whole.offsets, _TOKENS_AT_MOST))]
        kinds = np.insert(vocabulary.encode(text.words).kinds[text.ids], text.offsets, BOUNDARY_KIND)
        # The frequent words' kinds are their ranks, and all others count as one context.
        context = np.minimum(kinds, contexts - 1)
        counts[0] += np.bincount(kinds[1:] * contexts + context[:-1], minlength=counts.shape[1])
        counts[1] += np.bincount(kinds[:-1] * contexts + context[1:], minlength=counts.shape[1])
    by_kind = np.hstack(list(counts.reshape(2, KINDS, contexts)))
    totals = by_kind.sum(axis=1)
    roots = np.sqrt(by_kind / (totals[:, None] + 2))
    weights = np.sqrt(totals)
    directions = np.linalg.eigh(np.cov(roots.T, aweights=weights)).eigenvectors[:, -CORRECTING.dimensions :]
    vectors: Floats = (roots - np.average(roots, axis=0, weights=weights)) @ directions
    return vectors.astype(np.float32)
