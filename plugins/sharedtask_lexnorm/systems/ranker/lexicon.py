"""What the outside word lists know: frequencies from wordfreq, inflected forms and their capitals from simplemma."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from .arrays import Array, Packed, pack
from .neighbours import Expansions
from .settings import PROPOSING
from .trie import CAPITALIZED, LOWER, UPPER, Entries, Trie, build_trie, look_up

FREQUENCY_CODES = {"bs": "sh", "hr": "sh", "sr": "sh", "no": "nb", "tl": "fil"}
DICTIONARY_CODES = {"bs": "hbs", "hr": "hbs", "sr": "hbs", "sh": "hbs", "no": "nb", "fil": "tl"}
DOTLESS_LANGUAGES = ("tr", "az")
"""Where Unicode pairs I with ı, and İ with i."""


class Listing(NamedTuple):
    """What all the word lists say of each text: the fields of `Entries`, and two that compare languages."""

    zipf: Array
    rarity: Array
    in_lower: Array
    in_capitalized: Array
    in_upper: Array
    unknown_tail: Array
    after_stem: Array
    stem_zipf: Array
    language_contrast: Array
    """Its frequency in the text's first language, less that in its last."""
    english_zipf: Array

    @property
    def in_dictionary(self) -> Array:
        return np.asarray((self.in_lower > 0) | (self.in_capitalized > 0))


def lower(text: str) -> str:
    # str.lower alone turns İ into two characters.
    return text.replace("İ", "i").lower()


def straightened(text: str) -> str:
    """With the apostrophe that the word lists have, in place of the typographer's."""
    return text.replace("’", "'")


def _frequencies(language: str, size: str) -> dict[str, float]:
    """Zipf values, commonest word first. The tables are read directly, which needs no tokenizer."""
    import wordfreq

    path = wordfreq.available_languages(size).get(FREQUENCY_CODES.get(language, language))
    bands = wordfreq.read_cBpack(path) if path else []
    return {word: 9 - centibels / 100 for centibels, band in enumerate(bands) for word in band}


def _dictionary(language: str) -> list[str]:
    from simplemma.strategies import DefaultDictionaryFactory

    try:
        return list(DefaultDictionaryFactory().get_dictionary(DICTIONARY_CODES.get(language, language)))
    except ValueError:
        return []


def _case_of(written: str, lowered: str) -> int:
    if written == lowered:
        return LOWER
    return UPPER if written.isupper() else CAPITALIZED


@lru_cache(maxsize=2)
def _word_list(language: str) -> tuple[Trie, list[str]]:
    """The language's words, and a sample of them to learn its spelling from."""
    frequencies, written = _frequencies(language, "best"), _dictionary(language)
    forms = lower("\n".join(written)).split("\n") if written else []
    cases = list(map(_case_of, written, forms))
    # A form without a frequency counts as ten times rarer than the rarest with one.
    unlisted = max(min(frequencies.values(), default=3) - 1, 0.6)
    # wordfreq folds ß to ss.
    zipf = [frequencies.get(form.casefold(), unlisted) if "ß" in form else unlisted for form in forms]
    common = list(frequencies)
    trie = build_trie(common + forms, np.array([*frequencies.values(), *zipf]), np.array([0] * len(common) + cases))
    step = len(forms) // PROPOSING.spelling_sample + 1
    return trie, common[: PROPOSING.spelling_sample] + forms[::step]


@lru_cache(maxsize=1)
def _common_english() -> Trie:
    frequencies = _frequencies("en", "small")
    return build_trie(list(frequencies), np.array(list(frequencies.values())), np.zeros(len(frequencies)))


def commonest_words(languages: tuple[str, ...], most: int) -> list[str]:
    """The `most` commonest of each language, which cannot be more than its spelling sample has."""
    return list(dict.fromkeys(word for code in languages for word in _word_list(code)[1][:most] if word.isalpha()))


def spelling_sample(languages: tuple[str, ...]) -> list[str]:
    return [word for language in languages for word in _word_list(language)[1]]


@dataclass
class Lexicon:
    """The word lists for one subset."""

    own: list[Trie]
    """A list per language of the text; it is empty for a language that has none."""
    english: Trie
    """English words turn up in every language, and mostly stay as they are."""
    dotless: int
    """The place in `own` of a language with a dotless i, or -1."""
    common: list[str]
    """The words that an abbreviation may stand for."""
    straightens: bool = False
    """Whether it reads ’ as an apostrophe, which a model of the first format does not."""

    @cached_property
    def expansions(self) -> Expansions:
        return Expansions(self.common, self.zipf(self.common))

    @classmethod
    def of(cls, languages: tuple[str, ...], outside: bool) -> "Lexicon":
        dotless = next((at for at, code in enumerate(languages) if code in DOTLESS_LANGUAGES), -1)
        empty = build_trie([], np.zeros(0), np.zeros(0))
        own = [_word_list(code)[0] if outside else empty for code in languages]
        common = commonest_words(languages, PROPOSING.common_words) if outside else []
        return cls(own or [empty], _common_english() if outside else empty, dotless, common, straightens=True)

    def describe(self, texts: Packed) -> Listing:
        """Each text's entry in the language where it is commonest, with the capitals that any language gives it."""
        per_language = [look_up(trie, texts) for trie in self.own]
        best = per_language[0]
        for other in per_language[1:]:
            best = Entries(*np.where(other.zipf > best.zipf, other, best))._replace(
                in_lower=np.maximum(best.in_lower, other.in_lower),
                in_capitalized=np.maximum(best.in_capitalized, other.in_capitalized),
                in_upper=np.maximum(best.in_upper, other.in_upper),
            )
        return Listing(
            *best,
            language_contrast=per_language[0].zipf - per_language[-1].zipf,
            english_zipf=look_up(self.english, texts).zipf,
        )

    def zipf(self, texts: list[str]) -> Array:
        packed = pack(texts)
        return np.asarray(np.max([look_up(trie, packed).zipf for trie in self.own], axis=0))

    def lower(self, words: list[str]) -> list[str]:
        """In a language with a dotless i, I becomes whichever of ı and i gives the commoner word."""
        words = list(map(straightened, words)) if self.straightens else words
        lowered = [lower(word) for word in words]
        unsure = [at for at, word in enumerate(words) if "I" in word] if self.dotless >= 0 else []
        if unsure:
            dotless = [lower(words[at].replace("I", "ı")) for at in unsure]
            are_commoner = self.zipf(dotless) >= self.zipf([lowered[at] for at in unsure])
            for at, word, is_commoner in zip(unsure, dotless, are_commoner, strict=True):
                if is_commoner:
                    lowered[at] = word
        return lowered

    def dotted_capitals(self, words: list[str]) -> Array:
        """Whether each word writes the capital of i as İ."""
        if self.dotless < 0 or len(self.own) == 1:
            return np.full(len(words), self.dotless >= 0)
        return np.asarray(look_up(self.own[self.dotless], pack(words)).zipf >= self.zipf(words))
