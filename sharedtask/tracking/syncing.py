"""Getting each saved run into MLflow exactly once, now or later."""

from __future__ import annotations

import logging
import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from sharedtask.base.errors import InputError, SharedTaskError
from sharedtask.base.files import Paths, as_paths, atomic
from sharedtask.base.keywords import Keyword, command
from sharedtask.base.names import check_name
from sharedtask.results.record import Run
from sharedtask.results.run_folder import RECORD, RunFolder, pending_marker
from sharedtask.tracking.client import connection
from sharedtask.tracking.moved_home import pending_folders

log = logging.getLogger("sharedtask")


@dataclass
class Synced:
    """The runs that `sync` logged, and why it could not log the others."""

    runs: list[Run] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def mark_pending(run_id: str, folder: RunFolder) -> None:
    """Remember that a run is to be logged. Done before its record is saved, this outlasts a kill at any moment."""
    with suppress(SharedTaskError), atomic(pending_marker(run_id)) as draft:  # a read-only home must not cost the run
        draft.write_bytes(bytes(folder.path))


def log_or_defer(run: Run) -> None:
    """Log a saved run and set its `run_id`, or leave it to `sync`."""
    try:
        _log(run)
    except SharedTaskError as error:
        folder = "" if pending_marker(run.id).exists() else f" {shlex.quote(str(run.run_dir))}"
        log.warning("not logged: %s\nThe run is saved. Log it later with `sharedtask sync%s`.", error, folder)


@command
def sync(folders: Annotated[Paths, Keyword("Run folders to log.", "[DIR]...", positional=True)] = ()) -> Synced:
    """Log the runs that are waiting for it, or the given run folders, to the current MLflow store."""
    if folders:
        records = [file for folder in as_paths(folders) for file in _records(folder.absolute())]
    else:
        records = [folder.path / RECORD for folder in pending_folders()]
    synced = Synced()
    if records:
        with connection():
            pass  # a dead server is reported once, not for each run
    for file in records:
        try:
            run = RunFolder(file.parent).record()
            _log(run)
            synced.runs.append(run)
        except SharedTaskError as error:
            synced.failures.append(f"{file.parent}: {error}")
    return synced


def _records(folder: Path) -> list[Path]:
    if records := [*folder.glob(RECORD), *sorted(folder.glob(f"*/{RECORD}"))]:
        return records
    raise InputError(f"{folder} is not the folder of a run that has ended: it has no {RECORD}.")


def _log(run: Run) -> None:
    from sharedtask.tracking.publishing import publish

    # A record from elsewhere can be damaged, and these become paths and a query.
    for name in (run.id, run.task, *run.results):
        check_name("run, task or subset", name)
    folder = RunFolder(Path(str(run.run_dir)))
    with folder.locked(), connection() as client:
        run.run_id = publish(client, run)
        folder.save(run)
        pending_marker(run.id).unlink(missing_ok=True)
