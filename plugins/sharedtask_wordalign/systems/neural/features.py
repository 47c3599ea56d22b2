"""The candidate links of a pair, each described by numbers for the classifier."""

from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel
from scipy.sparse import csr_matrix

from sharedtask.toolkit import Flags, Floats, Ints

from ..learning.grid import DIAGONAL, IN_LINE, Features, as_table, is_punctuation, log_odds, spelling_of
from .chain import per_token
from .encoder import Encoded, unit
from .evidence import Evidence
from .pairs import Part, Side
from .settings import CANDIDACY, ENCODING

_REACH = CANDIDACY.reach
_OFFSETS = np.arange(-_REACH, _REACH + 1)
_PREVIOUS, _NEXT = _REACH - 1, _REACH + 1  # among those offsets
_AROUND = [(0, 0), *DIAGONAL, *IN_LINE]


class Neighbours(NamedTuple):
    """The probability that a token beside one of a candidate's two is linked to the other; each is one column."""

    previous_source: Floats
    next_source: Floats
    previous_target: Floats
    next_target: Floats


class DescribedPair(NamedTuple):
    """One row per candidate link, except where it says per token."""

    part: Part
    source: Ints
    target: Ints
    mixed: Floats
    """The probability without labels, which the classifier corrects."""
    general: Floats
    """A column for each of the features that `describe` names."""
    attended: Floats
    """Per attention head, how far the neighbours that a token is tied to are linked to the other token."""
    neighbours: Neighbours
    source_vectors: Floats
    """Per token; they tell its part of speech, among other things."""
    target_vectors: Floats


class _Tokens(NamedTuple):
    """One side's tokens, as its candidates see them."""

    words: list[str]
    subword_counts: Ints
    vectors: Floats
    attention: Floats


def describe(evidence: Evidence) -> DescribedPair:
    """A pair's candidate links, from source token `i` to target token `j`, with their features."""
    pair, mixed = evidence.pair, evidence.mixed
    source, target = _tokens(pair.part.source, pair.source), _tokens(pair.part.target, pair.target)
    padded = np.pad(mixed, _REACH)
    i, j = np.nonzero(_worth_asking(mixed, padded))

    def near(down: Ints | int, right: Ints | int) -> Floats:
        return np.asarray(padded[i[:, None] + _REACH + down, j[:, None] + _REACH + right])

    in_column, in_row = near(_OFFSETS, 0), near(0, _OFFSETS)
    source_unlinked = np.clip(1 - mixed.sum(axis=1), 0, 1)
    target_unlinked = np.clip(1 - mixed.sum(axis=0), 0, 1)
    general: Features = {
        **_posteriors(evidence, i, j),
        **_similarities(evidence, source, target, i, j),
        **{f"probability at {down}, {right}": near(down, right) for down, right in _AROUND},
        **_token_features("source", source, mixed, i, j, in_column),
        **_token_features("target", target, mixed.T, j, i, in_row),
        "both unlinked": source_unlinked[i] * target_unlinked[j],
        "distance from the diagonal": np.abs((i + 0.5) / len(source.words) - (j + 0.5) / len(target.words)),
        "similar spelling": _spelling(source.words, target.words)[i, j],
    }
    return DescribedPair(
        part=pair.part,
        source=i,
        target=j,
        mixed=mixed[i, j],
        general=as_table(general),
        attended=np.hstack([_attended(source, i, in_column), _attended(target, j, in_row)]),
        neighbours=Neighbours(near(-1, 0), near(1, 0), near(0, -1), near(0, 1)),
        source_vectors=source.vectors[-1],
        target_vectors=target.vectors[-1],
    )


def _tokens(side: Side, encoded: Encoded) -> _Tokens:
    counts = side.subwords.counts
    vectors = unit(np.add.reduceat(encoded.vectors, side.subwords.bounds[:-1], 1))
    return _Tokens(side.words, counts, vectors, _token_attention(encoded.attention, counts))


def _token_attention(attention: Floats, counts: Ints) -> Floats:
    """Tokens by offsets by heads: the attention that a token pays each neighbour, then that which it gets back."""
    subwords, span, heads = attention.shape
    token = np.repeat(np.arange(len(counts)), counts)
    other = np.arange(subwords)[:, None] + np.arange(span) - ENCODING.attention_reach
    offset = token[other.clip(0, subwords - 1)] - token[:, None]
    in_sentence = (other >= 0) & (other < subwords)
    in_neighbour = (offset != 0) & (np.abs(offset) <= _REACH)
    row, column = np.nonzero(in_sentence & in_neighbour)
    # A sparse matrix sums over the neighbour's subwords, and averages over the token's own.
    cells = token[row] * len(_OFFSETS) + offset[row, column] + _REACH, row * span + column
    shares = (1 / counts[token[row]]).astype(np.float32)
    pooling = csr_matrix((shares, cells), (len(counts) * len(_OFFSETS), subwords * span))
    paid = (pooling @ attention.reshape(-1, heads)).reshape(len(counts), len(_OFFSETS), heads)
    neighbour = np.arange(len(counts))[:, None] + _OFFSETS + _REACH
    received = np.pad(paid, ((_REACH, _REACH), (0, 0), (0, 0)))[neighbour, _REACH - _OFFSETS]
    return np.concatenate([paid, received], 2)


def _attended(tokens: _Tokens, own: Ints, neighbours_links: Floats) -> Floats:
    attended: Floats = np.sqrt(np.einsum("co,coh->ch", neighbours_links, tokens.attention[own]))
    return attended


def _worth_asking(mixed: Floats, padded: Floats) -> Flags:
    """Which cells are candidates: each token's likeliest, and those in line with a likely one."""
    rows, columns = mixed.shape
    most = CANDIDACY.most_per_token
    wanted = mixed > CANDIDACY.least_probability
    if min(rows, columns) > most:
        column_cutoffs = np.partition(mixed, -most, axis=0)[[-most], :]
        row_cutoffs = np.partition(mixed, -most, axis=1)[:, [-most]]
        wanted &= mixed > np.minimum(column_cutoffs, row_cutoffs)
    for down, right in IN_LINE:
        wanted |= padded[_REACH + down :, _REACH + right :][:rows, :columns] > CANDIDACY.likely
    return wanted


def _posteriors(evidence: Evidence, i: Ints, j: Ints) -> Features:
    """What each model, in each direction, makes of the link."""
    features = {"mixed log odds": log_odds(evidence.mixed[i, j])}
    for model, posteriors in (("neural", evidence.neural), ("statistical", evidence.statistical)):
        for direction, matrix in posteriors._asdict().items():
            features[f"{model} {direction}"] = matrix[i, j]
            features[f"{model} {direction} log odds"] = log_odds(matrix[i, j])
    agreed = evidence.statistical.agreed
    features["source other statistical links"] = agreed.sum(axis=1)[i] - agreed[i, j]
    features["target other statistical links"] = agreed.sum(axis=0)[j] - agreed[i, j]
    return features


def _similarities(evidence: Evidence, source: _Tokens, target: _Tokens, i: Ints, j: Ints) -> Features:
    """How alike the two tokens are in each of the encoder's layers."""
    pair = evidence.pair
    features = {}
    for layer, (source_vectors, target_vectors) in enumerate(zip(source.vectors, target.vectors, strict=True)):
        cosines = source_vectors @ target_vectors.T
        closest_subwords = per_token(pair.similarity([layer]), *pair.bounds, np.maximum)
        features[f"cosine {layer}"] = cosines[i, j]
        features[f"cosine {layer} less the source's best"] = cosines[i, j] - cosines.max(axis=1)[i]
        features[f"cosine {layer} less the target's best"] = cosines[i, j] - cosines.max(axis=0)[j]
        features[f"cosine {layer} of the closest subwords"] = closest_subwords[i, j]
    return features


def _token_features(
    side: str, tokens: _Tokens, mixed: Floats, own: Ints, other: Ints, neighbours_links: Floats
) -> Features:
    """One token of each candidate: its shape, its other links, and its neighbours' links. Its side is the rows."""
    probability = mixed[own, other]
    padded_fertility = np.pad(mixed.sum(axis=1), 1)
    fertility = padded_fertility[own + 1]
    unlinked = np.clip(1 - fertility, 0, 1)
    # Words that resemble this one, as the parts of one phrase do, and are linked to the other token.
    links_of_similar = tokens.vectors[0] @ tokens.vectors[0].T @ mixed
    return {
        f"{side} log letters": np.log([len(word) or 1 for word in tokens.words])[own],
        f"{side} log subwords": np.log(tokens.subword_counts)[own],
        f"{side} is punctuation": is_punctuation(tokens.words)[own],
        f"{side} other links": fertility - probability,
        f"{side} previous token's fertility": padded_fertility[own],
        f"{side} next token's fertility": padded_fertility[own + 2],
        f"{side} ratio to its best link": probability / (mixed.max(axis=1)[own] + 1e-4),
        f"{side} free to join the previous token": unlinked * neighbours_links[:, _PREVIOUS],
        f"{side} free to join the next token": unlinked * neighbours_links[:, _NEXT],
        f"{side} links of similar words": links_of_similar[own, other] - probability,
    }


def _spelling(source: list[str], target: list[str]) -> Floats:
    similarity: Floats = process.cdist(source, target, scorer=Indel.normalized_similarity, processor=spelling_of)
    return similarity
