"""Telling links that lack a stretch of sentences from links that are sparse throughout."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sharedtask import Split
from sharedtask.toolkit import Ints
from sharedtask_wordalign.link_files import Listed

UNLIKELY = 1e-3
"""Below this chance, a gap at one end is a loss, unless the file has gaps half as long elsewhere."""
IMPOSSIBLE = 1e-9
"""Below this chance, a gap is a loss whatever other gaps there are."""
ENOUGH_LOST_LINKS = 8
"""Where every other sentence has links, a gap at one end is a loss if it should hold this many."""


class Gap(NamedTuple):
    """A stretch of sentences without links, longer than the file's density explains."""

    description: str
    is_at_start: bool
    is_loss: bool
    """Too long to be the aligner's choice."""


def check_coverage(listed: Listed, expected: Split, rows: Ints) -> None:
    """Refuse links that start late or stop early. `rows` are their sentences."""
    file = listed.file
    for gap in odd_gaps(expected, rows):
        if gap.is_loss:
            remedy = "Was it cut short? Is this for another subset or split?"
            override = f"If the aligner really found none there, pass {file.setting('trust=true')}."
            line = listed.line_of(0 if gap.is_at_start else len(rows) - 1)
            raise file.error(line, gap.description, f"{remedy} {override}")
        file.note(gap.description)


def odd_gaps(expected: Split, rows: Ints) -> Iterator[Gap]:
    """Of the gap at the end, that at the start and the longest one, those that are odd."""
    text = expected.inputs
    sizes = np.minimum(text.source.lengths, text.target.lengths) if text.has_text else np.diff(expected.gold.offsets)
    linkable = np.flatnonzero(sizes)
    sizes, counts = sizes[linkable], np.bincount(rows, minlength=len(text))[linkable]
    total, linked = len(linkable), np.flatnonzero(counts)
    if len(linked) == total:
        return
    bounds = np.concatenate([[-1], linked, [total]])
    gaps = np.diff(bounds) - 1  # the first is the stretch at the start, and the last that at the end
    longest_inner = int(gaps[1:-1].max(initial=0))
    under_half = len(linked) * 2 < total
    links_per_word = counts.sum() / max(sizes[linked].sum(), 1)

    for index in dict.fromkeys([len(gaps) - 1, 0, int(gaps.argmax())]):
        if not (length := int(gaps[index])):
            continue
        gap = slice(bounds[index] + 1, bounds[index + 1])
        chance = _chance_of_gap(length, len(linked), total)
        if 0 < index < len(gaps) - 1:
            is_odd = chance * len(linked) < IMPOSSIBLE
            is_lost = is_odd and under_half
        elif longest_inner:
            is_odd = is_lost = chance < IMPOSSIBLE or (chance < UNLIKELY and length > 2 * longest_inner)
        else:
            should_hold = links_per_word * sizes[gap].sum()
            is_odd, is_lost = True, under_half or should_hold >= ENOUGH_LOST_LINKS or (chance < UNLIKELY and length > 1)
        if is_odd:
            first, last = text.numbers[linkable[gap][[0, -1]]]
            stretch = f"sentences {first} to {last} have no links" if length > 1 else f"sentence {first} has no links"
            yield Gap(f"{stretch}: it has links for only {len(linked):,} of {total:,} sentences.", index == 0, is_lost)


def _chance_of_gap(length: int, linked: int, total: int) -> float:
    """That `linked` sentences, drawn evenly from `total`, all miss a given stretch of `length`."""
    ways_to_miss = math.lgamma(total - length + 1) - math.lgamma(total - length - linked + 1)
    all_ways = math.lgamma(total + 1) - math.lgamma(total - linked + 1)
    return math.exp(ways_to_miss - all_ways)
