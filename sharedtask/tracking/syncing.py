"""Getting each saved run into MLflow exactly once, now or later."""

from __future__ import annotations

import logging
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sharedtask.base.errors import InputError, SharedTaskError
from sharedtask.base.files import atomic
from sharedtask.results.record import Run
from sharedtask.results.run_folder import RECORD, RunFolder, pending_marker
from sharedtask.tracking.client import connection
from sharedtask.tracking.moving import pending_folders

log = logging.getLogger("sharedtask")


@dataclass
class Synced:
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


def sync(folders: Sequence[str | Path] = ()) -> Synced:
    """Log the runs that are waiting for it, or the given run folders, to the current MLflow store."""
    records = [file for folder in folders for file in _records(Path(folder).absolute())]
    if not folders:
        records = [folder.path / RECORD for folder in pending_folders()]
    synced = Synced()
    if records:
        with connection():
            pass  # a dead server is reported once, not for each run
    for file in records:
        try:
            _log(run := RunFolder(file.parent).record())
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

    folder = RunFolder(Path(str(run.run_dir)))
    with folder.locked(), connection() as client:
        run.run_id = publish(client, run)
        folder.save(run)
        pending_marker(run.id).unlink(missing_ok=True)
