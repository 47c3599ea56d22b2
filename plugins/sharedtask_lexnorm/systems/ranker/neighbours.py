"""Candidates that training need not have taught: typos undone, words run together, abbreviations, long stretches."""

import re
from typing import NamedTuple

import numpy as np

from .arrays import Array, Packed, allocating_kernel, inlined, is_vowel, pack
from .settings import ABBREVIATIONS, TYPOS
from .trie import ZIPF_STEPS, Trie, child

DROP, SWAP, REPLACE, ADD = range(4)
SCORE, EDIT, PLACE, CODE = range(4)
"""The columns of a list of a word's best results. An expansion has only its score and its place in the word list."""
STRETCH = re.compile(r"(\D)\1{2,}")
REPETITION = re.compile(r"(\D\D??)\1+")
Numbered = list[tuple[int, str]]
"""Texts, each with the number of the word that it stands for."""


def shortened(word: str) -> list[str]:
    """The word with its stretched letters and repeated syllables cut back."""
    if not STRETCH.search(word):
        return []
    return [STRETCH.sub(r"\1", word), STRETCH.sub(r"\1\1", word), REPETITION.sub(r"\1", word)]


def typos_undone(words: Numbered, trie: Trie) -> Numbered:
    """The commonest words one edit away from each word, and its likeliest split in two."""
    edits, splits = _neighbours(pack([word for _, word in words]), trie)
    found = []
    for row, rank in np.argwhere(edits[:, :, SCORE]).tolist():
        number, word = words[row]
        _, edit, at, code = edits[row, rank].tolist()
        found.append((number, _edited(word, edit, at, chr(code))))
    for (number, word), at in zip(words, splits.tolist(), strict=True):
        if at:
            found.append((number, f"{word[:at]} {word[at:]}"))
    return found


def _edited(word: str, edit: int, at: int, letter: str) -> str:
    if edit == DROP:
        return word[:at] + word[at + 1 :]
    if edit == SWAP:
        return word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    if edit == REPLACE:
        return word[:at] + letter + word[at + 1 :]
    return word[:at] + letter + word[at:]


@inlined
def _zipf_after(trie: Trie, node: int, codes: Array, start: int, end: int) -> int:
    """The frequency, in steps, of the word that goes on from `node` with these codes; 0 if there is none."""
    for at in range(start, end):
        if node < 0:
            return 0
        node = child(trie.letters, trie.children, node, codes[at])
    return int(trie.zipf[node]) if node > 0 else 0


@inlined
def _worst(best: Array) -> int:
    lowest = 0
    for rank in range(len(best)):
        if best[rank, SCORE] < best[lowest, SCORE]:
            lowest = rank
    return lowest


@inlined
def _offer(best: Array, score: int, edit: int, place: int, code: int) -> None:
    """Put a result in place of the worst of the best, if it scores higher."""
    rank = _worst(best)
    if score > best[rank, SCORE]:
        best[rank, SCORE], best[rank, EDIT], best[rank, PLACE], best[rank, CODE] = score, edit, place, code


@allocating_kernel
def _neighbours(words: Packed, trie: Trie) -> tuple[Array, Array]:
    codes, count = words.codes, len(words.offsets) - 1
    edits, splits = np.zeros((count, TYPOS.results, 4), np.int64), np.zeros(count, np.int64)
    swap_bonus, addition_bonus = TYPOS.swap_bonus * ZIPF_STEPS, TYPOS.addition_bonus * ZIPF_STEPS
    for word in range(count):
        start, end = words.offsets[word], words.offsets[word + 1]
        best, best_split = edits[word], TYPOS.least_split_zipf * ZIPF_STEPS
        node = 0  # of the letters before `at`
        for at in range(start, end + 1):
            own = codes[at] if at < end else 0
            if at < end and (at == start or own != codes[at - 1]):
                _offer(best, _zipf_after(trie, node, codes, at + 1, end), DROP, at - start, 0)
            if at + 1 < end and own != codes[at + 1]:
                onward = child(trie.letters, trie.children, node, codes[at + 1])
                onward = child(trie.letters, trie.children, onward, own) if onward > 0 else -1
                zipf = _zipf_after(trie, onward, codes, at + 2, end)
                if zipf:
                    _offer(best, zipf + swap_bonus, SWAP, at - start, 0)
            first_child = trie.children[node]
            for onward in range(first_child, min(trie.children[node + 1], first_child + TYPOS.most_letters_tried)):
                code = trie.letters[onward]
                if code == own or trie.best[onward] + addition_bonus <= best[_worst(best), SCORE]:
                    continue
                zipf = _zipf_after(trie, onward, codes, at, end)
                if zipf:
                    _offer(best, zipf + addition_bonus, ADD, at - start, code)
                if at < end:
                    _offer(best, _zipf_after(trie, onward, codes, at + 1, end), REPLACE, at - start, code)
            if start + 1 < at < end - 1 and trie.zipf[node]:
                second = _zipf_after(trie, 0, codes, at, end)
                if second and trie.zipf[node] + second > best_split:
                    best_split, splits[word] = trie.zipf[node] + second, at - start
            node = child(trie.letters, trie.children, node, own)
            if node < 0:
                break
    return edits, splits


class _Indexed(NamedTuple):
    """Words, each with its first letter and its letter set."""

    packed: Packed
    initials: Array
    letters: Array

    @classmethod
    def of(cls, words: list[str]) -> "_Indexed":
        packed = pack(words)
        starts, bits = packed.offsets[:-1], 1 << (packed.bases.astype(np.int64) % 63)
        return cls(packed, packed.codes[starts], np.bitwise_or.reduceat(bits, starts))


class Expansions:
    """Common words that hold an abbreviation's letters in order."""

    def __init__(self, common: list[str], zipf: Array) -> None:
        order = sorted(range(len(common)), key=lambda at: common[at][0])
        self.words, self.zipf = [common[at] for at in order], zipf[order]
        self.indexed = _Indexed.of(self.words)

    def of(self, words: Numbered) -> Numbered:
        short = _Indexed.of([word for _, word in words])
        firsts = np.searchsorted(self.indexed.initials, short.initials)
        ends = np.searchsorted(self.indexed.initials, short.initials, "right")
        best = _expand(short, firsts, ends, self.indexed, self.zipf)
        found = np.argwhere(best[:, :, SCORE]).tolist()
        return [(words[row][0], self.words[best[row, rank, PLACE]]) for row, rank in found]


@allocating_kernel
def _expand(short: _Indexed, firsts: Array, ends: Array, common: _Indexed, zipf: Array) -> Array:
    """The best expansions of each short word, among the common words from `firsts` up to `ends`."""
    words, long = short.packed, common.packed
    best = np.zeros((len(firsts), ABBREVIATIONS.results, 4), np.int64)
    for word in range(len(firsts)):
        start, end = words.offsets[word], words.offsets[word + 1]
        for other in range(firsts[word], ends[word]):
            lacks_a_letter = short.letters[word] & ~common.letters[other]
            if lacks_a_letter or long.offsets[other + 1] - long.offsets[other] < end - start + 2:
                continue
            at, score = start, ABBREVIATIONS.points_per_zipf * zipf[other]
            for step in range(long.offsets[other], long.offsets[other + 1]):
                if at < end and long.bases[step] == words.bases[at]:
                    at += 1
                elif is_vowel(long.bases[step]):
                    score -= ABBREVIATIONS.vowel_penalty
                elif at == end:
                    score -= ABBREVIATIONS.ending_penalty
                else:
                    score -= ABBREVIATIONS.consonant_penalty
            if at == end and score > ABBREVIATIONS.least_points:
                _offer(best[word], int(score), 0, other, 0)
    return best
