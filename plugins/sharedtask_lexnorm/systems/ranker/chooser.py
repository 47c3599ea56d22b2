"""Choosing among options in two passes: a quick screen of them all, then a careful judge of those left in doubt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Array, combine, per_run, ranks, run_starts, shifted, sum_of_others, table
from .forest import Forest, flatten, grow, softmax
from .network import Effort, Network, learn_network
from .tally import Tally

SCREEN = {
    "num_iterations": 40, "learning_rate": 0.25, "num_leaves": 24, "max_depth": 7, "min_data_in_leaf": 20,
    "feature_fraction": 0.2, "lambda_l2": 5, "max_bin": 31, "bin_construct_sample_cnt": 20_000, "max_delta_step": 3,
}  # fmt: skip
SCREEN_WEIGHT = 0.2
"""The screen's share in the final score."""
FEWEST_JUDGED = 50
"""With fewer groups in doubt than this, a judge would learn noise."""
DOUBT = 0.002
"""An option stays in play if it is at least this likely, relative to the best of its group."""
FINALISTS = 5


class Options(NamedTuple):
    """A row per option. The options for one place in the text are a group, and are consecutive."""

    places: Array
    sentences: Array
    texts: Array
    spans: Array
    """How many places the option replaces: more than 1 for a merge."""
    keeps: Array
    """Whether it leaves the place as it is."""
    prior: Array
    """Log odds to go by where there is too little to learn from."""
    features: Array
    keys: Array
    """Hashes of categories, such as the option with the next word. How often each was right becomes a feature."""

    def take(self, rows: Array) -> "Options":
        return Options(*(column[rows] for column in self))

    @classmethod
    def concat(cls, parts: Sequence["Options"]) -> "Options":
        return cls(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


class Lesson(NamedTuple):
    """Per option. Whatever is learned from `right` and used as a feature must, for each fold, come from the others."""

    right: Array
    folds: Array


class Doubts(NamedTuple):
    """The screen's verdict."""

    options: Options
    probabilities: Array
    rows: Array
    """The options that go on to the judge."""
    lesson: Lesson | None = None
    """Only in training."""


Advice = Callable[[Doubts], Array]
"""Further features, for the rows in doubt."""


def best_rows(options: Options, probabilities: Array) -> Array:
    return np.flatnonzero(ranks(probabilities, options.places) == 0)


def choose(unchanged: list[str], options: Options, probabilities: Array, least: float) -> tuple[list[str], Array]:
    """The likeliest text for each place, and its probability. A change needs a probability of `least`."""
    texts, confidence, free = list(unchanged), np.ones(len(unchanged)), 0
    confidence[options.places[options.keeps]] = probabilities[options.keeps]
    best = best_rows(options, probabilities)
    for row in best[~options.keeps[best] & (probabilities[best] >= least)].tolist():
        place, span = options.places[row], options.spans[row]
        if place >= free:
            free = place + span
            texts[place:free] = [options.texts[row], *[""] * (span - 1)]
            confidence[place:free] = probabilities[row]
    return texts, confidence


@dataclass
class Chooser:
    record: Tally
    """Per key, how often it was offered and how often it was right."""
    screen: Forest
    judge: Network | None

    @classmethod
    def learn(
        cls, options: Options, lesson: Lesson, advice: Advice, effort: Effort, seed: int, threads: int
    ) -> "Chooser":
        right, folds = lesson
        record, held_out = _record(options.keys, right, folds)
        features, settings = table(options.features, held_out), SCREEN | {"seed": seed, "num_threads": threads}
        scores, trees = options.prior.astype(np.float64), []
        for half in (folds % 2 == 0, folds % 2 == 1):
            grown = grow(features[half], options.prior[half], options.places[half], right[half], settings)
            scores[~half] += flatten(grown, 1).scores(features[~half])
            trees += grown
        doubts = _doubts(options, scores)._replace(lesson=lesson)
        rows, judge = doubts.rows, None
        if options.keeps[rows].sum() >= FEWEST_JUDGED:
            evidence = _evidence(doubts, features, advice)
            judge = learn_network(evidence, options.places[rows], right[rows], effort, seed)
        return cls(record, flatten(trees, 0.5), judge)

    def probabilities(self, options: Options, advice: Advice) -> Array:
        counts = self.record.get(_numbered(options.keys).ravel()).reshape(*options.keys.shape, 2)
        features = table(options.features, _rates(counts))
        scores = options.prior + self.screen.scores(features)
        doubts = _doubts(options, scores)
        rows, probabilities = doubts.rows, doubts.probabilities.copy()
        if self.judge and len(rows):
            judged = self.judge.scores(_evidence(doubts, features, advice))
            probabilities[np.isin(options.places, options.places[rows])] = 0
            probabilities[rows] = softmax(judged + SCREEN_WEIGHT * (scores[rows] - judged), options.places[rows])
        return probabilities


def _numbered(keys: Array) -> Array:
    return combine(keys, np.arange(keys.shape[1]))


def _rates(counts: Array) -> Array:
    offered, right = counts[:, :, 0], counts[:, :, 1]
    return table(np.log((right + 0.3) / (offered - right + 0.3)), right)


def _record(keys: Array, right: Array, folds: Array) -> tuple[Tally, Array]:
    distinct, numbers = np.unique(_numbered(keys), return_inverse=True)
    numbers = numbers.reshape(keys.shape)

    def count(rows: Array) -> Array:
        return table(*(np.bincount(numbers[some].ravel(), minlength=len(distinct)) for some in (rows, rows & right)))

    total, held_out = count(folds >= 0), np.zeros((len(keys), 2 * keys.shape[1]), np.float32)
    for fold in np.unique(folds):
        held_out[folds == fold] = _rates((total - count(folds == fold))[numbers[folds == fold]])
    return Tally.of(distinct, total), held_out


def _doubts(options: Options, scores: Array) -> Doubts:
    places = options.places
    probabilities = softmax(scores, places)
    alive = probabilities >= DOUBT * per_run(np.maximum, probabilities, places)
    alive &= ranks(probabilities, places) < FINALISTS
    contested = per_run(np.add, alive.astype(np.int64), places) > 1
    return Doubts(options, probabilities, np.flatnonzero(contested & (alive | options.keeps)))


def _evidence(doubts: Doubts, features: Array, advice: Advice) -> Array:
    """The screen's features and opinion, and what it made of the rest of the sentence."""
    options, probabilities, rows, _ = doubts
    starts = run_starts(options.places)
    places, sentences = options.places[starts], options.sentences[starts]
    change = 1 - np.add.reduceat(probabilities * options.keeps, starts)
    around = [shifted(change, sentences, by) * (shifted(places, sentences, by, -9) == places + by) for by in (-1, 1)]
    changes = sum_of_others(change, sentences)
    contested = sum_of_others(change > 0.02, sentences)
    style = table(change, *around, changes, (changes + 0.3) / (contested + 1))
    own = np.log(probabilities + 1e-9)
    lead = own - per_run(np.maximum, own, options.places)
    at = np.searchsorted(places, options.places[rows])
    return table(features[rows], own[rows], lead[rows], style[at], advice(doubts))
