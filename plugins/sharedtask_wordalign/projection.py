"""Carrying a sentence's tags or spans along its links to the translation."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sharedtask_wordalign.examples import NULL, Link

OUTSIDE = "O"
_SPAN_TAG = re.compile(r"([BIESLU])-(.+)")
_WIDEST_GAP = 2  # tokens between two linked ones that a span takes in, such as the "de la" of a name


class _Scheme(NamedTuple):
    """The prefixes of a span's only tag, and of its last."""

    single: str
    last: str


_IOB = _Scheme("B", "I")
_SCHEMES = dict.fromkeys("ES", _Scheme("S", "E")) | dict.fromkeys("LU", _Scheme("U", "L"))


@dataclass
class _Tagged:
    start: int
    end: int
    label: str
    scheme: _Scheme = _IOB


class Projected(NamedTuple):
    tags: list[str]
    spans: int
    """How many the source has."""
    lost: int
    """Those of them that found no place."""


def project_tags(
    tags: Sequence[str], links: Iterable[Sequence[float]], length: int, unlinked: str = OUTSIDE
) -> Projected:
    """Tags for the `length` tokens of the translation, from the source's tags and (source, target) links.

    Tags such as B-PER make spans, which move as wholes and never overlap. With any other tag, such as NOUN, a token
    gets that of its firmest link.
    """
    listed = [link for fields in links if NULL not in (link := Link(*fields))[:2]]  # type: ignore[arg-type]
    projected = [unlinked] * length
    for link in sorted(listed, key=lambda link: (link.confidence, -link.source)):
        projected[link.target] = OUTSIDE if _SPAN_TAG.fullmatch(tags[link.source]) else tags[link.source]
    spans = _spans_in(tags)
    links_of: list[list[Link]] = [[] for _ in tags]
    for link in listed:
        links_of[link.source].append(link)
    own = [[link for some in links_of[span.start : span.end] for link in some] for span in spans]
    taken: set[int] = set()
    lost = 0
    for span, some in sorted(zip(spans, own, strict=True), key=lambda pair: -_weight(pair[1])):
        if place := best_stretch(some, taken):
            taken.update(place)
            projected[place.start : place.stop] = _tags_of(span, len(place))
        else:
            lost += 1
    return Projected(projected, len(spans), lost)


def best_stretch(links: Iterable[Link], taken: Collection[int] = ()) -> range:
    """The target tokens that a span with these links moves to: of the groups that they form, the firmest one."""
    groups: list[list[Link]] = []
    for link in sorted((link for link in links if link.target not in taken), key=lambda link: link.target):
        gap = range(groups[-1][-1].target + 1, link.target) if groups else None
        if gap is None or len(gap) > _WIDEST_GAP or any(position in taken for position in gap):
            groups.append([])
        groups[-1].append(link)
    if not groups:
        return range(0)
    best = max(groups, key=_weight)
    return range(best[0].target, best[-1].target + 1)


def _weight(links: Iterable[Link]) -> float:
    return sum(link.confidence for link in links)


def _spans_in(tags: Sequence[str]) -> list[_Tagged]:
    """In IOB1, IOB2, BIOES or BILOU."""
    spans: list[_Tagged] = []
    for position, tag in enumerate(tags):
        if not (match := _SPAN_TAG.fullmatch(tag)):
            continue
        prefix, label = match.groups()
        is_open = bool(spans) and spans[-1].end == position and spans[-1].scheme is _IOB
        if not (is_open and prefix in "IEL" and spans[-1].label == label):
            spans.append(_Tagged(position, position, label))
        spans[-1].end, spans[-1].scheme = position + 1, _SCHEMES.get(prefix, _IOB)
    return spans


def _tags_of(span: _Tagged, length: int) -> list[str]:
    prefixes = [span.scheme.single] if length == 1 else ["B", *["I"] * (length - 2), span.scheme.last]
    return [f"{prefix}-{span.label}" for prefix in prefixes]
