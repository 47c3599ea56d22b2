"""The constants of the models, tuned on development sets. They depend on a corpus's size and on nothing else."""

from typing import NamedTuple

_LARGE = 40_000_000  # word pairs; about 70,000 sentence pairs of parliamentary debate
HMM = -1.0  # as a tension: use jumps, not positions


class Smoothing(NamedTuple):
    """How counts become scores; all floats, for kernels."""

    prior: float = 6.0  # added to a class's count when dividing by it
    trust: float = 18.0  # the count at which a view claims half of what it can
    passed_on: float = 0.2  # the share that even a frequent class leaves to the next view
    unlinked: float = 0.45  # how much an unlinked token counts, beside a linked one
    null: float = 0.15  # the score of NULL for a typical word
    chance: float = 0.7  # the score of an unseen pair of unseen words
    spelling: float = 1000.0  # the weight of similar spelling
    floor: float = 0.1  # the score of any pair at all


_HARDLY_SMOOTHED = Smoothing(prior=0.1, trust=0.1, passed_on=0.0, unlinked=0.0, chance=1.0, spelling=0.0, floor=0.01)


class Scoring(NamedTuple):
    """The part of scoring that is compiled into the kernels, and is the same for every model."""

    alike: float = 0.3  # the share of letter pairs that unrelated words stay under
    null_prior: float = 3.0  # tokens' worth of the typical rate, in a word's own rate of staying unlinked
    least_typical: float = 0.05  # of that typical rate
    null_floor: float = 0.05  # added to the ratio of a word's own rate to the typical one
    common: int = 150  # the tokens from which a word is common


class FunctionWords(NamedTuple):
    """Which words introduce a phrase, and when they share the link of the word after them."""

    length_ratio: float = 1.7  # of the two languages' tokens; from here on, one's words are the other's phrases
    frequent: float = 0.002  # of all tokens
    seldom_linked: float = 0.45  # of the word's tokens
    mostly_opening: float = 0.7  # of its tokens at either edge of a phrase
    unlinked: float = 0.15  # the summed confidence under which a token has no link of its own
    firm: float = 0.85  # the confidence above which a link is shared
    confidence: float = 0.62  # of the new link: about the share of such links that dense gold holds


class Calibration(NamedTuple):
    """How the threshold is fitted to gold links."""

    fewest_links: int = 100
    smoothing: int = 21  # thresholds that are averaged, since a trial set is small


class Correcting(NamedTuple):
    """What the link classifier is given. A saved one does not record these, so a change needs a new format."""

    least_posterior: float = 0.01  # of a candidate, in either direction
    likely: float = 0.3  # cells beside a likelier link are candidates too
    prior_weight: float = 0.5  # of the posteriors' log odds, which are too sure of themselves
    context_words: int = 200
    dimensions: int = 8  # of the word vectors
    most_tokens: int = 100_000  # of gold pairs to learn from
    threshold: float = 0.38


SCORING, FUNCTION_WORDS, CALIBRATION, CORRECTING = Scoring(), FunctionWords(), Calibration(), Correcting()
SURE_FROM = 0.8  # the confidence from which a link is labelled S


class Schedule(NamedTuple):
    """How much training is done. Amounts are in chunks, each about 130,000 word pairs."""

    sample: int = 48  # what a large corpus starts with
    budget: int = 500  # of all passes together
    jump_chunks: int = 200  # of each step, whose jumps are counted
    most_passes: int = 5
    damping: float = 0.4  # the share of a chunk's links that stays; without it rare words swap partners in every pass
    least_first_weight: float = 0.1  # of an expected link, in the first step
    least_weight: float = 0.05  # and later


class Settings(NamedTuple):
    """What `hmm`, `ibm1` or `ibm2` is trained with."""

    views: tuple[int, ...] = (0, 5, 4, 3)  # prefix lengths, finest first; 0 is the whole word
    smoothing: Smoothing = Smoothing()
    schedule: Schedule = Schedule()
    tension: float = 2.0  # of the positional model that training starts with
    positional_rounds: int = 3
    jumps: bool = True  # go on to the HMM
    jump_floor: float = 1.2  # the weight of a fixed, broad distribution of jumps, beside the learned one
    jump_prior: float = 10.0  # jumps' worth of the general distribution, in each word's own
    leave_own_out: bool = True  # align a word without the counts that its own earlier links gave
    negligible: float = 0.0  # pairs linked less often than this times chance are not looked up
    function_words: bool = True
    threshold: float = 0.6

    @property
    def final_tension(self) -> float:
        return HMM if self.jumps else self.tension


def settings_for(model: str, cells: int) -> Settings:
    """The settings of a model, for a corpus whose products of sentence lengths sum to `cells`."""
    if model != "hmm":
        plain = Settings(views=(0,), smoothing=_HARDLY_SMOOTHED, jumps=False, leave_own_out=False, function_words=False)
        tension, threshold = {"ibm1": (0.0, 0.35), "ibm2": (4.0, 0.4)}[model]
        return plain._replace(tension=tension, threshold=threshold)
    if cells < _LARGE:
        return Settings()
    # Ample counts need less smoothing and fewer views, and leave few links to guess.
    return Settings(views=(0, 4), jump_floor=0.5, negligible=0.4, function_words=False, threshold=0.55)
