"""The constants of `embed` and `hybrid`, tuned on development sets.

A saved classifier does not record them, so a change to what it reads needs a new `supervised.FORMAT`.
"""

from typing import NamedTuple


class Encoding(NamedTuple):
    """How text is given to the encoder. Lengths are in subwords."""

    window: int = 128  # sentence encoders align a long text better, and faster, in windows well short of their limit
    longest_token: int = 64  # a longer one (an address, a hash) is represented by its beginning
    attention_reach: int = 12  # how far either way attention is kept


class Cutting(NamedTuple):
    """How a very long pair is cut into parts. Lengths are in subwords, of both sides together."""

    longest_whole: int = 512
    part: int = 160
    diagonal_bonus: float = 0.3  # decides where similarity cannot, as in repeated text or an unknown language
    diagonal_width: int = 16  # the distance from the diagonal, in tokens, at which that bonus is halved


class Chain(NamedTuple):
    """How similarities become link probabilities."""

    sharpness: float = 11.0  # log odds per unit of cosine
    null_similarity: float = 0.2  # the cosine at which a link is as likely as none
    popularity_power: float = 0.25  # how far a subword that resembles many is discounted
    length_power: float = 0.15  # and a link between words of many subwords
    reach: int = 10  # the longest jump that is preferred to any other
    near_weight: float = 4.0  # of the shortest jumps
    near_decay: float = 2.0  # the distance over which that weight falls by a factor of e
    next_discount: float = 0.5  # of a jump to the very next subword
    # Bounds on what grows with length, so that a very long sentence behaves like a long one.
    most_rivals: int = 64
    far_weight: float = 20.0


class Mixture(NamedTuple):
    """The statistical model's share in `hybrid`, from where the encoder is lost to where it is sure of itself."""

    decisiveness: tuple[float, float] = (0.35, 0.75)
    statistical_share: tuple[float, float] = (0.55, 0.15)


class Candidacy(NamedTuple):
    """Which links the classifier is asked about, and how far around them it looks."""

    least_probability: float = 0.004
    most_per_token: int = 16
    likely: float = 0.25  # cells beside a likelier one count too: guidelines attach articles to their heads
    reach: int = 4  # in tokens


class Correcting(NamedTuple):
    """What else the classifier is given."""

    directions: int = 16  # principal components of each side's token vectors
    most_tokens: int = 60_000  # of gold pairs to learn from


ENCODING = Encoding()
CUTTING = Cutting()
CHAIN = Chain()
MIXTURE = Mixture()
CANDIDACY = Candidacy()
CORRECTING = Correcting()
