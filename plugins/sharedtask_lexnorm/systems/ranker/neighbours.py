"""Candidates that training need not have taught: typos undone, words run together, abbreviations, long stretches."""

import re

import numpy as np

from .arrays import Array, Packed, compiled, inlined, pack
from .trie import ZIPF_STEPS, Trie, child

TYPOS, EXPANSIONS = 3, 2
"""How many of each a word gets at most."""
DROP, SWAP, REPLACE, ADD = range(4)
STRETCH = re.compile(r"(\D)\1{2,}")
REPETITION = re.compile(r"(\D\D??)\1+")


def shortened(word: str) -> list[str]:
    """With its stretched letters and repeated syllables cut back."""
    if not STRETCH.search(word):
        return []
    return [STRETCH.sub(r"\1", word), STRETCH.sub(r"\1\1", word), REPETITION.sub(r"\1", word)]


def typos_undone(words: list[str], trie: Trie) -> list[tuple[int, str]]:
    """The commonest words one edit away from each word, and its likeliest split in two."""
    edits, splits = _neighbours(pack(words), trie)
    found = []
    for number, rank in np.argwhere(edits[:, :, 0]).tolist():
        word, (_, kind, at, code) = words[number], edits[number, rank].tolist()
        middle = ("", word[at : at + 2][::-1], chr(code), chr(code) + word[at : at + 1])[kind]
        found.append((number, word[:at] + middle + word[at + 1 + (kind == SWAP) :]))
    return found + [(n, f"{words[n][:at]} {words[n][at:]}") for n, at in enumerate(splits.tolist()) if at]


@inlined
def _zipf_after(trie: Trie, node: int, codes: Array, start: int, end: int) -> int:
    for at in range(start, end):
        if node < 0:
            return 0
        node = child(trie.letters, trie.children, node, codes[at])
    return int(trie.zipf[node]) if node > 0 else 0


@inlined
def _offer(best: Array, score: int, kind: int, at: int, code: int) -> None:
    lowest = 0
    for rank in range(len(best)):
        if best[rank, 0] < best[lowest, 0]:
            lowest = rank
    if score > best[lowest, 0]:
        best[lowest, 0], best[lowest, 1], best[lowest, 2], best[lowest, 3] = score, kind, at, code


@compiled
def _neighbours(words: Packed, trie: Trie) -> tuple[Array, Array]:
    codes, count = words.codes, len(words.offsets) - 1
    edits, splits = np.zeros((count, TYPOS, 4), np.int64), np.zeros(count, np.int64)
    for word in range(count):
        start, end, node, best = words.offsets[word], words.offsets[word + 1], 0, edits[word]
        best_split = 6 * ZIPF_STEPS
        for at in range(start, end + 1):
            own = codes[at] if at < end else 0
            if at < end and (at == start or own != codes[at - 1]):
                _offer(best, _zipf_after(trie, node, codes, at + 1, end), DROP, at - start, 0)
            if at + 1 < end and own != codes[at + 1]:
                onward = child(trie.letters, trie.children, node, codes[at + 1])
                onward = child(trie.letters, trie.children, onward, own) if onward > 0 else -1
                zipf = _zipf_after(trie, onward, codes, at + 2, end)
                # Few swaps make a word by chance.
                _offer(best, zipf + 2 * ZIPF_STEPS if zipf else 0, SWAP, at - start, 0)
            for onward in range(trie.children[node], min(trie.children[node + 1], trie.children[node] + 256)):
                code = trie.letters[onward]
                if code != own and trie.best[onward] + ZIPF_STEPS > min(best[0, 0], best[1, 0], best[2, 0]):
                    zipf = _zipf_after(trie, onward, codes, at, end)
                    _offer(best, zipf + ZIPF_STEPS if zipf else 0, ADD, at - start, code)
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


class Expansions:
    """Common words that hold an abbreviation's letters in order."""

    def __init__(self, common: list[str], zipf: Array) -> None:
        order = sorted(range(len(common)), key=lambda at: common[at][0])
        self.words, self.zipf = [common[at] for at in order], zipf[order]
        self.packed = pack(self.words)
        self.initials = self.packed.codes[self.packed.offsets[:-1]]
        self.letters = _letter_sets(self.packed)

    def of(self, words: list[str]) -> list[tuple[int, str]]:
        packed = pack(words)
        initials = packed.codes[packed.offsets[:-1]]
        firsts, ends = np.searchsorted(self.initials, initials), np.searchsorted(self.initials, initials, "right")
        best = _expand(packed, _letter_sets(packed), firsts, ends, self.packed, self.letters, self.zipf)
        return [(number, self.words[best[number, rank, 2]]) for number, rank in np.argwhere(best[:, :, 0]).tolist()]


def _letter_sets(words: Packed) -> Array:
    return np.bitwise_or.reduceat(1 << words.bases.astype(np.int64) % 63, words.offsets[:-1])


@inlined
def is_vowel(base: int) -> bool:
    return base == 97 or base == 101 or base == 105 or base == 111 or base == 117


@compiled
def _expand(
    words: Packed, letters: Array, firsts: Array, ends: Array, common: Packed, held: Array, zipf: Array
) -> Array:
    best = np.zeros((len(letters), EXPANSIONS, 4), np.int64)
    for word in range(len(letters)):
        start, end = words.offsets[word], words.offsets[word + 1]
        for other in range(firsts[word], ends[word]):
            if letters[word] & ~held[other] or common.offsets[other + 1] - common.offsets[other] < end - start + 2:
                continue
            at, score = start, 10 * zipf[other]
            for step in range(common.offsets[other], common.offsets[other + 1]):
                if at < end and common.bases[step] == words.bases[at]:
                    at += 1
                else:
                    # Writers mostly leave out vowels, or the end.
                    score -= 1 if is_vowel(common.bases[step]) else 2 if at == end else 6
            if at == end and score > 28:
                _offer(best[word], int(score), 0, other, 0)
    return best
