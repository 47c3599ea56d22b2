"""A link classifier for very little gold: a linear model and boosted trees, each correcting the label-free odds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import lightgbm
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from sharedtask.toolkit import Floats, Ints

from .features import Candidates
from .settings import BOOSTING, LEARNING

NOT_LINKED, PROBABLE, SURE = 0, 1, 2
_LIGHTGBM = {"objective": "binary", "deterministic": True, "force_col_wise": True, "verbose": -1}


@dataclass
class Classifier:
    """The two models, whose corrections are averaged."""

    directions: Floats
    """Per side, the principal directions of its token vectors."""
    weights: Floats
    """The linear model's, with its bias last."""
    trees: lightgbm.Booster

    @classmethod
    def fit(cls, pairs: Sequence[Candidates], labels: Sequence[Ints], seed: int, threads: int) -> Self:
        """Learns sure links against non-links. AER hardly cares about probable ones, and they blur that boundary."""
        source_vectors = np.concatenate([pair.source_vectors for pair in pairs])
        target_vectors = np.concatenate([pair.target_vectors for pair in pairs])
        directions = np.stack([_principal_directions(source_vectors), _principal_directions(target_vectors)])
        label = np.concatenate(labels)
        used = label != PROBABLE
        is_link = (label[used] == SURE).astype(np.float32)
        prior = np.concatenate([pair.prior for pair in pairs])[used]
        for_trees, for_linear = (table[used] for table in _tables(pairs, directions))
        settings = _LIGHTGBM | BOOSTING._asdict() | {"seed": seed % 2**31, "num_threads": threads}
        trees = lightgbm.train(settings, lightgbm.Dataset(for_trees, is_link, init_score=prior), LEARNING.trees)
        return cls(directions, _fit_linear(for_linear, is_link, prior), trees)

    def probabilities(self, pair: Candidates) -> Floats:
        if not len(pair.prior):
            return pair.prior
        for_trees, for_linear = _tables([pair], self.directions)
        linear = for_linear @ self.weights[:-1] + self.weights[-1]
        boosted = np.asarray(self.trees.predict(for_trees, raw_score=True, num_threads=1))
        probabilities: Floats = expit(pair.prior + (linear + boosted) / 2)
        return probabilities


def _tables(pairs: Sequence[Candidates], directions: Floats) -> tuple[Floats, Floats]:
    """The trees' features, and the linear model's, which go on to the many weak ones."""
    source_directions, target_directions = directions
    rows = []
    for pair in pairs:
        source = (pair.source_vectors @ source_directions)[pair.source]
        target = (pair.target_vectors @ target_directions)[pair.target]
        # Which kinds of word join a neighbour's link.
        joining = [
            source * pair.neighbours.previous_source,
            source * pair.neighbours.next_source,
            target * pair.neighbours.previous_target,
            target * pair.neighbours.next_target,
        ]
        rows.append(np.hstack([pair.general, source, target, pair.attended, *joining]))
    every = np.concatenate(rows)
    strong = pairs[0].general.shape[1] + 2 * LEARNING.directions
    return every[:, :strong], every


def _principal_directions(vectors: Floats) -> Floats:
    covariance = np.cov(vectors.T, dtype=np.float32)
    directions: Floats = np.linalg.eigh(covariance).eigenvectors[:, -LEARNING.directions :]
    return directions


def _fit_linear(features: Floats, is_link: Floats, prior: Floats) -> Floats:
    """Ridge logistic regression with an offset, which scikit-learn lacks. Overwrites `features`."""
    mean, spread = features.mean(0), features.std(0) + 1e-3
    features -= mean
    features /= spread

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = prior + features @ weights[:-1].astype(np.float32) + weights[-1]
        error = (expit(odds) - is_link).astype(np.float32)
        value = (np.logaddexp(0, odds) - is_link * odds).sum() + LEARNING.penalty / 2 * weights @ weights
        return float(value), np.append(error @ features, error.sum()) + LEARNING.penalty * weights

    start = np.zeros(len(mean) + 1)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": LEARNING.linear_steps}).x
    weights = found[:-1] / spread
    return np.append(weights, found[-1] - weights @ mean).astype(np.float32)
