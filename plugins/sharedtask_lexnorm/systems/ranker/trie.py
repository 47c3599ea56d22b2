"""A word list as a prefix tree in flat arrays."""

from typing import NamedTuple

import numpy as np

from .arrays import Array, Packed, allocating_kernel, inlined, kernel, pack

ZIPF_STEPS = 25
"""Frequencies are Zipf values (log10 of uses per billion words), stored in bytes at this many steps each."""
HIGHEST_ZIPF = 8

LOWER, CAPITALIZED, UPPER = 1, 2, 4
"""The ways in which a dictionary writes a word."""


class Trie(NamedTuple):
    """Nodes in breadth-first order; the children of node n are `children[n]` up to `children[n + 1]`."""

    letters: Array
    children: Array
    zipf: Array
    """0 where no word ends."""
    best: Array
    """The highest `zipf` at or below the node."""
    forms: Array


def build_trie(words: list[str], zipf: Array, forms: Array) -> Trie:
    """A word may be listed twice: it gets its highest frequency and all of its forms."""
    order = np.array(sorted(range(len(words)), key=words.__getitem__), np.int64)
    steps = np.clip(zipf * ZIPF_STEPS, 1, 255).astype(np.uint8)
    letters, children, ends, cases = _build(pack(words), order, steps, forms.astype(np.uint8))
    return Trie(letters, children, ends, highest_below(children, ends), cases)


@allocating_kernel
def highest_below(children: Array, zipf: Array) -> Array:
    best = zipf.copy()
    for node in range(len(best) - 1, 0, -1):
        for below in range(children[node], children[node + 1]):
            best[node] = max(best[node], best[below])
    return best


@allocating_kernel
def _build(words: Packed, order: Array, steps: Array, cases: Array) -> tuple[Array, Array, Array, Array]:
    """The first pass over the sorted words counts the nodes of each depth, and the second fills them in."""
    shared = np.zeros(len(order), np.int32)  # letters that a word has in common with the one before
    levels = np.zeros(len(words.codes) + 3, np.int32)
    deepest = before = before_end = 0
    for rank in range(len(order)):
        start, end = words.offsets[order[rank]], words.offsets[order[rank] + 1]
        same = 0
        while same < min(end - start, before_end - before) and words.codes[start + same] == words.codes[before + same]:
            same += 1
        shared[rank], deepest = same, max(deepest, end - start)
        before, before_end = start, end
        for depth in range(same, end - start):
            levels[depth + 1] += 1
    levels[0] = 1
    for depth in range(deepest + 1):
        levels[depth + 1] += levels[depth]
    size = levels[deepest]
    letters, children = np.zeros(size, np.int32), np.zeros(size + 1, np.int32)
    zipf, forms = np.zeros(size, np.uint8), np.zeros(size, np.uint8)
    children[0], children[size] = 1, size
    # From here on, levels[d] is the next free node of depth d + 1.
    for rank in range(len(order)):
        word, node = order[rank], 0
        for depth in range(words.offsets[word + 1] - words.offsets[word]):
            if depth >= shared[rank]:
                letters[levels[depth]] = words.codes[words.offsets[word] + depth]
                children[levels[depth]] = levels[depth + 1]
                levels[depth] += 1
            node = levels[depth] - 1
        if node:
            zipf[node] = max(zipf[node], steps[word])
            forms[node] |= cases[word]
    return letters, children, zipf, forms


@inlined
def child(letters: Array, children: Array, node: int, code: int) -> int:
    """The node one character on, or -1."""
    low, count = children[node], children[node + 1] - children[node]
    if not count:
        return -1
    # A binary search with no branch to mispredict.
    while count > 1:
        half = count >> 1
        low += half * (letters[np.uint64(low + half)] <= code)
        count -= half
    return int(low) if letters[np.uint64(low)] == code else -1


class Entries(NamedTuple):
    """What a word list says of each text.

    A text that is not listed whole is cut at what is no letter, and its least known word speaks for it.
    """

    zipf: Array
    rarity: Array
    """The sum over its words of how far each is below `HIGHEST_ZIPF`."""
    in_lower: Array
    """1 if the dictionary writes it so, as for the next two."""
    in_capitalized: Array
    in_upper: Array
    unknown_tail: Array
    """How many characters follow the longest start that it shares with a listed word."""
    after_stem: Array
    """How many follow the longest listed word that it starts with."""
    stem_zipf: Array
    """Of the commonest word that shares all but its ending."""


def look_up(trie: Trie, texts: Packed) -> Entries:
    entries = Entries(*np.zeros((len(Entries._fields), len(texts.offsets) - 1), np.float32))
    _look_up(trie, texts, entries)
    return entries


@kernel
def _look_up(trie: Trie, texts: Packed, entries: Entries) -> None:
    for text in range(len(texts.offsets) - 1):
        start, end = texts.offsets[text], texts.offsets[text + 1]
        lowest, stop, whole = 256, end, True
        while start < end:  # first the whole text, then each of its words
            node, at, stem, stem_zipf = 0, start, start, 0
            while at < stop:
                node = child(trie.letters, trie.children, node, texts.codes[at])
                if node < 0:
                    break
                at += 1
                if at < stop and trie.zipf[node]:
                    stem = at
                if at <= max(stop - 2, start + 3):
                    stem_zipf = trie.best[node]
            zipf = trie.zipf[node] if node > 0 else 0
            if stop > start and (zipf or not whole):
                entries.rarity[text] += HIGHEST_ZIPF - zipf / ZIPF_STEPS
                if zipf < lowest:
                    lowest = zipf
                    forms = trie.forms[node] if node > 0 else 0
                    entries.zipf[text] = zipf / ZIPF_STEPS
                    entries.in_lower[text] = (forms & LOWER) != 0
                    entries.in_capitalized[text] = (forms & CAPITALIZED) != 0
                    entries.in_upper[text] = (forms & UPPER) != 0
                    entries.unknown_tail[text] = stop - at
                    entries.after_stem[text] = stop - stem
                    entries.stem_zipf[text] = stem_zipf / ZIPF_STEPS
            if zipf or not whole:
                start = stop + 1
            whole, stop = False, start
            while stop < end and texts.bases[stop]:
                stop += 1
