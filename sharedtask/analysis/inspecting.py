"""`errors`: what a run gets wrong, in the views that its task offers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sharedtask.analysis import generic_views
from sharedtask.base.errors import UsageError, unknown
from sharedtask.contract.parts import Inspecting, Mistake, Output, task_part
from sharedtask.contract.task import Task
from sharedtask.data.store import split_names
from sharedtask.discovery.registry import get_task
from sharedtask.display.tables import Table
from sharedtask.display.views import View
from sharedtask.results.labels import labels_of
from sharedtask.results.record import Run
from sharedtask.results.significance import Measure
from sharedtask.results.token_blocks import per_sentence
from sharedtask.tracking.gold import GoldFinder
from sharedtask.tracking.lookup import LoggedRuns, RunReference, StoredRun, choose_subsets

EXAMPLES = 10


@dataclass(frozen=True)
class ErrorAnalysis:
    run: Run
    subsets: list[str]
    views: list[View]

    def describe(self) -> str:
        run = self.run
        [label] = labels_of([run], self.subsets)
        return f"{label} ({run.run_id or run.run_dir}) on dataset {run.dataset}, {run.split}"

    def tables(self) -> list[Table]:
        return [view.table for view in self.views]

    def as_json(self) -> dict[str, Any]:
        run = self.run
        value = {"task": run.task, "system": run.system.name, "run_id": run.run_id, "dataset": run.dataset}
        views = [{"name": view.name} | view.table.as_json() for view in self.views]
        return value | {"split": run.split, "subsets": self.subsets, "views": views}


def error_analysis(
    task: str | Path | Task,
    run: RunReference,
    *,
    subsets: str | Sequence[str] | None = None,
    views: str | Sequence[str] | None = None,
    limit: int = EXAMPLES,
    split: str | None = None,
    dataset: str | None = None,
    **gold: Any,
) -> ErrorAnalysis:
    """Break down a run's errors, with up to `limit` examples in each list. The other keywords are `GoldFinder`'s."""
    check_limit(limit)
    chosen, finder = get_task(task), GoldFinder(**gold)
    entry = LoggedRuns(chosen, split, dataset).find(run)
    names = choose_subsets(chosen, subsets, list(entry.run.subsets))
    outputs = [finder.output(chosen, entry, subset) for subset in names]
    found = views_of(chosen, entry, finder, outputs, limit)
    offered, wanted = {view.name for view in found}, split_names(views)
    if strays := [name for name in wanted if name not in offered]:
        raise unknown("view", strays[0], offered)
    return ErrorAnalysis(entry.run, names, [view for view in found if view.name in (wanted or offered)])


def check_limit(limit: int) -> None:
    if limit < 0:
        raise UsageError("--limit cannot be negative.")


def views_of(task: Task, entry: StoredRun, finder: GoldFinder, outputs: Sequence[Output], limit: int) -> list[View]:
    task = finder.task_of(task, entry.run)
    if (own := task_part(task, Inspecting).error_views(outputs, limit)) is not None:
        return list(own)
    run = entry.run
    measure = Measure.of(task, run, run.ranked_by)
    counts = {o.subset: per_sentence(finder.counts(task, entry, o.subset, measure), o.inputs) for o in outputs}
    found = [mistake for output in outputs for mistake in mistakes_of(task, output)]
    return generic_views.views(outputs, found, counts, measure, run.score_info[run.ranked_by].label, limit)


def mistakes_of(task: Task, output: Output) -> list[Mistake]:
    own = task_part(task, Inspecting).mistakes(output)
    return list(generic_views.mistakes(output) if own is None else own)
