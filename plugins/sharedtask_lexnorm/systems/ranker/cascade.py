"""Ranking options in two passes: boosted trees score them all, and a network reranks the shortlist that they leave."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Array, combine, feature_table, per_run, ranks, run_starts, shifted, sum_of_others
from .counts import CountTable
from .forest import Forest, flatten, grow, softmax
from .network import Network, learn_network
from .settings import FEATURES, FIRST_PASS, SHORTLISTING, Reranking

FIRST_PASS_FEATURES = 7
"""How many features the reranker has of the first pass's output."""


class Columns(NamedTuple):
    """How many features and keys each option has. A saved model is checked against them."""

    features: int
    keys: int


class Options(NamedTuple):
    """Candidates at their places in a text, a row each. The rows of one place are consecutive."""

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

    def narrowed(self, columns: Columns) -> "Options":
        """With only its first features and keys."""
        return self._replace(features=self.features[:, : columns.features], keys=self.keys[:, : columns.keys])

    @classmethod
    def concat(cls, parts: Sequence["Options"]) -> "Options":
        return cls(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


class Labels(NamedTuple):
    """Whether each training option is right, and its fold.

    Whatever is learned from `right` and used as a feature must, for each fold, come from the others.
    """

    right: Array
    folds: Array


class Shortlist(NamedTuple):
    """The output of the first pass."""

    options: Options
    probabilities: Array
    rows: Array
    """The options that go on to the reranker."""
    labels: Labels | None = None
    """Only in training."""


ExtraFeatures = Callable[[Shortlist], Array]
"""Gives further features, with a row for each shortlisted option."""


def best_rows(options: Options, probabilities: Array) -> Array:
    return np.flatnonzero(ranks(probabilities, options.places) == 0)


def choose(unchanged: list[str], options: Options, probabilities: Array, least: float) -> tuple[list[str], Array]:
    """The likeliest text for each place, and its probability. A change needs a probability of `least`."""
    texts, confidence = list(unchanged), np.ones(len(unchanged))
    confidence[options.places[options.keeps]] = probabilities[options.keeps]
    best = best_rows(options, probabilities)
    changes = best[~options.keeps[best] & (probabilities[best] >= least)]
    end = 0
    for row in changes.tolist():
        place = options.places[row]
        if place < end:  # the merge before it took this place
            continue
        end = place + options.spans[row]
        texts[place] = options.texts[row]
        for merged in range(place + 1, end):
            texts[merged] = ""
        confidence[place:end] = probabilities[row]
    return texts, confidence


@dataclass
class Cascade:
    """A model of which option is right at each place."""

    key_counts: CountTable
    """Per key, how often it was offered and how often it was right."""
    first_pass: Forest
    reranker: Network | None
    least_odds: float = SHORTLISTING.least_odds
    """Of the shortlist that the reranker was trained on."""

    @classmethod
    def learn(
        cls, options: Options, labels: Labels, extra: ExtraFeatures, reranking: Reranking, seed: int, threads: int
    ) -> "Cascade":
        key_counts, held_out_key_features = _count_keys(options.keys, labels)
        features = feature_table(own=options.features, of_keys=held_out_key_features)
        settings = FIRST_PASS | {"seed": seed, "num_threads": threads}
        # Each half is scored by the trees of the other, so that the reranker sees the mistakes that new text will have.
        scores, trees = options.prior.astype(np.float64), []
        for half in (labels.folds % 2 == 0, labels.folds % 2 == 1):
            grown = grow(features[half], options.prior[half], options.places[half], labels.right[half], settings)
            scores[~half] += flatten(grown, weight=1).scores(features[~half])
            trees += grown
        least_odds = _least_odds(options, scores, reranking)
        shortlist = _shortlist(options, scores, least_odds)._replace(labels=labels)
        rows, reranker = shortlist.rows, None
        if options.keeps[rows].sum() >= SHORTLISTING.fewest_places:
            inputs = _reranker_features(shortlist, features, extra)
            reranker = learn_network(inputs, options.places[rows], labels.right[rows], reranking, seed)
        return cls(key_counts, flatten(trees, weight=0.5), reranker, least_odds)

    def probabilities(self, options: Options, extra: ExtraFeatures) -> Array:
        counts = self.key_counts.get(_with_columns(options.keys).ravel()).reshape(*options.keys.shape, 2)
        features = feature_table(own=options.features, of_keys=_key_features(counts))
        scores = options.prior + self.first_pass.scores(features)
        shortlist = _shortlist(options, scores, self.least_odds)
        rows, probabilities = shortlist.rows, shortlist.probabilities.copy()
        if self.reranker and len(rows):
            reranked = self.reranker.scores(_reranker_features(shortlist, features, extra))
            mixed = reranked + SHORTLISTING.first_pass_weight * (scores[rows] - reranked)
            probabilities[np.isin(options.places, options.places[rows])] = 0
            probabilities[rows] = softmax(mixed, options.places[rows])
        return probabilities


def _with_columns(keys: Array) -> Array:
    """The keys hashed with their column, so that all columns can share one table."""
    return combine(keys, np.arange(keys.shape[1]))


def _key_features(counts: Array) -> Array:
    offered, right = np.moveaxis(counts, -1, 0)
    return feature_table(log_odds=np.log(FEATURES.key_odds.ratio(right, offered - right)), times_right=right)


def _count_keys(keys: Array, labels: Labels) -> tuple[CountTable, Array]:
    """The keys' counts in all of training, and each option's features from their counts in the other folds."""
    distinct, numbers = np.unique(_with_columns(keys), return_inverse=True)
    numbers = numbers.reshape(keys.shape)

    def count(rows: Array) -> Array:
        return feature_table(
            offered=np.bincount(numbers[rows].ravel(), minlength=len(distinct)),
            right=np.bincount(numbers[rows & labels.right].ravel(), minlength=len(distinct)),
        )

    total = count(np.ones(len(keys), bool))
    held_out = np.zeros((len(keys), 2 * keys.shape[1]), np.float32)
    for fold in np.unique(labels.folds):
        in_fold = labels.folds == fold
        elsewhere = total - count(in_fold)
        held_out[in_fold] = _key_features(elsewhere[numbers[in_fold]])
    return CountTable.of(distinct, total), held_out


def _least_odds(options: Options, scores: Array, reranking: Reranking) -> float:
    for odds in reranking.stricter_odds:
        if options.keeps[_shortlist(options, scores, odds).rows].sum() >= reranking.enough_places:
            return odds
    return SHORTLISTING.least_odds


def _shortlist(options: Options, scores: Array, least_odds: float) -> Shortlist:
    """At each place with several likely options: those, and the one that changes nothing."""
    places = options.places
    probabilities = softmax(scores, places)
    likely = probabilities >= least_odds * per_run(np.maximum, probabilities, places)
    likely &= ranks(probabilities, places) < SHORTLISTING.size
    contested = per_run(np.add, likely.astype(np.int64), places) > 1
    return Shortlist(options, probabilities, np.flatnonzero(contested & (likely | options.keeps)))


def _reranker_features(shortlist: Shortlist, features: Array, extra: ExtraFeatures) -> Array:
    """The first pass's features and scores, and what it made of the rest of the sentence."""
    options, probabilities, rows, _ = shortlist
    starts = run_starts(options.places)
    places, sentences = options.places[starts], options.sentences[starts]
    change = 1 - np.add.reduceat(probabilities * options.keeps, starts)

    def change_of_neighbour(by: int) -> Array:
        # A place without options has no row, and cannot change.
        is_adjacent = shifted(places, sentences, by, outside=np.nan) == places + by
        return np.where(is_adjacent, shifted(change, sentences, by), 0)

    other_changes = sum_of_others(change, sentences)
    possible_changes = sum_of_others(change > FEATURES.possible_change, sentences)
    of_place = feature_table(
        change=change,
        change_before=change_of_neighbour(-1),
        change_after=change_of_neighbour(1),
        other_changes=other_changes,
        share_of_changes=FEATURES.changes_in_sentence.ratio(other_changes, possible_changes),
    )
    log_probability = np.log(probabilities + 1e-9)
    behind_best = log_probability - per_run(np.maximum, log_probability, options.places)
    return feature_table(
        of_first_pass=features[rows],
        log_probability=log_probability[rows],
        behind_best=behind_best[rows],
        of_place=of_place[np.searchsorted(places, options.places[rows])],
        extra=extra(shortlist),
    )
