"""Putting normalizations back into the line that their tokens came from."""

from __future__ import annotations

from collections.abc import Sequence

import regex

from sharedtask_lexnorm.raw_text.segmenters import UNSPACED

_SPACE_IN_UNSPACED = regex.compile(rf"(?<={UNSPACED.pattern}) | (?={UNSPACED.pattern})")


def spans_of(line: str, tokens: Sequence[str]) -> list[tuple[int, int]]:
    """Where each token starts and ends, in characters."""
    spans, end = [], 0
    for token in tokens:
        start = line.index(token, end)
        end = start + len(token)
        spans.append((start, end))
    return spans


def rewritten(line: str, tokens: list[str], results: list[str]) -> str:
    """The line with each token's result in its place. A token without one goes, and so does the space before it."""
    if tokens == results:
        return line
    if " ".join(tokens) == line:
        return " ".join(filter(None, results))
    spans = spans_of(line, tokens)
    is_unspaced = len(tokens) > len(line.split()) and bool(UNSPACED.search(line))
    pieces = [line[: spans[0][0]]]
    end = spans[0][0]
    last_result, last_is_changed = "", False
    for token, result, (start, stop) in zip(tokens, results, spans, strict=True):
        gap, end = line[end:start], stop
        if not result:
            last_is_changed = True
            continue
        if is_unspaced and result != token:
            result = _SPACE_IN_UNSPACED.sub("", result)
        if not last_result:
            gap = ""
        elif not gap and (result != token or last_is_changed) and _run_together(last_result, result):
            # A clitic or a sign has become a word, as in `geht's` and `c'è`, or what stood between two words is gone.
            gap = " "
        pieces += [gap, result]
        last_result, last_is_changed = result, result != token
    return "".join([*pieces, line[end:]])


def _run_together(first: str, second: str) -> bool:
    left, right = first[-1], second[0]
    return left.isalnum() and right.isalnum() and not UNSPACED.search(left + right)
