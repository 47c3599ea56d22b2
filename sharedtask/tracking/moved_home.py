"""Following a home that was moved, renamed or copied. Its store, records and markers hold absolute paths."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import unquote

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.files import home
from sharedtask.results.run_folder import RunFolder, pending_marker

DATABASE = "mlflow.db"
STORE_LOCK = ".mlflow.lock"
_MOVE_RUNS = """
    UPDATE runs SET artifact_uri = :new || substr(artifact_uri, length(:old) + 1)
    WHERE experiment_id = :id AND substr(artifact_uri, 1, length(:old)) = :old
"""


def artifact_root(experiment: str) -> Path:
    return home() / "artifacts" / experiment


def is_home_store(database: Path) -> bool:
    return database.resolve() == (home() / DATABASE).resolve()


def follow_home(database: Path) -> None:
    """Point an SQLite store's experiments and runs at this home's artifacts. MLflow has no call that changes either.

    A store outside the home may serve other homes too, so it follows only artifacts that have moved here.
    """
    if not database.is_file():
        return
    with closing(sqlite3.connect(database, timeout=30)) as store, store:
        experiments = store.execute("SELECT experiment_id, name, artifact_location FROM experiments").fetchall()
        for number, name, old in experiments:
            if not old or not old.startswith("file:"):
                continue
            place = path_of(old)
            root = artifact_root(place.name)
            is_ours = place.parent.name == root.parent.name and name.endswith(place.name) and old != root.as_uri()
            if is_ours and (is_home_store(database) or (root.is_dir() and not place.exists())):
                change = {"id": number, "old": old, "new": root.as_uri()}
                store.execute(_MOVE_RUNS, change)
                store.execute("UPDATE experiments SET artifact_location = :new WHERE experiment_id = :id", change)


def path_of(file_uri: str) -> Path:
    path = unquote(file_uri.removeprefix("file://"))
    return Path(path.removeprefix("/") if os.name == "nt" else path)


def places(recorded: str) -> Iterator[Path]:
    """Where a recorded path may be now: in this home, if it was in the home when recorded, or else where it was."""
    parts = Path(recorded).parts
    for place in (*(home().joinpath(*parts[start:]) for start in range(1, len(parts))), Path(recorded)):
        if os.path.exists(place):  # noqa: PTH110 (a path from another machine may be forbidden or invalid here)
            yield place


def find_folder(run_id: str, recorded: str) -> RunFolder | None:
    """The folder on this machine that holds the run with this id of its own."""
    for place in _candidates(run_id, recorded):
        with suppress(SharedTaskError):
            if RunFolder(place).record().id == run_id:
                return RunFolder(place)
    return None


def is_in_another_home(folder: RunFolder) -> bool:
    """Such as the home that this one is a copy of."""
    if folder.path.resolve().is_relative_to(home().resolve()):
        return False
    return any(parent.name == "runs" and (parent.parent / STORE_LOCK).exists() for parent in folder.path.parents)


def pending_folders() -> list[RunFolder]:
    """Those of the runs that are yet to be logged, oldest first."""
    found = []
    for marker in pending_marker("any").parent.glob("[!.]*"):
        with suppress(OSError):  # another command may just have logged it
            folder = find_folder(marker.name, os.fsdecode(marker.read_bytes()))
            if folder and not is_in_another_home(folder):
                found.append((marker.stat().st_mtime_ns, folder))
    return [folder for _, folder in sorted(found, key=lambda pair: pair[0])]


def _candidates(run_id: str, recorded: str) -> Iterator[Path]:
    yield from places(recorded)
    # A run that made way in its --out folder, alone or with its sweep, or one that was fetched from MLflow.
    for task in (home() / "runs").glob("*"):
        for folder in task.glob("*"):
            if folder.name.endswith(f"-{run_id[:6]}"):
                yield folder
            elif "-sweep" in folder.name:
                yield folder / Path(recorded).name
