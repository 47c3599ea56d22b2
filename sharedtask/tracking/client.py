"""Opening the MLflow store: SQLite in the home folder, or whatever `MLFLOW_TRACKING_URI` names."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.files import home, writing
from sharedtask.base.redaction import redact
from sharedtask.tracking.moved_home import DATABASE, STORE_LOCK, artifact_root, follow_home, is_home_store
from sharedtask.tracking.upgrading import upgrade_store

QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
# MLflow's own defaults wait about four minutes for a dead server.
PATIENCE = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "30"}
FIRST_CONTACT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "4"}
EXPERIMENT_KIND = {"mlflow.experimentKind": "custom_model_development"}
"""Without it, MLflow guesses whether the experiment is one of traces."""
DESCRIPTION_TAG = "mlflow.note.content"
TRAINING_MODE = "workflowType=machine_learning"
WARM_UP_SECONDS = 1.5


class TrackingError(SharedTaskError):
    """MLflow could not be reached, or refused."""


def tracking_uri() -> str:
    # SQLAlchemy would take a percent sign or a question mark in the path for part of the address.
    path = (home() / DATABASE).as_posix().replace("%", "%25").replace("?", "%3F")
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{path}"


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://", "databricks"))


def sqlite_file(uri: str) -> Path | None:
    scheme, _, name = uri.partition(":///")
    return Path(unquote(name)).absolute() if scheme == "sqlite" and "?" not in name else None


def mlflow() -> Any:
    """The `mlflow` module, which takes seconds to import."""
    for name, value in QUIET.items():
        os.environ.setdefault(name, value)
    import mlflow

    return mlflow


@contextmanager
def connection() -> Iterator[Any]:
    """An `MlflowClient`. Whatever goes wrong with the store inside the block becomes a `TrackingError`."""
    uri = tracking_uri()
    try:
        with _defaults(FIRST_CONTACT):
            client = _client(uri)
            if is_server(uri):
                client.search_experiments(max_results=1)
        if database := sqlite_file(uri):
            follow_home(database)
        with _defaults(PATIENCE):
            yield client
    except SharedTaskError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0]
        if "failed with exception" in cause or "failed with timeout" in cause:
            cause = "it does not answer"
        raise TrackingError(redact(f"MLflow at {uri} failed: {cause[:300].rstrip('.')}.")) from error


def artifact_store(client: Any, artifact_uri: str) -> Any:
    """A run's files. The client's own calls would remember where they were before the home moved."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
    from mlflow.utils.uri import add_databricks_profile_info_to_artifact_uri

    uri = add_databricks_profile_info_to_artifact_uri(artifact_uri, client.tracking_uri)
    return get_artifact_repository(uri, tracking_uri=client.tracking_uri)


def experiment_name(task: str) -> str:
    """Databricks wants an absolute path, and a team may share a server with others."""
    return os.environ.get("SHAREDTASK_EXPERIMENT_PREFIX", "") + task


def runs_page(experiment_id: str) -> str:
    return f"#/experiments/{experiment_id}/runs?{TRAINING_MODE}"


def link_to_runs(experiment_id: str) -> str:
    """For the experiment's description. A plain server opens on its pages for traces, which show that too."""
    return f"[Runs and scores]({runs_page(experiment_id)})"


def open_experiment(client: Any, task: str) -> Any:
    """The task's experiment, which is created if need be."""
    name = experiment_name(task)
    with _store_lock():
        if (experiment := client.get_experiment_by_name(name)) is None:
            # Left to itself, a database store puts artifacts under the working directory.
            artifacts = None if is_server(client.tracking_uri) else artifact_root(task).as_uri()
            with suppress(mlflow().MlflowException):  # another machine may have been quicker
                created = client.create_experiment(name, artifacts, EXPERIMENT_KIND)
                client.set_experiment_tag(created, DESCRIPTION_TAG, link_to_runs(created))
            experiment = client.get_experiment_by_name(name)
    if experiment is None:
        remedy = "Check your rights on the server. SHAREDTASK_EXPERIMENT_PREFIX gives its name a start, or a folder."
        raise TrackingError(f"MLflow refused to create the experiment {name}.\n{remedy}")
    if experiment.lifecycle_stage != "active":
        raise TrackingError(
            f"the MLflow experiment {name} is deleted, and takes no new runs.\nRestore it: MLFLOW_TRACKING_URI="
            f"{redact(client.tracking_uri)} mlflow experiments restore -x {experiment.experiment_id}"
        )
    return experiment


@contextmanager
def warming_up(wanted: bool) -> Iterator[None]:
    """Import MLflow beside work that turns out to be long. Short work is left all the cores, and prints first."""
    timer = threading.Timer(WARM_UP_SECONDS, mlflow)
    timer.daemon = True
    if wanted:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


@cache
def _client(uri: str) -> Any:
    module = mlflow()
    with _store_lock():
        if (database := sqlite_file(uri)) and is_home_store(database):
            upgrade_store(module, database, uri)
        return module.MlflowClient(uri)


def _store_lock() -> AbstractContextManager[Any]:
    """Processes that create one SQLite store, or one experiment, at the same moment would fail."""
    from filelock import FileLock

    with writing(home()):
        home().mkdir(parents=True, exist_ok=True)
    return FileLock(home() / STORE_LOCK)


@contextmanager
def _defaults(variables: dict[str, str]) -> Iterator[None]:
    added = {name: value for name, value in variables.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
