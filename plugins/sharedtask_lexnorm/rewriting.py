"""From a rewritten sentence back to its tokens, for normalizers that generate text."""

from __future__ import annotations

import math
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rapidfuzz.distance import Indel, Levenshtein

LONGEST_SPLIT = 8
"""The words that one token may become, unless the rewriting is so long that it takes more."""
LONGEST_MERGE = 4
BAND = 12
"""How many words an alignment may stray from the diagonal between two unchanged stretches. It keeps time linear."""

# What a rewriting has in common with its sentence, by one measure or the other.
LEAST_SHARED_CHARACTERS = 0.5
LEAST_SHARED_WORDS = 0.3
SHORT_SENTENCE = 12
"""With fewer characters, as in "c u", all of them may change, and only the length tells."""

# Costs, in edits of a character.
CHANGE = 1.5
"""Of changing a token at all, so that added words join a token that has changed anyway."""
EXTRA_WORD = 0.5
EXTRA_TOKEN = 1.5
DELETION = 2.0
OTHER_INITIAL = 0.5
"""Abbreviations and misspellings mostly keep their first letter."""


def to_tokens(tokens: Sequence[str], rewritten: str) -> list[str]:
    """The normalization of each token, given the whole sentence rewritten.

    A token that was split gets its words with spaces between them. Of merged tokens the first gets the word, and the
    others get "", as does a deleted one. Every word is kept, in order; punctuation that was a token of its own and is
    now attached to a word becomes a token again.

    >>> to_tokens(["ima", "get", "a", "head", "ache", "!"], "i'm going to get a headache!")
    ["i'm going to", 'get', 'a', 'headache', '', '!']
    """
    if not tokens:
        return []
    words = rewritten.split()
    if words == " ".join(tokens).split():
        return list(tokens)
    words = _detach_punctuation(words, tokens)
    plain_tokens, plain_words = list(map(_plain, tokens)), list(map(_plain, words))
    cuts = [(0, 0), *_safe_cuts(plain_tokens, plain_words), (len(tokens), len(words))]
    labels = []
    for (token_start, word_start), (token_end, word_end) in pairwise(cuts):
        position = word_start
        for token_count, word_count in _align(plain_tokens[token_start:token_end], plain_words[word_start:word_end]):
            labels.append(" ".join(words[position : position + word_count]))
            labels += [""] * (token_count - 1)
            position += word_count
    # A token may hold a space that is not the ordinary one, and has not changed for that.
    return [token if token.split() == label.split() else label for token, label in zip(tokens, labels, strict=True)]


def could_be_rewriting(tokens: Sequence[str], text: str) -> bool:
    """Whether the text is close enough to be the sentence normalized, and not a refusal, a comment or a translation."""
    before, after = _plain("".join(tokens)), _plain(text)
    if len(before) < SHORT_SENTENCE:
        return 0 < len(after) <= 2 * len(before) + SHORT_SENTENCE
    # By words too, since a few long ones may be replaced whole, as when a name becomes "[mention]".
    by_words = Indel.normalized_similarity(list(map(_plain, tokens)), list(map(_plain, text.split())))
    return bool(by_words >= LEAST_SHARED_WORDS or Indel.normalized_similarity(before, after) >= LEAST_SHARED_CHARACTERS)


def _plain(word: str) -> str:
    """Without case, diacritics and spaces, which normalization changes freely."""
    letters = unicodedata.normalize("NFD", word.casefold())
    return "".join(char for char in letters if not unicodedata.combining(char) and not char.isspace())


def _detach_punctuation(words: list[str], tokens: Sequence[str]) -> list[str]:
    """Split off the punctuation tokens that the rewriting lacks, where they stand at the edge of a new word."""
    marks = Counter(token for token in tokens if token and all(unicodedata.category(c)[0] in "PS" for c in token))
    lacking, known = marks - Counter(words), set(tokens)
    longest_first = sorted(lacking, key=len, reverse=True)
    detached = []
    for word in words:
        before, after = [], []
        while word not in known:
            at_edge = (m for m in longest_first if lacking[m] and (word.endswith(m) or word.startswith(m)))
            if (mark := next(at_edge, None)) is None:
                break
            lacking[mark] -= 1
            if word.endswith(mark):
                word = word.removesuffix(mark)
                after.append(mark)
            else:
                word = word.removeprefix(mark)
                before.append(mark)
        detached += [*before, word, *reversed(after)]
    return detached


def _safe_cuts(tokens: list[str], words: list[str]) -> Iterator[tuple[int, int]]:
    """Positions in both with two unchanged tokens on either side, which no split or merge crosses."""
    for block in Indel.opcodes(tokens, words).as_matching_blocks():
        for offset in range(2, block.size - 1):
            yield block.a + offset, block.b + offset


def _align(tokens: list[str], words: list[str]) -> list[tuple[int, int]]:
    """The cheapest way to cut both into groups that correspond, as the numbers of tokens and of words in each."""
    if tokens == words:
        return [(1, 1)] * len(tokens)
    words_per_token = len(words) / len(tokens)
    longest_split = max(LONGEST_SPLIT, math.ceil(words_per_token) + 1)
    # best[i][j]: the cost of aligning i tokens with j words, and the sizes of the last group.
    best: list[dict[int, tuple[float, int, int]]] = [{0: (0.0, 0, 0)}]
    for i in range(1, len(tokens) + 1):
        diagonal, row = round(i * words_per_token), {}
        for j in range(max(0, diagonal - BAND), min(len(words), diagonal + BAND) + 1):
            groups = [(1, j - start) for start in best[i - 1] if 0 <= j - start <= longest_split]
            groups += [(merged, 1) for merged in range(2, min(i, LONGEST_MERGE) + 1) if j - 1 in best[i - merged]]
            if groups:
                row[j] = min(
                    (best[i - n][j - m][0] + _cost(tokens[i - n : i], words[j - m : j]), n, m) for n, m in groups
                )
        best.append(row)
    sizes, i, j = [], len(tokens), len(words)
    while i:
        _, token_count, word_count = best[i][j]
        sizes.append((token_count, word_count))
        i, j = i - token_count, j - word_count
    return sizes[::-1]


def _cost(tokens: list[str], words: list[str]) -> float:
    if tokens == words:
        return 0.0
    before, after = "".join(tokens), "".join(words)
    cost = CHANGE + Levenshtein.distance(before, after)
    if not words:
        return cost + DELETION
    if before[:1] != after[:1]:
        cost += OTHER_INITIAL
    return cost + EXTRA_TOKEN * (len(tokens) - 1) + EXTRA_WORD * (len(words) - 1)
