"""What boards rank by: a score, and the subsets that it is averaged over."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sharedtask.base.errors import UsageError, unknown
from sharedtask.contract.task import Task
from sharedtask.data.store import split_names
from sharedtask.tracking.lookup import StoredRun, choose_subsets

AVERAGE = "average"


@dataclass(frozen=True)
class Scope:
    """The subsets whose average a board ranks. With none, it is the task's average over a run's dataset."""

    name: str = ""
    subsets: tuple[str, ...] = ()
    is_official: bool = True


def choose_criterion(
    task: Task, rank_by: list[str], subsets: str | Sequence[str] | None, entries: list[StoredRun], available: set[str]
) -> tuple[str, list[Scope]]:
    """The score and the scopes that `--rank-by` and `--subset` ask for. `available` are the subsets with results."""
    rules = task.rules
    if not available:
        return rules.ranking.score, []
    scores = {rules.ranking.score, *(name for entry in entries for name in entry.run.score_info)}
    subsets_and_groups = {*available, *rules.subsets, *rules.groups}
    valid = scores | subsets_and_groups | {AVERAGE}
    if strays := [name for name in rank_by if name not in valid]:
        raise unknown("score, group or subset", strays[0], valid)

    score, *others = [name for name in rank_by if name in scores] or [rules.ranking.score]
    if others:
        raise UsageError(f"--rank-by names the scores {score} and {others[0]}.\nKeep one.")

    names = [name for name in rank_by if name in subsets_and_groups - scores]
    known = sorted(available.union(rules.subsets, *rules.groups.values()))
    if rules.ranking.by == "subset" and not names and AVERAGE not in rank_by:
        return score, [Scope(subset, (subset,)) for subset in choose_subsets(task, subsets, known)]
    names += split_names(subsets)
    if names:
        is_group = len(names) == 1 and names[0] in rules.groups
        return score, [Scope(",".join(names), tuple(choose_subsets(task, names, known)), is_official=is_group)]
    return score, [Scope(is_official=rules.ranking.by == AVERAGE)]
