"""The candidate links of a pair, each described by numbers for the classifier."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel
from scipy.sparse import csr_matrix

from sharedtask import Flags, Floats, Ints

from .chain import per_token
from .encoder import ATTENTION_REACH, Encoded, unit
from .evidence import Evidence
from .pairs import Side

_LEAST_PROBABILITY = 0.004
_MOST_PER_TOKEN = 16
# Unlikely cells beside a likely one are candidates too: guidelines attach articles and auxiliaries to their heads.
_LIKELY = 0.25
_REACH = 4  # in tokens
_OFFSETS = np.arange(-_REACH, _REACH + 1)
_IN_LINE = [(0, -2), (0, -1), (0, 1), (0, 2), (-2, 0), (-1, 0), (1, 0), (2, 0)]
_AROUND = [(0, 0), (-1, -1), (-1, 1), (1, -1), (1, 1), *_IN_LINE]


class Candidates(NamedTuple):
    """One row per candidate link, except where it says per token."""

    source: Ints
    target: Ints
    prior: Floats
    """The log odds without labels, which the classifier corrects."""
    general: Floats
    attended: Floats
    """Per attention head, how far the neighbours that a token is tied to are linked to the other token."""
    beside: Floats
    """The probability of the previous and the next source token's link, then likewise for the target."""
    source_vectors: Floats
    """Per token; they tell its part of speech, among other things."""
    target_vectors: Floats


class _Tokens(NamedTuple):
    """One side's tokens, as its candidates see them."""

    words: list[str]
    subword_counts: Ints
    vectors: Floats
    attention: Floats


def describe(evidence: Evidence) -> Candidates:
    pair, mixed = evidence.pair, evidence.mixed
    source, target = _tokens(pair.part.source, pair.source), _tokens(pair.part.target, pair.target)
    padded = np.pad(mixed, _REACH)
    i, j = np.nonzero(_worth_asking(mixed, padded))

    def near(down: Ints | int, right: Ints | int) -> Floats:
        return np.asarray(padded[i[:, None] + _REACH + down, j[:, None] + _REACH + right])

    in_column, in_row = near(_OFFSETS, 0), near(0, _OFFSETS)
    general = [
        *_opinions(evidence, i, j),
        *_similarities(evidence, source, target, i, j),
        *(near(*step) for step in _AROUND),
        *_rivals(source, mixed, i, j, in_column),
        *_rivals(target, mixed.T, j, i, in_row),
        np.clip(1 - mixed.sum(1), 0, 1)[i] * np.clip(1 - mixed.sum(0), 0, 1)[j],
        np.abs((i + 0.5) / len(source.words) - (j + 0.5) / len(target.words)),
        _spelling(source.words, target.words)[i, j],
    ]
    adjacent = [_REACH - 1, _REACH + 1]
    return Candidates(
        i,
        j,
        log_odds(mixed[i, j]),
        np.column_stack(general).astype(np.float32),
        np.hstack([_attended(source, i, in_column), _attended(target, j, in_row)]),
        np.hstack([in_column[:, adjacent], in_row[:, adjacent]]),
        source.vectors[-1],
        target.vectors[-1],
    )


def log_odds(probability: Floats) -> Floats:
    """Bounded, so that evidence can still overturn a probability of 0 or 1."""
    odds: Floats = np.log((probability + 1e-3) / (1.01 - np.minimum(probability, 1)))
    return odds


def _tokens(side: Side, encoded: Encoded) -> _Tokens:
    counts = side.subwords.counts
    vectors = unit(np.add.reduceat(encoded.vectors, side.subwords.bounds[:-1], 1))
    return _Tokens(side.words, counts, vectors, _token_attention(encoded.attention, counts))


def _token_attention(attention: Floats, counts: Ints) -> Floats:
    """Tokens by offsets by heads: the attention that a token pays each neighbour, then that which it gets back."""
    subwords, span, heads = attention.shape
    token = np.repeat(np.arange(len(counts)), counts)
    other = np.arange(subwords)[:, None] + np.arange(span) - ATTENTION_REACH
    offset = token[other.clip(0, subwords - 1)] - token[:, None]
    row, column = np.nonzero((other >= 0) & (other < subwords) & (offset != 0) & (np.abs(offset) <= _REACH))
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
    rows, columns = mixed.shape
    wanted = mixed > _LEAST_PROBABILITY
    if min(rows, columns) > _MOST_PER_TOKEN:
        in_column, in_row = (
            np.partition(mixed, -_MOST_PER_TOKEN, axis).take([-_MOST_PER_TOKEN], axis) for axis in (0, 1)
        )
        wanted &= mixed > np.minimum(in_column, in_row)
    for down, right in _IN_LINE:
        wanted |= padded[_REACH + down :, _REACH + right :][:rows, :columns] > _LIKELY
    return wanted


def _opinions(evidence: Evidence, i: Ints, j: Ints) -> Iterator[Floats]:
    yield log_odds(evidence.mixed[i, j])
    for posteriors in (evidence.neural, evidence.statistical):
        for matrix in posteriors:
            yield from (matrix[i, j], log_odds(matrix[i, j]))
    agreed = evidence.statistical.agreed
    yield from (agreed.sum(1)[i] - agreed[i, j], agreed.sum(0)[j] - agreed[i, j])


def _similarities(evidence: Evidence, source: _Tokens, target: _Tokens, i: Ints, j: Ints) -> Iterator[Floats]:
    """Per layer: of the tokens, of their closest subwords, and the distance from each token's best match."""
    pair = evidence.pair
    for layer, (source_vectors, target_vectors) in enumerate(zip(source.vectors, target.vectors, strict=True)):
        cosines = source_vectors @ target_vectors.T
        yield from (cosines[i, j], cosines[i, j] - cosines.max(1)[i], cosines[i, j] - cosines.max(0)[j])
        yield per_token(pair.similarity([layer]), *pair.bounds, np.maximum)[i, j]


def _rivals(tokens: _Tokens, mixed: Floats, own: Ints, other: Ints, neighbours_links: Floats) -> Iterator[Floats]:
    """One token of each candidate: its shape, its other links, and its neighbours' links. Its side is the rows."""
    yield np.log([len(word) or 1 for word in tokens.words])[own]
    yield np.log(tokens.subword_counts)[own]
    yield np.array([not any(map(str.isalnum, word)) for word in tokens.words], np.float32)[own]
    probability, fertility = mixed[own, other], np.pad(mixed.sum(1), 1)
    yield from (fertility[own + 1] - probability, fertility[own], fertility[own + 2])
    yield probability / (mixed.max(1)[own] + 1e-4)
    yield np.clip(1 - fertility[own + 1, None], 0, 1) * neighbours_links[:, [_REACH - 1, _REACH + 1]]
    # Words that resemble this one, as the parts of one phrase do, and are linked to the other token.
    yield (tokens.vectors[0] @ tokens.vectors[0].T @ mixed)[own, other] - probability


def _spelling(source: list[str], target: list[str]) -> Floats:
    similarity: Floats = process.cdist(source, target, scorer=Indel.normalized_similarity, processor=_comparable)
    return similarity


def _comparable(word: str) -> str:
    return word[:40].casefold()
