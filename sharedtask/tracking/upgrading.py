"""Keeping the home's own store in step with the installed MLflow, which refuses a store of another schema."""

from __future__ import annotations

import logging
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from types import ModuleType

from sharedtask.base.errors import SharedTaskError

log = logging.getLogger("sharedtask")


def upgrade_store(mlflow: ModuleType, database: Path, uri: str) -> None:
    """Back an older store up and migrate it. The caller holds the store's lock."""
    revision = _revision(database)
    # Reading MLflow's migrations takes a while, so the last pair that was found to agree is remembered.
    marker, pair = database.with_name(".mlflow.checked"), f"{mlflow.__version__} {revision}"
    if revision is None or (marker.is_file() and marker.read_text("ascii") == pair):
        return
    from alembic.script import ScriptDirectory

    migrations = ScriptDirectory(str(Path(str(mlflow.__file__)).parent / "store" / "db_migrations"))
    if revision == migrations.get_current_head():
        with suppress(OSError):
            marker.write_text(pair, "ascii")
        return
    if revision not in {migration.revision for migration in migrations.walk_revisions()}:
        raise SharedTaskError(
            f"{database} was written by a newer MLflow than {mlflow.__version__}.\n"
            "Upgrade with `pip install -U mlflow`."
        )
    backup = database.with_name(f"{database.name}.before-{mlflow.__version__}")
    _copy(database, backup)
    migrated = subprocess.run(
        [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", uri],
        env=os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if migrated.returncode:
        _copy(backup, database)
        cause = "".join(migrated.stderr.strip().splitlines()[-1:])
        raise SharedTaskError(f"MLflow could not migrate {database}, so it is left as it was: {cause}")
    log.warning("migrated the MLflow store to version %s. The earlier one is kept as %s.", mlflow.__version__, backup)


def _revision(database: Path) -> str | None:
    if not database.is_file():
        return None
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(database, timeout=30)) as store:
        for (revision,) in store.execute("SELECT version_num FROM alembic_version"):
            return str(revision)
    return None  # MLflow has yet to create its tables


def _copy(source: Path, target: Path) -> None:
    """Through SQLite, so that it is whole even if another process has the store open."""
    with closing(sqlite3.connect(source, timeout=30)) as old, closing(sqlite3.connect(target, timeout=30)) as new:
        old.backup(new)
