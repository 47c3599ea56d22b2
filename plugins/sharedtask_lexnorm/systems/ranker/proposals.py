"""Where candidates come from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .arrays import Array, Fingerprints, Packed
from .edits import Lattice
from .lexicon import Lexicon, Listing
from .neighbours import shortened, typos_undone
from .replacements import JOIN, Replacements
from .search import search
from .settings import PROPOSING
from .tokens import WORD
from .trie import Trie

RECALLED, RELAYED, SHORTENED, DOUBLED, RESPELLED, LISTED, TYPO_UNDONE, EXPANDED = SOURCES = range(8)


class Words(NamedTuple):
    """Distinct raw words in lower case, and what is known of each."""

    texts: list[str]
    packed: Packed
    prints: Fingerprints
    kinds: Array
    listed: Listing
    seen: Array
    """How often training has it."""
    kept: Array
    """How often training leaves it as it is."""
    alike: Array
    """How often training has its skeleton."""
    lattice: Lattice


def propose(
    words: Words, replacements: Replacements, vocabulary: Trie, lexicon: Lexicon, spelling: Array
) -> list[dict[str, int]]:
    """Per word, its candidates, itself first, each with a bit for every source that proposed it."""
    texts, usual = words.texts, replacements.usual
    found = [
        dict.fromkeys([text, *replacements.recall(text, skeleton, kind)], 1 << RECALLED)
        for text, skeleton, kind in zip(texts, words.prints.skeleton.tolist(), words.kinds.tolist(), strict=True)
    ]

    def add(source: int, results: Iterable[tuple[int, str]]) -> None:
        for at, text in results:
            own = found[at]
            own[text] = own.get(text, 0) | (1 << source)
            # What a word is respelled to may itself be slang.
            if text in usual:
                own[usual[text]] = own.get(usual[text], 0) | (1 << RELAYED)

    is_one_token = np.array([JOIN not in text and text != "" for text in texts], bool)
    may_change = np.isin(words.kinds, [WORD, *replacements.open_kinds])
    is_unsettled = is_one_token & may_change & (words.seen < PROPOSING.settled_uses)
    unsettled = np.flatnonzero(is_unsettled).tolist()
    add(SHORTENED, ((at, text) for at in unsettled for text in shortened(texts[at])))
    if replacements.doublings:
        add(DOUBLED, ((at, text) for at in unsettled for text in replacements.doubled(texts[at])))

    lengths = np.diff(words.packed.offsets)
    is_searched = is_unsettled & (lengths <= PROPOSING.longest_searched)
    is_listed = words.listed.in_lower > 0
    is_rare = words.listed.zipf < np.where(is_listed, PROPOSING.suspect_listed_zipf, PROPOSING.suspect_zipf)
    is_seldom_kept = words.kept < PROPOSING.standard_uses
    is_suspect = is_searched & is_rare & is_seldom_kept

    respellable = np.flatnonzero(is_suspect | (is_searched & ~is_listed))
    respelled = search(words.lattice, respellable, spelling, PROPOSING.spelling_beam)
    add(RESPELLED, respelled)
    searched = np.flatnonzero(is_searched)
    add(LISTED, search(words.lattice, searched, vocabulary, PROPOSING.vocabulary_beam))
    word_lists = [trie for trie in lexicon.own if len(trie.letters) > 1]
    for trie in word_lists:
        add(LISTED, search(words.lattice, searched, trie, PROPOSING.word_list_beam))

    # A typo may come on top of what training explains, so each word's best respelling is tried too.
    best_respellings = dict(reversed(respelled))
    mistyped = [(at, texts[at]) for at in np.flatnonzero(is_suspect).tolist()]
    mistyped += [(at, text) for at, text in best_respellings.items() if is_suspect[at] and text != texts[at]]
    mistyped = [(at, text) for at, text in mistyped if len(text) >= PROPOSING.shortest_with_typo and text.isalpha()]
    for trie in word_lists or [vocabulary]:
        add(TYPO_UNDONE, typos_undone(mistyped, trie))

    is_short = lengths <= PROPOSING.longest_abbreviation
    abbreviated = np.flatnonzero(is_searched & is_seldom_kept & (is_rare | is_short)).tolist()
    stems = [(at, texts[at].rstrip(".")) for at in abbreviated]
    add(EXPANDED, lexicon.expansions.of([(at, stem) for at, stem in stems if stem.isalpha()]))
    return found
