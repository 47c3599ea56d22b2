"""What a column of scores holds, where subsets have ranking scores of their own or are pooled."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from sharedtask.contract.rules import Rules
from sharedtask.results.record import OUTSIDE, ScoreInfo
from sharedtask.results.resampling import Interval


def column_scores(
    rules: Rules, score_info: Mapping[str, ScoreInfo], score: str, subsets: Collection[str]
) -> dict[str, ScoreInfo]:
    """What `score` is on each subset, and then on each pooled group that they hold whole."""
    parts = [*subsets, *(group for group in rules.pooled if set(rules.groups[group]) <= set(subsets))]
    if score != rules.ranking.score:
        return dict.fromkeys(parts, score_info[score])
    return {part: score_info.get(rules.ranking_score_of(part), score_info[score]) for part in parts}


def common_score(columns: Mapping[str, ScoreInfo], score: ScoreInfo) -> ScoreInfo:
    """What an average of the columns is: their own score if they all have the same."""
    first, *others = columns.values()
    return first if all(other == first for other in others) else score


def column_heading(part: str, columns: Mapping[str, ScoreInfo], subsets: Collection[str]) -> str:
    remarks = [] if part in subsets else ["pooled"]
    if len({info.label for info in columns.values()}) > 1:
        remarks.append(columns[part].label)
    return f"{part} ({', '.join(remarks)})" if remarks else part


def interval_cell(interval: Interval | None, decimals: int) -> str | None:
    return None if interval is None else f"[{interval[0]:z.{decimals}f}, {interval[1]:z.{decimals}f}]"


def why_outside(scores: Iterable[ScoreInfo]) -> str:
    """Why these scores cannot be resampled, if any was attached from outside; otherwise empty."""
    attached = next((info for info in scores if info.metric == OUTSIDE), None)
    return f"{attached.label} was attached from outside, so it has no value for each sentence" if attached else ""
