"""What characters a word has, and how a candidate's differ from them."""

from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA, LCSseq

from .arrays import LAST_ASCII, SPACE, Array, Packed, feature_table, hash_step, inlined, is_vowel, kernel

PLAIN_LETTERS = 26
"""The first bits of a letter set are a to z; all other characters share the rest."""
A, Z = ord("a"), ord("z")


class Composition(NamedTuple):
    """Per word, counts of its characters."""

    longest_repetition: Array
    accented: Array
    non_letters: Array


class Difference(NamedTuple):
    """Per candidate, counts of the characters that it shares with its word and that it adds."""

    shared_start: Array
    shared_end: Array
    added_spaces: Array
    added_accents: Array
    added_consonants: Array


def composition(words: Packed) -> tuple[Composition, Array]:
    """Each word's composition, and its letter set."""
    size = len(words.offsets) - 1
    counts, letters = Composition(*np.zeros((len(Composition._fields), size), np.float32)), np.zeros(size, np.int64)
    _composition(words, counts, letters)
    return counts, letters


def differences(texts: Packed, originals: Array) -> tuple[Difference, Array, Array]:
    """Each text's difference from the text in row `originals`, a hash of that edit, and the letter set that it adds."""
    counts = Difference(*np.zeros((len(Difference._fields), len(originals)), np.float32))
    edits, letters = np.zeros((2, len(originals)), np.int64)
    _differences(texts, originals, counts, edits, letters)
    return counts, edits, letters


def distance_features(texts: Array, lengths: Array, originals: Array) -> Array:
    old, new = texts[originals].tolist(), texts.tolist()
    distance = process.cpdist(old, new, scorer=OSA.distance, dtype=np.int32)
    common = process.cpdist(old, new, scorer=LCSseq.similarity, dtype=np.int32)
    old_lengths = lengths[originals]
    return feature_table(
        edit_distance=distance,
        relative_distance=distance / np.maximum(lengths, old_lengths).clip(1),
        inserted=lengths - common,
        deleted=old_lengths - common,
        growth=lengths - old_lengths,
    )


@inlined
def _letter_bit(code: int) -> int:
    if A <= code <= Z:
        return 1 << (code - A)
    return 1 << (PLAIN_LETTERS + code % (63 - PLAIN_LETTERS))


@kernel
def _composition(words: Packed, counts: Composition, letters: Array) -> None:
    for word in range(len(letters)):
        run = 0
        for at in range(words.offsets[word], words.offsets[word + 1]):
            run = run + 1 if run and words.codes[at] == words.codes[at - 1] else 1
            counts.longest_repetition[word] = max(counts.longest_repetition[word], run)
            if words.bases[at]:
                counts.accented[word] += words.codes[at] > LAST_ASCII
                letters[word] |= _letter_bit(words.codes[at])
            else:
                counts.non_letters[word] += 1


@kernel
def _differences(texts: Packed, originals: Array, counts: Difference, edits: Array, letters: Array) -> None:
    codes = texts.codes
    for text in range(len(originals)):
        old, old_end = texts.offsets[originals[text]], texts.offsets[originals[text] + 1]
        new, new_end = texts.offsets[text], texts.offsets[text + 1]
        while old < old_end and new < new_end and codes[old] == codes[new]:
            old, new = old + 1, new + 1
            counts.shared_start[text] += 1
        while old < old_end and new < new_end and codes[old_end - 1] == codes[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
            counts.shared_end[text] += 1
        # The hash tells whether the edit touches the word's start and its end.
        edit = 2 * (counts.shared_start[text] == 0) + (counts.shared_end[text] == 0)
        removed = 0
        for at in range(old, old_end):
            edit = hash_step(edit, codes[at])
            removed |= _letter_bit(codes[at])
            counts.added_accents[text] -= codes[at] > LAST_ASCII
            counts.added_consonants[text] -= not is_vowel(texts.bases[at])
        for at in range(new, new_end):
            edit = hash_step(edit, -codes[at])
            letters[text] |= _letter_bit(codes[at]) & ~removed
            counts.added_spaces[text] += codes[at] == SPACE
            counts.added_accents[text] += codes[at] > LAST_ASCII
            counts.added_consonants[text] += not is_vowel(texts.bases[at])
        edits[text] = edit if originals[text] != text else 0
