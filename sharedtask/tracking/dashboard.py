"""`ui`: MLflow's own interface on the store that runs are logged to."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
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
from sharedtask.discovery.registry import get_task
from sharedtask.display.tables import markdown_safe
from sharedtask.results.record import Run
from sharedtask.tracking import presentation, saved_views
from sharedtask.tracking.client import (
    DESCRIPTION_TAG,
    EXPERIMENT_KIND,
    QUIET,
    TRAINING_MODE,
    connection,
    experiment_name,
    is_server,
    link_to_runs,
    mlflow,
    open_experiment,
    runs_page,
    tracking_uri,
)
from sharedtask.tracking.colours import COLOUR_TAG, colour_of
from sharedtask.tracking.publishing import ID_TAG, task_of, unedited
from sharedtask.tracking.reading import logged_runs

LOOPBACK = "127.0.0.1"
START_SECONDS = 120
_USUAL_PORTS = range(5000, 5020)
_MOST_EXPERIMENTS = 1_000
_HIGHEST_PORT = 65_535


@dataclass(frozen=True)
class Dashboard:
    url: str
    server: subprocess.Popen[bytes] | None
    """`None` where `MLFLOW_TRACKING_URI` names a server that runs already."""


@command
def ui(
    task: keywords.AnyTask = None,
    port: Annotated[int | None, Keyword("By default the first free one from 5000.", "N", least=1)] = None,
) -> AbstractContextManager[Dashboard]:
    """Serve the dashboards on this machine alone, for as long as the `with` block lasts."""
    if port and port > _HIGHEST_PORT:
        raise UsageError(f"--port must be at most {_HIGHEST_PORT}, not {port}.")
    return _serving(landing_page(get_task(task).name if task else None), port)


@contextmanager
def _serving(page: str, port: int | None) -> Iterator[Dashboard]:
    uri = tracking_uri()
    if is_server(uri):
        yield Dashboard(redact(uri).rstrip("/") + page, None)
        return
    # macOS keeps the first for AirPlay.
    port = port or next((each for each in _USUAL_PORTS if _is_free(each)), _USUAL_PORTS[0])
    if not _is_free(port):
        raise SharedTaskError(f"port {port} is in use.\nChoose another with --port.")
    arguments = [sys.executable, "-P", "-m", "mlflow", "ui", "--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    arguments += ["--app-name", "sharedtask"]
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


def landing_page(task: str | None) -> str:
    """Prepare every task that has runs. Returns the page of this task or of the only one, or else the list of all."""
    prefix = experiment_name("")
    with connection() as client:
        experiments = client.search_experiments(max_results=_MOST_EXPERIMENTS)
        names = {each.name.removeprefix(prefix) for each in experiments if each.name.startswith(prefix)}
        # On a server that others use too, most experiments are not ours, and searching them is slow.
        ours = [name for name in sorted(names) if name == task or _has_our_runs(client, name)]
        pages = {name: _prepare(client, name) for name in dict.fromkeys([*ours, *([task] if task else [])])}
    if task:
        return pages[task]
    return next(iter(pages.values())) if len(pages) == 1 else f"/#/experiments?{TRAINING_MODE}"


def _has_our_runs(client: Any, task: str) -> bool:
    experiment = open_experiment(client, task).experiment_id
    return bool(client.search_runs([experiment], f"tags.`{ID_TAG}` != ''", max_results=1))


def _prepare(client: Any, task: str) -> str:
    experiment = open_experiment(client, task)
    page = f"/{runs_page(experiment.experiment_id)}"
    runs = [logged.run for logged in logged_runs(task)]
    if not runs:
        return page
    known = task_of(runs[-1])
    tags = EXPERIMENT_KIND | saved_views.experiment_tags(runs)
    title, link = known.rules.title if known else "", link_to_runs(experiment.experiment_id)
    if experiment.tags.get(DESCRIPTION_TAG, link) in (title, link):  # nobody has written their own
        tags[DESCRIPTION_TAG] = f"{link} · {markdown_safe(title)}" if title else link
    try:
        for key, value in tags.items():
            client.set_experiment_tag(experiment.experiment_id, key, value)
        _show_scores_of_earlier_runs(client, experiment, runs, known)
    except mlflow().MlflowException:  # someone who may only read a team's server still gets the runs
        return page
    return f"{page}&viewStateShareKey={saved_views.LANDING}"


def _show_scores_of_earlier_runs(client: Any, experiment: Any, runs: Sequence[Run], task: Task | None) -> None:
    """Runs that were logged without a colour have no score in their names either."""
    by_id = {run.run_id: run for run in runs}
    for stored in client.search_runs([experiment.experiment_id], f"tags.`{COLOUR_TAG}` IS NULL"):
        if run := by_id.get(stored.info.run_id):
            tags = unedited({"mlflow.runName": presentation.run_name(run, task)}, stored.data.tags)
            tags[COLOUR_TAG] = colour_of(client, experiment, run)
            client.log_batch(run.run_id, tags=[mlflow().entities.RunTag(*tag) for tag in tags.items()])


def _answers(port: int) -> bool:
    with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
        return True
    return False


def _is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server((LOOPBACK, port)):
        return True
    return False
