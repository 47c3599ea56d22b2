"""Looking inside the tokens of raw text, so that an aligner sees `tomorrow` `.` and `l'` `eau`.

The rules need no language, and cut no letter away, so each word can be found again in its string. Text that shows
itself to be tokenized is left alone. Each pair is judged by itself, so its words do not depend on its neighbours.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from sharedtask import Sentences
from sharedtask.toolkit import Flags, Ints, offsets_of, select_runs, sum_runs
from sharedtask_wordalign.examples import MAX_TOKENS, ParallelText

Tokenize = Literal["auto", "always", "never"]

_QUOTES = '"“”„«»‹›‘'
_SPACES = "\xa0\u202f\u2009\u3000"  # no separators of tokens, but French sets them before its punctuation
_STOPS = ",;:!?…。，、；：！？।॥،؛؟"
_OPENING = f"([{{（「『《【¿¡$£€{_QUOTES}{_SPACES}"
_CLOSING = f")]}}）」』》】%€.{_STOPS}{_QUOTES}{_SPACES}"
_APOSTROPHES = "'’"
# Only a tokenizer sets the first kind between spaces. French typography does so with the second.
_TOKENIZER_MARKS = frozenset(".,()。，、،")
_MARKS = _TOKENIZER_MARKS | frozenset(_STOPS + '"')

_MARK = re.compile(r"\.+|\S")
_ENTITY = re.compile(r"&#?\w+;$")
_INITIALS = re.compile(r"([^\W\d]{1,2}\.)+[^\W\d]{1,2}")
_ELIDED = "[cdjlmnst]|(?:jus|lors|puis|quoi)?qu|un|(?:a|co|da|de|ne|que|su)ll|quest|anch|senz|tutt|dov|com"
_ELIDED_WORD = re.compile(rf"(?:{_ELIDED})['’]", re.IGNORECASE)
_ELISION = re.compile(rf"(?:{_ELIDED})['’](?=[aeiouyhà-æè-ïò-öù-üœ\d])", re.IGNORECASE)
_CLITIC = re.compile(r"(?:(?<=\w\w)|(?<=\bi))['’](?:s|t|d|m|re|ve|ll)$", re.IGNORECASE)
_INNER_MARK = re.compile(r"(—|…|\.{3,}|[。，、；：！？（）「」『』《》【】])")
_HAN = "\u3400-\u9fff"
_UNSPACED = re.compile(rf"[{_HAN}\u3041-\u30ff]")
_UNSPACED_WORD = re.compile(rf"([{_HAN}]|[\u3041-\u309f]+|[\u30a0-\u30ff]+)")
_LONGEST_UNSPACED_WORD = 8
_LONGEST_SHORT_WORD = 3  # such a word keeps its period inside a sentence (Mr.) and its apostrophe (po', 'em)


class SplitSide(NamedTuple):
    """One side's words, and for each the position of its token. That is `None` if the words are the tokens."""

    words: Sentences
    positions: Ints | None = None


def split_pairs(text: ParallelText, tokenize: Tokenize = "auto") -> tuple[SplitSide, SplitSide]:
    """The words inside the source's and the target's tokens."""
    if tokenize == "never":
        return SplitSide(text.source), SplitSide(text.target)
    source, target = _Side(text.source), _Side(text.target)
    if tokenize == "always":
        return source.split(np.ones(len(text), bool)), target.split(np.ones(len(text), bool))
    source_is_open, target_is_open = ~source.holds(_TOKENIZER_MARKS), ~target.holds(_TOKENIZER_MARKS)
    # Tokenizers take many a last word for an abbreviation, so beside a tokenized side a full stop alone tells nothing.
    source_is_raw = source.has_attached_stop() & (target_is_open | source.has_compound(but_full_stops=True))
    target_is_raw = target.has_attached_stop() & (source_is_open | target.has_compound(but_full_stops=True))
    is_raw = (source_is_open & source_is_raw) | (target_is_open & target_is_raw)
    has_no_marks = ~(source.holds(_MARKS) | target.holds(_MARKS))
    is_raw |= has_no_marks & (source.has_compound() | target.has_compound())
    return source.split(is_raw & source_is_open), target.split(is_raw & target_is_open)


@lru_cache(maxsize=2**16)
def words_in(token: str, is_last: bool) -> tuple[str, ...]:
    """A token's words and punctuation marks. `is_last` says that it ends its sentence."""
    if not any(map(str.isalnum, token)) or _ENTITY.search(token[-12:]):
        return (token,)
    core = token.lstrip(_OPENING)
    opening, stem = token[: len(token) - len(core)], core.rstrip(_CLOSING)
    closing = core[len(stem) :]
    if stem[0] in _APOSTROPHES and len(stem) > _LONGEST_SHORT_WORD + 1:
        opening, stem = opening + stem[0], stem[1:]
    if stem[-1] in _APOSTROPHES and _is_closing_quote(stem):
        bare = stem[:-1].rstrip(_CLOSING)
        stem, closing = bare, stem[len(bare) :] + closing
    if _is_abbreviation(stem, closing, is_last):
        stem, closing = stem + ".", closing[1:]
    return (*_MARK.findall(opening), *_inner_words(stem), *_MARK.findall(closing))


def _is_closing_quote(stem: str) -> bool:
    return len(stem) > _LONGEST_SHORT_WORD + 1 and not _ELIDED_WORD.fullmatch(stem)


def _is_abbreviation(stem: str, closing: str, is_last: bool) -> bool:
    if not closing.startswith(".") or closing.startswith(".."):
        return False
    if _INITIALS.fullmatch(stem):
        return True
    is_short = len(stem) <= _LONGEST_SHORT_WORD + stem.istitle()
    return is_short and not is_last and not closing.endswith(tuple(_QUOTES))


def _inner_words(stem: str) -> list[str]:
    parts = _INNER_MARK.split(stem)
    is_unspaced = len(parts) > 1 or len(stem) > _LONGEST_UNSPACED_WORD
    words: list[str] = []
    for part in parts:
        if is_unspaced and _UNSPACED.search(part):
            words += _UNSPACED_WORD.split(part)
        elif elision := _ELISION.match(part):
            words += [elision[0], part[elision.end() :]]
        elif clitic := _CLITIC.search(part):
            words += [part[: clitic.start()], clitic[0]]
        else:
            words.append(part)
    return [word for word in words if word]


class _Side:
    """One language's sentences. Each distinct token is split once as it stands inside a sentence, and once as last."""

    def __init__(self, sentences: Sentences) -> None:
        self.sentences = sentences
        tokens = sentences.words
        suspects = [n for n, token in enumerate(tokens) if not token.isalnum() or _is_long_and_unspaced(token)]
        self.suspects = {tokens[n]: n for n in suspects}
        # A variant is a token's id, plus the number of ids if it ends a sentence.
        self.variants = sentences.ids.copy()
        self.variants[sentences.offsets[1:][sentences.lengths > 0] - 1] += len(tokens)
        self.divided: dict[int, tuple[str, ...]] = {}
        for token, number in self.suspects.items():
            for is_last, variant in ((False, number), (True, number + len(tokens))):
                if len(words := words_in(token, is_last)) > 1:
                    self.divided[variant] = words
        # Inside a sentence, a word with a period may be an abbreviation that a tokenizer has left alone.
        self.telling = {
            variant: words for variant, words in self.divided.items() if variant >= len(tokens) or words[1:] != (".",)
        }

    def holds(self, marks: Collection[str]) -> Flags:
        """For each sentence, whether one of these marks stands alone in it."""
        numbers = [self.suspects[mark] for mark in marks if mark in self.suspects]
        return self._any_of([*numbers, *(number + len(self.sentences.words) for number in numbers)])

    def has_attached_stop(self) -> Flags:
        """For each sentence, whether a word touches its comma, full stop or the like."""
        stops = frozenset(_STOPS + ".")
        return self._any_of([variant for variant, words in self.telling.items() if not stops.isdisjoint(words)])

    def has_compound(self, but_full_stops: bool = False) -> Flags:
        """For each sentence, whether a token clearly holds more than one word or mark."""
        return self._any_of([n for n, words in self.telling.items() if not (but_full_stops and words[1:] == (".",))])

    def split(self, chosen: Flags) -> SplitSide:
        """With the tokens of the chosen sentences divided."""
        sentences, count = self.sentences, len(self.sentences.words)
        chosen = chosen & self._any_of(list(self.divided))
        if not chosen.any():
            return SplitSide(sentences)
        # A table of each id's words: first every token as it is, then the divided variants.
        words = [*sentences.words, *(word for some in self.divided.values() for word in some)]
        sizes = np.array([1] * count + [len(some) for some in self.divided.values()])
        entry_of = np.tile(np.arange(count, dtype=np.int32), 2)
        entry_of[list(self.divided)] = count + np.arange(len(self.divided))
        entries = entry_of[self.variants]
        chosen &= sum_runs(sizes[entries], sentences.offsets) <= MAX_TOKENS
        entries = np.where(np.repeat(chosen, sentences.lengths), entries, sentences.ids)
        ids, starts = select_runs(offsets_of(sizes), entries)
        positions = np.arange(len(entries)) - np.repeat(sentences.offsets[:-1], sentences.lengths)
        divided = Sentences.compact(ids, starts[sentences.offsets], words)
        return SplitSide(divided, np.repeat(positions.astype(np.int16), sizes[entries]))

    def _any_of(self, variants: list[int]) -> Flags:
        is_wanted = np.zeros(2 * len(self.sentences.words), bool)
        is_wanted[variants] = True
        found: Flags = sum_runs(is_wanted[self.variants], self.sentences.offsets) > 0
        return found


def _is_long_and_unspaced(token: str) -> bool:
    return not token.isascii() and len(token) > _LONGEST_UNSPACED_WORD and bool(_UNSPACED.search(token))
