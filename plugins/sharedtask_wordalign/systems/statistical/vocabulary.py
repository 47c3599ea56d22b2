"""Words as the model sees them: a class in each view (the whole word, or a prefix), and a spelling signature."""

import unicodedata
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sharedtask import Sentences

from .jit import Ints

UNKNOWN = 0
SIGNATURE_WORDS = 4
# Jump weights depend on the kind of state that is left: the boundary, one frequent word, or the ending of a rarer one.
KINDS = 1024
BOUNDARY_KIND = 0
_OWN_KINDS = 400
_WORD_START, _WORD_END = 1, 2  # as letters
_SPELLED = 14  # letters of a word that count towards its signature


class Words(NamedTuple):
    """What kernels know of each word of a text, by its id."""

    classes: Ints  # [view, word]
    signatures: NDArray[np.uint64]  # [word, SIGNATURE_WORDS]
    kinds: Ints


class Vocabulary:
    """The classes of one language, numbered from 1 across all views; the first view's by falling frequency."""

    def __init__(self, views: Sequence[int], forms: Sequence[Sequence[str]]) -> None:
        self.views = views
        self.size = 1
        self.classes: list[dict[str, int]] = []
        for view_forms in forms:
            self.classes.append(dict(zip(view_forms, range(self.size, self.size + len(view_forms)), strict=True)))
            self.size += len(view_forms)

    @classmethod
    def of(cls, texts: Sequence[Sentences], views: Sequence[int]) -> "Vocabulary":
        counts: dict[str, int] = {}
        for text in texts:
            for word, count in zip(map(str.lower, text.words), np.bincount(text.ids).tolist(), strict=True):
                counts[word] = counts.get(word, 0) + count
        ranked = sorted(counts, key=counts.__getitem__, reverse=True)
        return cls(views, [list(dict.fromkeys(_in_view(ranked, view))) for view in views])

    def encode(self, words: Sequence[str]) -> Words:
        lowered = [word.lower() for word in words]
        classes = [
            [known.get(form, UNKNOWN) for form in _in_view(lowered, view)]
            for view, known in zip(self.views, self.classes, strict=True)
        ]
        kinds = [
            rank if UNKNOWN < rank <= _OWN_KINDS else _ending_kind(word)
            for rank, word in zip(classes[0], lowered, strict=True)
        ]
        return Words(np.array(classes, np.int32), _signatures(lowered), np.array(kinds, np.int32))


def _ending_kind(word: str) -> int:
    return _OWN_KINDS + 1 + zlib.crc32(word[-3:].encode(errors="replace")) % (KINDS - _OWN_KINDS - 1)


def _in_view(words: list[str], length: int) -> list[str]:
    return [word[:length] for word in words] if length else words


def _signatures(words: list[str]) -> NDArray[np.uint64]:
    """A 256-bit set of each word's pairs of letters, adjacent or one apart. Cognates share many bits."""
    points = np.array(words, f"U{_SPELLED}").view(np.uint32).reshape(-1, _SPELLED)
    plain = np.zeros(int(points.max(initial=0)) + 1, np.uint32)
    for point in np.flatnonzero(np.bincount(points.ravel()))[1:]:
        plain[point] = _plain_letter(chr(point))
    letters = np.pad(plain[points], ((0, 0), (1, 1)))
    letters[:, 0] = _WORD_START
    letters[np.arange(len(words)), np.count_nonzero(letters, axis=1)] = _WORD_END
    signatures = np.zeros((len(words), SIGNATURE_WORDS), np.uint64)
    for gap in (1, 2):
        for place in range(letters.shape[1] - gap):
            rows = np.flatnonzero(letters[:, place + gap])
            mixed = (letters[rows, place] * np.uint32(0x9E3779B1) + letters[rows, place + gap]) * np.uint32(0x85EBCA6B)
            bit = (mixed ^ mixed >> 15) * np.uint32(0xC2B2AE35) >> 24
            signatures[rows, bit >> 6] |= np.uint64(1) << (bit & 63)
    return signatures


def _plain_letter(character: str) -> int:
    """Drop accents, and guess a Latin letter for other alphabets from the Unicode name: DE is d, EM is m."""
    base = unicodedata.normalize("NFKD", character)[0]
    if base.isdecimal():
        return ord(str(int(base)))
    script, _, name = unicodedata.name(base, "").replace("VOWEL SIGN", "LETTER").partition(" LETTER ")
    if name and not script.startswith("LATIN"):
        sound = name.split()[-1]
        if len(sound) == 2:
            sound = sound.removeprefix("E")
        base = sound[0].lower()
    return ord({"k": "c", "y": "i", "w": "v"}.get(base, base))
