"""Leaving edited text and names alone. Corpora of tweets show too little of either for the cascades to learn it."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .arrays import Array, mean_of_others, pack, per_run, shifted, sum_of_others
from .cascade import Options
from .lexicon import Lexicon
from .settings import RESTRAINING
from .tokens import CASELESS, INITIAL, LOWER, MIXED, NUMBER, PROTECTED, TITLE, UPPER, WORD, Tokens, kind_of, number

NEAT_END = re.compile(r"[^.!?\s]\s?[.!?:;][\s\"'”’»)\]]*$")
OPERATORS = frozenset("=<>≤≥≈±×")


@dataclass
class Restraint:
    """What training says of the text that needs normalizing, against which edited text stands out."""

    neat_share: float
    """Of the sentences."""
    has_capitals: bool

    @classmethod
    def learn(cls, tokens: Tokens) -> "Restraint":
        has_capitals = np.isin(tokens.shapes, (TITLE, INITIAL, UPPER)).mean() > RESTRAINING.least_capitals
        return cls(float(_are_neat(tokens, _kinds(tokens)).mean()), bool(has_capitals))

    def chance_to_stay(self, tokens: Tokens, lexicon: Lexicon, options: Options, probabilities: Array) -> Array:
        """Per token, the probability that it is not the cascades' to change."""
        change = np.bincount(options.places, probabilities * ~options.keeps, len(tokens.raw))
        kinds = _kinds(tokens)
        is_name, is_acronym = _names(tokens, kinds)
        is_variable = _variables(tokens, kinds)

        words, ids = number(tokens.lowered)
        is_long = np.array([len(word) >= RESTRAINING.shortest_proper_word for word in words])
        is_listed = (lexicon.describe(pack(words)).in_dictionary & is_long)[ids]
        is_proper = is_listed | is_name | is_acronym | is_variable | (kinds == NUMBER)

        stays = is_variable
        if not self.has_capitals:
            # Amid other changes, a word in capitals is as likely slang.
            amid_changes = sum_of_others((change > 0.5) & ~is_proper, tokens.sentences) > 0
            stays = stays | is_name | (is_acronym & ~amid_changes)
        return np.where(stays, 1, self._chance_of_edited(tokens, kinds, is_proper, change))

    def _chance_of_edited(self, tokens: Tokens, kinds: Array, is_proper: Array, change: Array) -> Array:
        if self.neat_share > RESTRAINING.most_neat_share:
            return np.zeros(len(kinds))
        # Each likely change speaks against edited text, but one to a proper word can well be a mistake.
        least = np.where(is_proper, RESTRAINING.least_proper_kept, RESTRAINING.least_kept)
        evidence = np.log(np.maximum(1 - change, least)) + RESTRAINING.per_word * (kinds == WORD)
        prior = np.log(RESTRAINING.edited_share / max(self.neat_share, RESTRAINING.least_neat_share))
        sentences = tokens.sentences
        log_odds = prior + per_run(np.add, evidence, sentences) - RESTRAINING.misspelling * ~is_proper
        return np.asarray(_are_neat(tokens, kinds)[sentences] / (1 + np.exp(-log_odds.clip(-30, 30))))


def restrained(options: Options, probabilities: Array, chance_to_stay: Array) -> Array:
    """The options' probabilities, given each place's chance of staying whatever they are."""
    stays = np.maximum(chance_to_stay[options.places], chance_to_stay[options.places + options.spans - 1])
    return np.asarray((1 - stays) * probabilities + chance_to_stay[options.places] * options.keeps)


def _kinds(tokens: Tokens) -> Array:
    words, ids = number(tokens.lowered)
    return np.array([kind_of(word) for word in words], np.int64)[ids]


def _are_neat(tokens: Tokens, kinds: Array) -> Array:
    """Per sentence, whether it starts with a capital or a number, ends with one mark and has nothing of a tweet."""
    neat = np.zeros(len(tokens.offsets) - 1, bool)
    shapes, kind_list = tokens.shapes.tolist(), kinds.tolist()
    for sentence, (start, end) in enumerate(pairwise(tokens.offsets.tolist())):
        first = next((at for at in range(start, end) if kind_list[at] in (WORD, NUMBER)), None)
        if first is not None and (kind_list[first] == NUMBER or shapes[first] not in (LOWER, CASELESS)):
            ending = " ".join(token[-8:] for token in tokens.raw[max(end - 4, start) : end])
            neat[sentence] = bool(NEAT_END.search(ending))
    neat[tokens.sentences[np.isin(kinds, PROTECTED)]] = False
    return neat


def _names(tokens: Tokens, kinds: Array) -> tuple[Array, Array]:
    """The tokens whose capitals mark a name, and those whose capitals mark an acronym."""
    shapes, sentences = tokens.shapes, tokens.sentences
    follows_word = shifted((kinds == WORD) | (np.array(tokens.raw, object) == ","), sentences, -1, outside=False)
    is_inside_name = follows_word | (shifted(shapes, sentences, 1) == TITLE)
    is_shouted = mean_of_others(shapes == UPPER, sentences) > mean_of_others(shapes == LOWER, sentences)
    return np.isin(shapes, (TITLE, MIXED)) & is_inside_name, (shapes == UPPER) & ~is_shouted


def _variables(tokens: Tokens, kinds: Array) -> Array:
    """Letters that are compared with a number."""
    sentences = tokens.sentences
    is_letter = np.array([len(token) == 1 for token in tokens.raw])
    is_operator = np.array([token in OPERATORS for token in tokens.raw])
    return np.asarray(is_letter & shifted(is_operator, sentences, 1, False) & (shifted(kinds, sentences, 2) == NUMBER))
