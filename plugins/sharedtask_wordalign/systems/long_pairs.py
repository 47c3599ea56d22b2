"""Aligning a very long pair, such as a document, as the sentences that it consists of.

A window moves along both sides and is aligned roughly. Its longest chain of firm links in order shows which stretches
translate each other. The pair is cut along that chain, where both sides end a sentence or else where no link
crosses, and each part is then aligned alone.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sharedtask import Sentences
from sharedtask.toolkit import Flags, Ints
from sharedtask_wordalign.examples import Links, ParallelText

Cut = tuple[int, int]
"""How many tokens of the source and of the target lie before it."""


class Cutting(NamedTuple):
    window: int = 512  # the most tokens a side that the engine aligns in one piece
    trusted: float = 0.75  # of a window; its sides end at different places, which misleads the links near the end
    longest_part: int = 120  # tokens of both sides, for want of a sentence's end; parts then get half of it or more
    nearby: int = 30  # tokens; a crossing link that is longer is a stray one
    sentence_ends: frozenset[str] = frozenset(".!?。！？।؟")


CUTTING = Cutting()


def align_in_parts(
    text: ParallelText, rough: Callable[[ParallelText], Links], align: Callable[[ParallelText], Links]
) -> Links:
    """The links that `align` gives, with long pairs cut where the links of `rough` advise."""
    cuts = {row: list(_cuts(text, row, rough)) for row in _long_rows(text).tolist()}
    if not cuts:
        return align(text)
    rows = np.array([row for row, some in cuts.items() for _ in some], np.int64)
    places = np.array([cut for some in cuts.values() for cut in some], np.int64).reshape(-1, 2)
    pair_of_part = np.insert(np.arange(len(text)), rows + 1, rows)
    source_starts, target_starts = np.insert(np.zeros((len(text), 2), np.int64), rows + 1, places, axis=0).T

    def parts(side: Sentences, starts: Ints) -> Sentences:
        return Sentences(side.ids, np.append(side.offsets[pair_of_part] + starts, side.offsets[-1]), side.words)

    links = align(ParallelText(parts(text.source, source_starts), parts(text.target, target_starts)))
    part = links.rows
    source = links.source + source_starts[part].astype(np.int32)
    target = links.target + target_starts[part].astype(np.int32)
    return Links.from_rows(len(text), pair_of_part[part], source, target, links.sure, links.confidence)


def _long_rows(text: ParallelText) -> Ints:
    lengths = text.source.lengths, text.target.lengths
    return np.flatnonzero((np.maximum(*lengths) > CUTTING.window) & (np.minimum(*lengths) > 0))


def _cuts(text: ParallelText, row: int, rough: Callable[[ParallelText], Links]) -> Iterator[Cut]:
    source, target = text[row]
    i = j = 0
    while i < len(source) and j < len(target):
        left = len(source) - i, len(target) - j
        # Both sides' windows cover the same share of what is left.
        n, m = (-(-length * CUTTING.window // max(*left, CUTTING.window)) for length in left)
        is_last = (n, m) == left
        links = rough(ParallelText.of([(source[i : i + n], target[j : j + m])]))
        cuts = _cuts_in_window(links, source[i : i + n], target[j : j + m])
        if not is_last:
            cuts = [cut for cut in cuts if sum(cut) <= CUTTING.trusted * (n + m)]
            if not cuts or sum(cuts[-1]) < CUTTING.longest_part / 2:  # nothing matches here, so follow the diagonal
                cuts = [(-(-n // 2), -(-m // 2))]
        yield from ((i + a, j + b) for a, b in cuts if a < left[0] and b < left[1])
        if is_last:
            return
        i, j = i + cuts[-1][0], j + cuts[-1][1]


def _cuts_in_window(links: Links, source: list[str], target: list[str]) -> list[Cut]:
    """Each cut follows a link of the chain."""
    chain = _longest_chain(links.source, links.target)
    i, j = links.source[chain], links.target[chain]
    ends = CUTTING.sentence_ends
    ends_sentence = [source[a] in ends and target[b] in ends for a, b in zip(i.tolist(), j.tolist(), strict=True)]
    after_source, after_target = links.source - i[:, None], links.target - j[:, None]
    is_near = np.maximum(abs(after_source), abs(after_target)) <= CUTTING.nearby
    crossings = (((after_source > 0) != (after_target > 0)) & is_near).sum(axis=1)
    # In the middle of a run of neighbouring links, a cut parts no word from its translation.
    doubt = crossings + 0.5 * ~_is_inside_run(i, j)
    passed = (i + j + 2).tolist()
    chosen: list[int] = []
    start = link = 0
    while link < len(chain):
        if passed[link] - start > CUTTING.longest_part:
            earliest = min(bisect_left(passed, start + CUTTING.longest_part // 2), link)
            link = earliest + int(doubt[earliest : link + 1].argmin())
        elif not (ends_sentence[link] and crossings[link] == 0):
            link += 1
            continue
        chosen.append(link)
        start, link = passed[link], link + 1
    return [(int(i[link]) + 1, int(j[link]) + 1) for link in chosen]


def _is_inside_run(source: Ints, target: Ints) -> Flags:
    is_step = np.zeros(len(source) + 1, bool)
    is_step[1:-1] = (np.diff(source) == 1) & (np.diff(target) == 1)
    return is_step[:-1] & is_step[1:]


def _longest_chain(source: Ints, target: Ints) -> Ints:
    """The most links whose positions rise on both sides, by patience sorting."""
    tails: list[int] = []  # for each length, the lowest target position that ends a chain of it
    last: list[int] = []  # and that link
    before = [-1] * len(source)
    for link in np.lexsort((-target, source)).tolist():
        length = bisect_left(tails, position := int(target[link]))
        tails[length : length + 1], last[length : length + 1] = [position], [link]
        before[link] = last[length - 1] if length else -1
    chain, link = [], last[-1] if last else -1
    while link >= 0:
        chain.append(link)
        link = before[link]
    return np.array(chain[::-1], np.int64)
