"""The options for each token's lower-case normalization, with what its sentence says about them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from .arrays import (
    Array,
    combine,
    feature_table,
    fingerprints,
    hashes,
    kernel,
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
from .candidates import CandidateGenerator, Candidates
from .cascade import Columns, Options
from .counts import CountTable
from .differences import PLAIN_LETTERS
from .lexicon import Lexicon
from .merges import Merge, possible_merges
from .replacements import JOIN, replacements_in
from .settings import FEATURES
from .tokens import LOWER, UPPER, WORD, Tokens, number

COLUMNS = Columns(features=111, keys=10)
FIRST_COLUMNS = Columns(features=106, keys=10)
"""Those that a model of the first format knows."""
EDIT_KEY = 0
"""The column of `Options.keys` that is the same for the same change to any word."""
NO_RIVAL = -99
"""The rough score of the best change, where there is none."""
NO_GAIN = -9
"""The same for its gain in frequency."""
Suggestions = list[dict[str, float]]
"""Per token, words that an auxiliary model proposes for it, each with a score above 0."""
Labelled = tuple[Tokens, list[str]]
"""Tokens, and their gold in lower case."""


@dataclass
class WordOptions:
    """What makes the options for a text's words, and their features."""

    generator: CandidateGenerator
    bigrams: CountTable
    """Uses of each word and each two in a row in the normalized training text. Hash 0 is a sentence's edge."""
    size: int
    """How many words that text has."""

    @classmethod
    def learn(cls, parts: list[Labelled], lexicon: Lexicon, seed: int) -> "WordOptions":
        pairs: Counter[tuple[str, str]] = Counter()
        grams = []
        for tokens, gold in parts:
            pairs.update(replacements_in(tokens, gold))
            prints, sentences = fingerprints(pack(gold)), tokens.sentences
            before, after = shifted(prints.last, sentences, -1), shifted(prints.first, sentences, 1)
            ends = after == 0
            grams += [prints.first, after[ends], combine(before, prints.first), combine(prints.last, after)[ends]]
        generator = CandidateGenerator.learn(pairs, lexicon, seed)
        return cls(generator, CountTable.of(np.concatenate(grams)), pairs.total())

    def options(self, tokens: Tokens, lexicon: Lexicon, spelling: Array, suggested: Suggestions | None) -> Options:
        sentences = tokens.sentences
        merges = possible_merges(tokens, self.generator.replacements, lexicon)
        joined = [JOIN.join(tokens.lowered[at : at + span]) for at, span in merges]
        words, numbers = number(tokens.lowered + joined)
        ids = numbers[: len(tokens.raw)]
        further = [(word, text) for word, texts in zip(ids.tolist(), suggested or [], strict=False) for text in texts]
        found = self.generator.candidates(words, lexicon, spelling, further)

        # From here on, `rows` has each option's row in `found`.
        rows, places, spans = _spread(found, numbers, merges)
        suggestion_scores = np.zeros((len(rows), 0))
        if suggested is not None:
            scores = np.array([suggested[at].get(text, 0) for at, text in zip(places, found.texts[rows], strict=True)])
            # What was proposed for a word in one sentence is no option in another.
            fitting = (scores > 0) | ~found.only_suggested[rows]
            rows, places, spans, suggestion_scores = rows[fitting], places[fitting], spans[fitting], scores[fitting]
        originals = found.offsets[ids[places]]
        keeps = rows == originals
        tails = places + spans - 1

        guesses = _guesses(found)[ids]
        before = shifted(found.prints.last[guesses], sentences, -1)[places]
        after = shifted(found.prints.first[guesses], sentences, 1)[tails]
        fit = feature_table(
            with_word_before=self._bigram_features(before, found.prints.first[rows]),
            with_word_after=self._bigram_features(found.prints.last[rows], after),
        )
        rough_score, original_score = found.rough_score[rows], found.rough_score[originals]
        best_change = per_run(np.maximum, np.where(keeps, NO_RIVAL, rough_score), places)
        features = feature_table(
            of_candidate=found.features[rows],
            of_word=found.word_features[ids[places]],
            rank=ranks(rough_score, places),
            behind_best=rough_score - np.maximum(best_change, original_score),
            gain_of_best_change=best_change - original_score,
            span=spans,
            fit=fit,
            gain_in_fit=fit - fit[keeps][np.cumsum(keeps) - 1],
            of_token=_token_features(tokens, found, ids, guesses)[places],
            typed_elsewhere=_share_elsewhere(found.letters[rows], found.typed[ids], sentences, places),
            restored_elsewhere=_share_elsewhere(found.letters[rows], found.letters[guesses], sentences, places),
            suggestion_score=suggestion_scores,
            rivals=_rival_features(found, rows, originals, places),
        )

        text, edit = found.prints.exact[rows], found.edits[rows]
        change = combine(found.prints.exact[originals], text)
        ending = hashes([word[-2:] for word in words])[ids]
        keys = key_table(
            edit=edit,
            edit_and_ending=combine(edit, ending[places]),
            edit_and_word_before=combine(edit, before),
            edit_and_word_after=combine(edit, after),
            change_and_word_before=combine(change, before),
            change_and_word_after=combine(change, after),
            change_and_shape=combine(change, tokens.shapes[places]),
            change_and_ending_before=combine(change, shifted(ending, sentences, -1)[places]),
            change_and_ending_after=combine(change, shifted(ending, sentences, 1)[places]),
            text_or_merged_word=np.where(spans > 1, combine(edit, found.words.prints.exact[ids[tails]]), text),
        )
        return Options(places, sentences[places], found.texts[rows], spans, keeps, found.prior[rows], features, keys)

    def _bigram_features(self, first: Array, second: Array) -> Array:
        together = self.bigrams.get(combine(first, second))
        by_chance = self.bigrams.get(first) * self.bigrams.get(second) / max(self.size, 1)
        return feature_table(
            log_count=np.log1p(together),
            mutual_information=np.log(FEATURES.bigram.ratio(together, by_chance)),
        )


def _guesses(found: Candidates) -> Array:
    """Each word's likeliest candidate by a rule of thumb, which stands for it as a neighbour."""
    scores = found.rough_score + FEATURES.prior_weight * found.prior.clip(0)
    scores[found.only_suggested] = -np.inf
    return np.flatnonzero(ranks(scores, owners(found.offsets)) == 0)


def _spread(found: Candidates, ids: Array, merges: list[Merge]) -> tuple[Array, Array, Array]:
    """The candidate, place and span of each option. `ids` has the word of each token, then of each merge."""
    size = len(ids) - len(merges)
    places = np.array([*range(size), *(merge.at for merge in merges)], np.int64)
    spans = np.ones(len(ids), np.int64)
    spans[size:] = [merge.span for merge in merges]
    # A word's first candidate is itself, which is no option for a merge.
    starts = found.offsets[ids] + (spans > 1)
    counts = found.offsets[ids + 1] - starts
    has_no_choice = np.bincount(places, counts)[places] == 1
    counts[has_no_choice] = 0
    order = np.argsort(places, kind="stable")
    entries = np.repeat(order, counts[order])
    return ranges(starts[order], counts[order]), places[entries], spans[entries]


def _rival_features(found: Candidates, rows: Array, originals: Array, places: Array) -> Array:
    """Per option, how strong the changes at its place are. Each is scored by itself, and would not know otherwise."""
    gain, prints = found.zipf[rows] - found.zipf[originals], found.prints

    def best(values: Array, among: Array | bool = True) -> Array:
        return per_run(np.maximum, np.where(among & (rows != originals), values, NO_GAIN), places)

    return feature_table(
        best_gain_by_accents=best(gain, prints.unaccented[rows] == prints.unaccented[originals]),
        best_gain_by_skeleton=best(gain, prints.skeleton[rows] == prints.skeleton[originals]),
        behind_commonest=gain - best(gain),
        best_prior=best(found.prior[rows]),
        options=per_run(np.add, np.ones(len(rows)), places),
    )


def _token_features(tokens: Tokens, found: Candidates, ids: Array, guesses: Array) -> Array:
    """Per token: where it stands, what its neighbours are like, and how the rest of its sentence is written."""
    sentences, words, shapes = tokens.sentences, found.words, tokens.shapes
    kind, zipf, english = words.kinds[ids], words.listed.zipf[ids], words.listed.english_zipf[ids]
    is_word, at = kind == WORD, np.arange(len(ids))
    kept_in_training = FEATURES.kept.ratio(words.kept[ids], words.seen[ids])

    def neighbour(by: int) -> Array:
        return feature_table(
            kind=shifted(kind, sentences, by, outside=-1),
            zipf=shifted(zipf, sentences, by, outside=-1),
            englishness=shifted(english - zipf, sentences, by, outside=-1),
            shape=shifted(shapes, sentences, by, outside=-1),
        )

    return feature_table(
        shape=shapes,
        tokens_before=at - tokens.offsets[sentences],
        tokens_after=tokens.offsets[sentences + 1] - 1 - at,
        previous=neighbour(-1),
        next=neighbour(1),
        others_changed=mean_of_others(guesses != found.offsets[ids], sentences),
        others_unknown=mean_of_others(is_word & (zipf == 0), sentences),
        others_english=mean_of_others(english > zipf, sentences),
        others_in_lower_case=mean_of_others(shapes == LOWER, sentences),
        others_in_capitals=mean_of_others(shapes == UPPER, sentences),
        others_standard=mean_of_others(np.where(is_word, kept_in_training, 0), sentences),
        others_language=mean_of_others(words.listed.language_contrast[ids], sentences),
        others_typed_with_accents=sum_of_others(found.typed[ids] >> PLAIN_LETTERS != 0, sentences),
        others_given_accents=sum_of_others(found.letters[guesses] >> PLAIN_LETTERS != 0, sentences),
    )


def _share_elsewhere(wanted: Array, letters: Array, sentences: Array, places: Array) -> Array:
    """The share of each option's new characters that is in the letter sets of the sentence's other tokens.

    Someone who types č once has not left it out elsewhere, and someone who left it out once has done so again.
    """
    others = np.zeros(len(letters), np.int64)
    _unite_others(letters, sentences, others)
    share = np.bitwise_count(wanted & others[places]) / np.bitwise_count(wanted).clip(1)
    return np.where(wanted == 0, -1, share)


@kernel
def _unite_others(bits: Array, runs: Array, others: Array) -> None:
    for row in range(1, len(bits)):
        if runs[row] == runs[row - 1]:
            others[row] = others[row - 1] | bits[row - 1]
    later = 0
    for row in range(len(bits) - 2, -1, -1):
        later = later | bits[row + 1] if runs[row] == runs[row + 1] else 0
        others[row] |= later
