"""Small neural networks that choose one row of each group, or none. They need only NumPy."""

from typing import NamedTuple

import numpy as np

from sharedtask.toolkit import offsets_of

from .arrays import Array, ranges, run_starts
from .forest import softmax_of_runs
from .settings import Reranking

BETAS, EPSILON = (0.9, 0.99), 1e-3
"""Adam's, in the notation of Kingma and Ba 2015."""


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


def learn_network(features: Array, groups: Array, right: Array, settings: Reranking, seed: int) -> Network:
    compressed = _compress(features)
    mean, scale = compressed.mean(axis=0), compressed.std(axis=0) + 0.05
    inputs, random = _standardize(features, mean, scale), np.random.default_rng(seed)
    members = [_member(inputs, groups, right, settings, random) for _ in range(settings.members)]
    weights, biases, outputs = zip(*members, strict=True)
    return Network(mean, scale, np.hstack(weights), np.hstack(biases), np.hstack(outputs) / settings.members)


def _member(
    inputs: Array, groups: Array, right: Array, settings: Reranking, random: np.random.Generator
) -> list[Array]:
    """The weights, biases and outputs of one network: AdamW on the cross-entropy, with a rate that falls to 0."""
    starts, width, units = run_starts(groups), inputs.shape[1], settings.hidden_units
    sizes = np.diff(starts, append=len(groups))
    weights = random.normal(0, 0.5 / width**0.5, (width, units)).astype(np.float32)
    biases = np.zeros(units, np.float32)
    outputs = random.normal(0, 0.1, units).astype(np.float32)
    parameters = [weights, biases, outputs]
    moments = [(np.zeros_like(values), np.zeros_like(values)) for values in parameters]
    steps = max(settings.epochs * len(starts) // settings.batch, settings.fewest_steps)
    for step in range(steps):
        batch = random.integers(len(starts), size=settings.batch)
        rows = ranges(starts[batch], sizes[batch])
        dropout_mask = (random.random(width, np.float32) > settings.dropout) / np.float32(1 - settings.dropout)
        seen = inputs[rows] * dropout_mask
        hidden = np.maximum(seen @ weights + biases, 0)
        probabilities = softmax_of_runs(hidden @ outputs, offsets_of(sizes[batch])[:-1], sizes[batch])
        errors = (probabilities - right[rows]).astype(np.float32)
        hidden_errors = errors[:, None] * outputs * (hidden > 0)
        gradients = (seen.T @ hidden_errors, hidden_errors.sum(axis=0), errors @ hidden)
        rate = settings.learning_rate * (1 - step / steps)
        for values, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            mean += (1 - BETAS[0]) * (gradient - mean)
            square += (1 - BETAS[1]) * (gradient * gradient - square)
            values -= rate * (mean / (np.sqrt(square) + EPSILON) + settings.weight_decay * values)
    return parameters
