"""Boosted trees that choose one row of each group, or none. LightGBM grows them; applying them needs only arrays.

Importing LightGBM would take most of a saved model's loading time, and its predictor is the slower of the two.
"""

from typing import Any, NamedTuple

import numpy as np

from sharedtask.toolkit import with_lightgbm

from .arrays import Array, allocating_kernel, run_sizes, run_starts

BLOCK = 64


class Forest(NamedTuple):
    """All nodes end to end. A node's right child follows its left one, and a leaf is its own left child."""

    roots: Array
    depths: Array
    features: Array
    thresholds: Array
    lefts: Array
    values: Array

    def scores(self, features: Array) -> Array:
        return _scores(self, np.ascontiguousarray(features))


def flatten(trees: list[dict[str, Any]], weight: float) -> Forest:
    """LightGBM's nested trees as one forest."""
    nodes: list[tuple[int, float, int, float]] = []
    roots, depths = [], []
    for tree in trees:
        roots.append(len(nodes))
        queue = [(tree, 0)]
        for node, depth in queue:
            if "left_child" in node:
                nodes.append((node["split_feature"], node["threshold"], roots[-1] + len(queue), 0))
                queue += [(node["left_child"], depth + 1), (node["right_child"], depth + 1)]
            else:
                nodes.append((0, np.inf, len(nodes), weight * node["leaf_value"]))
        depths.append(queue[-1][1])
    features, thresholds, lefts, values = np.array(nodes, np.float64).reshape(-1, 4).T.copy()
    return Forest(
        roots=np.array(roots, np.uint32),
        depths=np.array(depths, np.int64),
        features=features.astype(np.uint32),
        thresholds=thresholds,
        lefts=lefts.astype(np.uint32),
        values=values,
    )


@allocating_kernel
def _scores(forest: Forest, rows: Array) -> Array:
    """Rows go down each tree in blocks and without branching, so that the processor overlaps their steps."""
    scores, nodes = np.zeros(len(rows), np.float64), np.zeros(BLOCK, np.uint32)
    features, thresholds, lefts = forest.features, forest.thresholds, forest.lefts
    for first in range(0, len(rows), BLOCK):
        block = rows[first : first + BLOCK]
        for tree in range(len(forest.roots)):
            for row in range(len(block)):
                nodes[row] = forest.roots[tree]
            for _ in range(forest.depths[tree]):
                for row in range(len(block)):
                    node = nodes[row]
                    nodes[row] = lefts[node] + (block[row, features[node]] > thresholds[node])
            for row in range(len(block)):
                scores[first + row] += forest.values[nodes[row]]
    return scores


def softmax(scores: Array, groups: Array) -> Array:
    """Probabilities within each group. What they leave of 1 is the chance that no row is right, which scores 0."""
    starts = run_starts(groups)
    return softmax_of_runs(scores, starts, run_sizes(starts, len(groups)))


def softmax_of_runs(scores: Array, starts: Array, sizes: Array) -> Array:
    odds = np.exp(np.clip(scores, -40, 40))
    return np.asarray(odds / np.repeat(np.add.reduceat(odds, starts) + 1, sizes))


def grow(features: Array, start: Array, groups: Array, right: Array, settings: dict[str, Any]) -> list[dict[str, Any]]:
    """Trees that, added to the scores `start`, raise the probability of the right rows."""
    return with_lightgbm(_grow, features, start, groups, right, settings)


def _grow(
    lightgbm: Any, features: Array, start: Array, groups: Array, right: Array, settings: dict[str, Any]
) -> list[dict[str, Any]]:
    settings = {"verbose": -1, "deterministic": True, "force_col_wise": True, "use_missing": False, **settings}
    if len(features) < 4 * settings["min_data_in_leaf"]:
        return []
    starts = run_starts(groups)
    sizes = run_sizes(starts, len(groups))

    def gradients(scores: Array, _: object) -> tuple[Array, Array]:
        probabilities = softmax_of_runs(scores + start, starts, sizes)
        return probabilities - right, probabilities * (1 - probabilities) + 1e-5

    rows = lightgbm.Dataset(features, right)
    booster = lightgbm.train({**settings, "objective": gradients, "feature_pre_filter": False}, rows)
    return [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
