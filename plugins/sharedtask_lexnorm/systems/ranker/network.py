"""Small neural networks that choose one row of each group, or none. They need only NumPy."""

from typing import NamedTuple

import numpy as np

from sharedtask import offsets_of

from .arrays import Array, ranges, run_starts
from .forest import softmax_of_runs

HIDDEN = 64
BATCH, FEWEST_STEPS = 64, 240
LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 0.004, 0.3, 0.2


class Effort(NamedTuple):
    members: int
    epochs: int


class Network(NamedTuple):
    """An average of networks with one hidden layer, which is itself one such network."""

    mean: Array
    scale: Array
    weights: Array
    biases: Array
    outputs: Array

    def scores(self, features: Array) -> Array:
        inputs = _standardize(features, self.mean, self.scale)
        return np.asarray(np.maximum(inputs @ self.weights + self.biases, 0) @ self.outputs)


def _compress(features: Array) -> Array:
    return np.asarray(np.copysign(np.log1p(np.abs(features)), features))


def _standardize(features: Array, mean: Array, scale: Array) -> Array:
    return np.asarray(((_compress(features) - mean) / scale).clip(-5, 5))


def learn_network(features: Array, groups: Array, right: Array, effort: Effort, seed: int) -> Network:
    compressed = _compress(features)
    mean, scale = compressed.mean(axis=0), compressed.std(axis=0) + 0.05
    inputs, random = _standardize(features, mean, scale), np.random.default_rng(seed)
    members = [_member(inputs, groups, right, effort.epochs, random) for _ in range(effort.members)]
    weights, biases, outputs = zip(*members, strict=True)
    return Network(mean, scale, np.hstack(weights), np.hstack(biases), np.hstack(outputs) / effort.members)


def _member(inputs: Array, groups: Array, right: Array, epochs: int, random: np.random.Generator) -> list[Array]:
    """AdamW on the cross-entropy, with a rate that falls to 0."""
    starts, width = run_starts(groups), inputs.shape[1]
    sizes = np.diff(starts, append=len(groups))
    initial = (random.normal(0, 0.5 / width**0.5, (width, HIDDEN)), np.zeros(HIDDEN), random.normal(0, 0.1, HIDDEN))
    weights, biases, outputs = parameters = [values.astype(np.float32) for values in initial]
    moments = [(np.zeros_like(values), np.zeros_like(values)) for values in parameters]
    steps = max(epochs * len(starts) // BATCH, FEWEST_STEPS)
    for step in range(steps):
        batch = random.integers(len(starts), size=BATCH)
        rows = ranges(starts[batch], sizes[batch])
        seen = inputs[rows] * ((random.random(width, np.float32) > DROPOUT) / np.float32(1 - DROPOUT))
        hidden = np.maximum(seen @ weights + biases, 0)
        probabilities = softmax_of_runs(hidden @ outputs, offsets_of(sizes[batch])[:-1], sizes[batch])
        errors = (probabilities - right[rows]).astype(np.float32)
        blame = errors[:, None] * outputs * (hidden > 0)
        gradients = (seen.T @ blame, blame.sum(axis=0), errors @ hidden)
        for values, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            values -= LEARNING_RATE * (1 - step / steps) * (mean / (np.sqrt(square) + 1e-3) + WEIGHT_DECAY * values)
    return parameters
