"""Strings as arrays for compiled code, stable hashes, and sums over runs of rows."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from sharedtask.toolkit import Compiler, offsets_of

Array = NDArray[Any]

SPACE, ZERO, NINE, LAST_ASCII = ord(" "), ord("0"), ord("9"), 127
VOWELS = tuple(map(ord, "aeiou"))
MULTIPLIER = 0x2545F4914F6CDD1D

_compiler = Compiler()
kernel, allocating_kernel, inlined = _compiler.kernel, _compiler.allocating_kernel, _compiler.inlined


class Packed(NamedTuple):
    """Strings end to end. `bases` holds each letter without its accents, and 0 for what is no letter."""

    codes: Array
    bases: Array
    offsets: Array


@cache
def _base_letters() -> Array:
    bases = np.zeros(0x10000, np.int32)
    for code in range(0xFFFF):
        if unicodedata.category(chr(code))[0] in "LM":
            bases[code] = ord(unicodedata.normalize("NFD", chr(code))[0]) if code < 0x2000 else code
    # Unicode gives these no decomposition.
    bases[[ord(letter) for letter in "ıøđłħ"]] = [ord(letter) for letter in "iodlh"]
    return bases


def base_letter(character: str) -> int:
    return int(_base_letters()[min(ord(character), 0xFFFF)])


@inlined
def is_vowel(base: int) -> bool:
    return base in VOWELS


def pack(words: Sequence[str]) -> Packed:
    codes = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), np.int32).copy()
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    return Packed(codes, _base_letters()[np.minimum(codes, 0xFFFF)], offsets_of(lengths))


def unpack(codes: Array, offsets: Array) -> list[str]:
    text, bounds = codes.tobytes().decode("utf-32-le", "surrogatepass"), offsets.tolist()
    return [text[start:end] for start, end in pairwise(bounds)]


@inlined
def hash_step(state: int, value: int) -> int:
    state = (state + value + 1) * MULTIPLIER
    return state ^ (state >> 29)


class Fingerprints(NamedTuple):
    """Hashes of strings that are the same in every process."""

    exact: Array
    unaccented: Array
    bare: Array
    """Of the letters, digits and spaces alone."""
    skeleton: Array
    """Blind to accents, punctuation and repeated letters and syllables; 0 without a letter or digit."""
    first: Array
    """Of the first word."""
    last: Array


def fingerprints(words: Packed) -> Fingerprints:
    prints = Fingerprints(*np.zeros((len(Fingerprints._fields), len(words.offsets) - 1), np.int64))
    _fingerprints(words, prints, np.empty(len(words.codes), np.int64))
    return prints


@kernel
def _fingerprints(words: Packed, prints: Fingerprints, kept: Array) -> None:
    """`kept` is room for a word's skeleton, of which `size` letters are in use."""
    for word in range(len(words.offsets) - 1):
        size = exact = unaccented = bare = first = last = 0
        for at in range(words.offsets[word], words.offsets[word + 1]):
            code, base = words.codes[at], words.bases[at]
            letter = base if base else code
            if code == SPACE and not first:
                first = exact
            exact, unaccented = hash_step(exact, code), hash_step(unaccented, letter)
            last = hash_step(last, code) if code != SPACE else 0
            is_alphanumeric = base > 0 or ZERO <= code <= NINE
            if is_alphanumeric or code == SPACE:
                bare = hash_step(bare, code)
            if base and size >= 3 and kept[size - 2] == letter and kept[size - 3] == kept[size - 1]:
                size -= 1  # a repeated syllable
            elif is_alphanumeric and (size == 0 or kept[size - 1] != letter or not base):
                kept[size] = letter
                size += 1
        prints.exact[word], prints.unaccented[word], prints.bare[word] = exact, unaccented, bare
        prints.first[word], prints.last[word] = first if first else exact, last
        for at in range(size):
            prints.skeleton[word] = hash_step(prints.skeleton[word], kept[at])


def hashes(words: Sequence[str]) -> Array:
    return fingerprints(pack(words)).exact


def combine(first: Array, *others: Array) -> Array:
    """One hash per row of several integer columns."""
    state = first.astype(np.int64)
    for column in others:
        state = (state + 1) * MULTIPLIER
        state = (state ^ (state >> 29)) + column.astype(np.int64)
    return state


def owners(offsets: Array) -> Array:
    """For each row, the number of the run that holds it."""
    return np.repeat(np.arange(len(offsets) - 1), offsets[1:] - offsets[:-1])


def ranges(starts: Array, lengths: Array) -> Array:
    """The numbers from each start on, end to end."""
    offsets = offsets_of(lengths)
    return cast(Array, np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1]))


def run_starts(runs: Array) -> Array:
    """The first row of each run of equal, non-negative numbers."""
    # Here and below, np.diff and np.clip would take several times as long as the work on one sentence.
    is_start = np.ones(len(runs), np.bool_)
    np.not_equal(runs[1:], runs[:-1], out=is_start[1:])
    return is_start.nonzero()[0]


def run_sizes(starts: Array, total: int) -> Array:
    """The length of each run, from their first rows and the number of rows."""
    sizes = np.empty_like(starts)
    sizes[:-1], sizes[-1:] = starts[1:], total
    return sizes - starts


def per_run(reduction: np.ufunc, values: Array, runs: Array) -> Array:
    """For each row, the reduction of the values in its run."""
    starts = run_starts(runs)
    return cast(Array, reduction.reduceat(values, starts).repeat(run_sizes(starts, len(runs))))


def ranks(scores: Array, runs: Array) -> Array:
    """For each row, its place in its run: 0 for the highest score, and the earlier row on a tie."""
    places = np.zeros(len(scores), np.int64)
    _rank(scores.astype(np.float64), runs, places)
    return places


@kernel
def _rank(scores: Array, runs: Array, places: Array) -> None:
    start = 0
    for row in range(len(scores)):
        if runs[row] != runs[start]:
            start = row
        for earlier in range(start, row):
            places[earlier if scores[row] > scores[earlier] else row] += 1


def shifted(values: Array, runs: Array, by: int, outside: float = 0) -> Array:
    """For each row, the value `by` rows on, or `outside` where that is past its run."""
    other = np.arange(len(values)) + by
    inside = np.minimum(np.maximum(other, 0), max(len(values) - 1, 0))
    return np.where((other == inside) & (runs[inside] == runs), values[inside], outside)


def sum_of_others(values: Array, runs: Array) -> Array:
    """For each row, the sum over the other rows of its run."""
    values = values.astype(np.float64)
    return np.asarray(per_run(np.add, values, runs) - values)


def mean_of_others(values: Array, runs: Array) -> Array:
    sizes = run_sizes(run_starts(runs), len(runs))
    return cast(Array, sum_of_others(values, runs) / np.maximum(sizes - 1, 1).repeat(sizes))


def feature_table(**features: Array | tuple[Array, ...]) -> Array:
    """Features side by side. Each is a column, a table of them, or a named tuple of them.

    The names are for the reader. A saved model knows its features by their order, which must therefore stay.
    """
    parts: list[Array] = []
    for feature in features.values():
        parts += feature if isinstance(feature, tuple) else [feature]
    return np.concatenate([part[:, None] if part.ndim == 1 else part for part in parts], axis=1, dtype=np.float32)


def key_table(**keys: Array) -> Array:
    """Columns of hashes side by side. As with features, their order must stay."""
    return np.stack(list(keys.values()), axis=1)
