"""The constants of the link classifier, tuned on development sets."""

from typing import NamedTuple


class Boosting(NamedTuple):
    """LightGBM's parameters, by its names."""

    learning_rate: float = 0.1
    num_leaves: int = 20
    feature_fraction: float = 0.3
    lambda_l2: float = 5
    max_bin: int = 31
    extra_trees: bool = True


class Learning(NamedTuple):
    """How the classifier is fitted."""

    fewest_examples: int = 50  # of either kind, links or non-links
    half_trusted: int = 50  # the number of sure links at which half of the correction is applied
    trees: int = 200
    count_folds: int = 10
    pass_folds: int = 3
    penalty: float = 100.0  # on the linear model's squared weights
    linear_steps: int = 60


class Reading(NamedTuple):
    """What the classifier reads. A saved one does not record these, so a change needs new formats."""

    reach: int = 3  # in tokens, along a row or a column
    firm: float = 0.4  # the probability from which a link guides its neighbours
    strengths: tuple[float, float] = (0.1, 0.6)  # the probabilities that part weak, fair and strong candidates
    ending: int = 2  # letters
    spelled: int = 40  # letters of a word that count towards similar spelling
    prior_links: float = 0.3  # added to gold counts
    prior_non_links: float = 1.0
    second_look: float = 0.02  # the probability from which a candidate goes on to the second pass


BOOSTING, LEARNING, READING = Boosting(), Learning(), Reading()
SURE_ABOVE = 0.5  # the probability above which a link is labelled S
