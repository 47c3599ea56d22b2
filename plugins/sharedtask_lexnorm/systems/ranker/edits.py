"""Learned rewriting: a log-linear model of what each character of a word becomes, given those around it."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .arrays import Array, Packed, base_letter, compiled, hash_step, inlined, pack

START = "\x02"
"""Put before each word, so that a rewrite can add a prefix."""
SAME = "\x01"
"""In a rewrite, the character itself."""
START_CODE, SAME_CODE = ord(START), ord(SAME)
COMMON_REWRITES = (SAME, "", SAME + " ")
"""Open to every character, and learned across characters."""
COMMON = len(COMMON_REWRITES)
SLOTS = 32
"""The most rewrites that one character can have."""
KEPT = 10
"""How many of them a search tries at one position."""
WEIGHTS = 1 << 20
TEMPLATES, SHARED_TEMPLATES = 28, 5
EPOCHS, LEARNING_RATE = 2, 0.1


@lru_cache(maxsize=1 << 15)
def align(raw: str, norm: str) -> tuple[str, ...] | None:
    """What START and each character of `raw` become, or None if the words are too different to learn from."""
    bases = {character: base_letter(character) for character in raw + norm}

    def swap(old: str, new: str) -> int:
        return 0 if old == new else 25 if new == " " else 4 if bases[old] == bases[new] else 13

    costs = [[10 * j for j in range(len(norm) + 1)]]
    drops = [3 if character in raw[max(i - 2, 0) : i] else 10 for i, character in enumerate(raw)]
    for old, drop in zip(raw, drops, strict=True):
        above, row = costs[-1], [costs[-1][0] + drop]
        for j, new in enumerate(norm):
            row.append(min(above[j] + swap(old, new), above[j + 1] + drop, row[j] + 10))
        costs.append(row)
    if costs[-1][-1] > 7.5 * max(len(raw), len(norm)):
        return None
    rewrites = [SAME] + [""] * len(raw)
    i, j, added = len(raw), len(norm), ""
    while i:
        if j and costs[i][j] == costs[i][j - 1] + 10:
            j, added = j - 1, norm[j - 1] + added
            continue
        if costs[i][j] != costs[i - 1][j] + drops[i - 1]:
            j -= 1
            added = (SAME if raw[i - 1] == norm[j] else norm[j]) + added
        rewrites[i], added, i = added, "", i - 1
    rewrites[0] += norm[:j]
    return tuple(rewrites)


class Lattice(NamedTuple):
    """For each position of some words, its likeliest rewrites (numbers in `rewrites`), cheapest first."""

    words: Packed
    choices: Array
    costs: Array
    rewrites: Packed
    channel: Array


@dataclass
class EditModel:
    alphabet: Array
    """The characters with rewrites of their own, sorted. Entry 0 stands for all others."""
    sizes: Array
    rewrites: Packed
    """SLOTS per character of the alphabet, of which `sizes` are in use."""
    channel: Array
    """Per rewrite, -log P(the writer typed the character | the rewrite was meant)."""
    weights: Array

    @classmethod
    def learn(cls, pairs: list[tuple[str, str]], familiarity: Array, seed: int) -> "EditModel":
        """Each distinct pair counts once, since the model is needed for rare words."""
        aligned = [(SAME,) * (len(raw) + 1) if raw == norm else align(raw, norm) for raw, norm in pairs]
        usable = [at for at, rewrites in enumerate(aligned) if rewrites]
        words = [START + pairs[at][0] for at in usable]
        steps = list(zip("".join(words), (step for at in usable for step in aligned[at] or ()), strict=True))
        counts = Counter(steps)
        own: dict[str, list[str]] = defaultdict(lambda: list(COMMON_REWRITES), {"\0": list(COMMON_REWRITES)})
        for (character, rewrite), _ in counts.most_common():
            if rewrite not in COMMON_REWRITES and len(rewrite) <= 6 and len(own[character]) < SLOTS:
                own[character].append(rewrite)
        alphabet = sorted(own)
        slots = [(letter, rewrite) for letter in alphabet for rewrite in (own[letter] + [""] * SLOTS)[:SLOTS]]
        meant = "".join(START + pairs[at][1] for at in usable)
        uses = {text: meant.count(text) for text in {rewrite.replace(SAME, letter) for letter, rewrite in slots}}
        channel = [(uses[step[1].replace(SAME, step[0])] + 5) / (counts[step] + 0.5) for step in slots]
        model = cls(
            np.array([ord(letter) for letter in alphabet]),
            np.array([len(own[letter]) for letter in alphabet]),
            pack([rewrite for _, rewrite in slots]),
            np.log(np.array(channel, np.float32)),
            np.zeros(WEIGHTS + SLOTS, np.float32),
        )
        known = {(letter, rewrite): slot for letter in alphabet for slot, rewrite in enumerate(own[letter])}
        slot_of = {
            step: known.get(step, COMMON_REWRITES.index(step[1]) if step[1] in COMMON_REWRITES else -1)
            for step in counts
        }
        targets = np.array([slot_of[step] for step in steps], np.int64)
        packed = pack(words)
        features, sizes = _features(packed, familiarity[usable]), model.sizes[model._letters(packed)]
        random = np.random.default_rng(seed)
        order = np.concatenate([random.permutation(np.flatnonzero(targets >= 0)) for _ in range(EPOCHS)])
        _train(model.weights, features, sizes, targets, order)
        return model

    def _letters(self, words: Packed) -> Array:
        at = np.minimum(np.searchsorted(self.alphabet, words.codes), len(self.alphabet) - 1)
        return np.where(self.alphabet[at] == words.codes, at, 0)

    def lattice(self, words: list[str], familiarity: Array) -> Lattice:
        packed = pack([START + word for word in words])
        letters = self._letters(packed)
        slots, costs = _likeliest(self.weights, _features(packed, familiarity), self.sizes[letters])
        return Lattice(packed, slots + SLOTS * letters[:, None], costs, self.rewrites, self.channel)


# Each row lists the neighbours, by distance, that one feature sees beside the character itself.
WINDOWS = np.array(
    [
        [*window, *[0] * (4 - len(window))]
        for window in (
            (), (-1,), (1,), (-2,), (2,), (-3,), (3,), (-1, 1), (-2, -1), (1, 2), (-2, -1, 1), (-1, 1, 2),
            (-3, -2, -1), (1, 2, 3), (-2, -1, 1, 2), (-4, -3, -2, -1), (1, 2, 3, 4),
        )
    ]
)  # fmt: skip


@compiled
def _features(words: Packed, familiarity: Array) -> Array:
    """Per character, where each of its features has its weights. The first few ignore which character it is."""
    features = np.empty((len(words.codes), TEMPLATES), np.int32)
    near, values = np.zeros(9, np.int64), np.zeros(TEMPLATES, np.int64)
    for word in range(len(words.offsets) - 1):
        start, end, known = words.offsets[word], words.offsets[word + 1], familiarity[word]
        accented = 0
        for at in range(start, end):
            accented |= words.codes[at] > 127
        opening = hash_step(words.codes[min(start + 1, end - 1)], words.codes[min(start + 2, end - 1)])
        ending = hash_step(words.codes[max(end - 2, start)], words.codes[end - 1])
        for at in range(start, end):
            for distance in range(-4, 5):
                near[distance + 4] = words.codes[at + distance] if start <= at + distance < end else 0
            own, repeats = near[4], (near[5] == 0) + 2 * (near[3] == near[1]) + 4 * (words.bases[at] == 0)
            for other in (0, 2, 3, 5, 6):
                repeats = 2 * repeats + (near[other] == own)
            values[0], values[1], values[2] = repeats, repeats * 16 + known, known
            values[3], values[4] = hash_step(near[5], near[6]), near[3] == own
            values[5], values[6], values[7] = repeats, known * 2 + accented, min(end - at, 5) * 8 + min(at - start, 4)
            values[8], values[9], values[10] = opening, ending, hash_step(known, near[5])
            for window in range(len(WINDOWS)):
                values[11 + window] = 0
                for distance in WINDOWS[window]:
                    values[11 + window] = hash_step(values[11 + window], near[distance + 4])
            for template in range(TEMPLATES):
                seed = hash_step(template, 0) + (own if template >= SHARED_TEMPLATES else 0)
                features[at, template] = hash_step(hash_step(seed, 0), values[template]) & (WEIGHTS - 1)
    return features


@inlined
def _probabilities(weights: Array, features: Array, size: int, out: Array) -> None:
    for slot in range(size):
        out[slot] = 0
    out[0] = 3
    for template in range(TEMPLATES):
        first = np.uint64(features[template])
        for slot in range(COMMON if template < SHARED_TEMPLATES else size):
            out[slot] += weights[first + np.uint64(slot)]
    total = 0.0
    for slot in range(size):
        out[slot] = math.exp(min(out[slot], np.float32(60)))
        total += out[slot]
    for slot in range(size):
        out[slot] /= total


@compiled
def _train(weights: Array, features: Array, sizes: Array, targets: Array, order: Array) -> None:
    """AdaGrad on the cross-entropy."""
    squares, gradient = np.zeros(len(weights), np.float32), np.zeros(SLOTS, np.float32)
    for at in order:
        _probabilities(weights, features[at], sizes[at], gradient)
        gradient[targets[at]] -= 1
        for slot in range(sizes[at]):
            if abs(gradient[slot]) > 0.002:
                for template in range(0 if slot < COMMON else SHARED_TEMPLATES, TEMPLATES):
                    weight = features[at, template] + slot
                    squares[weight] += gradient[slot] * gradient[slot]
                    weights[weight] -= LEARNING_RATE * gradient[slot] / math.sqrt(squares[weight] + 0.1)


@compiled
def _likeliest(weights: Array, features: Array, sizes: Array) -> tuple[Array, Array]:
    slots, costs = np.zeros((len(sizes), KEPT), np.int64), np.full((len(sizes), KEPT), 99, np.float32)
    probabilities = np.zeros(SLOTS, np.float32)
    for at in range(len(sizes)):
        _probabilities(weights, features[at], sizes[at], probabilities)
        for slot in range(sizes[at]):
            # Counting is quicker than sorting so few.
            own, rank = probabilities[slot], 0
            for other in range(SLOTS):
                rank += (other < sizes[at]) & (
                    (probabilities[other] > own) | ((probabilities[other] == own) & (other < slot))
                )
            if rank < KEPT:
                slots[at, rank], costs[at, rank] = slot, -math.log(own + np.float32(1e-30))
    return slots, costs
