"""`withdraw`: taking a run off the boards, and putting it back. Nothing is deleted."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from sharedtask.base.errors import SharedTaskError, UsageError
from sharedtask.base.keywords import Keyword, command
from sharedtask.data import keywords as k
from sharedtask.discovery.registry import get_task
from sharedtask.results.record import Run
from sharedtask.results.run_folder import RunFolder
from sharedtask.tracking.lookup import LoggedRuns, RunReference, StoredRun
from sharedtask.tracking.restoring import folder_of
from sharedtask.tracking.syncing import log_or_defer, mark_pending


@command
def withdraw(
    task: k.Task,
    run: Annotated[RunReference, Keyword("An id, a system, team:NAME or a run folder.", "RUN", positional=True)],
    *,
    undo: Annotated[bool, Keyword("Put it back.")] = False,
) -> Run:
    """Take a run off the boards. A team then ranks by another submission; this one still counts to its limit."""
    chosen = get_task(task)
    logged = LoggedRuns(chosen)
    entry = (_last_withdrawn(logged, run) if undo else None) or logged.find(run, scored=False)
    folder = folder_of(chosen, entry)
    record = folder.record()
    record.run_id = entry.run.run_id
    name = f"{record.system.name} ({entry.short_id})"
    if record.receipt and record.receipt.barred:
        raise SharedTaskError(
            f"`score-all` took {name} off the boards: its phase does not take it, or its gold was corrected.\n"
            "Change the phase in task.toml or its time in --receipts, and run `score-all` again."
        )
    if record.withdrawn != undo:
        raise UsageError(f"{name} is {'not' if undo else 'already'} withdrawn.\n`leaderboard --all` lists the runs.")
    record.withdrawn = not undo
    store_change(record)
    return record


def store_change(run: Run) -> None:
    """Save a changed record and, if the run was logged, log it again."""
    folder = RunFolder(Path(str(run.run_dir)))
    with folder.locked():
        if run.run_id:
            mark_pending(run.id, folder)
        folder.save(run)
    if run.run_id:
        log_or_defer(run)


def _last_withdrawn(logged: LoggedRuns, reference: RunReference) -> StoredRun | None:
    """A name stands for a run that is on the boards, so undoing by the same name must look among the others."""
    if not isinstance(reference, str):
        return None
    name = reference.removeprefix("team:")
    systems, teams = [], []
    for entry in logged.everything:
        run = entry.run
        if run.withdrawn and run.receipt is None and run.system.name == reference:
            systems.append(entry)
        elif run.withdrawn and run.receipt and not run.receipt.barred and name in (run.receipt.team, run.system.name):
            teams.append(entry)
    found = systems or teams
    if len(found) > 1:
        ids = ", ".join(entry.short_id for entry in found)
        raise UsageError(f"several runs of {reference} are withdrawn.\nGive one of their ids: {ids}.")
    return found[0] if found else None
