"""Cutting a line into the tokens that a normalizer was trained on.

A chunk is what stands between spaces. Tokens never span chunks, and hold all of the line but its white space.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

import regex

from sharedtask_lexnorm.raw_text.conventions import BY_LANGUAGE, DEFAULT, Conventions
from sharedtask_lexnorm.raw_text.segmenters import SCRIPTS, Segmenter

Tokenize = Callable[[str], list[str]]

REMEMBERED_CHUNKS = 2**16
LONGEST_CUT = 1000
"""A longer chunk is no word, and stays whole, so that time is linear in a line's length."""

_EMOJI = r"[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}]"
_EMOJI_RUN = rf"{_EMOJI}(?:{_EMOJI}|[\u200d\ufe0e\ufe0f\U000e0020-\U000e007f])*"
_EMOTICON = r"""(?:
    >?[:;=]['’"]?[-^]?(?:\)+|\(+(?!\w)|(?:[DPpOoSsdxX]+|[/\\|*$@\]\[]+)(?!\w)) | (?:<|&lt;)/?3+(?!\d) | \^[_.-]*\^
)"""
# Emoticons that could not be told from a word with a mark, were they not alone, and list items such as `a)`.
_WHOLE = regex.compile(
    rf"(?:{_EMOTICON})+ | [:;=]-?\w | [DxXcC8][:;] | [8B]-?\)+ | \([a-zA-Z]\) | [a-f]\)", regex.VERBOSE
)
_ADDRESS = r"""(?i:https?://|www\.)[^\s"“”<>]*[\w/=\#]"""
_ENTITY = r"&(?:amp|lt|gt|quot|\#\d+);"
# Signs that are not listed here stay on their word, as in `w/`, `$5`, `100%` and `Herz-`.
_MARKS = r""".,!?;:…"“”„«»()\[\]{}<>¡¿*~^—–'‘’\s\u200b。、！？"""
_LETTER = rf"(?:(?!{_EMOJI}|{_ENTITY}|--)[^{_MARKS}])"
# As in `don't`, `o.o`, `sh**t`, `1,5` and `friend(s)`.
_JOINER = r"(?:(?<=\w)(?:['’‘.]|\*+)(?=\w)|(?<=\d)[,:^](?=-?\d)|(?<=\p{L})\(\p{L}+\))"
_TOKEN = regex.compile(
    rf"""{_ADDRESS} | {_EMOTICON} | {_ENTITY} | {_EMOJI_RUN}
    | (?:\(\p{{L}}+\)(?=\p{{L}}))?{_LETTER}(?:(?!(?i:https?://)){_LETTER}|{_JOINER})*
    | [.…]+ | [!?]+ | (?P<mark>.)(?P=mark)*""",
    regex.VERBOSE | regex.DOTALL,
)
_HAS_WORD = regex.compile(rf"{_ENTITY}(*SKIP)(*FAIL)|[\p{{L}}0-9]")
_INITIALS = regex.compile(r"\p{Lu}|\p{L}{1,2}(?:\.\p{L}{1,2})+")
_CLIPPED = regex.compile(r"(?i)\p{L}|[bcčćdđfghjklmnpqsštvwxzž]{2,4}")
_ORDINAL = regex.compile(r"\d{1,4}|\d\d?\.\d\d?(?:\.\d{2,4})?")
_DROPPED_G = regex.compile(r"(?i)\p{L}{2,}in")
_APOSTROPHES = ("'", "’", "‘")
_QUOTATION = regex.compile(r"(?<!\S)(['‘])(\w\w(?:[^'‘’]|(?<=\w)['’](?=\w)){0,200}?)(?<=\S)(['’])(?!\w)")
# Tokenized text has a space before these, and other text has none.
_FREE_MARK = regex.compile(r"""[.,!?;:…]+|["“”()]""")
_ATTACHED_MARK = regex.compile(r"""[\p{L}\p{M}\p{N}]["”)'’]*(?:,|[!?]+)["”)]*$""")
_ATTACHED_STOP = regex.compile(r"""\p{L}{3}["”)]*[.…]+["”)]*$""")


class Chunk(NamedTuple):
    tokens: tuple[str, ...]
    is_surely_raw: bool = False
    """No tokenizer would have left it so, as it might `etc.` or `:p`."""
    is_likely_raw: bool = False
    """It ends in a full stop, and the language's corpus has few tokens that do."""


def between_spaces(line: str) -> list[str]:
    """The chunks. Other white space, such as U+00A0, can be part of a token."""
    chunks = line.replace("\t", " ").replace("\n", " ").replace("\r", " ").split(" ")
    return list(filter(None, chunks)) if "" in chunks else chunks


@cache
def tokenizer_for(language: str, is_tokenized: bool = False) -> Tokenize:
    """For a subset's name. One that is not known gets the conventions that most corpora share."""
    if is_tokenized:
        return between_spaces
    if language in SCRIPTS:
        return Segmenter(language, between_spaces)
    conventions = BY_LANGUAGE.get(language, DEFAULT)
    return Tokenizer(conventions) if conventions.cuts_punctuation else between_spaces


class Tokenizer:
    """Decides on each line by itself, so that a result does not depend on the lines around it."""

    def __init__(self, conventions: Conventions) -> None:
        self.conventions = conventions
        self.abbreviations = frozenset(conventions.abbreviations.split())
        self.clitic = regex.compile(conventions.clitic) if conventions.clitic else None
        self.remembered = lru_cache(REMEMBERED_CHUNKS)(self._cut)

    def __call__(self, line: str) -> list[str]:
        chunks = between_spaces(line)
        tokens = self._tokens(chunks)
        if self.conventions.edge_apostrophes and _QUOTATION.search(line) and not self._is_tokenized(chunks):
            return self._tokens(between_spaces(_QUOTATION.sub(r"\1 \2 \3", line)))
        return chunks if tokens == chunks or self._is_tokenized(chunks) else tokens

    def _tokens(self, chunks: list[str]) -> list[str]:
        tokens = []
        for chunk in chunks:
            if chunk.isalnum():
                tokens.append(chunk)
            else:
                tokens += self.cut(chunk).tokens
        return tokens

    def _is_tokenized(self, chunks: list[str]) -> bool:
        """Whether marks stand free in the line. People also write ` !!`, so against `u,` only ` ,` and ` .` count."""
        marked = [chunk for chunk in chunks if not chunk.isalnum()]
        cuts = list(map(self.cut, marked))
        surely_raw = sum(cut.is_surely_raw for cut in cuts)
        if surely_raw or any(cut.is_likely_raw for cut in cuts):
            return marked.count(",") + marked.count(".") > surely_raw
        return any(map(_FREE_MARK.fullmatch, marked))

    def cut(self, chunk: str) -> Chunk:
        return Chunk((chunk,)) if len(chunk) > LONGEST_CUT else self.remembered(chunk)

    def _cut(self, chunk: str) -> Chunk:
        if not _HAS_WORD.search(chunk) or _WHOLE.fullmatch(chunk):
            return Chunk((chunk,))
        tokens: list[str] = []
        for match in _TOKEN.finditer(chunk):
            if tokens and self._belong_together(tokens[-1], match[0]):
                tokens[-1] += match[0]
            else:
                tokens.append(match[0])
        if self.clitic:
            tokens = list(chain.from_iterable(map(self.clitic.split, tokens)))
        tokens = [token for token in tokens if not token.isspace()]  # such as U+00A0 between two words
        if tokens == [chunk]:
            return Chunk((chunk,))
        is_likely_raw = self.conventions.few_abbreviations and bool(_ATTACHED_STOP.search(chunk))
        return Chunk(tuple(tokens), bool(_ATTACHED_MARK.search(chunk)), is_likely_raw)

    def _belong_together(self, first: str, second: str) -> bool:
        if second == ".":
            is_ordinal = self.conventions.ordinals and _ORDINAL.fullmatch(first)
            is_clipped = self.conventions.clipped_words and _CLIPPED.fullmatch(first)
            return bool(is_ordinal or is_clipped or first.lower() in self.abbreviations or _INITIALS.fullmatch(first))
        if second in _APOSTROPHES:
            return first[-1].isalpha() and (self.conventions.edge_apostrophes or bool(_DROPPED_G.fullmatch(first)))
        return first in _APOSTROPHES and second[0].isalnum() and self.conventions.edge_apostrophes
