"""The whole normalizer: it chooses each token's words, then their capitals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from . import capitals, words
from .arrays import Array
from .capitals import CapitalOptions
from .cascade import Cascade, Columns, Shortlist, choose
from .draft import Draft
from .lexicon import Lexicon
from .restraint import Restraint, restrained
from .settings import Reranking
from .spelling import Grams
from .tokens import Tokens
from .words import Suggestions, WordOptions

Text = Sequence[Sequence[str]]


class AuxiliaryModel:
    """A further source of candidates, and of features for shortlisted options. This one has none."""

    reranking = Reranking()
    uses_all_threads = False
    suggestion_feature_count = 0
    """1 where it suggests words: their score."""
    shortlist_feature_count = 0

    def suggest(self, tokens: Tokens, lexicon: Lexicon) -> Suggestions | None:
        return None

    def word_features(self, tokens: Tokens, lexicon: Lexicon, shortlist: Shortlist) -> Array:
        return np.zeros((len(shortlist.rows), 0))

    def capital_features(self, draft: Draft, lexicon: Lexicon, shortlist: Shortlist) -> Array:
        return np.zeros((len(shortlist.rows), 0))


@dataclass
class Truecaser:
    """The part of the model that chooses capitals."""

    options: CapitalOptions
    cascade: Cascade


@dataclass
class Model:
    """All that the ranker has learned of one subset."""

    lexicon: Lexicon
    spelling: Grams
    words: WordOptions
    cascade: Cascade
    capitals: Truecaser | None
    """None where training never changes them."""
    restraint: Restraint | None = None
    is_first_format: bool = True
    """That format stores neither this nor `restraint`, and its cascades know fewer features."""

    def word_columns(self, auxiliary: AuxiliaryModel) -> Columns:
        features, keys = words.FIRST_COLUMNS if self.is_first_format else words.COLUMNS
        return Columns(features + auxiliary.suggestion_feature_count, keys)

    @property
    def capital_columns(self) -> Columns:
        return capitals.FIRST_COLUMNS if self.is_first_format else capitals.COLUMNS

    def normalize(
        self, text: Text, auxiliary: AuxiliaryModel, min_confidence: float, spare_edited: bool = True
    ) -> tuple[list[str], Array]:
        """Each token's normalization, and the probability that it is right."""
        lexicon = self.lexicon
        tokens = Tokens.of(text, lexicon)
        if not tokens.raw:
            return [], np.zeros(0)
        options = self.words.options(tokens, lexicon, self.spelling, auxiliary.suggest(tokens, lexicon))
        options = options.narrowed(self.word_columns(auxiliary))
        probabilities = self.cascade.probabilities(options, partial(auxiliary.word_features, tokens, lexicon))
        stays = np.zeros(len(tokens.raw))
        if self.restraint and spare_edited:
            stays = self.restraint.chance_to_stay(tokens, lexicon, options, probabilities)
        chosen, confidence = choose(tokens.lowered, options, restrained(options, probabilities, stays), min_confidence)

        draft = Draft.of(tokens, chosen, lexicon)
        written = draft.written
        if self.capitals:
            options = self.capitals.options.options(draft, tokens, lexicon).narrowed(self.capital_columns)
            extra = partial(auxiliary.capital_features, draft, lexicon)
            probabilities = self.capitals.cascade.probabilities(options, extra)
            probabilities = restrained(options, probabilities, stays[draft.tokens])
            written, confidence_in_capitals = choose(written, options, probabilities, min_confidence)
            np.multiply.at(confidence, draft.tokens, confidence_in_capitals)

        words_of_token: list[list[str]] = [[] for _ in chosen]
        for token, word in zip(draft.tokens.tolist(), written, strict=True):
            words_of_token[token].append(word)
        return [" ".join(own) for own in words_of_token], confidence
