"""Beam search for the words that a token can be rewritten into."""

import numpy as np

from .arrays import SPACE, Array, hash_step, inlined, kernel, unpack
from .edits import KEPT, SAME_CODE, START_CODE, Lattice
from .settings import SEARCH, Beam
from .spelling import WORD_START, extend, surprisal
from .trie import HIGHEST_ZIPF, ZIPF_STEPS, Trie, child

LONGEST = 64
"""The most characters in a result."""
STATE, HASH, LENGTH, TEXT = range(4)
"""A hypothesis: its trie node or character history, the hash of its text, and the text itself."""
PAID, OUTLOOK, EDITED = range(3)
"""Its costs: so far, with the least that its word can still cost, and of its rewrites alone."""


def search(lattice: Lattice, words: Array, lexicon: Trie | Array, beam: Beam) -> list[tuple[int, str]]:
    """The best rewritings of each of `words`, each with its word.

    They are words of a trie or, given a spelling model instead, any likely spelling.
    """
    most, margin = beam
    if isinstance(lexicon, Trie):
        trie, grams, width, budget = lexicon, _NO_GRAMS, 2 * most + 2, SEARCH.word_list_budget
    else:
        trie, grams, width, budget = _NO_TRIE, lexicon, most + 1, SEARCH.spelling_budget
    found, offsets = np.zeros(len(words) * most, np.int64), np.zeros(len(words) * most + 1, np.int64)
    texts = np.zeros(len(words) * most * LONGEST, np.int32)
    # A beam for this position and one for the next.
    beams, costs = np.zeros((2, width, TEXT + LONGEST), np.int64), np.zeros((2, width, 3))
    count = _search(lattice, words, trie, grams, most, margin, budget, beams, costs, found, offsets, texts)
    results = zip(found[:count].tolist(), unpack(texts[: offsets[count]], offsets[: count + 1]), strict=True)
    # No result may be empty, or have a space that stands beside no word.
    return [(word, text) for word, text in results if all(text.split(" "))]


_NO_GRAMS = np.zeros((0, 2), np.int64)
_NO_TRIE = Trie(*(np.zeros(0, kind) for kind in (np.int32, np.int32, np.uint8, np.uint8, np.uint8)))


@inlined
def _rarity(zipf: int) -> float:
    return SEARCH.cost_per_zipf * (HIGHEST_ZIPF - zipf / ZIPF_STEPS)


@inlined
def _least_still_to_pay(trie: Trie, node: int) -> float:
    return _rarity(trie.best[node]) if node else SEARCH.next_word_cost


@inlined
def _advance(trie: Trie, grams: Array, state: int, code: int, is_letter: bool) -> tuple[int, float]:
    """The state after a character, or -1, and the cost of getting there. What is no letter may end a word."""
    if len(grams):
        return extend(state, code), SEARCH.cost_per_surprisal * (surprisal(grams, state, code) - SEARCH.usual_surprisal)
    onward = child(trie.letters, trie.children, state, code) if code != SPACE else -1
    if onward < 0 and not is_letter and (state == 0 or trie.zipf[state]):
        return 0, _rarity(trie.zipf[state]) if state else 0.0
    return onward, 0.0


@inlined
def _step(
    lattice: Lattice, at: int, last: bool, trie: Trie, grams: Array, budget: float, old: Array, old_costs: Array,
    new: Array, new_costs: Array,
) -> int:  # fmt: skip
    """Extend the hypotheses `old` by the character `at`, keep the best in `new`, and return their number."""
    rewrites, own = lattice.rewrites, lattice.words.codes[at]
    size = worst = 0
    for source in range(len(old)):
        for rank in range(KEPT):
            # The likeliest rewrite is free, so that a long run of one letter cannot use up the budget.
            edited = old_costs[source, EDITED] + lattice.costs[at, rank] - lattice.costs[at, 0]
            if edited > budget:
                break
            first, end = rewrites.offsets[lattice.choices[at, rank]], rewrites.offsets[lattice.choices[at, rank] + 1]
            if own == START_CODE and first < end and rewrites.codes[first] == SAME_CODE:
                first += 1  # the start sign is not written
            state, key, length = old[source, STATE], old[source, HASH], old[source, LENGTH]
            paid = old_costs[source, PAID] + lattice.costs[at, rank]
            for step in range(first, end + 1 if last else end):  # a space closes the last word
                code, base = (rewrites.codes[step], rewrites.bases[step]) if step < end else (SPACE, 0)
                if code == SAME_CODE:
                    code, base = own, lattice.words.bases[at]
                state, cost = _advance(trie, grams, state, code, base > 0)
                paid, key = paid + cost, hash_step(key, code)
                if state < 0:
                    break
            if state < 0 or length + end - first > LONGEST:
                continue
            outlook = paid
            if not last and not len(grams):
                outlook += _least_still_to_pay(trie, state)
            if size == len(new) and outlook >= new_costs[worst, OUTLOOK]:
                continue
            # It takes the slot of the same text, or else a free one, or else the worst.
            slot = 0
            while slot < size and new[slot, HASH] != key:
                slot += 1
            if slot < size and outlook >= new_costs[slot, OUTLOOK]:
                continue
            if slot == len(new):
                slot = worst
            size = max(size, slot + 1)
            new_costs[slot, PAID], new_costs[slot, OUTLOOK], new_costs[slot, EDITED] = paid, outlook, edited
            new[slot, STATE], new[slot, HASH], new[slot, LENGTH] = state, key, length + end - first
            for step in range(length):
                new[slot, TEXT + step] = old[source, TEXT + step]
            for step in range(first, end):
                new[slot, TEXT + length + step - first] = (
                    own if rewrites.codes[step] == SAME_CODE else rewrites.codes[step]
                )
            if size == len(new):
                for other in range(size):
                    if new_costs[other, OUTLOOK] > new_costs[worst, OUTLOOK]:
                        worst = other
    return size


@kernel
def _search(
    lattice: Lattice, words: Array, trie: Trie, grams: Array, most: int, margin: float, budget: float, beams: Array,
    costs: Array, found: Array, offsets: Array, texts: Array,
) -> int:  # fmt: skip
    """Write each result's word to `found` and its text to `texts`, and return their number."""
    count = 0
    for word in words:
        now, size, end = 0, 1, lattice.words.offsets[word + 1]
        beams[0, 0, STATE] = WORD_START if len(grams) else 0
        beams[0, 0, HASH] = beams[0, 0, LENGTH] = costs[0, 0, PAID] = costs[0, 0, EDITED] = 0
        for at in range(lattice.words.offsets[word], end):
            old, now = now, 1 - now
            size = _step(
                lattice, at, at + 1 == end, trie, grams, budget, beams[old, :size], costs[old], beams[now], costs[now]
            )
        limit = np.inf
        for _ in range(min(most, size)):
            top = 0
            for other in range(size):
                if costs[now, other, OUTLOOK] < costs[now, top, OUTLOOK]:
                    top = other
            if costs[now, top, OUTLOOK] > limit:
                break
            limit = min(limit, costs[now, top, OUTLOOK] + margin)
            costs[now, top, OUTLOOK] = np.inf  # taken
            found[count], offsets[count + 1] = word, offsets[count] + beams[now, top, LENGTH]
            for step in range(beams[now, top, LENGTH]):
                texts[offsets[count] + step] = beams[now, top, TEXT + step]
            count += 1
    return count
