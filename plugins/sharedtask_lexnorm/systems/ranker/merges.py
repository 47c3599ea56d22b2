"""Runs of tokens that might merge into one word."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .lexicon import Lexicon
from .replacements import JOIN, Replacements
from .settings import MERGING
from .tokens import Tokens


class Merge(NamedTuple):
    at: int
    span: int


def possible_merges(tokens: Tokens, replacements: Replacements, lexicon: Lexicon) -> list[Merge]:
    """Those that are like a merge in training or would make a known word, in the order of the text."""
    if not replacements.merge_starts:
        return []
    words = tokens.lowered
    # Per token, how many are left in its sentence, itself included.
    room = (tokens.offsets[tokens.sentences + 1] - np.arange(len(words))).tolist()
    merges = set(_seen_in_training(words, room, replacements))
    if replacements.joiners:
        merges.update(_likely_pairs(words, room, replacements, lexicon), _spelled_out(words, room))
    return sorted(merges)


def _seen_in_training(words: list[str], room: list[int], replacements: Replacements) -> Iterator[Merge]:
    for at, word in enumerate(words):
        if word in replacements.merge_starts:
            for span in range(2, min(room[at], MERGING.longest) + 1):
                if JOIN.join(words[at : at + span]) in replacements.seen:
                    yield Merge(at, span)


def _likely_pairs(words: list[str], room: list[int], replacements: Replacements, lexicon: Lexicon) -> Iterator[Merge]:
    pairs = [at for at, word in enumerate(words) if room[at] > 1 and word.isalnum() and words[at + 1].isalpha()]
    firsts, zipf = np.array(pairs, np.int64), lexicon.zipf(words)
    joined = lexicon.zipf([words[at] + words[at + 1] for at in pairs])
    make_a_word = (joined > 0) & (joined > zipf[firsts] + zipf[firsts + 1] - MERGING.zipf_allowance)
    end_rarely = zipf[firsts + 1] <= MERGING.function_word_zipf
    for at, makes_a_word, ends_rarely in zip(pairs, make_a_word.tolist(), end_rarely.tolist(), strict=True):
        first, second = words[at], words[at + 1]
        if makes_a_word or first == second or (ends_rarely and second in replacements.merge_ends):
            yield Merge(at, 2)


def _spelled_out(words: list[str], room: list[int]) -> Iterator[Merge]:
    """Whole runs of three or more single letters."""
    letters = 0
    for at, word in enumerate(words):
        is_letter = len(word) == 1 and word.isalpha()
        if is_letter:
            letters += 1
        if not is_letter or room[at] == 1:
            end = at + 1 if is_letter else at
            if 2 < letters <= MERGING.longest_spelled_out:
                yield Merge(end - letters, letters)
            letters = 0
