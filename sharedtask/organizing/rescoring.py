"""`rescore`: applying the installed metrics to stored predictions. No system runs, and no second run is logged."""

from __future__ import annotations

import os
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Annotated

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.keywords import Keyword, command
from sharedtask.contract.task import Split, Task
from sharedtask.data import keywords as k
from sharedtask.discovery.registry import get_task
from sharedtask.results.observer import Observer
from sharedtask.results.record import Run
from sharedtask.results.scores import Counts, add_notes, score_subset, summarize
from sharedtask.tracking import keywords as of_runs
from sharedtask.tracking.gold import GoldFinder
from sharedtask.tracking.lookup import LoggedRuns, RunReference, StoredRun
from sharedtask.tracking.restoring import folder_of
from sharedtask.tracking.syncing import log_or_defer, mark_pending
from sharedtask.tracking.withholding import withheld_artifacts


@dataclass
class Rescored:
    """The runs as they are after `rescore`."""

    runs: list[Run] = field(default_factory=list)
    changed: dict[str, list[str]] = field(default_factory=dict)
    """By the `id` of each run, the scores that are new or different."""
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


@command
def rescore(
    task: k.Task,
    runs: Annotated[
        RunReference | Sequence[RunReference],
        Keyword("Ids, systems or run folders; by default all logged runs.", "[RUN]...", positional=True),
    ] = (),
    *,
    split: of_runs.Split = None,
    dataset: of_runs.Dataset = None,
    data: of_runs.Data = None,
    gold: of_runs.Gold = None,
    inputs: k.Inputs = (),
    options: k.Options = None,
    encoding: k.Encoding = "utf-8",
    observer: Observer | None = None,
) -> Rescored:
    """Score the given runs again, or all of the task's logged ones. The scores of a metric that is gone are kept.

    The gold is found by its digest. `data`, `gold` and `inputs` say where else to look, and `options` and `encoding`
    how to read it there.
    """
    chosen = get_task(task)
    finder = GoldFinder(data=data, gold=gold, inputs=inputs, options=options, encoding=encoding)
    observer = observer or Observer()
    logged = LoggedRuns(chosen, split, dataset)
    references = [runs] if isinstance(runs, str | os.PathLike | Run) else runs
    entries = [logged.find(each) for each in references] or [entry for entry in logged.entries if entry.run.subsets]
    if not entries:
        raise SharedTaskError(
            f"{chosen.name} has no logged runs with scores.\nName run folders, or log some runs first."
        )
    result = Rescored(notes=list(logged.notes))
    observer.started("Rescoring", len(entries))
    for entry in entries:
        try:
            _rescore_one(chosen, entry, finder, result)
        except (SharedTaskError, OSError) as error:
            result.failures.append(f"{entry.run.system.name} ({entry.short_id}): {error}")
        observer.finished(entry.short_id)
    return result


def _rescore_one(task: Task, entry: StoredRun, finder: GoldFinder, result: Rescored) -> None:
    stored = entry.record()  # MLflow's copy lacks what may not be shared, and must not replace the folder's
    stored.run_id = entry.run.run_id
    stored.failed = stored.failed or entry.run.failed
    run, counts, notes = _scored_again(finder.task_of(task, stored), entry, stored, finder)
    result.changed[run.id] = _differences(entry.run, run)
    shares_too_much = entry.logged and set(withheld_artifacts(run, task)) - set(entry.logged.withheld)
    if run != stored or result.changed[run.id] or shares_too_much:
        _store(task, entry, run, counts)
    result.runs.append(run)
    result.notes += [note for note in notes if note not in result.notes]


def _scored_again(
    task: Task, entry: StoredRun, stored: Run, finder: GoldFinder
) -> tuple[Run, dict[str, Counts], list[str]]:
    """The run with new scores, its counts, and what this scoring has to say, such as that a metric failed."""
    run = deepcopy(stored)
    run.notes = []
    run.task_version = str(task.rules.version)
    run.ranked_by = task.rules.ranking.score
    run.ranked_per_subset = task.rules.ranking.by == "subset"
    counts = {}
    for subset, old_scores in stored.subsets.items():
        output = finder.output(task, entry, subset)
        fresh = score_subset(task, run, subset, Split(output.inputs, output.gold), output.predictions)
        for name, value in old_scores.items():
            metric_is_gone = stored.score_info[name].metric not in fresh
            if metric_is_gone:
                run.results[subset].scores.setdefault(name, value)
        counts[subset] = entry.counts.get(subset, {}) | fresh
    in_use = {name for scores in run.subsets.values() for name in scores}
    run.score_info = {name: info for name, info in run.score_info.items() if name in in_use}
    summarize(task, run, counts)
    new_notes = run.notes
    run.notes = list(stored.notes)
    add_notes(run, new_notes)
    return run, counts, new_notes


def _differences(before: Run, after: Run) -> list[str]:
    """The names of the scores that are new or different, overall or in any subset."""
    pairs = [(before.overall, after.overall)]
    pairs += [(before.subsets[subset], scores) for subset, scores in after.subsets.items()]
    changed = [name for old, new in pairs for name in new if name not in old or old[name] != new[name]]
    return list(dict.fromkeys(changed))


def _store(task: Task, entry: StoredRun, run: Run, counts: dict[str, Counts]) -> None:
    folder = folder_of(task, entry)
    with folder.locked():
        if run.run_id:
            mark_pending(run.id, folder)
        folder.save(run, counts)
    if run.run_id:
        log_or_defer(run)
