"""The ranker's constants, tuned on development sets and the same for every language.

A saved model does not hold them, so changing one that prediction uses changes what saved models give.
Frequencies are Zipf values: log10 of the uses per billion words. Costs are negative natural logs of probabilities.
"""

from typing import Any, NamedTuple


class Smoothing(NamedTuple):
    """Additive smoothing of a ratio of counts."""

    added_to_part: float
    added_to_whole: float

    def ratio(self, part: Any, whole: Any) -> Any:
        return (part + self.added_to_part) / (whole + self.added_to_whole)


class Training(NamedTuple):
    folds: int = 6  # a training token is described by what the other folds teach, so that it looks as new text will
    passage_tokens: int = 128  # a sentence of over two passages is cut; 20 and 100 were equally accurate
    fewest_passage_tokens: int = 10
    least_changed_share: float = 0.02  # of mentions, hashtags or addresses, for that kind to be open to change


class Beam(NamedTuple):
    results: int
    margin: float  # the most that a result may cost above the best


class Proposing(NamedTuple):
    """Which words get candidates from which source, and how many."""

    own_replacements: int = 10  # from the word's own uses in training
    alike_replacements: int = 4  # from words that look like it
    placeholders: int = 3  # such as [mention]
    fewest_placeholder_uses: int = 3
    settled_uses: int = 6  # a word seen this often in training has shown what it becomes
    standard_uses: int = 2  # a word kept this often is not suspect
    suspect_zipf: float = 4.0  # a rarer word is suspect
    suspect_listed_zipf: float = 2.5  # the same for a word of the dictionary
    longest_searched: int = 48
    spelling_beam: Beam = Beam(results=4, margin=6.0)
    vocabulary_beam: Beam = Beam(results=2, margin=5.0)
    word_list_beam: Beam = Beam(results=6, margin=7.0)
    shortest_with_typo: int = 3
    longest_abbreviation: int = 4  # unless it is suspect
    longest_acronym: int = 4
    common_words: int = 8_000  # what an abbreviation may stand for
    spelling_sample: int = 40_000  # words from each list that the spelling model learns from


class Typos(NamedTuple):
    """Bonuses are added to the Zipf value of the corrected word."""

    results: int = 3
    swap_bonus: int = 2  # few swaps make a word by chance
    addition_bonus: int = 1
    least_split_zipf: int = 6  # of the two words together
    most_letters_tried: int = 256  # at one place


class Abbreviations(NamedTuple):
    """An expansion scores points for its frequency, and loses some for each letter that the writer left out."""

    results: int = 2
    points_per_zipf: int = 10
    vowel_penalty: int = 1
    ending_penalty: int = 2
    consonant_penalty: int = 6
    least_points: int = 28


class Merging(NamedTuple):
    longest: int = 6  # in tokens
    longest_spelled_out: int = 24  # as in "l o v e"
    zipf_allowance: float = 8.0  # by which the joined word may be rarer than the sum of its parts
    function_word_zipf: float = 6.5  # so common a word is no sign of a merge


class Aligning(NamedTuple):
    """The costs of edits, for aligning the characters of a word with those of its normalization."""

    insertion: int = 10
    deletion: int = 10
    deletion_of_repeat: int = 3
    substitution: int = 13
    accent: int = 4
    substitution_by_space: int = 25
    most_per_character: float = 7.5  # a pair that costs more is too different to learn from


class Rewriting(NamedTuple):
    """The character transducer."""

    longest_rewrite: int = 6
    epochs: int = 2
    learning_rate: float = 0.1
    least_gradient: float = 0.002
    copy_bias: float = 3.0  # the log odds of a character staying as it is, before any training
    channel: Smoothing = Smoothing(5, 0.5)
    zipf_bands: tuple[float, ...] = (0.1, 2.5, 4.0)  # how familiar a word is


class Search(NamedTuple):
    typo_cost: float = 8.0  # of an edit that training did not teach: a character added, dropped, replaced or swapped
    cost_per_zipf: float = 1.0
    cost_per_surprisal: float = 0.5
    usual_surprisal: float = 2.0
    next_word_cost: float = 2.0  # expected of a word that has not begun
    word_list_budget: float = 12.0  # for a hypothesis's rewrites
    spelling_budget: float = 6.0
    pruned_typos: float = 1.6  # an alignment that is this many typos behind the best is dropped


class Features(NamedTuple):
    longest_described: int = 200  # characters, so that a huge token cannot stall the features
    replaced: Smoothing = Smoothing(0.05, 0.5)
    kept: Smoothing = Smoothing(0.5, 1)
    bigram: Smoothing = Smoothing(0.3, 0.3)
    key_odds: Smoothing = Smoothing(0.3, 0.3)
    changes_in_sentence: Smoothing = Smoothing(0.3, 1)
    form: Smoothing = Smoothing(0.1, 0.3)
    capitals_in_sentence: Smoothing = Smoothing(0.25, 0.5)
    unseen_uses: float = 0.02  # what the prior credits any candidate with
    keeping_uses: float = 0.5  # and what it adds for leaving the word as it is
    surprisal_weight: float = 0.2  # in a candidate's rough score
    prior_weight: float = 4.0  # beside the rough score, in guessing a neighbour's normalization
    shortest_part: int = 3  # of a word, that is looked up to tell its capitals
    longest_part: int = 13
    possible_change: float = 0.02  # the probability from which a token counts as one that may change


class Shortlisting(NamedTuple):
    """What the first pass hands to the reranker."""

    size: int = 5
    least_odds: float = 0.002  # against the best option of the place
    fewest_places: int = 50  # with fewer in training, a reranker would learn noise
    first_pass_weight: float = 0.2  # in the final score


class Restraining(NamedTuple):
    """The log odds that a neat sentence is edited text, and so needs no change."""

    edited_share: float = 0.02  # its odds are this against the share of neat sentences in training
    least_neat_share: float = 0.01
    most_neat_share: float = 0.33  # with more, training itself has shown what neat text needs
    per_word: float = 0.25
    least_kept: float = 0.001  # a token adds the log of its probability of staying, which counts as at least this
    least_proper_kept: float = 0.6  # the same for a name or a word of the dictionary
    misspelling: float = 6.0  # taken off for any other word, since edited text has few
    shortest_proper_word: int = 3
    least_capitals: float = 0.002  # a corpus with a smaller share of such tokens was put in lower case


class Reranking(NamedTuple):
    stricter_odds: tuple[float, ...] = ()  # of a shorter shortlist: the first that leaves enough places to learn from
    enough_places: int = 2_000
    members: int = 3  # of the ensemble
    epochs: int = 14
    hidden_units: int = 64
    batch: int = 64
    fewest_steps: int = 450
    learning_rate: float = 0.004
    weight_decay: float = 0.6
    dropout: float = 0.2


TRAINING = Training()
PROPOSING = Proposing()
TYPOS = Typos()
ABBREVIATIONS = Abbreviations()
MERGING = Merging()
ALIGNING = Aligning()
REWRITING = Rewriting()
SEARCH = Search()
FEATURES = Features()
SHORTLISTING = Shortlisting()
RESTRAINING = Restraining()

# LightGBM's parameters.
FIRST_PASS = {
    "num_iterations": 40,
    "learning_rate": 0.25,
    "num_leaves": 24,
    "max_depth": 7,
    "min_data_in_leaf": 20,
    "feature_fraction": 0.2,
    "lambda_l2": 5,
    "max_bin": 31,
    "bin_construct_sample_cnt": 20_000,
    "max_delta_step": 3,
}
