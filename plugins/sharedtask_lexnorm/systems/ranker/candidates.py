"""What speaks for each candidate of a word, whatever the sentence."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA, LCSseq

from sharedtask import offsets_of

from .arrays import (
    SPACE,
    Array,
    Fingerprints,
    Packed,
    compiled,
    fingerprints,
    hash_step,
    inlined,
    owners,
    pack,
    table,
)
from .edits import EditModel
from .lexicon import Lexicon
from .memory import JOIN, Memory, peel
from .neighbours import is_vowel
from .proposals import LONGEST_SEARCHED, SOURCES, Words, propose
from .search import CHANNEL, COST, COST_PER_ZIPF, rewriting_costs
from .spelling import strangeness
from .tokens import PROTECTED, kind_of
from .trie import IN_CAPITALIZED, IN_LOWER, RARITY, ZIPF, Trie, build_trie, look_up

LONGEST_DESCRIBED = 200
"""Features see no more of a token than this, so that a huge one cannot stall them."""
PLAIN_LETTERS = 26
"""The first bits of a letter set are a to z; all other characters share the rest."""


class Candidates(NamedTuple):
    """The candidates of word n are the rows from `offsets[n]`, and the first of them is the word itself."""

    words: Words
    word_features: Array
    typed: Array
    """Per word, the set of its characters."""
    offsets: Array
    texts: Array
    prints: Fingerprints
    edits: Array
    """A hash of the part that differs, the same for the same change to another word."""
    letters: Array
    """The set of the characters that the candidate brings in."""
    prior: Array
    promise: Array
    """A rough score, to be compared within a word."""
    features: Array
    only_suggested: Array


@dataclass
class Knowledge:
    """All that training teaches about single words."""

    memory: Memory
    edits: EditModel
    vocabulary: Trie

    @classmethod
    def learn(cls, pairs: Counter[tuple[str, str]], lexicon: Lexicon, seed: int) -> "Knowledge":
        spelled = [
            (raw.replace(JOIN, " "), norm)
            for raw, norm in pairs
            if max(len(raw), len(norm)) <= LONGEST_SEARCHED and (raw != norm or kind_of(raw) not in PROTECTED)
        ]
        familiarity = _familiarity(lexicon.describe(pack([raw for raw, _ in spelled])))
        uses: Counter[str] = Counter()
        for (_, norm), count in pairs.items():
            for word in norm.split(" "):
                uses[peel(word)[1]] += count
        vocabulary = build_trie(list(uses), 3 + np.log10(np.array(list(uses.values()))), np.zeros(len(uses)))
        return cls(Memory.learn(pairs), EditModel.learn(spelled, familiarity, seed), vocabulary)

    def candidates(
        self, texts: list[str], lexicon: Lexicon, spelling: Array, suggested: list[tuple[int, str]]
    ) -> Candidates:
        spaced = [text[:LONGEST_DESCRIBED].replace(JOIN, " ") for text in texts]
        packed, prints = pack(spaced), fingerprints(pack(texts))
        listed, (seen, kept, alike) = lexicon.describe(packed), self.memory.uses(prints)
        lattice = self.edits.lattice(spaced, _familiarity(listed))
        kinds = np.array([kind_of(text) for text in texts], np.int64)
        words = Words(texts, packed, prints, kinds, listed, seen, kept, lattice)
        found = propose(words, self.memory, self.vocabulary, lexicon, spelling)
        for at, text in suggested:
            found[at].setdefault(text, 0)

        offsets = offsets_of(np.array([len(options) for options in found], np.int64))
        candidates = [text for options in found for text in options]
        sources = np.array([bits for options in found for bits in options.values()], np.int64)
        first, word = offsets[:-1], owners(offsets)
        own = first[word]
        keeps = own == np.arange(len(own))
        written = np.array([text[:LONGEST_DESCRIBED] for text in candidates], object)
        written[first] = spaced
        targets = pack(written.tolist())
        target_prints = fingerprints(targets)

        remembered = self.memory.describe(Fingerprints(*(column[word] for column in prints)), target_prints)
        costs, strange = rewriting_costs(lattice, word, targets), strangeness(spelling, targets)
        known = lexicon.describe(targets)
        trained_zipf, trained_rarity = look_up(self.vocabulary, targets)[:, [ZIPF, RARITY]].T
        rarity = np.minimum(known[:, RARITY], trained_rarity)
        promise = -costs[:, COST] - COST_PER_ZIPF * rarity - 0.2 * strange[:, 0]
        noisy_channel = -costs[:, CHANNEL] - np.log(10) * rarity
        merits = table(known[:, ZIPF], trained_zipf, strange[:, :2], costs[:, COST], promise, noisy_channel)
        difference, edits, letters = _differences(targets, own)
        features = table(
            keeps, sources[:, None] >> np.array(SOURCES[1:]) & 1, remembered, known, trained_zipf, strange[:, 1:],
            costs, merits - merits[own], difference, _distances(written, np.diff(targets.offsets), own),
            *(column == column[own] for column in (target_prints.unaccented, target_prints.skeleton)),
        )  # fmt: skip
        composition, typed = _composition(packed)
        word_features = table(
            kinds, np.diff(packed.offsets), seen, (kept + 0.5) / (seen + 1), alike, listed, trained_zipf[first],
            strange[first, 1:], costs[first, COST], composition,
        )  # fmt: skip
        prior = np.log(remembered[:, 0] + 0.02 + 0.5 * keeps)
        return Candidates(
            words, word_features, typed, offsets, np.array(candidates, object), target_prints, edits, letters, prior,
            promise, features, sources == 0,
        )  # fmt: skip


def _familiarity(listed: Array) -> Array:
    in_dictionary = np.maximum(listed[:, IN_LOWER], listed[:, IN_CAPITALIZED])
    return np.asarray(np.digitize(listed[:, ZIPF], [0.1, 2.5, 4]) + 4 * in_dictionary, np.int64)


def _distances(texts: Array, lengths: Array, originals: Array) -> Array:
    old, new = texts[originals].tolist(), texts.tolist()
    distance = process.cpdist(old, new, scorer=OSA.distance, dtype=np.int32)
    common = process.cpdist(old, new, scorer=LCSseq.similarity, dtype=np.int32)
    before = lengths[originals]
    return table(
        distance, distance / np.maximum(lengths, before).clip(1), lengths - common, before - common, lengths - before
    )


@inlined
def _letter_bit(code: int) -> int:
    return 1 << (code - 97 if 97 <= code <= 122 else PLAIN_LETTERS + code % (63 - PLAIN_LETTERS))


@compiled
def _composition(words: Packed) -> tuple[Array, Array]:
    """Per word: its longest run of one character, and how many are accented and are no letters; and its letter set."""
    counts, typed = np.zeros((len(words.offsets) - 1, 3), np.float32), np.zeros(len(words.offsets) - 1, np.int64)
    for word in range(len(counts)):
        run = 0
        for at in range(words.offsets[word], words.offsets[word + 1]):
            run = run + 1 if run and words.codes[at] == words.codes[at - 1] else 1
            counts[word, 0] = max(counts[word, 0], run)
            counts[word, 1] += words.bases[at] > 0 and words.codes[at] > 127
            counts[word, 2] += words.bases[at] == 0
            typed[word] |= _letter_bit(words.codes[at]) if words.bases[at] else 0
    return counts, typed


@compiled
def _differences(texts: Packed, originals: Array) -> tuple[Array, Array, Array]:
    """Per text, five features, `Candidates.edits` and `Candidates.letters`.

    The features are the lengths of the start and the end that it shares with its original, and the spaces, accents
    and consonants that it adds.
    """
    sizes = np.zeros((len(originals), 5), np.float32)
    edits, letters, codes = np.zeros(len(originals), np.int64), np.zeros(len(originals), np.int64), texts.codes
    for text in range(len(originals)):
        old, old_end = texts.offsets[originals[text]], texts.offsets[originals[text] + 1]
        new, new_end = texts.offsets[text], texts.offsets[text + 1]
        while old < old_end and new < new_end and codes[old] == codes[new]:
            old, new, sizes[text, 0] = old + 1, new + 1, sizes[text, 0] + 1
        while old < old_end and new < new_end and codes[old_end - 1] == codes[new_end - 1]:
            old_end, new_end, sizes[text, 1] = old_end - 1, new_end - 1, sizes[text, 1] + 1
        edit, had = 2 * (sizes[text, 0] == 0) + (sizes[text, 1] == 0), 0
        for at in range(old, old_end):
            edit, had = hash_step(edit, codes[at]), had | _letter_bit(codes[at])
            sizes[text, 3] -= codes[at] > 127
            sizes[text, 4] -= not is_vowel(texts.bases[at])
        for at in range(new, new_end):
            edit = hash_step(edit, -codes[at])
            letters[text] |= _letter_bit(codes[at]) & ~had
            sizes[text, 2] += codes[at] == SPACE
            sizes[text, 3] += codes[at] > 127
            sizes[text, 4] += not is_vowel(texts.bases[at])
        edits[text] = edit if originals[text] != text else 0
    return sizes, edits, letters
