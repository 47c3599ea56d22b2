"""The options for each normalized word's capitals."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sharedtask.toolkit import offsets_of

from .arrays import (
    VOWELS,
    Array,
    combine,
    feature_table,
    hashes,
    key_table,
    mean_of_others,
    owners,
    pack,
    per_run,
    ranges,
    ranks,
    shifted,
    sum_of_others,
)
from .cascade import Columns, Options
from .draft import OTHER_WORD, SENTENCE_END, SYMBOL, Draft, title, upper
from .lexicon import Lexicon, straightened
from .settings import FEATURES, PROPOSING, TRAINING
from .tokens import CASELESS, INITIAL, LOWER, PROTECTED, SYMBOLS, TITLE, UPPER, WORD, Tokens, number, shape_of

COLUMNS = Columns(features=51, keys=17)
FIRST_COLUMNS = Columns(features=42, keys=11)
"""Those that a model of the first format knows."""
UNLISTED, ONLY_LOWER, ONLY_CAPITALIZED, BOTH = range(4)
"""How the dictionary writes a word."""


class _Traits(NamedTuple):
    """Per word of a draft."""

    shape: Array
    """Of its capitals so far."""
    opening: Array
    dictionary_case: Array
    zipf: Array
    word: Array
    """A hash, as are the next two."""
    ending: Array
    stem: Array


@dataclass
class CapitalOptions:
    """What makes the options for a draft's capitals, and their features."""

    forms: dict[str, dict[str, int]]
    """Per word, how training writes it, leaving out the capital that starts a sentence."""
    open_kinds: list[int]
    """The protected kinds whose capitals training changes."""

    @classmethod
    def learn(cls, parts: list[tuple[Draft, list[str]]]) -> "CapitalOptions":
        uses: Counter[tuple[str, str, bool]] = Counter()
        changes: dict[int, list[bool]] = defaultdict(list)
        for draft, gold in parts:
            uses.update(zip(draft.words, gold, (draft.openings() > SENTENCE_END).tolist(), strict=True))
            for at in np.flatnonzero(np.isin(draft.kinds, PROTECTED)).tolist():
                changes[int(draft.kinds[at])].append(gold[at] != draft.written[at])
        forms: dict[str, dict[str, int]] = defaultdict(dict)
        for (word, form, is_inside), count in uses.items():
            if is_inside or shape_of(form) != TITLE:
                forms[word][form] = forms[word].get(form, 0) + count
        open_kinds = [kind for kind, changed in changes.items() if np.mean(changed) > TRAINING.least_changed_share]
        return cls(dict(forms), open_kinds)

    def options(self, draft: Draft, tokens: Tokens, lexicon: Lexicon) -> Options:
        # Variants are made once for each distinct written word.
        _, ids = number(draft.written)
        firsts, kinds = np.unique(ids, return_index=True)[1].tolist(), draft.kinds.tolist()
        words = [draft.words[at] for at in firsts]
        variants = [self._variants(draft.words[at], draft.written[at], draft.dotted[at], kinds[at]) for at in firsts]
        texts = [form for forms in variants for form in forms]
        shapes = np.array([shape_of(form) for form in texts], np.int64)
        uses = np.array([count for forms in variants for count in forms.values()], np.int64)
        sizes = np.array([len(forms) for forms in variants], np.int64)

        starts, counts = offsets_of(sizes)[ids], np.where(sizes > 1, sizes, 0)[ids]
        rows, places = ranges(starts, counts), np.repeat(np.arange(len(ids)), counts)
        keeps = rows == starts[places]
        uses_of_word = per_run(np.add, uses[rows], places)

        listed = lexicon.describe(pack(words))
        traits = _Traits(
            shape=shapes[starts],
            opening=draft.openings(),
            dictionary_case=(ONLY_LOWER * listed.in_lower + ONLY_CAPITALIZED * listed.in_capitalized)[ids],
            zipf=listed.zipf[ids],
            word=hashes(words)[ids],
            ending=hashes([word[-3:] for word in words])[ids],
            stem=hashes([word[:5] for word in words])[ids],
        )
        of_word = feature_table(
            length=np.array([len(word) for word in words])[ids],
            raw_shape=tokens.shapes[draft.tokens],
            listed=feature_table(listed=listed)[ids],
            context=_context_features(draft, traits),
            parts=_part_features(words, lexicon)[ids],
        )
        features = feature_table(
            keeps=keeps,
            shape=shapes[rows],
            uses_of_form=uses[rows],
            uses_of_word=uses_of_word,
            share_of_form=FEATURES.form.ratio(uses[rows], uses_of_word),
            of_word=of_word[places],
        )
        return Options(
            places=places,
            sentences=draft.sentences[places],
            texts=np.array(texts, object)[rows],
            spans=np.ones(len(rows), np.int64),
            keeps=keeps,
            prior=np.log(FEATURES.unseen_uses + keeps),
            features=features,
            keys=combine(_context_keys(draft, traits)[places], shapes[rows, None]),
        )

    def _variants(self, word: str, written: str, dotted: bool, kind: int) -> dict[str, int]:
        """The ways to write a word, the present one first, each with its uses in training."""
        if kind in PROTECTED and kind not in self.open_kinds:
            return {written: 0}
        variants = {written: 0, word: 0, title(word, dotted): 0}
        if "-" in word:
            variants["-".join(title(part, dotted) for part in word.split("-"))] = 0
        if len(word) <= PROPOSING.longest_acronym and word not in self.forms:
            variants[upper(word, dotted)] = 0
        variants |= self.forms.get(word, {})
        if straightened(written) == written:
            return variants
        # Words are known with a straight apostrophe, and the writer's own stays.
        return {written: 0} | {form.replace("'", "’"): uses for form, uses in variants.items()}


def _context_keys(draft: Draft, traits: _Traits) -> Array:
    sentences = draft.sentences
    shape, opening, dictionary_case, _, word, ending, stem = traits
    before, after = shifted(word, sentences, -1), shifted(word, sentences, 1)
    situation = combine(shape, np.minimum(opening, SYMBOL))
    # One mention or number stands for all.
    general = np.where(np.isin(draft.kinds, (WORD, SYMBOLS)), word, draft.kinds)

    def nearby(values: Array, by: int) -> Array:
        return shifted(values, sentences, by, outside=-1)

    return key_table(
        shape_and_opening=combine(shape, opening),
        word_inside_sentence=combine(word, opening > SENTENCE_END),
        bigram_before=combine(before, word),
        bigram_after=combine(word, after),
        situation_and_word=combine(situation, word),
        situation_and_ending=combine(situation, ending),
        situation_and_dictionary=combine(situation, dictionary_case),
        shape_and_word_before=combine(shape, before),
        shape_and_word_after=combine(shape, after),
        dictionary_and_word_before=combine(shape, dictionary_case, before),
        dictionary_and_ending_before=combine(shape, dictionary_case, shifted(ending, sentences, -1)),
        situation_and_general_before=combine(situation, nearby(general, -1)),
        shape_and_two_before=combine(shape, nearby(general, -1), nearby(draft.kinds, -2), nearby(shape, -2)),
        shape_and_stem=combine(shape, stem, opening > SENTENCE_END),
        dictionary_and_shapes_around=combine(shape, dictionary_case, nearby(shape, -1), nearby(shape, 1)),
        dictionary_and_two_before=combine(shape, dictionary_case, nearby(general, -2)),
        dictionary_and_word_after=combine(shape, dictionary_case, nearby(general, 1)),
    )


def _part_features(words: list[str], lexicon: Lexicon) -> Array:
    """Per word, its letters and how the dictionary writes its parts: names take endings, and nouns end compounds."""
    sizes = range(FEATURES.shortest_part, FEATURES.longest_part + 1)
    cuts = [(at, size) for at, word in enumerate(words) for size in sizes if size < len(word)]
    owner, length = np.array(cuts, np.int64).reshape(-1, 2).T

    def longest_listed(parts: list[str]) -> Array:
        listed = lexicon.describe(pack(parts))
        of_parts = feature_table(capital=listed.in_capitalized - listed.in_lower, length=length, zipf=listed.zipf)
        longest = listed.in_dictionary & (ranks(length * listed.in_dictionary, owner) == 0)
        of_words = np.zeros((len(words), of_parts.shape[1]), np.float32)
        of_words[owner[longest]] = of_parts[longest]
        return of_words

    packed = pack(words)
    vowels = np.bincount(owners(packed.offsets), np.isin(packed.bases, VOWELS), len(words))
    return feature_table(
        start=longest_listed([words[at][:size] for at, size in cuts]),
        end=longest_listed([words[at][-size:] for at, size in cuts]),
        has_apostrophe=np.array(["'" in word for word in words], bool),
        only_letters=np.array([word.isalpha() for word in words], bool),
        share_of_vowels=vowels / np.diff(packed.offsets).clip(1),
    )


def _context_features(draft: Draft, traits: _Traits) -> Array:
    """Per word: where it stands, how its neighbours are written, and the writer's habits in the other words."""
    sentences, kinds = draft.sentences, draft.kinds
    shape, opening, dictionary_case, zipf, *_ = traits
    has_capital = np.isin(shape, (TITLE, INITIAL)) & (kinds == WORD)
    has_case = (shape != CASELESS) & (kinds == WORD)
    needs_capital = has_case & ((dictionary_case == ONLY_CAPITALIZED) | (opening <= SENTENCE_END))
    needs_none = has_case & (dictionary_case == ONLY_LOWER) & (opening == OTHER_WORD)
    words_before = np.arange(len(kinds)) - np.searchsorted(sentences, sentences)

    def nearby(values: Array, by: int) -> Array:
        return shifted(values, sentences, by, outside=-1)

    def neighbour(by: int) -> Array:
        return feature_table(
            shape=nearby(shape, by),
            kind=nearby(kinds, by),
            dictionary_case=nearby(dictionary_case, by),
            zipf=nearby(zipf, by),
        )

    def share_with_capital(among: Array) -> Array:
        capitals, others = sum_of_others(among & has_capital, sentences), sum_of_others(among, sentences)
        return np.asarray(FEATURES.capitals_in_sentence.ratio(capitals, others))

    return feature_table(
        shape=shape,
        changed=draft.changed,
        continues_token=nearby(draft.tokens, -1) == draft.tokens,
        kind=kinds,
        opening=opening,
        words_before=words_before,
        words_after=sum_of_others(np.ones(len(kinds)), sentences) - words_before,
        previous=neighbour(-1),
        next=neighbour(1),
        shape_two_before=nearby(shape, -2),
        shape_two_after=nearby(shape, 2),
        opening_before=nearby(opening, -1),
        opening_two_after=nearby(opening, 2),
        others_with_capital=mean_of_others(has_capital, sentences),
        others_in_capitals=mean_of_others(shape == UPPER, sentences),
        others_in_lower_case=mean_of_others(shape == LOWER, sentences),
        others_changed=mean_of_others(draft.changed, sentences),
        needed_capitals_written=share_with_capital(needs_capital),
        needless_capitals_written=share_with_capital(needs_none),
    )
