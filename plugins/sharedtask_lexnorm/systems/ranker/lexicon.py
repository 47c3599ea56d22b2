"""What the outside word lists know: frequencies from wordfreq, inflected forms and their capitals from simplemma."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .arrays import Array, Packed, pack, table
from .neighbours import Expansions
from .trie import CAPITALIZED, IN_LOWER, IN_UPPER, LOWER, UPPER, ZIPF, Trie, build_trie, look_up

FREQUENCY_CODES = {"bs": "sh", "hr": "sh", "sr": "sh", "no": "nb", "tl": "fil"}
DICTIONARY_CODES = {"bs": "hbs", "hr": "hbs", "sr": "hbs", "sh": "hbs", "no": "nb", "fil": "tl"}
DOTLESS_LANGUAGES = ("tr", "az")
"""Where Unicode pairs I with ı, and İ with i."""
LANGUAGE_CONTRAST, ENGLISH_ZIPF = 8, 9
"""The columns that `describe` adds to those of `look_up`."""
SPELLING_SAMPLE, COMMON_WORDS = 40_000, 8_000


def lower(text: str) -> str:
    # str.lower alone turns İ into two characters.
    return text.replace("İ", "i").lower()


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


@lru_cache(maxsize=2)
def _word_list(language: str) -> tuple[Trie, list[str]]:
    """The language's words, and a sample of them to learn its spelling from."""
    frequencies, written = _frequencies(language, "best"), _dictionary(language)
    forms = lower("\n".join(written)).split("\n") if written else []
    cases = [
        LOWER if form == word else UPPER if word.isupper() else CAPITALIZED
        for form, word in zip(forms, written, strict=True)
    ]
    unlisted = max(min(frequencies.values(), default=3) - 1, 0.6)
    # wordfreq folds ß to ss.
    zipf = [frequencies.get(form.casefold(), unlisted) if "ß" in form else unlisted for form in forms]
    common = list(frequencies)
    trie = build_trie(common + forms, np.array([*frequencies.values(), *zipf]), np.array([0] * len(common) + cases))
    return trie, common[:SPELLING_SAMPLE] + forms[:: len(forms) // SPELLING_SAMPLE + 1]


@lru_cache(maxsize=1)
def _common_english() -> Trie:
    frequencies = _frequencies("en", "small")
    return build_trie(list(frequencies), np.array(list(frequencies.values())), np.zeros(len(frequencies)))


def commonest_words(languages: tuple[str, ...], most: int) -> list[str]:
    """Of each language, up to `SPELLING_SAMPLE`."""
    return list(dict.fromkeys(word for code in languages for word in _word_list(code)[1][:most] if word.isalpha()))


def spelling_sample(languages: tuple[str, ...]) -> list[str]:
    return [word for language in languages for word in _word_list(language)[1]]


@dataclass
class Lexicon:
    own: list[Trie]
    """A list per language of the text; it is empty for a language that has none."""
    english: Trie
    """English words turn up in every language, and mostly stay as they are."""
    dotless: int
    """The place in `own` of a language with a dotless i, or -1."""
    common: list[str]

    def __post_init__(self) -> None:
        self.expansions = Expansions(self.common, self.zipf(self.common))

    @classmethod
    def of(cls, languages: tuple[str, ...], outside: bool) -> "Lexicon":
        dotless = next((at for at, code in enumerate(languages) if code in DOTLESS_LANGUAGES), -1)
        empty = build_trie([], np.zeros(0), np.zeros(0))
        own = [_word_list(code)[0] if outside else empty for code in languages]
        common = commonest_words(languages, COMMON_WORDS) if outside else []
        return cls(own or [empty], _common_english() if outside else empty, dotless, common)

    def describe(self, texts: Packed) -> Array:
        """The columns of `look_up` for the language that knows each text best, then its frequency in two lists."""
        each = [look_up(trie, texts) for trie in self.own]
        facts, cases = each[0], slice(IN_LOWER, IN_UPPER + 1)
        for other in each[1:]:
            written = np.maximum(facts[:, cases], other[:, cases])
            facts = np.where((other[:, ZIPF] > facts[:, ZIPF])[:, None], other, facts)
            facts[:, cases] = written
        return table(facts, each[0][:, ZIPF] - each[-1][:, ZIPF], look_up(self.english, texts)[:, ZIPF])

    def zipf(self, texts: list[str]) -> Array:
        packed = pack(texts)
        return np.asarray(np.max([look_up(trie, packed)[:, ZIPF] for trie in self.own], axis=0))

    def lower(self, words: list[str]) -> list[str]:
        """In a language with a dotless i, I becomes whichever of ı and i gives the commoner word."""
        lowered = [lower(word) for word in words]
        unsure = [at for at, word in enumerate(words) if "I" in word] if self.dotless >= 0 else []
        if unsure:
            dotless = [lower(words[at].replace("I", "ı")) for at in unsure]
            zipf = self.zipf(dotless + [lowered[at] for at in unsure]).reshape(2, -1)
            for at, word, commoner in zip(unsure, dotless, zipf[0] >= zipf[1], strict=True):
                if commoner:
                    lowered[at] = word
        return lowered

    def dotted_capitals(self, words: list[str]) -> Array:
        """Whether each word writes the capital of i as İ."""
        if self.dotless < 0 or len(self.own) == 1:
            return np.full(len(words), self.dotless >= 0)
        return np.asarray(look_up(self.own[self.dotless], pack(words))[:, ZIPF] >= self.zipf(words))
