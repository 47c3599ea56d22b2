"""The replacements seen in training, found by the word itself or by a word that looks like it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .arrays import Array, Fingerprints, combine, fingerprints, pack, table
from .tally import Tally
from .tokens import PROTECTED, TRUSTED_SHARE, Tokens, kind_of

JOIN = "\t"
"""Between tokens that are treated as one, since they might merge. No token holds it."""
EDGES = re.compile(r"([^\w@#]*)(.*?)([\W_]*)", re.DOTALL)
DOUBLED = re.compile(r"(\w{2,40})(\W)\1(.*)")
MOST_OWN, MOST_ALIKE = 10, 4
"""How many replacements a word takes from its own uses, and from words that look like it."""


def peel(word: str) -> tuple[str, str, str]:
    """The punctuation before a word, the word, and the punctuation after it."""
    match = None if word.isalnum() or len(word) > 100 else EDGES.fullmatch(word)
    return (match[1], match[2], match[3]) if match and match[2] else ("", word, "")


def replacements(tokens: Tokens, gold: list[str]) -> Iterator[tuple[str, str]]:
    """Each word with its normalization; the tokens of a merge come joined."""
    for start, end in pairwise(tokens.offsets.tolist()):
        heads = [at for at in range(start, end) if gold[at]]
        for head, after in pairwise([*heads, end]):
            yield JOIN.join(tokens.lowered[head:after]), gold[head]


@dataclass
class Memory:
    """All in lower case."""

    seen: dict[str, list[str]]
    """Per raw word, its normalizations, commonest first."""
    alike: dict[str, list[str]]
    """The same per skeleton, without the punctuation around the word."""
    counts: Tally
    open_kinds: list[int]
    """The protected kinds that training does change."""
    placeholders: dict[str, list[str]]
    """What it puts for many tokens of one such kind."""
    doublings: list[list[str]]
    """Signs that repeat the word before them, like the 2 of Indonesian, each with what then joins the two."""
    joiners: list[str]
    """What merges put between their words."""

    @classmethod
    def learn(cls, counted: Counter[tuple[str, str]]) -> "Memory":
        pairs = counted.most_common()
        raws, norms = (fingerprints(pack([pair[side] for pair, _ in pairs])) for side in (0, 1))
        seen: dict[str, list[str]] = defaultdict(list)
        alike: dict[str, Counter[str]] = defaultdict(Counter)
        by_kind: dict[int, Counter[str]] = {kind: Counter() for kind in PROTECTED}
        for ((raw, norm), count), skeleton in zip(pairs, raws.skeleton.tolist(), strict=True):
            seen[raw].append(norm)
            if (kind := kind_of(raw)) in PROTECTED:
                by_kind[kind][norm if norm != raw else ""] += 1
            elif skeleton and JOIN not in raw:
                before, _, after = peel(raw)
                alike[str(skeleton)][norm.removeprefix(before).removesuffix(after)] += count
        uses, changed = np.array([count for _, count in pairs], np.float32), raws.exact != norms.exact
        keys = np.concatenate([*_keys(raws, norms), *_word_keys(raws), _target_key(norms)[changed]])
        weights = np.concatenate([uses] * 4 + [np.ones(changed.sum())])
        opened = {kind: norms for kind, norms in by_kind.items() if norms[""] < (1 - TRUSTED_SHARE) * norms.total()}
        changes = [pair for pair, _ in pairs if pair[0] != pair[1]]
        return cls(
            dict(seen),
            {key: sorted(cores, key=cores.__getitem__, reverse=True)[:MOST_ALIKE] for key, cores in alike.items()},
            Tally.of(keys, weights[:, None]),
            list(opened),
            {str(kind): [norm for norm, n in norms.most_common(3) if norm and n > 2] for kind, norms in opened.items()},
            _doublings(changes),
            [sign for sign in ("", "-", "'") if any(raw.replace(JOIN, sign) == norm for raw, norm in changes)],
        )

    def __post_init__(self) -> None:
        merges = [raw.split(JOIN) for raw in self.seen if JOIN in raw]
        self.merge_starts = {words[0] for words in merges}
        self.merge_ends = {words[1] for words in merges if len(words) == 2}
        self.usual = {raw: norms[0] for raw, norms in self.seen.items() if norms[0] != raw}
        """The words that are mostly changed, with what to."""

    def recall(self, word: str, skeleton: int, kind: int) -> list[str]:
        found = self.seen.get(word, [])[:MOST_OWN]
        if JOIN in word:
            return found + [word.replace(JOIN, sign) for sign in (self.joiners if word.count(JOIN) == 1 else [""])]
        if kind in PROTECTED:
            return found + self.placeholders[str(kind)] if kind in self.open_kinds else found
        if cores := self.alike.get(str(skeleton)):
            before, _, after = peel(word)
            found += [before + core + after for core in cores]
        return found

    def doubled(self, word: str) -> Iterator[str]:
        for sign, joiner in self.doublings:
            stem, found, rest = word.partition(sign)
            if found and len(stem) > 1:
                yield joiner.join([self.usual.get(stem, stem)] * 2) + rest

    def _counts(self, *keys: Array) -> Array:
        return self.counts.get(np.concatenate(keys)).reshape(len(keys), -1)

    def uses(self, words: Fingerprints) -> Array:
        """Three rows: how often each word was seen, how often it was kept, and how often its skeleton was seen."""
        seen, alike = _word_keys(words)
        return self._counts(seen, _keys(words, words)[0], alike)

    def describe(self, words: Fingerprints, candidates: Fingerprints) -> Array:
        """Per pair, features that begin with how often the one became the other."""
        count, alike_count, sources = self._counts(*_keys(words, candidates), _target_key(candidates))
        (seen, alike), (met, kept, _) = self._counts(*_word_keys(words)), self.uses(candidates)
        shares = (count + 0.05) / (seen + 0.5), (alike_count + 0.05) / (alike + 0.5), (kept + 0.5) / (met + 1)
        return table(count, alike_count, sources, *shares)


def _keys(raws: Fingerprints, norms: Fingerprints) -> tuple[Array, Array]:
    return combine(raws.exact, norms.exact), combine(raws.skeleton + 1, norms.bare)


def _word_keys(raws: Fingerprints) -> tuple[Array, Array]:
    return raws.exact, raws.skeleton + 1


def _target_key(norms: Fingerprints) -> Array:
    return norms.exact + 2


def _doublings(changes: list[tuple[str, str]]) -> list[list[str]]:
    signs: Counter[tuple[str, str]] = Counter()
    for raw, norm in changes:
        if match := DOUBLED.fullmatch(norm):
            stem, joiner, rest = match.groups()
            if len(raw) == len(stem + rest) + 1 and raw.startswith(stem) and raw.endswith(rest):
                signs[raw[len(stem)], joiner] += 1
    return [list(pair) for pair, count in signs.items() if count > 1]
