"""One run's mistakes and views of them: the task's own, or else the generic ones."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from sharedtask.analysis import generic_views
from sharedtask.analysis.score_columns import column_scores, common_score, why_outside
from sharedtask.contract.mistakes import Mistakes
from sharedtask.contract.parts import Inspecting, Output, task_part
from sharedtask.contract.task import Task
from sharedtask.display.views import View
from sharedtask.results.measures import Measure
from sharedtask.results.record import Run
from sharedtask.results.token_blocks import per_sentence
from sharedtask.tracking.gold import GoldFinder
from sharedtask.tracking.lookup import StoredRun


def views_of(task: Task, entry: StoredRun, finder: GoldFinder, outputs: Sequence[Output], limit: int) -> list[View]:
    return views_across(task, [(entry, output) for output in outputs], finder, limit)


def views_across(task: Task, runs: Sequence[tuple[StoredRun, Output]], finder: GoldFinder, limit: int) -> list[View]:
    """Of comparable runs, each on another subset."""
    run = runs[0][0].run
    outputs = [output for _, output in runs]
    task = finder.task_of(task, run)
    if (own := task_part(task, Inspecting).error_views(outputs, limit)) is not None:
        return list(own)
    score = viewed_score(task, run)
    columns = column_scores(task.rules, run.score_info, score, [output.subset for output in outputs])
    scored = []
    for entry, output in runs:
        measure = Measure.of(task, entry.run, score, output.subset)
        counts = per_sentence(finder.counts(task, entry, output.subset, measure), output.inputs)
        scored.append(generic_views.Scored(output, list(mistakes_of(task, output, {})), counts, measure))
    return generic_views.views(scored, common_score(columns, run.score_info[score]), limit)


def mistakes_of(task: Task, output: Output, numbers: dict[Hashable, int]) -> Mistakes:
    """Runs whose mistakes on a subset are compared share their `numbers`."""
    own = task_part(task, Inspecting).mistakes(output)
    return Mistakes.of(generic_views.mistakes(output) if own is None else own, numbers)


def viewed_score(task: Task, run: Run) -> str:
    """The ranking score or, if that was attached from outside, the first that a metric gives."""
    for score in (run.ranked_by, *run.score_info):
        if not why_outside(column_scores(task.rules, run.score_info, score, run.subsets).values()):
            return score
    return run.ranked_by
