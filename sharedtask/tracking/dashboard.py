"""`ui`: MLflow's own interface on the store that runs are logged to."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Any

from sharedtask.base.errors import SharedTaskError, UsageError
from sharedtask.base.files import home
from sharedtask.base.keywords import Keyword, command
from sharedtask.base.processes import ProcessGroup
from sharedtask.base.redaction import redact
from sharedtask.contract.task import Task
from sharedtask.data import keywords
from sharedtask.discovery.registry import get_task, registry
from sharedtask.tracking import saved_views
from sharedtask.tracking.client import QUIET, connection, experiment_id, is_server, mlflow, tracking_uri
from sharedtask.tracking.reading import logged_runs

LOOPBACK = "127.0.0.1"
START_SECONDS = 120
_HIGHEST_PORT = 65_535
_TRAINING_MODE = "workflowType=machine_learning"


@dataclass(frozen=True)
class Dashboard:
    url: str
    server: subprocess.Popen[bytes] | None
    """`None` where `MLFLOW_TRACKING_URI` names a server that runs already."""


@command
def ui(
    task: keywords.AnyTask = None, port: Annotated[int, Keyword("The port on this machine.", "N", least=1)] = 5000
) -> AbstractContextManager[Dashboard]:
    """Serve the dashboards on this machine alone, for as long as the `with` block lasts."""
    if port > _HIGHEST_PORT:
        raise UsageError(f"--port must be at most {_HIGHEST_PORT}, not {port}.")
    tasks = [get_task(task)] if task else _with_experiments(registry().tasks())
    return _serving(landing_page(tasks), port)


@contextmanager
def _serving(page: str, port: int) -> Iterator[Dashboard]:
    uri = tracking_uri()
    if is_server(uri):
        yield Dashboard(redact(uri).rstrip("/") + page, None)
        return
    if _answers(port):
        raise SharedTaskError(f"port {port} is in use.\nChoose another with --port.")
    arguments = [sys.executable, "-P", "-m", "mlflow", "ui", "--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    arguments += ["--backend-store-uri", uri, "--artifacts-destination", (home() / "artifacts").as_uri()]
    environment = QUIET | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"} | dict(os.environ)
    log = home() / "ui.log"
    with log.open("wb") as stream:
        group = ProcessGroup(arguments, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream, env=environment)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _answers(port):
            if group.process.poll() is not None or time.monotonic() > deadline:
                raise SharedTaskError(f"the MLflow interface did not start.\nIts log: {log}")
            time.sleep(0.1)
        yield Dashboard(f"http://{LOOPBACK}:{port}{page}", group.process)
    finally:
        group.close()


def _with_experiments(tasks: Iterable[Task]) -> list[Task]:
    with connection() as client:
        active = {experiment.name for experiment in client.search_experiments()}
    return [task for task in tasks if task.name in active]


def landing_page(tasks: Sequence[Task]) -> str:
    """Save each task's views. Returns the page of a lone task's runs and scores, or else the list of all tasks."""
    with connection() as client:
        pages = [_prepare(client, task) for task in tasks]
    return pages[0] if len(pages) == 1 else f"/#/experiments?{_TRAINING_MODE}"


def _prepare(client: Any, task: Task) -> str:
    experiment = experiment_id(client, task.name)
    page = f"/#/experiments/{experiment}/runs?{_TRAINING_MODE}"
    tags = saved_views.experiment_tags(task, [logged.run for logged in logged_runs(task.name)])
    defaults = {"mlflow.experimentKind": "custom_model_development", "mlflow.note.content": task.rules.title}
    existing = client.get_experiment(experiment).tags
    tags |= {key: value for key, value in defaults.items() if key not in existing}
    try:
        for key, value in tags.items():
            client.set_experiment_tag(experiment, key, value)
    except mlflow().MlflowException:  # someone who may only read a team's server still gets the runs
        return page
    return f"{page}&viewStateShareKey={saved_views.LANDING}"


def _answers(port: int) -> bool:
    with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
        return True
    return False
