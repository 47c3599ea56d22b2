"""Beam search for the words that a token can be rewritten into, and the cost of rewriting it into a given one."""

import numpy as np

from .arrays import SPACE, Array, Packed, hash_step, inlined, inner, unpack
from .edits import KEPT, SAME_CODE, START_CODE, Lattice
from .spelling import WORD_START, extend, surprise
from .trie import ZIPF_STEPS, Trie, child

TYPO = 8.0
"""The cost of an edit that training did not teach: any character added, dropped, replaced or swapped."""
COST_PER_ZIPF = 1.0
COST_PER_SURPRISE, USUAL_SURPRISE = 0.5, 2.0
LONGEST = 64
STATE, HASH, LENGTH, TEXT = range(4)
"""A hypothesis: its trie node or character history, the hash of its text, and the text itself."""
PAID, OUTLOOK, EDITED = range(3)
"""Its costs: so far, with the least that its word can still cost, and of its rewrites alone."""


def search(lattice: Lattice, words: Array, lexicon: Trie | Array, most: int, margin: float) -> list[tuple[int, str]]:
    """Up to `most` rewritings of each of `words`, within `margin` of its best.

    They are words of a trie or, given a spelling model instead, any likely spelling.
    """
    if isinstance(lexicon, Trie):
        trie, grams, width, budget = lexicon, _NO_GRAMS, 2 * most + 2, 12.0
    else:
        trie, grams, width, budget = _NO_TRIE, lexicon, most + 1, 6.0
    found, offsets = np.zeros(len(words) * most, np.int64), np.zeros(len(words) * most + 1, np.int64)
    texts = np.zeros(len(words) * most * LONGEST, np.int32)
    # A beam for this position and one for the next.
    beams, costs = np.zeros((2, width, TEXT + LONGEST), np.int64), np.zeros((2, width, 3))
    count = _search(lattice, words, trie, grams, most, float(margin), budget, beams, costs, found, offsets, texts)
    results = zip(found[:count].tolist(), unpack(texts[: offsets[count]], offsets[: count + 1]), strict=True)
    return [(word, text) for word, text in results if text and (" " not in text or "" not in text.split(" "))]


_NO_GRAMS = np.zeros((0, 2), np.int64)
_NO_TRIE = Trie(*(np.zeros(0, kind) for kind in (np.int32, np.int32, np.uint8, np.uint8, np.uint8)))


@inlined
def _rarity(zipf: int) -> float:
    return COST_PER_ZIPF * (8 - zipf / ZIPF_STEPS)


@inlined
def _advance(trie: Trie, grams: Array, state: int, code: int, is_letter: bool) -> tuple[int, float]:
    """The state after a character, or -1, and the cost of getting there. What is no letter may end a word."""
    if len(grams):
        return extend(state, code), COST_PER_SURPRISE * (surprise(grams, state, code) - USUAL_SURPRISE)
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
            first += own == START_CODE and first < end and rewrites.codes[first] == SAME_CODE
            state, key, length = old[source, STATE], old[source, HASH], old[source, LENGTH]
            paid = old_costs[source, PAID] + lattice.costs[at, rank]
            for step in range(first, end + last):
                code, base = (rewrites.codes[step], rewrites.bases[step]) if step < end else (SPACE, 0)
                if code == SAME_CODE:
                    code, base = own, lattice.words.bases[at]
                state, cost = _advance(trie, grams, state, code, base > 0)
                paid, key = paid + cost, hash_step(key, code)
                if state < 0:
                    break
            if state < 0 or length + end - first > LONGEST:
                continue
            outlook = paid + (0 if last or len(grams) else _rarity(trie.best[state]) if state else 2)
            if size == len(new) and outlook >= new_costs[worst, OUTLOOK]:
                continue
            slot = 0
            while slot < size and new[slot, HASH] != key:
                slot += 1
            if slot < size and outlook >= new_costs[slot, OUTLOOK]:
                continue
            slot = worst if slot == len(new) else slot
            size = max(size, slot + 1)
            new_costs[slot, PAID], new_costs[slot, OUTLOOK], new_costs[slot, EDITED] = paid, outlook, edited
            new[slot, STATE], new[slot, HASH], new[slot, LENGTH] = state, key, length + end - first
            for step in range(length):
                new[slot, TEXT + step] = old[source, TEXT + step]
            for step in range(first, end):
                new[slot, TEXT + length + step - first] = (
                    own if rewrites.codes[step] == SAME_CODE else rewrites.codes[step]
                )
            for other in range(size if size == len(new) else 0):
                if new_costs[other, OUTLOOK] > new_costs[worst, OUTLOOK]:
                    worst = other
    return size


@inner
def _search(
    lattice: Lattice, words: Array, trie: Trie, grams: Array, most: int, margin: float, budget: float, beams: Array,
    costs: Array, found: Array, offsets: Array, texts: Array,
) -> int:  # fmt: skip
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
            limit, costs[now, top, OUTLOOK] = min(limit, costs[now, top, OUTLOOK] + margin), np.inf
            found[count], offsets[count + 1] = word, offsets[count] + beams[now, top, LENGTH]
            for step in range(beams[now, top, LENGTH]):
                texts[offsets[count] + step] = beams[now, top, TEXT + step]
            count += 1
    return count


COST, CHANNEL, TYPO_COUNT, COSTLIEST = range(4)
UNREACHED = 200


def rewriting_costs(lattice: Lattice, words: Array, targets: Packed) -> Array:
    """For each word and target, the columns named above, on the cheapest way from the one to the other."""
    costs = np.zeros((len(words), 4), np.float32)
    _rewriting_costs(lattice, words, targets, np.zeros((LONGEST + 1, LONGEST + 1, 4), np.float32), costs)
    return costs


@inner
def _rewriting_costs(lattice: Lattice, words: Array, targets: Packed, cells: Array, result: Array) -> None:
    source, rewrites, text = lattice.words.codes, lattice.rewrites, targets.codes
    for pair in range(len(words)):
        start, first = lattice.words.offsets[words[pair]], targets.offsets[pair]
        height = min(lattice.words.offsets[words[pair] + 1] - start, LONGEST)
        width = min(targets.offsets[pair + 1] - first, LONGEST - 1)
        for i in range(height + 1):
            for j in range(width + 1):
                cells[i, j, COST] = UNREACHED if i or j else 0
        cells[height, width, CHANNEL] = cells[height, width, TYPO_COUNT] = cells[height, width, COSTLIEST] = UNREACHED
        for i in range(height + 1):
            cheapest = UNREACHED
            for j in range(width + 1):
                cheapest = min(cheapest, cells[i, j, COST] + TYPO * abs(width - j - height + i) / 2)
            own = source[start + i] if i < height else -1
            for j in range(width + 1):
                # Cells far dearer than the best of their row are not worth extending.
                if i < height and cells[i, j, COST] + TYPO * abs(width - j - height + i) / 2 > cheapest + 1.6 * TYPO:
                    continue
                if j < width:
                    _relax(cells, i, j, 0, 1, TYPO, TYPO, 1)
                if i == height:
                    continue
                _relax(cells, i, j, 1, 0, TYPO, TYPO, 1)
                if j < width:
                    _relax(cells, i, j, 1, 1, TYPO, TYPO, 1)
                if (
                    i + 1 < height
                    and j + 1 < width
                    and own == text[first + j + 1]
                    and source[start + i + 1] == text[first + j]
                ):
                    _relax(cells, i, j, 2, 2, TYPO, TYPO, 1)
                for rank in range(KEPT):
                    if lattice.costs[start + i, rank] > 2 * TYPO:
                        break
                    rewrite, written, fits = lattice.choices[start + i, rank], 0, True
                    for at in range(rewrites.offsets[rewrite], rewrites.offsets[rewrite + 1]):
                        code = own if rewrites.codes[at] == SAME_CODE else rewrites.codes[at]
                        if code != START_CODE:
                            fits = j + written < width and text[first + j + written] == code
                            written += 1
                            if not fits:
                                break
                    if fits:
                        _relax(cells, i, j, 1, written, lattice.costs[start + i, rank], lattice.channel[rewrite], 0)
        for column in range(4):
            result[pair, column] = cells[height, width, column]


@inlined
def _relax(cells: Array, i: int, j: int, read: int, written: int, cost: float, channel: float, typos: int) -> None:
    down, right = i + read, j + written
    if cells[i, j, COST] + cost < cells[down, right, COST]:
        cells[down, right, COST] = cells[i, j, COST] + cost
        cells[down, right, CHANNEL] = cells[i, j, CHANNEL] + channel
        cells[down, right, TYPO_COUNT] = cells[i, j, TYPO_COUNT] + typos
        cells[down, right, COSTLIEST] = max(cells[i, j, COSTLIEST], cost)
