"""`ui`: MLflow's own interface on the store that runs are logged to."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sharedtask.errors import SharedTaskError
from sharedtask.execution.group import ProcessGroup
from sharedtask.files import home
from sharedtask.redaction import redact
from sharedtask.registry import registry
from sharedtask.task import Task
from sharedtask.tracking.client import QUIET, connection, experiment_id, is_server, tracking_uri

LOOPBACK = "127.0.0.1"
START_SECONDS = 120


@dataclass(frozen=True)
class Dashboard:
    url: str
    server: subprocess.Popen[bytes] | None
    """`None` where `MLFLOW_TRACKING_URI` names a server that runs already."""


@contextmanager
def ui(task: str | Path | Task | None = None, port: int = 5000) -> Iterator[Dashboard]:
    """Serve the dashboards on this machine alone, for as long as the block lasts."""
    name, uri = task and registry().task(task).name, tracking_uri()
    with connection() as client:
        page = f"/#/experiments/{experiment_id(client, name)}/runs" if name else "/#/experiments"
    if is_server(uri):
        yield Dashboard(redact(uri).rstrip("/") + page, None)
        return
    if _answers(port):
        raise SharedTaskError(f"port {port} is in use.\nChoose another with --port.")
    command = [sys.executable, "-P", "-m", "mlflow", "ui", "--host", LOOPBACK, "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", uri, "--artifacts-destination", (home() / "artifacts").as_uri()]
    environment = QUIET | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"} | dict(os.environ)
    log = home() / "ui.log"
    with log.open("wb") as stream:
        group = ProcessGroup(command, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream, env=environment)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _answers(port):
            if group.process.poll() is not None or time.monotonic() > deadline:
                raise SharedTaskError(f"the MLflow interface did not start.\nIts log: {log}")
            time.sleep(0.1)
        yield Dashboard(f"http://{LOOPBACK}:{port}{page}", group.process)
    finally:
        group.close()


def _answers(port: int) -> bool:
    with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
        return True
    return False
