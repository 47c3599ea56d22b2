"""`rescore`: applying the installed metrics to stored predictions. No system runs, and no second run is logged."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sharedtask.base.errors import SharedTaskError
from sharedtask.contract.task import Split, Task
from sharedtask.discovery.registry import get_task
from sharedtask.results.observer import Observer
from sharedtask.results.record import Run
from sharedtask.results.scores import Counts, add_notes, score_subset, summarize
from sharedtask.tracking.gold import GoldFinder
from sharedtask.tracking.lookup import Entry, LoggedRuns, Reference
from sharedtask.tracking.restoring import folder_of
from sharedtask.tracking.syncing import log_or_defer, mark_pending
from sharedtask.tracking.withholding import withheld_artifacts


@dataclass
class Rescored:
    runs: list[Run] = field(default_factory=list)
    changed: dict[str, list[str]] = field(default_factory=dict)
    """By the `id` of each run, the scores that are new or different."""
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def rescore(
    task: str | Path | Task,
    runs: Sequence[Reference] = (),
    *,
    split: str | None = None,
    dataset: str | None = None,
    observer: Observer | None = None,
    **gold: Any,
) -> Rescored:
    """Score the given runs again, or all of the task's logged ones. The scores of a metric that is gone are kept.

    The gold is found by its digest; the other keywords, those of `GoldFinder`, say where else to look.
    """
    chosen, finder, observer = get_task(task), GoldFinder(**gold), observer or Observer()
    logged, result = LoggedRuns(chosen, split, dataset), Rescored()
    entries = [logged.find(each) for each in runs] or [entry for entry in logged.entries if entry.run.subsets]
    if not entries:
        raise SharedTaskError(
            f"{chosen.name} has no logged runs with scores.\nName run folders, or log some runs first."
        )
    result.notes += logged.notes
    observer.started("Rescoring", len(entries))
    for entry in entries:
        try:
            stored = entry.record()  # MLflow's copy lacks what may not be shared, and must not replace the folder's
            stored.run_id, stored.failed = entry.run.run_id, stored.failed or entry.run.failed
            run, counts, notes = _scored_again(finder.task_of(chosen, stored), entry, stored, finder)
            result.changed[run.id] = _differences(entry.run, run)
            gave_too_much = entry.logged and set(withheld_artifacts(run, chosen)) - set(entry.logged.withheld)
            if run != stored or result.changed[run.id] or gave_too_much:
                _store(chosen, entry, run, counts)
            result.runs.append(run)
            result.notes += [note for note in notes if note not in result.notes]
        except (SharedTaskError, OSError) as error:
            result.failures.append(f"{entry.run.system.name} ({entry.short_id}): {error}")
        observer.finished(entry.short_id)
    return result


def _scored_again(
    task: Task, entry: Entry, stored: Run, finder: GoldFinder
) -> tuple[Run, dict[str, Counts], list[str]]:
    """With what this scoring has to say, such as that a metric failed."""
    run, counts = deepcopy(stored), {}
    ranking, run.notes = task.rules.ranking, []
    run.task_version, run.ranked_by, run.ranked_per_subset = (
        str(task.rules.version),
        ranking.score,
        ranking.by == "subset",
    )
    for subset, before in stored.subsets.items():
        output = finder.output(task, entry, subset)
        fresh = score_subset(task, run, subset, Split(output.inputs, output.gold), output.predictions)
        kept = {name: value for name, value in before.items() if stored.score_info[name].metric not in fresh}
        run.results[subset].scores |= {name: value for name, value in kept.items() if name not in run.subsets[subset]}
        counts[subset] = entry.counts.get(subset, {}) | fresh
    run.score_info = {
        name: info for name, info in run.score_info.items() if any(name in s for s in run.subsets.values())
    }
    summarize(task, run)
    notes, run.notes = run.notes, list(stored.notes)
    add_notes(run, notes)
    return run, counts, notes


def _differences(before: Run, after: Run) -> list[str]:
    pairs = [(before.overall, after.overall), *((before.subsets[name], row) for name, row in after.subsets.items())]
    return list(dict.fromkeys(name for old, new in pairs for name in new if name not in old or old[name] != new[name]))


def _store(task: Task, entry: Entry, run: Run, counts: dict[str, Counts]) -> None:
    folder = folder_of(task, entry)
    with folder.locked():
        if run.run_id:
            mark_pending(run.id, folder)
        folder.save(run, counts)
    if run.run_id:
        log_or_defer(run)
