"""Finding the words of languages that are written without spaces."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import regex

from sharedtask import UsageError

LONGEST_PIECE = 2000
"""A chunk is segmented in pieces of this many characters, since the libraries slow down or fail on very long ones."""


class Script(NamedTuple):
    language: str
    letters: str
    """A character class."""
    longest_mean: float
    """Of the letters in a segmented line's words, a letter with its marks counting once."""
    load: Callable[[], Callable[[str], list[str]]]


def _mecab() -> Callable[[str], list[str]]:
    import ipadic
    import MeCab

    tagger = MeCab.Tagger(f"{ipadic.MECAB_ARGS} -Owakati")
    return lambda text: tagger.parse(text).rstrip(" \n").split(" ")


def _newmm() -> Callable[[str], list[str]]:
    from pythainlp.tokenize import word_tokenize

    def segment(text: str) -> list[str]:
        words: list[str] = []
        for word in word_tokenize(text, engine="newmm"):
            if words and _continues(words[-1], word):
                words[-1] += word
            else:
                words.append(word)
        return words

    return segment


def _continues(word: str, piece: str) -> bool:
    """The corpus keeps the repetition mark and stretched letters on their word, and a lone letter is no word."""
    is_thai = bool(UNSPACED.match(word[-1]) and UNSPACED.match(piece))
    return is_thai and (len(piece) == 1 or set(piece) <= {word[-1], "ๆ"})


SCRIPTS = {
    "ja": Script("Japanese", r"[\p{Han}\p{Hiragana}\p{Katakana}ー]", 4, _mecab),
    "th": Script("Thai", r"[\p{Thai}--\p{M}]", 7, _newmm),
}
UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー、。]")
_PROTECTED = regex.compile(r"((?:https?://|www\.)[!-~]+|@[A-Za-z0-9_]+|\s+)")


class Segmenter:
    """Segments a line, unless its words have spaces between them already."""

    def __init__(self, language: str, between_spaces: Callable[[str], list[str]]) -> None:
        self.script = SCRIPTS[language]
        self.letter = regex.compile(self.script.letters, regex.VERSION1)
        self.between_spaces = between_spaces

    def __call__(self, line: str) -> list[str]:
        chunks = self.between_spaces(line)
        lengths = [length for chunk in chunks if (length := len(self.letter.findall(chunk)))]
        if sum(lengths) <= self.script.longest_mean * len(lengths):
            return chunks
        return [token for chunk in chunks for token in self._words(chunk)]

    def _words(self, chunk: str) -> list[str]:
        words = []
        for part in filter(None, _PROTECTED.split(chunk)):
            if not self.letter.search(part):
                words.append(part)
                continue
            for start in range(0, len(part), LONGEST_PIECE):
                piece = part[start : start + LONGEST_PIECE]
                found = list(filter(None, self.segment(piece)))
                # A library may drop a control character, and the line could then not be put together again.
                words += found if "".join(found) == piece else [piece]
        return words

    @cached_property
    def segment(self) -> Callable[[str], list[str]]:
        try:
            return self.script.load()
        except ImportError:
            raise UsageError(
                f"this {self.script.language} text has no spaces between its words, and no segmenter is installed.\n"
                'Install one with pip install "sharedtask[segmenters]". If the text is segmented already, '
                "add --option tokenized=true."
            ) from None
