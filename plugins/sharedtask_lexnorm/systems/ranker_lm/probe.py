"""Linear probes on the model's states: per kind of option, a correction to the first pass's log odds."""

from typing import NamedTuple

import numpy as np

from ..ranker.arrays import Array
from ..ranker.cascade import Labels
from .settings import PROBING


class Probe(NamedTuple):
    """A projection of the states, and a linear model on it for each kind of option."""

    mean: Array
    directions: Array
    keys: Array
    """The kinds of option, sorted."""
    weights: Array
    """A row per key."""

    def scores(self, states: Array, keys: Array) -> Array:
        """A column per column of `keys`, which is 0 for a kind that was too rare to learn."""
        vectors = (states - self.mean) @ self.directions
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        scores = np.stack([(self.weights[rows] * vectors).sum(1) for rows in at.T], 1)
        return np.where(self.keys[at] == keys, scores, 0)


def learn_probe(states: Array, keys: Array, probabilities: Array, labels: Labels) -> tuple[Probe, Array]:
    """One Newton step of ridge logistic regression per key, from the first pass's probabilities.

    Also gives each row's scores as the other folds would have taught them.
    """
    mean, directions = states.mean(0), _directions(states)
    vectors = (states - mean) @ directions
    errors = (labels.right - probabilities).astype(np.float32)
    curvatures = (probabilities * (1 - probabilities) + PROBING.least_curvature).astype(np.float32)
    weighted = vectors * curvatures[:, None]
    held_out = np.zeros(keys.shape, np.float32)
    learned = {0: np.zeros(vectors.shape[1], np.float32)}  # so that a probe is never empty
    ridge = PROBING.penalty * np.eye(vectors.shape[1], dtype=np.float32)
    for column, own in enumerate(keys.T):
        distinct, uses = np.unique(own, return_counts=True)
        for key in distinct[uses >= PROBING.fewest_uses].tolist():
            rows = np.flatnonzero(own == key)
            parts = [rows[labels.folds[rows] == fold] for fold in np.unique(labels.folds[rows])]
            hessians = np.stack([weighted[part].T @ vectors[part] for part in parts])
            gradients = np.stack([errors[part] @ vectors[part] for part in parts])
            hessian, gradient = hessians.sum(0) + ridge, gradients.sum(0)
            learned[key] = np.linalg.solve(hessian, gradient)
            for part, its_hessian, its_gradient in zip(parts, hessians, gradients, strict=True):
                held_out[part, column] = vectors[part] @ np.linalg.solve(hessian - its_hessian, gradient - its_gradient)
    known = sorted(learned)
    return Probe(mean, directions, np.array(known, np.int64), np.stack([learned[key] for key in known])), held_out


def _directions(states: Array) -> Array:
    """The principal ones, halfway to whitening: the weak ones count, but less than the strong."""
    variances, directions = np.linalg.eigh(np.cov(states[:: len(states) // PROBING.sampled_states + 1].T))
    scale = variances[-PROBING.directions :].clip(1e-9) ** 0.25
    return np.asarray(directions[:, -PROBING.directions :] / scale / np.sqrt(np.mean(scale**2)), np.float32)
