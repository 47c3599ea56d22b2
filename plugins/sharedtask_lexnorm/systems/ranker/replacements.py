"""The replacements seen in training, found by the word itself or by a word that looks like it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arrays import Array, Fingerprints, combine, fingerprints, pack
from .counts import CountTable
from .settings import FEATURES, PROPOSING, TRAINING
from .tokens import PROTECTED, Tokens, kind_of

JOIN = "\t"
"""Between tokens that are treated as one, since they might merge. No token holds it."""
EDGES = re.compile(r"([^\w@#]*)(.*?)([\W_]*)", re.DOTALL)
LONGEST_PEELED = 100
DOUBLED = re.compile(r"(\w{2,40})(\W)\1(.*)")
UNCHANGED = ""
"""Among the normalizations of a kind of token, any that leaves its token as it is."""
Pair = tuple[str, str]
"""A raw word and its normalization."""


def peel(word: str) -> tuple[str, str, str]:
    """The punctuation before a word, the word, and the punctuation after it."""
    if not word.isalnum() and len(word) <= LONGEST_PEELED and (match := EDGES.fullmatch(word)):
        before, core, after = match.groups()
        if core:
            return before, core, after
    return "", word, ""


def replacements_in(tokens: Tokens, gold: list[str]) -> Iterator[Pair]:
    """Each word with its normalization; the tokens of a merge come joined."""
    for start, end in pairwise(tokens.offsets.tolist()):
        heads = [at for at in range(start, end) if gold[at]]
        for head, after in pairwise([*heads, end]):
            yield JOIN.join(tokens.lowered[head:after]), gold[head]


class PairCounts(NamedTuple):
    """What training says of each word and candidate."""

    times: Array
    """How often the one became the other."""
    times_alike: Array
    """The same for words with its skeleton."""
    sources: Array
    """How many different words became the candidate."""
    share: Array
    share_alike: Array
    candidate_kept: Array
    """The share of the candidate's own uses that stayed as they were."""


@dataclass
class Replacements:
    """What the words of the training text became, all in lower case."""

    seen: dict[str, list[str]]
    """Per raw word, its normalizations, commonest first."""
    alike: dict[str, list[str]]
    """The same per skeleton, without the punctuation around the word."""
    counts: CountTable
    open_kinds: list[int]
    """The protected kinds that training does change."""
    placeholders: dict[str, list[str]]
    """What it puts for many tokens of one such kind."""
    doublings: list[list[str]]
    """Signs that repeat the word before them, like the 2 of Indonesian, each with what then joins the two."""
    joiners: list[str]
    """What merges put between their words."""

    @classmethod
    def learn(cls, counted: Counter[Pair]) -> "Replacements":
        pairs = counted.most_common()
        raws = fingerprints(pack([raw for (raw, _), _ in pairs]))
        norms = fingerprints(pack([norm for (_, norm), _ in pairs]))
        seen: dict[str, list[str]] = defaultdict(list)
        alike: dict[str, Counter[str]] = defaultdict(Counter)
        by_kind: dict[int, Counter[str]] = {kind: Counter() for kind in PROTECTED}
        for ((raw, norm), count), skeleton in zip(pairs, raws.skeleton.tolist(), strict=True):
            seen[raw].append(norm)
            if (kind := kind_of(raw)) in PROTECTED:
                by_kind[kind][UNCHANGED if norm == raw else norm] += 1
            elif skeleton and JOIN not in raw:
                before, _, after = peel(raw)
                alike[str(skeleton)][norm.removeprefix(before).removesuffix(after)] += count
        open_kinds = [kind for kind in PROTECTED if _is_often_changed(by_kind[kind])]
        changes = [(raw, norm) for (raw, norm), _ in pairs if raw != norm]
        return cls(
            seen=dict(seen),
            alike={skeleton: _commonest(cores) for skeleton, cores in alike.items()},
            counts=_count(raws, norms, np.array([count for _, count in pairs], np.float32)),
            open_kinds=open_kinds,
            placeholders={str(kind): _placeholders(by_kind[kind]) for kind in open_kinds},
            doublings=_doublings(changes),
            joiners=[sign for sign in ("", "-", "'") if any(raw.replace(JOIN, sign) == norm for raw, norm in changes)],
        )

    @cached_property
    def merge_starts(self) -> set[str]:
        return {raw.split(JOIN)[0] for raw in self.seen if JOIN in raw}

    @cached_property
    def merge_ends(self) -> set[str]:
        """The second words of merges of two."""
        return {raw.split(JOIN)[1] for raw in self.seen if raw.count(JOIN) == 1}

    @cached_property
    def usual(self) -> dict[str, str]:
        """The words that are mostly changed, with what to."""
        return {raw: norms[0] for raw, norms in self.seen.items() if norms[0] != raw}

    def recall(self, word: str, skeleton: int, kind: int) -> list[str]:
        """The candidates that training gives a word."""
        found = self.seen.get(word, [])[: PROPOSING.own_replacements]
        if JOIN in word:
            joiners = self.joiners if word.count(JOIN) == 1 else [""]
            found += [word.replace(JOIN, sign) for sign in joiners]
        elif kind in PROTECTED:
            found += self.placeholders.get(str(kind), [])
        elif cores := self.alike.get(str(skeleton)):
            before, _, after = peel(word)
            found += [before + core + after for core in cores]
        return found

    def doubled(self, word: str) -> Iterator[str]:
        for sign, joiner in self.doublings:
            stem, found, rest = word.partition(sign)
            if found and len(stem) > 1:
                stem = self.usual.get(stem, stem)
                yield stem + joiner + stem + rest

    def uses(self, words: Fingerprints) -> Array:
        """Three rows: how often each word was seen, how often it was kept, and how often its skeleton was seen."""
        return self._counts(words.exact, _pair_key(words, words), _skeleton_key(words))

    def describe(self, words: Fingerprints, candidates: Fingerprints) -> PairCounts:
        times, times_alike = self._counts(_pair_key(words, candidates), _alike_pair_key(words, candidates))
        seen, alike, sources = self._counts(words.exact, _skeleton_key(words), _target_key(candidates))
        candidate_seen, candidate_kept, _ = self.uses(candidates)
        return PairCounts(
            times=times,
            times_alike=times_alike,
            sources=sources,
            share=FEATURES.replaced.ratio(times, seen),
            share_alike=FEATURES.replaced.ratio(times_alike, alike),
            candidate_kept=FEATURES.kept.ratio(candidate_kept, candidate_seen),
        )

    def _counts(self, *keys: Array) -> Array:
        return self.counts.get(np.concatenate(keys)).reshape(len(keys), -1)


# All counts share one table, where the added numbers keep the kinds of key apart.
def _skeleton_key(raws: Fingerprints) -> Array:
    return raws.skeleton + 1


def _target_key(norms: Fingerprints) -> Array:
    return norms.exact + 2


def _pair_key(raws: Fingerprints, norms: Fingerprints) -> Array:
    return combine(raws.exact, norms.exact)


def _alike_pair_key(raws: Fingerprints, norms: Fingerprints) -> Array:
    return combine(_skeleton_key(raws), norms.bare)


def _count(raws: Fingerprints, norms: Fingerprints, uses: Array) -> CountTable:
    per_use = [_pair_key(raws, norms), _alike_pair_key(raws, norms), raws.exact, _skeleton_key(raws)]
    per_pair = _target_key(norms)[raws.exact != norms.exact]
    weights = np.concatenate([np.tile(uses, len(per_use)), np.ones(len(per_pair))])
    return CountTable.of(np.concatenate([*per_use, per_pair]), weights[:, None])


def _is_often_changed(norms: Counter[str]) -> bool:
    return norms[UNCHANGED] < (1 - TRAINING.least_changed_share) * norms.total()


def _commonest(norms: Counter[str]) -> list[str]:
    return sorted(norms, key=norms.__getitem__, reverse=True)[: PROPOSING.alike_replacements]


def _placeholders(norms: Counter[str]) -> list[str]:
    commonest = norms.most_common(PROPOSING.placeholders)
    return [norm for norm, uses in commonest if norm != UNCHANGED and uses >= PROPOSING.fewest_placeholder_uses]


def _doublings(changes: list[Pair]) -> list[list[str]]:
    signs: Counter[tuple[str, str]] = Counter()
    for raw, norm in changes:
        if match := DOUBLED.fullmatch(norm):
            stem, joiner, rest = match.groups()
            if len(raw) == len(stem + rest) + 1 and raw.startswith(stem) and raw.endswith(rest):
                signs[raw[len(stem)], joiner] += 1
    return [list(pair) for pair, count in signs.items() if count > 1]
