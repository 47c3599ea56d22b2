"""A detector on the model's states: per kind of option, a linear correction to the screen's log odds."""

from typing import NamedTuple

import numpy as np

from ..ranker.arrays import Array
from ..ranker.chooser import Lesson

DIRECTIONS, PENALTY, FEWEST_USES = 192, 150.0, 12
SAMPLED_STATES = 10_000
LEAST_CURVATURE = 0.02
"""Without it, one step would overshoot on the rows that the screen was wrongly sure of."""


class Probe(NamedTuple):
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


def learn_probe(states: Array, keys: Array, probabilities: Array, lesson: Lesson) -> tuple[Probe, Array]:
    """One Newton step of ridge logistic regression per key, from the screen's probabilities.

    Also gives each row's scores as the other folds would have taught them.
    """
    mean, directions = states.mean(0), _directions(states)
    vectors, errors = (states - mean) @ directions, (lesson.right - probabilities).astype(np.float32)
    weighted = vectors * (probabilities * (1 - probabilities) + LEAST_CURVATURE).astype(np.float32)[:, None]
    held_out, learned = np.zeros(keys.shape, np.float32), {0: np.zeros(vectors.shape[1], np.float32)}
    ridge = PENALTY * np.eye(vectors.shape[1], dtype=np.float32)
    for column, own in enumerate(keys.T):
        distinct, uses = np.unique(own, return_counts=True)
        for key in distinct[uses >= FEWEST_USES].tolist():
            rows = np.flatnonzero(own == key)
            parts = [rows[lesson.folds[rows] == fold] for fold in np.unique(lesson.folds[rows])]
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
    variances, directions = np.linalg.eigh(np.cov(states[:: len(states) // SAMPLED_STATES + 1].T))
    scale = variances[-DIRECTIONS:].clip(1e-9) ** 0.25
    return np.asarray(directions[:, -DIRECTIONS:] / scale / np.sqrt(np.mean(scale**2)), np.float32)
