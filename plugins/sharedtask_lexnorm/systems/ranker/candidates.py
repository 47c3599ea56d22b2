"""Each word's candidates, with the features that do not depend on its sentence."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sharedtask.toolkit import offsets_of

from .arrays import Array, Fingerprints, feature_table, fingerprints, owners, pack
from .differences import composition, differences, distance_features
from .edits import EditModel
from .lexicon import Lexicon, Listing
from .proposals import SOURCES, Words, propose
from .replacements import JOIN, Replacements, peel
from .rewriting import rewriting_costs
from .settings import FEATURES, PROPOSING, REWRITING, SEARCH
from .spelling import surprisals
from .tokens import PROTECTED, kind_of
from .trie import Trie, build_trie, look_up

ZIPF_OF_ONE_USE = 3
"""In training text, as if it had a million words."""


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
    zipf: Array
    prior: Array
    rough_score: Array
    """To be compared within a word."""
    features: Array
    only_suggested: Array


@dataclass
class CandidateGenerator:
    """All that training teaches about single words."""

    replacements: Replacements
    edits: EditModel
    vocabulary: Trie
    """The words of the normalized training text."""

    @classmethod
    def learn(cls, pairs: Counter[tuple[str, str]], lexicon: Lexicon, seed: int) -> "CandidateGenerator":
        spelled = []
        for raw, norm in pairs:
            is_short = max(len(raw), len(norm)) <= PROPOSING.longest_searched
            if is_short and (raw != norm or kind_of(raw) not in PROTECTED):
                spelled.append((raw.replace(JOIN, " "), norm))
        familiarity = _familiarity(lexicon.describe(pack([raw for raw, _ in spelled])))
        uses: Counter[str] = Counter()
        for (_, norm), count in pairs.items():
            for word in norm.split(" "):
                _, core, _ = peel(word)
                uses[core] += count
        zipf = ZIPF_OF_ONE_USE + np.log10(np.array(list(uses.values())))
        vocabulary = build_trie(list(uses), zipf, np.zeros(len(uses)))
        return cls(Replacements.learn(pairs), EditModel.learn(spelled, familiarity, seed), vocabulary)

    def candidates(
        self, texts: list[str], lexicon: Lexicon, spelling: Array, suggested: list[tuple[int, str]]
    ) -> Candidates:
        spaced = [text[: FEATURES.longest_described].replace(JOIN, " ") for text in texts]
        words = self._describe(texts, spaced, lexicon)
        found = propose(words, self.replacements, self.vocabulary, lexicon, spelling)
        for at, text in suggested:
            found[at].setdefault(text, 0)

        offsets = offsets_of([len(own) for own in found])
        candidates = [text for own in found for text in own]
        sources = np.array([bits for own in found for bits in own.values()], np.int64)
        firsts, word = offsets[:-1], owners(offsets)
        originals = firsts[word]
        keeps = originals == np.arange(len(originals))
        written = np.array([text[: FEATURES.longest_described] for text in candidates], object)
        written[firsts] = spaced
        targets = pack(written.tolist())
        prints = fingerprints(targets)

        in_training = self.replacements.describe(Fingerprints(*(column[word] for column in words.prints)), prints)
        costs, surprisal = rewriting_costs(words.lattice, word, targets), surprisals(spelling, targets)
        listed, trained = lexicon.describe(targets), look_up(self.vocabulary, targets)
        rarity = np.minimum(listed.rarity, trained.rarity)
        rough_score = -costs.total - SEARCH.cost_per_zipf * rarity - FEATURES.surprisal_weight * surprisal.total
        scores = feature_table(
            zipf=listed.zipf,
            zipf_in_training=trained.zipf,
            surprisal=surprisal.total,
            mean_surprisal=surprisal.mean,
            rewriting_cost=costs.total,
            rough_score=rough_score,
            noisy_channel=-costs.channel - np.log(10) * rarity,
        )
        difference, edits, letters = differences(targets, originals)
        features = feature_table(
            keeps=keeps,
            sources=(sources[:, None] >> np.array(SOURCES[1:])) & 1,  # the counts tell what was recalled
            in_training=in_training,
            listed=listed,
            zipf_in_training=trained.zipf,
            mean_surprisal=surprisal.mean,
            highest_surprisal=surprisal.highest,
            rewriting_costs=costs,
            gains_over_original=scores - scores[originals],
            difference=difference,
            distances=distance_features(written, np.diff(targets.offsets), originals),
            same_but_for_accents=prints.unaccented == prints.unaccented[originals],
            same_skeleton=prints.skeleton == prints.skeleton[originals],
        )
        characters, typed = composition(words.packed)
        word_features = feature_table(
            kind=words.kinds,
            length=np.diff(words.packed.offsets),
            times_seen=words.seen,
            share_kept=FEATURES.kept.ratio(words.kept, words.seen),
            times_skeleton_seen=words.alike,
            listed=words.listed,
            zipf_in_training=trained.zipf[firsts],
            mean_surprisal=surprisal.mean[firsts],
            highest_surprisal=surprisal.highest[firsts],
            cost_of_keeping=costs.total[firsts],
            characters=characters,
        )
        return Candidates(
            words=words,
            word_features=word_features,
            typed=typed,
            offsets=offsets,
            texts=np.array(candidates, object),
            prints=prints,
            edits=edits,
            letters=letters,
            zipf=listed.zipf,
            prior=np.log(in_training.times + FEATURES.unseen_uses + np.where(keeps, FEATURES.keeping_uses, 0)),
            rough_score=rough_score,
            features=features,
            only_suggested=sources == 0,
        )

    def _describe(self, texts: list[str], spaced: list[str], lexicon: Lexicon) -> Words:
        """`spaced` has the texts cut to length, and with spaces between the tokens of a merge."""
        packed, prints = pack(spaced), fingerprints(pack(texts))
        listed = lexicon.describe(packed)
        kinds = np.array([kind_of(text) for text in texts], np.int64)
        seen, kept, alike = self.replacements.uses(prints)
        lattice = self.edits.lattice(spaced, _familiarity(listed))
        return Words(texts, packed, prints, kinds, listed, seen, kept, alike, lattice)


def _familiarity(listed: Listing) -> Array:
    """A class for each word: its band of frequency, and whether a dictionary has it."""
    band = np.digitize(listed.zipf, REWRITING.zipf_bands)
    return np.where(listed.in_dictionary, band + len(REWRITING.zipf_bands) + 1, band)
