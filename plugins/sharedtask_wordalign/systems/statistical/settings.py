"""The constants of the models, tuned on development sets. They depend on a corpus's size and on nothing else."""

from typing import NamedTuple

HMM = -1.0  # as a tension: use jumps, not positions


class Smoothing(NamedTuple):
    """How counts become scores; all floats, for kernels."""

    prior: float = 6.0  # added to a class's count when dividing by it
    trust: float = 18.0  # the count at which a view claims half of what it can
    passed_on: float = 0.2  # the share that even a frequent class leaves to the next view
    unlinked: float = 0.3  # how much an unlinked token counts, beside a linked one
    null: float = 0.15  # the score of NULL for a typical word
    chance: float = 0.7  # the score of an unseen pair of unseen words
    spelling: float = 1000.0  # the weight of similar spelling
    floor: float = 0.08  # the score of any pair at all


class Settings(NamedTuple):
    views: tuple[int, ...]  # prefix lengths, finest first; 0 is the whole word
    smoothing: Smoothing
    tension: float  # of the positional model that training starts with
    positional_rounds: int
    jumps: bool  # go on to the HMM
    product: bool  # count a link as the product of its two posteriors, not as the smaller one
    jump_floor: float = 0.5  # the weight spread evenly over all jumps
    threshold: float = 0.45

    @property
    def final_tension(self) -> float:
        return HMM if self.jumps else self.tension


def settings_for(model: str, cells: int) -> Settings:
    """`cells` is the corpus's sum of sentence-length products."""
    if model != "hmm":
        tension = {"ibm1": 0.0, "ibm2": 4.0}[model]
        return Settings((0,), Smoothing(spelling=0.0), tension, 5, jumps=False, product=False, threshold=0.3)
    return Settings((0, 5, 3), Smoothing(), 2.0, 3, jumps=True, product=False)
