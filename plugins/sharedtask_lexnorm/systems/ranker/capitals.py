"""The options for each normalized word's capitals."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from sharedtask import offsets_of

from .arrays import (
    Array,
    combine,
    hashes,
    mean_of_others,
    pack,
    per_run,
    ranges,
    shifted,
    sum_of_others,
    table,
)
from .chooser import Options
from .lexicon import Lexicon
from .tokens import (
    CASELESS,
    INITIAL,
    LOWER,
    PROTECTED,
    TITLE,
    TRUSTED_SHARE,
    UPPER,
    WORD,
    Tokens,
    kind_of,
    number,
    shape_of,
)
from .trie import IN_CAPITALIZED, IN_LOWER, ZIPF

FIRST_LETTER = re.compile(r"^\W{0,5}[^\W\d]")
LONGEST_ACRONYM = 4
NOTHING, NO_WORD, SENTENCE_END, SYMBOL, OTHER_WORD = range(5)
"""What comes before a word."""
UNLISTED, ONLY_LOWER, ONLY_CAPITALIZED, BOTH = range(4)
"""How the dictionary writes it."""


def upper(text: str, dotted: bool) -> str:
    capitals = (text.replace("i", "İ") if dotted else text).upper()
    if len(capitals) == len(text):
        return capitals
    # ß would become SS, which is another word.
    return text if len(text) == 1 else "".join(upper(letter, dotted) for letter in text)


def title(text: str, dotted: bool) -> str:
    if text[:1].isalpha():
        return upper(text[0], dotted) + text[1:]
    return FIRST_LETTER.sub(lambda match: upper(match[0], dotted), text)


@dataclass
class Draft:
    """Normalized text, a row per word: a split token has several rows, and the tail of a merge has none."""

    words: list[str]
    """In lower case."""
    written: list[str]
    """With the capitals of the raw token carried over."""
    dotted: list[bool]
    kinds: Array
    tokens: Array
    sentences: Array
    changed: Array

    @classmethod
    def of(cls, tokens: Tokens, normalized: list[str], lexicon: Lexicon) -> "Draft":
        pieces = [text.split(" ") if text else [] for text in normalized]
        words = [word for piece in pieces for word in piece]
        dotted, written = lexicon.dotted_capitals(words).tolist(), []
        changed = [text != lowered for text, lowered in zip(normalized, tokens.lowered, strict=True)]
        for raw, piece, shape, is_new in zip(tokens.raw, pieces, tokens.shapes.tolist(), changed, strict=True):
            if not is_new:
                written += raw.split(" ") if raw else []
                continue
            for at, word in enumerate(piece):
                dots = dotted[len(written)]
                if shape == UPPER:
                    written.append(upper(word, dots))
                elif shape != LOWER and (title(word, dots) in raw or (at == 0 and shape in (TITLE, INITIAL))):
                    written.append(title(word, dots))
                else:
                    written.append(word)
        owner, (distinct, ids) = np.repeat(np.arange(len(pieces)), [len(piece) for piece in pieces]), number(words)
        kinds = np.array([kind_of(word) for word in distinct], np.int64)[ids]
        return cls(words, written, dotted, kinds, owner, tokens.sentences[owner], np.array(changed, bool)[owner])

    def part(self, first: int, last: int) -> "Draft":
        return Draft(*(column[first:last] for column in vars(self).values()))

    def openings(self) -> Array:
        ends = np.array([word.endswith((".", "!", "?", "…")) for word in self.words], bool)
        is_word = self.kinds == WORD
        words_before = np.cumsum(is_word) - is_word
        words_before -= per_run(np.minimum, words_before, self.sentences)
        before = shifted(
            np.where(ends, SENTENCE_END, np.where(is_word, OTHER_WORD, SYMBOL)), self.sentences, -1, NOTHING
        )
        return np.where(words_before == 0, np.minimum(before, NO_WORD), before)


@dataclass
class CapitalOptions:
    forms: dict[str, dict[str, int]]
    """Per word, how training writes it, leaving out the capital that starts a sentence."""
    open_kinds: list[int]
    """The protected kinds whose capitals training changes."""

    @classmethod
    def learn(cls, parts: list[tuple[Draft, list[str]]]) -> "CapitalOptions":
        uses: Counter[tuple[str, str, bool]] = Counter()
        changes: dict[int, list[bool]] = defaultdict(list)
        for draft, gold in parts:
            uses.update(zip(draft.words, gold, (draft.openings() > SENTENCE_END).tolist(), strict=True))
            for at in np.flatnonzero(np.isin(draft.kinds, PROTECTED)).tolist():
                changes[int(draft.kinds[at])].append(gold[at] != draft.written[at])
        forms: dict[str, dict[str, int]] = defaultdict(dict)
        for (word, form, inside), count in uses.items():
            if inside or shape_of(form) != TITLE:
                forms[word][form] = forms[word].get(form, 0) + count
        return cls(dict(forms), [kind for kind, changed in changes.items() if np.mean(changed) > TRUSTED_SHARE])

    def _variants(self, word: str, written: str, dotted: bool, kind: int) -> dict[str, int]:
        """The ways to write a word, the present one first, each with its uses in training."""
        if kind in PROTECTED and kind not in self.open_kinds:
            return {written: 0}
        variants = {written: 0, word: 0, title(word, dotted): 0}
        if "-" in word:
            variants["-".join(title(part, dotted) for part in word.split("-"))] = 0
        if len(word) <= LONGEST_ACRONYM and word not in self.forms:
            variants[upper(word, dotted)] = 0
        return variants | self.forms.get(word, {})

    def options(self, draft: Draft, tokens: Tokens, lexicon: Lexicon) -> Options:
        _, ids = number(draft.written)
        firsts, kinds = np.unique(ids, return_index=True)[1].tolist(), draft.kinds.tolist()
        words = [draft.words[at] for at in firsts]
        variants = [self._variants(draft.words[at], draft.written[at], draft.dotted[at], kinds[at]) for at in firsts]
        texts = [form for forms in variants for form in forms]
        shapes = np.array([shape_of(form) for form in texts], np.int64)
        uses = np.array([count for forms in variants for count in forms.values()], np.int64)
        sizes = np.array([len(forms) for forms in variants], np.int64)
        starts, counts = offsets_of(sizes)[ids], np.where(sizes > 1, sizes, 0)[ids]
        rows, places = ranges(starts, counts), np.repeat(np.arange(len(ids)), counts)
        keeps, count = rows == starts[places], uses[rows]
        total = per_run(np.add, count, places)

        listed, lengths = lexicon.describe(pack(words))[ids], np.array([len(word) for word in words])[ids]
        listing, opening, written = (
            listed[:, IN_LOWER] + 2 * listed[:, IN_CAPITALIZED],
            draft.openings(),
            shapes[starts],
        )
        around = table(
            lengths,
            tokens.shapes[draft.tokens],
            listed,
            _surroundings(draft, written, opening, listing, listed[:, ZIPF]),
        )
        features = table(keeps, shapes[rows], count, total, (count + 0.1) / (total + 0.3), around[places])
        word, ending = hashes(words)[ids], hashes([word[-3:] for word in words])[ids]
        categories = _categories(word, ending, written, opening, listing, draft.sentences)
        keys = np.stack([combine(category[places], shapes[rows]) for category in categories], 1)
        return Options(
            places, draft.sentences[places], np.array(texts, object)[rows], np.ones(len(rows), np.int64), keeps,
            np.log(0.02 + keeps), features, keys,
        )  # fmt: skip


def _categories(
    word: Array, ending: Array, written: Array, opening: Array, listing: Array, sentences: Array
) -> list[Array]:
    before, after = shifted(word, sentences, -1), shifted(word, sentences, 1)
    situation = combine(written, np.minimum(opening, SYMBOL))
    return [
        combine(written, opening), combine(word, opening > SENTENCE_END), combine(before, word), combine(word, after),
        combine(situation, word), combine(situation, ending), combine(situation, listing),
        combine(written, before), combine(written, after),
        combine(written, listing, before), combine(written, listing, shifted(ending, sentences, -1)),
    ]  # fmt: skip


def _surroundings(draft: Draft, written: Array, opening: Array, listing: Array, zipf: Array) -> Array:
    """Per word: where it stands, how its neighbours are written, and the writer's habits in the other words."""
    sentences, kinds = draft.sentences, draft.kinds
    capital, cased = np.isin(written, (TITLE, INITIAL)) & (kinds == WORD), (written != CASELESS) & (kinds == WORD)
    needs_capital = cased & ((listing == ONLY_CAPITALIZED) | (opening <= SENTENCE_END))
    needs_none = cased & (listing == ONLY_LOWER) & (opening == OTHER_WORD)
    position = np.arange(len(kinds)) - np.searchsorted(sentences, sentences)
    return table(
        written, draft.changed, shifted(draft.tokens, sentences, -1, -1) == draft.tokens, kinds, opening, position,
        sum_of_others(np.ones(len(kinds)), sentences) - position,
        *(shifted(values, sentences, by, -1) for by in (-1, 1) for values in (written, kinds, listing, zipf)),
        *(shifted(written, sentences, by, -1) for by in (-2, 2)),
        *(shifted(opening, sentences, by, -1) for by in (-1, 2)),
        *(mean_of_others(share, sentences) for share in (capital, written == UPPER, written == LOWER, draft.changed)),
        *(
            (sum_of_others(some & capital, sentences) + 0.25) / (sum_of_others(some, sentences) + 0.5)
            for some in (needs_capital, needs_none)
        ),
    )  # fmt: skip
