"""`errors`: what a run gets wrong, in the views that its task offers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from sharedtask.analysis import generic_views
from sharedtask.analysis.keywords import RUN_HELP, Limit
from sharedtask.base.errors import unknown
from sharedtask.base.keywords import Keyword, command
from sharedtask.contract.parts import Inspecting, Mistake, Output, task_part
from sharedtask.contract.task import Task
from sharedtask.data import keywords
from sharedtask.data.store import split_names
from sharedtask.discovery.registry import get_task
from sharedtask.display.tables import Table
from sharedtask.display.views import View
from sharedtask.results.labels import labels_of
from sharedtask.results.measures import Measure
from sharedtask.results.record import OUTSIDE, Run
from sharedtask.results.token_blocks import per_sentence
from sharedtask.tracking import keywords as stored
from sharedtask.tracking.gold import GoldFinder
from sharedtask.tracking.lookup import LoggedRuns, RunReference, StoredRun, choose_subsets

EXAMPLES = 10


@dataclass(frozen=True)
class ErrorAnalysis:
    """Views of one run's errors."""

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
        return {
            "task": self.run.task,
            "system": self.run.system.name,
            "run_id": self.run.run_id,
            "dataset": self.run.dataset,
            "split": self.run.split,
            "subsets": self.subsets,
            "views": [{"name": view.name} | view.table.as_json() for view in self.views],
        }


@command
def error_analysis(
    task: keywords.Task,
    run: Annotated[RunReference, Keyword(RUN_HELP.capitalize(), "A", positional=True)],
    *,
    subsets: keywords.Subsets = None,
    views: Annotated[str | Sequence[str] | None, Keyword("Only these of the task's views.", "A,B", "--view")] = None,
    limit: Limit = EXAMPLES,
    split: stored.Split = None,
    dataset: stored.Dataset = None,
    data: stored.Data = None,
    gold: stored.Gold = None,
    inputs: keywords.Inputs = (),
    options: keywords.Options = None,
    encoding: keywords.Encoding = "utf-8",
) -> ErrorAnalysis:
    """Break down a run's errors, with up to `limit` examples in each list. This needs the gold, and reveals it."""
    task = get_task(task)
    finder = GoldFinder(data=data, gold=gold, inputs=inputs, options=options, encoding=encoding)
    entry = LoggedRuns(task, split, dataset).find(run)
    names = choose_subsets(task, subsets, list(entry.run.subsets))
    outputs = [finder.output(task, entry, subset) for subset in names]
    found = views_of(task, entry, finder, outputs, limit)
    offered = {view.name for view in found}
    wanted = split_names(views) or offered
    if strays := [name for name in wanted if name not in offered]:
        raise unknown("view", strays[0], offered)
    return ErrorAnalysis(entry.run, names, [view for view in found if view.name in wanted])


def views_of(task: Task, entry: StoredRun, finder: GoldFinder, outputs: Sequence[Output], limit: int) -> list[View]:
    """The task's own views of a run's errors, or else the generic ones."""
    run = entry.run
    task = finder.task_of(task, run)
    if (own := task_part(task, Inspecting).error_views(outputs, limit)) is not None:
        return list(own)
    measures = {output.subset: Measure.of(task, run, _viewed_score(run), output.subset) for output in outputs}
    counts = {}
    for output in outputs:
        counted = finder.counts(task, entry, output.subset, measures[output.subset])
        counts[output.subset] = per_sentence(counted, output.inputs)
    mistakes = [mistake for output in outputs for mistake in mistakes_of(task, output)]
    return generic_views.views(outputs, mistakes, counts, measures, run.score_info[_viewed_score(run)].label, limit)


def mistakes_of(task: Task, output: Output) -> list[Mistake]:
    own = task_part(task, Inspecting).mistakes(output)
    return list(generic_views.mistakes(output) if own is None else own)


def _viewed_score(run: Run) -> str:
    """The ranking score or, if that was attached from outside, the first that a metric gives."""
    return next(name for name in (run.ranked_by, *run.score_info) if run.score_info[name].metric != OUTSIDE)
