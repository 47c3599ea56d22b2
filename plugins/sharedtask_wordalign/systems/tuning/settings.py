"""The constants of `tuned`, chosen on development sets."""

from typing import NamedTuple


class Shape(NamedTuple):
    """The head. A saved model does not record these, so a change needs a new `storage.FORMAT`."""

    channels: int = 32
    blocks: int = 3
    grid_scale: float = 2.0  # of probabilities as inputs
    least_probability: float = 0.01  # added before taking a logarithm
    word_scale: float = 0.3  # of the words' vectors, which would otherwise drown the similarities
    sharpness: float = 12.0  # log odds per unit of cosine
    even_cosine: float = 0.4  # where a link is as likely as none, before training


class Schedule(NamedTuple):
    """How it is trained."""

    most_epochs: int = 6  # more make it too sure of itself to be averaged with `hybrid`
    least_epochs: int = 3
    subwords: int = 130_000  # to read in all, within those bounds
    least_steps: int = 80  # for which very little gold is read more often
    batch: int = 4  # pairs
    sorted_together: int = 8  # batches whose pairs are sorted by length, to save padding
    encoder_rate: float = 1.5e-4
    head_rate: float = 2e-3
    betas: tuple[float, float] = (0.9, 0.98)
    warm_up: float = 0.1  # of the steps
    longest_gradient: float = 50.0
    dropout: float = 0.1  # of the words' vectors in the head


SHAPE, SCHEDULE = Shape(), Schedule()
NETWORK_SHARE = 0.5  # of a link's probability; the rest is `hybrid`'s
