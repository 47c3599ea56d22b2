"""The constants of `ranker-lm`, beside those of the ranker. They too are tuned on development sets."""

from typing import NamedTuple

from ..ranker.settings import Reranking


class Suggesting(NamedTuple):
    """A word below `common_zipf` is suspect if it is in no dictionary, or so short that it may be in one by chance."""

    common_zipf: float = 5.0
    longest_by_chance: int = 4
    longest_suspect: int = 20
    guesses: int = 200  # of the model, from which the results are picked
    results: int = 2
    likeness_weight: int = 20  # beside the log probability
    initial_weight: int = 2
    least_score: int = 9


class Scoring(NamedTuple):
    least_guess: float = 0.1  # the probability from which the first pass's choice stands in the context
    log_scale: int = 5  # the reranker compresses large features, which log probabilities would be without this
    # The weights of three scores, each in its own mixture with the first pass.
    masked_weight: float = 0.4
    unmasked_weight: float = 0.3
    probe_weight: float = 0.5
    focus_words: int = 30_000  # probabilities are relative to their pieces
    commonest_pieces: int = 2_000  # and to these


class Probing(NamedTuple):
    directions: int = 192
    sampled_states: int = 10_000  # from which the directions are found
    penalty: float = 150.0
    fewest_uses: int = 12  # of a kind of option
    least_curvature: float = 0.02  # or one step would overshoot on the rows that the first pass was wrongly sure of


SUGGESTING = Suggesting()
SCORING = Scoring()
PROBING = Probing()
RERANKING = Reranking(stricter_odds=(0.02, 0.01, 0.005), members=4, epochs=30, weight_decay=1.0, dropout=0.1)
"""Odds of 0.02 leave the model under half as many candidates to read, and 90% of the mistakes that it could mend."""
