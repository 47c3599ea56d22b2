"""Learned rewriting: a log-linear model of what each character of a word becomes, given those around it."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, NewType

import numpy as np

from .arrays import LAST_ASCII, Array, Packed, allocating_kernel, base_letter, hash_step, inlined, pack
from .settings import ALIGNING, REWRITING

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
"""How many features a character has, and how many of those ignore which character it is."""
OTHER = "\0"
"""In the alphabet, any character without rewrites of its own."""
Weights = NewType("Weights", Array)
"""They are rounded to half precision, in which they are saved."""
Step = tuple[str, str]
"""A character and its rewrite."""


@lru_cache(maxsize=1 << 15)
def align(raw: str, norm: str) -> tuple[str, ...] | None:
    """What START and each character of `raw` become, or None if the words are too different to learn from."""
    bases = {character: base_letter(character) for character in raw + norm}

    def substitution(old: str, new: str) -> int:
        if old == new:
            return 0
        if new == " ":
            return ALIGNING.substitution_by_space
        return ALIGNING.accent if bases[old] == bases[new] else ALIGNING.substitution

    insertion = ALIGNING.insertion
    deletions = [
        ALIGNING.deletion_of_repeat if character in raw[max(i - 2, 0) : i] else ALIGNING.deletion
        for i, character in enumerate(raw)
    ]
    costs = [[insertion * j for j in range(len(norm) + 1)]]
    for old, deletion in zip(raw, deletions, strict=True):
        above = costs[-1]
        row = [above[0] + deletion]
        for j, new in enumerate(norm):
            row.append(min(above[j] + substitution(old, new), above[j + 1] + deletion, row[j] + insertion))
        costs.append(row)
    if costs[-1][-1] > ALIGNING.most_per_character * max(len(raw), len(norm)):
        return None
    # Back along the cheapest path. What is inserted joins the rewrite of the character before it.
    rewrites = [SAME] + [""] * len(raw)
    i, j, added = len(raw), len(norm), ""
    while i:
        if j and costs[i][j] == costs[i][j - 1] + insertion:
            j, added = j - 1, norm[j - 1] + added
            continue
        if costs[i][j] != costs[i - 1][j] + deletions[i - 1]:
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
    """A character transducer. Its features are hashed into `weights`, with a weight for each slot."""

    alphabet: Array
    """The characters with rewrites of their own, sorted. Entry 0 stands for all others."""
    sizes: Array
    rewrites: Packed
    """SLOTS per character of the alphabet, of which `sizes` are in use."""
    channel: Array
    """Per rewrite, -log P(the writer typed the character | the rewrite was meant)."""
    weights: Weights

    @classmethod
    def learn(cls, pairs: list[tuple[str, str]], familiarity: Array, seed: int) -> "EditModel":
        """Each distinct pair counts once, since the model is needed for rare words."""
        aligned = [(SAME,) * (len(raw) + 1) if raw == norm else align(raw, norm) for raw, norm in pairs]
        usable = [at for at, rewrites in enumerate(aligned) if rewrites]
        words = [START + pairs[at][0] for at in usable]
        steps = list(zip("".join(words), (step for at in usable for step in aligned[at] or ()), strict=True))
        counts = Counter(steps)
        own = _rewrites_per_character(counts)
        alphabet = sorted(own)
        slots = [(letter, rewrite) for letter in alphabet for rewrite in (own[letter] + [""] * SLOTS)[:SLOTS]]
        model = cls(
            alphabet=np.array([ord(letter) for letter in alphabet]),
            sizes=np.array([len(own[letter]) for letter in alphabet]),
            rewrites=pack([rewrite for _, rewrite in slots]),
            channel=_channel_costs(slots, counts, "".join(START + pairs[at][1] for at in usable)),
            weights=Weights(np.zeros(WEIGHTS + SLOTS, np.float32)),
        )
        slot_of = {}
        for letter, rewrite in counts:
            choices = own.get(letter, own[OTHER])
            slot_of[letter, rewrite] = choices.index(rewrite) if rewrite in choices else -1
        targets = np.array([slot_of[step] for step in steps], np.int64)
        packed = pack(words)
        features, sizes = _features(packed, familiarity[usable]), model.sizes[model._letters(packed)]
        random = np.random.default_rng(seed)
        order = np.concatenate([random.permutation(np.flatnonzero(targets >= 0)) for _ in range(REWRITING.epochs)])
        _train(model.weights, features, sizes, targets, order)
        model.weights[:] = model.weights.astype(np.float16)
        return model

    def _letters(self, words: Packed) -> Array:
        at = np.minimum(np.searchsorted(self.alphabet, words.codes), len(self.alphabet) - 1)
        return np.where(self.alphabet[at] == words.codes, at, 0)

    def lattice(self, words: list[str], familiarity: Array) -> Lattice:
        packed = pack([START + word for word in words])
        letters = self._letters(packed)
        slots, costs = _likeliest(self.weights, _features(packed, familiarity), self.sizes[letters])
        return Lattice(packed, slots + SLOTS * letters[:, None], costs, self.rewrites, self.channel)


def _rewrites_per_character(counts: Counter[Step]) -> dict[str, list[str]]:
    """The common rewrites, then a character's own, commonest first."""
    own: dict[str, list[str]] = defaultdict(lambda: list(COMMON_REWRITES))
    own[OTHER] = list(COMMON_REWRITES)
    for (character, rewrite), _ in counts.most_common():
        is_new = rewrite not in COMMON_REWRITES
        if is_new and len(rewrite) <= REWRITING.longest_rewrite and len(own[character]) < SLOTS:
            own[character].append(rewrite)
    return dict(own)


def _channel_costs(slots: list[Step], counts: Counter[Step], normalized: str) -> Array:
    meant = [rewrite.replace(SAME, letter) for letter, rewrite in slots]
    uses = {text: normalized.count(text) for text in set(meant)}
    odds_against = [REWRITING.channel.ratio(uses[text], counts[step]) for step, text in zip(slots, meant, strict=True)]
    return np.asarray(np.log(np.array(odds_against, np.float32)))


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
REACH = 4
FIRST_WINDOW = TEMPLATES - len(WINDOWS)


@allocating_kernel
def _features(words: Packed, familiarity: Array) -> Array:
    """Per character, where each of its features has its weights. The first few ignore which character it is."""
    features = np.empty((len(words.codes), TEMPLATES), np.int32)
    near, values = np.zeros(2 * REACH + 1, np.int64), np.zeros(TEMPLATES, np.int64)
    for word in range(len(words.offsets) - 1):
        start, end, known = words.offsets[word], words.offsets[word + 1], familiarity[word]
        accented = 0
        for at in range(start, end):
            accented |= words.codes[at] > LAST_ASCII
        opening = hash_step(words.codes[min(start + 1, end - 1)], words.codes[min(start + 2, end - 1)])
        ending = hash_step(words.codes[max(end - 2, start)], words.codes[end - 1])
        for at in range(start, end):
            for distance in range(-REACH, REACH + 1):
                near[REACH + distance] = words.codes[at + distance] if start <= at + distance < end else 0
            before, own, after = near[REACH - 1], near[REACH], near[REACH + 1]
            is_last, follows_repeat, is_no_letter = after == 0, before == near[REACH - 3], words.bases[at] == 0
            repetition = is_last + 2 * follows_repeat + 4 * is_no_letter
            for distance in (-4, -2, -1, 1, 2):
                repetition = 2 * repetition + (near[REACH + distance] == own)
            next_two = hash_step(after, near[REACH + 2])
            is_doubled = np.int64(before == own)
            place = min(end - at, 5) * 8 + min(at - start, 4)
            shared = (repetition, repetition * 16 + known, known, next_two, is_doubled)
            with_character = (repetition, known * 2 + accented, place, opening, ending, hash_step(known, after))
            for template, value in enumerate(shared + with_character):
                values[template] = value
            for window in range(len(WINDOWS)):
                value = 0
                for distance in WINDOWS[window]:
                    value = hash_step(value, near[REACH + distance])
                values[FIRST_WINDOW + window] = value
            for template in range(TEMPLATES):
                seed = hash_step(template, 0) + (own if template >= SHARED_TEMPLATES else 0)
                features[at, template] = hash_step(hash_step(seed, 0), values[template]) & (WEIGHTS - 1)
    return features


@inlined
def _probabilities(weights: Array, features: Array, size: int, out: Array) -> None:
    """The softmax over a character's rewrites."""
    for slot in range(size):
        out[slot] = 0
    out[0] = REWRITING.copy_bias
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


@allocating_kernel
def _train(weights: Array, features: Array, sizes: Array, targets: Array, order: Array) -> None:
    """AdaGrad on the cross-entropy."""
    squares, gradient = np.zeros(len(weights), np.float32), np.zeros(SLOTS, np.float32)
    for at in order:
        _probabilities(weights, features[at], sizes[at], gradient)
        gradient[targets[at]] -= 1
        for slot in range(sizes[at]):
            if abs(gradient[slot]) > REWRITING.least_gradient:
                for template in range(0 if slot < COMMON else SHARED_TEMPLATES, TEMPLATES):
                    weight = features[at, template] + slot
                    squares[weight] += gradient[slot] * gradient[slot]
                    weights[weight] -= REWRITING.learning_rate * gradient[slot] / math.sqrt(squares[weight] + 0.1)


@allocating_kernel
def _likeliest(weights: Array, features: Array, sizes: Array) -> tuple[Array, Array]:
    """Per character, the slots and costs of its likeliest rewrites."""
    slots, costs = np.zeros((len(sizes), KEPT), np.int64), np.full((len(sizes), KEPT), 99, np.float32)
    probabilities = np.zeros(SLOTS, np.float32)
    for at in range(len(sizes)):
        _probabilities(weights, features[at], sizes[at], probabilities)
        for slot in range(sizes[at]):
            # Counting is quicker than sorting so few.
            own, rank = probabilities[slot], 0
            for other in range(SLOTS):
                is_ahead = (probabilities[other] > own) | ((probabilities[other] == own) & (other < slot))
                rank += is_ahead & (other < sizes[at])
            if rank < KEPT:
                slots[at, rank], costs[at, rank] = slot, -math.log(own + np.float32(1e-30))
    return slots, costs
