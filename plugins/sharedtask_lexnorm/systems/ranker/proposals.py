"""Where candidates come from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .arrays import Array, Fingerprints, Packed
from .edits import Lattice
from .lexicon import Lexicon
from .memory import JOIN, Memory
from .neighbours import shortened, typos_undone
from .search import search
from .tokens import WORD
from .trie import IN_LOWER, ZIPF, Trie

LONGEST_SEARCHED = 48
SETTLED = 6
"""A word seen this often in training has shown what it becomes."""
RECALLED, RELAYED, SHORTENED, DOUBLED, RESPELLED, LISTED, TYPO_UNDONE, EXPANDED = SOURCES = range(8)


class Words(NamedTuple):
    """Distinct raw words in lower case, and what is known of each."""

    texts: list[str]
    packed: Packed
    prints: Fingerprints
    kinds: Array
    listed: Array
    """From `Lexicon.describe`."""
    seen: Array
    kept: Array
    lattice: Lattice


def propose(words: Words, memory: Memory, vocabulary: Trie, lexicon: Lexicon, spelling: Array) -> list[dict[str, int]]:
    """Per word, its candidates, itself first, each with a bit for every source that proposed it."""
    texts, usual = words.texts, memory.usual
    found = [
        dict.fromkeys([text, *memory.recall(text, skeleton, kind)], 1 << RECALLED)
        for text, skeleton, kind in zip(texts, words.prints.skeleton.tolist(), words.kinds.tolist(), strict=True)
    ]

    def add(source: int, results: Iterable[tuple[int, str]]) -> None:
        bit = 1 << source
        for at, text in results:
            options = found[at]
            options[text] = options.get(text, 0) | bit
            # What a word is respelled to may itself be slang.
            if text in usual:
                options[usual[text]] = options.get(usual[text], 0) | 1 << RELAYED

    single = np.array([JOIN not in text and text != "" for text in texts], bool)
    unsettled = np.isin(words.kinds, [WORD, *memory.open_kinds]) & (words.seen < SETTLED) & single
    loose = np.flatnonzero(unsettled).tolist()
    add(SHORTENED, ((at, text) for at in loose for text in shortened(texts[at])))
    if memory.doublings:
        add(DOUBLED, ((at, text) for at in loose for text in memory.doubled(texts[at])))

    lengths = np.diff(words.packed.offsets)
    asked = np.flatnonzero(unsettled & (lengths <= LONGEST_SEARCHED))
    zipf = words.listed[:, ZIPF]
    odd = (zipf < np.where(words.listed[:, IN_LOWER], 2.5, 4)) & (words.kept < 2)
    respelled = search(words.lattice, asked[odd[asked] | (words.listed[asked, IN_LOWER] == 0)], spelling, 4, 6)
    add(RESPELLED, respelled)
    add(LISTED, search(words.lattice, asked, vocabulary, 2, 5))
    tries = [trie for trie in lexicon.own if len(trie.letters) > 1]
    for trie in tries:
        add(LISTED, search(words.lattice, asked, trie, 6, 7))

    # A typo may come on top of what training explains, so each word's best respelling is tried too.
    bases = [(at, texts[at]) for at in asked[odd[asked]].tolist()]
    bases += [(at, text) for at, text in dict(reversed(respelled)).items() if odd[at] and text != texts[at]]
    bases = [(at, text) for at, text in bases if len(text) > 2 and text.isalpha()]
    for trie in tries or [vocabulary]:
        add(TYPO_UNDONE, ((bases[n][0], text) for n, text in typos_undone([text for _, text in bases], trie)))
    abbreviated = asked[(odd | (lengths < 5) & (words.kept < 2))[asked]].tolist()
    stems = [(at, stem) for at in abbreviated if (stem := texts[at].rstrip(".")).isalpha()]
    add(EXPANDED, ((stems[n][0], text) for n, text in lexicon.expansions.of([stem for _, stem in stems])))
    return found
