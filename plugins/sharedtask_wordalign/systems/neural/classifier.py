"""A link classifier for very little gold: a linear model and boosted trees, each correcting the label-free odds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import lightgbm
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from sharedtask import Floats, Ints

from .features import Candidates

NOT_LINKED, PROBABLE, SURE = 0, 1, 2
_DIRECTIONS = 16
_PENALTY = 100.0
_LINEAR_STEPS = 60
_TREES = 150
_BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.1,
    "num_leaves": 20,
    "feature_fraction": 0.3,
    "lambda_l2": 5,
    "max_bin": 31,
    "extra_trees": True,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass
class Classifier:
    directions: Floats
    """Per side, the principal directions of its token vectors."""
    weights: Floats
    """The linear model's, with its bias last."""
    trees: lightgbm.Booster

    @classmethod
    def fit(cls, pairs: Sequence[Candidates], labels: Sequence[Ints], seed: int, threads: int) -> Self:
        """Learns sure links against non-links. AER hardly cares about probable ones, and they blur that boundary."""
        sides = [pair.source_vectors for pair in pairs], [pair.target_vectors for pair in pairs]
        directions = np.stack([_principal_directions(np.concatenate(side)) for side in sides])
        label = np.concatenate(labels)
        used = label != PROBABLE
        is_link, prior = (label[used] == SURE).astype(np.float32), np.concatenate([p.prior for p in pairs])[used]
        narrow, wide = (table[used] for table in _tables(pairs, directions))
        settings = _BOOSTING | {"seed": seed % 2**31, "num_threads": threads}
        trees = lightgbm.train(settings, lightgbm.Dataset(narrow, is_link, init_score=prior), _TREES)
        return cls(directions, _fit_linear(wide, is_link, prior), trees)

    def probabilities(self, pair: Candidates) -> Floats:
        if not len(pair.prior):
            return pair.prior
        narrow, wide = _tables([pair], self.directions)
        linear = wide @ self.weights[:-1] + self.weights[-1]
        boosted = np.asarray(self.trees.predict(narrow, raw_score=True, num_threads=1))
        probabilities: Floats = expit(pair.prior + (linear + boosted) / 2)
        return probabilities


def _tables(pairs: Sequence[Candidates], directions: Floats) -> tuple[Floats, Floats]:
    """The trees' features, and the linear model's, which go on to the many weak ones."""
    rows = []
    for pair in pairs:
        source = (pair.source_vectors @ directions[0])[pair.source]
        target = (pair.target_vectors @ directions[1])[pair.target]
        # Which kinds of word join a neighbour's link.
        joining = [kind * pair.beside[:, [index]] for index, kind in enumerate((source, source, target, target))]
        rows.append(np.hstack([pair.general, source, target, pair.attended, *joining]))
    wide = np.concatenate(rows)
    return wide[:, : pairs[0].general.shape[1] + 2 * _DIRECTIONS], wide


def _principal_directions(vectors: Floats) -> Floats:
    directions: Floats = np.linalg.eigh(np.cov(vectors.T, dtype=np.float32))[1][:, -_DIRECTIONS:]
    return directions


def _fit_linear(features: Floats, is_link: Floats, prior: Floats) -> Floats:
    """Ridge logistic regression with an offset, which scikit-learn lacks. Overwrites `features`."""
    mean, spread = features.mean(0), features.std(0) + 1e-3
    features -= mean
    features /= spread

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = prior + features @ weights[:-1].astype(np.float32) + weights[-1]
        error = (expit(odds) - is_link).astype(np.float32)
        value = (np.logaddexp(0, odds) - is_link * odds).sum() + _PENALTY / 2 * weights @ weights
        return float(value), np.append(error @ features, error.sum()) + _PENALTY * weights

    found = minimize(loss, np.zeros(len(mean) + 1), jac=True, method="L-BFGS-B", options={"maxiter": _LINEAR_STEPS}).x
    weights = found[:-1] / spread
    return np.append(weights, found[-1] - weights @ mean).astype(np.float32)
