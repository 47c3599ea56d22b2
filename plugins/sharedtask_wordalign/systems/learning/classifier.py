"""A link classifier for very little gold, which corrects a label-free model's log odds.

The first pass judges each candidate by its features and by gold counts. The second judges the likelier ones again,
knowing what the first made of their neighbours. In training, both counts and first-pass probabilities come from other
pairs' gold, so that the pairs look as new ones will.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from sharedtask.toolkit import Flags, Floats, Ints, apply_trees, train_trees

from .gold import NOT_LINKED, PROBABLE, SURE
from .gold_counts import GoldCounts, kinds_of
from .grid import Grid, as_table, surroundings
from .linear import fit_linear
from .settings import BOOSTING, LEARNING, READING

_LIGHTGBM = {"objective": "binary", "deterministic": True, "force_col_wise": True, "verbose": -1}


class Table(NamedTuple):
    """What a pass reads, with a row for each candidate."""

    prior: Floats
    """The log odds that are corrected."""
    features: Floats
    weak_features: Floats
    """Too many and too weak for trees. If there are any, a linear model reads all features, beside the trees."""

    def adding(self, features: Floats) -> "Table":
        return self._replace(features=np.hstack([self.features, features]))

    def where(self, kept: Flags) -> "Table":
        return Table(*(column[kept] for column in self))


class Candidates(NamedTuple):
    grid: Grid
    probabilities: Floats
    """Without labels."""
    table: Table


class _Pass(NamedTuple):
    trees: str
    weights: Floats
    """The linear model's, with its bias last; empty if there is none."""

    @classmethod
    def fit(cls, table: Table, labels: Ints, settings: dict[str, Any]) -> Self:
        """Learns sure links against non-links. AER hardly cares about probable ones, and they blur that boundary."""
        prior, features, weak_features = table.where(labels != PROBABLE)
        is_link = (labels[labels != PROBABLE] == SURE).astype(np.float32)
        trees = train_trees(settings, features, is_link, prior, LEARNING.trees)
        if not weak_features.shape[1]:
            return cls(trees, np.zeros(0, np.float32))
        return cls(trees, fit_linear(np.hstack([features, weak_features]), is_link, prior))

    def correction(self, table: Table) -> Floats:
        if not len(table.prior):
            return table.prior
        boosted = apply_trees(self.trees, table.features)
        if not len(self.weights):
            return boosted
        linear: Floats = np.hstack([table.features, table.weak_features]) @ self.weights[:-1] + self.weights[-1]
        return (boosted + linear) / 2


@dataclass
class Classifier:
    first: _Pass
    counts: GoldCounts | None = None
    second: _Pass | None = None
    trust: float = 1.0
    """The share of the correction that is applied, which is small after little gold."""

    @classmethod
    def fit(cls, candidates: Candidates, labels: Ints, seed: int, threads: int) -> Self | None:
        """A classifier, or None if there is too little gold to learn from."""
        if not _is_enough(labels):
            return None
        settings = _LIGHTGBM | BOOSTING._asdict() | {"seed": seed % 2**31, "num_threads": threads}
        kinds = kinds_of(candidates.grid, candidates.probabilities)
        gold_odds = np.zeros(kinds.shape, np.float32)
        for held_out in _folds(candidates.grid, LEARNING.count_folds):
            gold_odds[held_out] = GoldCounts.of(kinds[~held_out], labels[~held_out]).log_odds(kinds[held_out])
        table = candidates.table.adding(gold_odds)
        sure = np.count_nonzero(labels == SURE)
        trust = sure / (sure + LEARNING.half_trusted)
        classifier = cls(_Pass.fit(table, labels, settings), GoldCounts.of(kinds, labels), trust=trust)

        folds = _folds(candidates.grid, LEARNING.pass_folds)
        if all(_is_enough(labels[~held_out]) for held_out in folds):
            correction = np.zeros(len(labels))
            for held_out in folds:
                first = _Pass.fit(table.where(~held_out), labels[~held_out], settings)
                correction[held_out] = first.correction(table.where(held_out))
            again, second_table = _second_look(candidates.grid, table, correction)
            if _is_enough(labels[again]):
                classifier.second = _Pass.fit(second_table, labels[again], settings)
        return classifier

    def probabilities(self, candidates: Candidates) -> Floats:
        table = candidates.table
        if self.counts:
            table = table.adding(self.counts.log_odds(kinds_of(candidates.grid, candidates.probabilities)))
        correction = self.first.correction(table)
        if self.second:
            again, second_table = _second_look(candidates.grid, table, correction)
            correction[again] = self.second.correction(second_table)
        probabilities: Floats = expit(table.prior + self.trust * correction).astype(np.float32)
        return probabilities

    def arrays(self) -> dict[str, Any]:
        """All that it has learned, for `numpy.savez`."""
        arrays: dict[str, Any] = {"trust": self.trust}
        for prefix, one in (("", self.first), ("second_", self.second)):
            if one:
                arrays[f"{prefix}trees"] = np.frombuffer(one.trees.encode(), np.uint8)
                arrays[f"{prefix}weights"] = one.weights
        return arrays | (self.counts._asdict() if self.counts else {})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        """A `hybrid` in format 1 has only the first pass."""

        def read_pass(prefix: str) -> _Pass:
            return _Pass(arrays[f"{prefix}trees"].tobytes().decode(), arrays[f"{prefix}weights"])

        counts = GoldCounts(*(arrays[name] for name in GoldCounts._fields)) if "kinds" in arrays else None
        second = read_pass("second_") if "second_trees" in arrays else None
        return cls(read_pass(""), counts, second, float(arrays.get("trust", 1)))


def _is_enough(labels: Ints) -> bool:
    return all(np.count_nonzero(labels == label) >= LEARNING.fewest_examples for label in (NOT_LINKED, SURE))


def _folds(grid: Grid, count: int) -> list[Flags]:
    """Stretches of pairs, since neighbouring pairs share their words."""
    fold = grid.rows.astype(np.int64) * count // len(grid.text)
    return [fold == number for number in np.unique(fold)]


def _second_look(grid: Grid, table: Table, correction: Floats) -> tuple[Flags, Table]:
    """Which candidates are judged again, and what the second pass reads of them."""
    probabilities = expit(table.prior + correction).astype(np.float32)
    again = probabilities > READING.second_look
    around = surroundings(Grid(grid.text, grid.links.where(again)), probabilities[again])
    return again, table.where(again).adding(as_table(around))
