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


_HARDLY = Smoothing(prior=0.1, trust=0.1, passed_on=0.0, unlinked=0.0, chance=1.0, spelling=0.0, floor=0.01)


class Settings(NamedTuple):
    views: tuple[int, ...] = (0, 5, 4, 3)  # prefix lengths, finest first; 0 is the whole word
    smoothing: Smoothing = Smoothing()
    tension: float = 2.0  # of the positional model that training starts with
    positional_rounds: int = 3
    jumps: bool = True  # go on to the HMM
    jump_floor: float = 1.2  # the weight of a fixed, broad distribution of jumps, beside the learned one
    leave_own_out: bool = True  # align a word without the counts that its own earlier links gave
    negligible: float = 0.0  # pairs linked less often than this times chance are not looked up
    function_words: bool = True
    threshold: float = 0.6

    @property
    def final_tension(self) -> float:
        return HMM if self.jumps else self.tension


def settings_for(model: str, cells: int) -> Settings:
    """`cells` is the corpus's sum of sentence-length products."""
    if model != "hmm":
        plain = Settings(views=(0,), smoothing=_HARDLY, jumps=False, leave_own_out=False, function_words=False)
        tension, threshold = {"ibm1": (0.0, 0.35), "ibm2": (4.0, 0.4)}[model]
        return plain._replace(tension=tension, threshold=threshold)
    if cells < _LARGE:
        return Settings()
    # Ample counts need less smoothing and fewer views, and leave few links to guess.
    return Settings(views=(0, 4), jump_floor=0.5, negligible=0.4, function_words=False, threshold=0.55)
