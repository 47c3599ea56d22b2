"""Ridge logistic regression with an offset, which scikit-learn lacks."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from sharedtask.toolkit import Floats

from .settings import LEARNING


def fit_linear(features: Floats, is_link: Floats, prior: Floats) -> Floats:
    """The weights, with the bias last, that correct the log odds `prior`. Overwrites `features`."""
    # In float32 a constant column would keep a residue, which scaling inflates into a feature.
    mean, spread = features.mean(0, dtype=np.float64), features.std(0, dtype=np.float64) + 1e-3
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
