"""The options for each token's lower-case normalization, with what its sentence says about them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from .arrays import (
    Array,
    combine,
    fingerprints,
    hashes,
    inner,
    mean_of_others,
    owners,
    pack,
    per_run,
    ranges,
    ranks,
    shifted,
    sum_of_others,
    table,
)  # fmt: skip
from .candidates import PLAIN_LETTERS, Candidates, Knowledge
from .chooser import Options
from .lexicon import ENGLISH_ZIPF, LANGUAGE_CONTRAST, Lexicon
from .memory import JOIN, Memory, replacements
from .tally import Tally
from .tokens import LOWER, UPPER, WORD, Tokens, number
from .trie import ZIPF

LONGEST_MERGE, LONGEST_SPELLED_OUT = 6, 24
EDIT_KEY = 0
"""The column of `Options.keys` that is the same for the same change to any word."""
Suggestions = list[dict[str, float]]
"""Per token, words that an adviser proposes for it, each with its merit, which is above 0."""


@dataclass
class WordOptions:
    knowledge: Knowledge
    bigrams: Tally
    """Uses of each word and each two in a row in the normalized training text. Hash 0 is a sentence's edge."""
    size: int

    @classmethod
    def learn(cls, parts: list[tuple[Tokens, list[str]]], lexicon: Lexicon, seed: int) -> "WordOptions":
        pairs: Counter[tuple[str, str]] = Counter()
        grams = []
        for tokens, gold in parts:
            pairs.update(replacements(tokens, gold))
            prints, sentences = fingerprints(pack(gold)), tokens.sentences
            before, after = shifted(prints.last, sentences, -1), shifted(prints.first, sentences, 1)
            ends = after == 0
            grams += [prints.first, after[ends], combine(before, prints.first), combine(prints.last, after)[ends]]
        return cls(Knowledge.learn(pairs, lexicon, seed), Tally.of(np.concatenate(grams)), pairs.total())

    def options(self, tokens: Tokens, lexicon: Lexicon, spelling: Array, suggested: Suggestions | None) -> Options:
        sentences, size = tokens.sentences, len(tokens.raw)
        merges = _merges(tokens, self.knowledge.memory, lexicon)
        words, ids = number(tokens.lowered + [JOIN.join(tokens.lowered[at : at + span]) for at, span in merges])
        further = [(word, text) for word, texts in zip(ids.tolist(), suggested or [], strict=False) for text in texts]
        found = self.knowledge.candidates(words, lexicon, spelling, further)
        rows, places, spans = _spread(found, ids, merges)
        merits = np.zeros((len(rows), 0))
        if suggested is not None:
            merits = np.array([suggested[at].get(text, 0) for at, text in zip(places, found.texts[rows], strict=True)])
            # What was proposed for a word in one sentence is no option in another.
            fitting = (merits > 0) | ~found.only_suggested[rows]
            rows, places, spans, merits = rows[fitting], places[fitting], spans[fitting], merits[fitting]
        ids = ids[:size]
        originals = found.offsets[ids[places]]
        keeps = rows == originals

        promise, own = found.promise[rows], found.promise[originals]
        rival = per_run(np.maximum, np.where(keeps, -99, promise), places)
        rivalry = table(ranks(promise, places), promise - np.maximum(rival, own), rival - own, spans)

        # Neighbours are taken to be their likeliest candidates, by a rule of thumb.
        thumb = np.where(found.only_suggested, -np.inf, found.promise + 4 * found.prior.clip(0))
        guesses = np.flatnonzero(ranks(thumb, owners(found.offsets)) == 0)[ids]
        prints, tails = found.prints, places + spans - 1
        before = shifted(prints.last[guesses], sentences, -1)[places]
        after = shifted(prints.first[guesses], sentences, 1)[tails]
        fit = table(self._fit(before, prints.first[rows]), self._fit(prints.last[rows], after))

        text, edit = prints.exact[rows], found.edits[rows]
        change, ending = combine(prints.exact[originals], text), hashes([word[-2:] for word in words])[ids]
        keys = [
            edit, combine(edit, ending[places]), combine(edit, before), combine(edit, after),
            combine(change, before), combine(change, after), combine(change, tokens.shapes[places]),
            *(combine(change, shifted(ending, sentences, by)[places]) for by in (-1, 1)),
            np.where(spans > 1, combine(edit, found.words.prints.exact[ids[tails]]), text),
        ]  # fmt: skip
        habits = [
            _share_elsewhere(found.letters[rows], letters, sentences, places)
            for letters in (found.typed[ids], found.letters[guesses])
        ]
        features = table(
            found.features[rows], found.word_features[ids[places]], rivalry, fit,
            fit - fit[keeps][np.cumsum(keeps) - 1], _surroundings(tokens, found, ids, guesses)[places], *habits, merits,
        )  # fmt: skip
        return Options(
            places, sentences[places], found.texts[rows], spans, keeps, found.prior[rows], features, np.stack(keys, 1)
        )

    def _fit(self, first: Array, second: Array) -> Array:
        """How often two words were seen in a row, and how much more often than by chance."""
        together, one, other = (self.bigrams.get(keys) for keys in (combine(first, second), first, second))
        return table(np.log1p(together), np.log((together + 0.3) / (one * other / max(self.size, 1) + 0.3)))


def _spread(found: Candidates, ids: Array, merges: list[tuple[int, int]]) -> tuple[Array, Array, Array]:
    """The candidate, place and span of each option. `ids` has the word of each token, then of each merge."""
    size = len(ids) - len(merges)
    heads = np.array([*range(size), *(at for at, _ in merges)], np.int64)
    spans = np.array([*[1] * size, *(span for _, span in merges)], np.int64)
    starts = found.offsets[ids] + (spans > 1)
    counts = found.offsets[ids + 1] - starts
    counts[np.bincount(heads, counts)[heads] == 1] = 0
    order = np.argsort(heads, kind="stable")
    entries = np.repeat(order, counts[order])
    return ranges(starts[order], counts[order]), heads[entries], spans[entries]


def _merges(tokens: Tokens, memory: Memory, lexicon: Lexicon) -> list[tuple[int, int]]:
    """The first token and the length of each run that is like a merge in training or would make a known word."""
    if not memory.merge_starts:
        return []
    words = tokens.lowered
    room = (tokens.offsets[tokens.sentences + 1] - np.arange(len(words))).tolist()
    merges = {
        (at, span)
        for at, word in enumerate(words)
        if word in memory.merge_starts
        for span in range(2, min(room[at], LONGEST_MERGE) + 1)
        if JOIN.join(words[at : at + span]) in memory.seen
    }
    if not memory.joiners:
        return sorted(merges)
    pairs = [at for at, word in enumerate(words) if room[at] > 1 and word.isalnum() and words[at + 1].isalpha()]
    heads, zipf = np.array(pairs, np.int64), lexicon.zipf(words)
    joined = lexicon.zipf([words[at] + words[at + 1] for at in pairs])
    likelier = (joined > 0) & (joined > zipf[heads] + zipf[heads + 1] - 8)
    for at, likely, common in zip(pairs, likelier.tolist(), (zipf[heads + 1] > 6.5).tolist(), strict=True):
        if likely or words[at] == words[at + 1] or (words[at + 1] in memory.merge_ends and not common):
            merges.add((at, 2))
    letters = 0
    for at in reversed(range(len(words))):
        letters = (letters if room[at] > 1 else 0) + 1 if len(words[at]) == 1 and words[at].isalpha() else 0
        is_first = at == 0 or room[at - 1] == 1 or len(words[at - 1]) > 1 or not words[at - 1].isalpha()
        if 2 < letters <= LONGEST_SPELLED_OUT and is_first:
            merges.add((at, letters))
    return sorted(merges)


def _surroundings(tokens: Tokens, found: Candidates, ids: Array, guesses: Array) -> Array:
    """Per token: where it stands, what its neighbours are like, and how the rest of its sentence is written."""
    sentences, words, shapes = tokens.sentences, found.words, tokens.shapes
    kind, zipf, english = words.kinds[ids], words.listed[ids, ZIPF], words.listed[ids, ENGLISH_ZIPF]
    changed, is_word, number = guesses != found.offsets[ids], kind == WORD, np.arange(len(ids))
    standard = (words.kept[ids] + 0.5) / (words.seen[ids] + 1) * is_word
    shares = [changed, is_word & (zipf == 0), english > zipf, shapes == LOWER, shapes == UPPER, standard]
    return table(
        shapes, number - tokens.offsets[sentences], tokens.offsets[sentences + 1] - 1 - number,
        *(shifted(values, sentences, by, -1) for by in (-1, 1) for values in (kind, zipf, english - zipf, shapes)),
        *(mean_of_others(share, sentences) for share in (*shares, words.listed[ids, LANGUAGE_CONTRAST])),
        *(sum_of_others(sets >> PLAIN_LETTERS != 0, sentences) for sets in (found.typed[ids], found.letters[guesses])),
    )  # fmt: skip


def _share_elsewhere(wanted: Array, letters: Array, sentences: Array, places: Array) -> Array:
    """The share of each option's new characters that is in the letter sets of the sentence's other tokens.

    Someone who types č once has not left it out elsewhere, and someone who left it out once has done so again.
    """
    others = np.zeros(len(letters), np.int64)
    _unite_others(letters, sentences, others)
    return np.where(wanted == 0, -1, np.bitwise_count(wanted & others[places]) / np.bitwise_count(wanted).clip(1))


@inner
def _unite_others(bits: Array, runs: Array, others: Array) -> None:
    for row in range(1, len(bits)):
        if runs[row] == runs[row - 1]:
            others[row] = others[row - 1] | bits[row - 1]
    later = 0
    for row in range(len(bits) - 2, -1, -1):
        later = later | bits[row + 1] if runs[row] == runs[row + 1] else 0
        others[row] |= later
