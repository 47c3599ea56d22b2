"""Reading logged runs back. Each carries its record in tags, so listing them downloads nothing."""

from __future__ import annotations

import logging
import os
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.base.errors import SharedTaskError
from sharedtask.results.record import RUN_FORMAT, Run
from sharedtask.results.significance import Intervals
from sharedtask.tracking.client import artifact_store, connection, experiment_name, sqlite_file, tracking_uri
from sharedtask.tracking.moved_home import artifact_root, follow_home, path_of
from sharedtask.tracking.withholding import PREDICTIONS

log = logging.getLogger("sharedtask")

# MLflow's interface hides the tags that start with "mlflow.", and these are not for people to read.
SUMMARY_TAG = "mlflow.sharedtask.summary."
SUMMARY_FORMAT = 2
"""In format 1 each subset's predictions are in a folder of their own."""
_TAG_LENGTH = 5_000
_PAGE = 1_000
_LOCAL_QUERY = """
    SELECT run_uuid, status, artifact_uri, key, value FROM experiments
    JOIN runs USING (experiment_id) JOIN tags USING (run_uuid)
    WHERE experiments.name = ? AND experiments.lifecycle_stage = 'active' AND runs.lifecycle_stage = 'active'
    AND key GLOB ?
"""


class Summary(msgspec.Struct, kw_only=True):
    """What a logged run carries in its tags."""

    format: int = SUMMARY_FORMAT
    run: Run
    intervals: Intervals
    withheld: list[str] = []
    """The artifacts that were kept out of MLflow."""


@dataclass(frozen=True)
class Listed:
    """A run as MLflow lists it."""

    status: str
    artifact_uri: str
    tags: dict[str, str]


@dataclass(frozen=True)
class Logged:
    """A run's decoded summary, and the place of its files in MLflow."""

    run: Run
    intervals: Intervals
    withheld: list[str]
    artifact_uri: str
    format: int = SUMMARY_FORMAT

    def predictions(self, subset: str, file_name: str) -> AbstractContextManager[Path]:
        separator = "/" if self.format == 1 else "."
        return self.artifact(f"{PREDICTIONS}/{subset}{separator}{file_name}")

    @contextmanager
    def artifact(self, name: str) -> Iterator[Path]:
        """One of the run's files, for as long as the block lasts."""
        if self.artifact_uri.startswith("file:"):
            # The store of a read-only home cannot follow a move.
            in_home = artifact_root(self.run.task) / str(self.run.run_id) / "artifacts"
            for path in (path_of(self.artifact_uri) / name, in_home / name):
                if path.is_file():
                    yield path
                    return
        with tempfile.TemporaryDirectory() as scratch:
            with connection() as client:
                path = Path(artifact_store(client, self.artifact_uri).download_artifacts(name, scratch))
            yield path


def summary_tags(run: Run, intervals: Intervals, withheld: list[str]) -> dict[str, str]:
    summary = Summary(run=msgspec.structs.replace(run, curves={}), intervals=intervals, withheld=withheld)
    text = msgspec.json.encode(summary, enc_hook=str).decode()
    parts = [text[start : start + _TAG_LENGTH] for start in range(0, len(text), _TAG_LENGTH)]
    return {f"{SUMMARY_TAG}{name}": part for name, part in [*enumerate(parts), ("parts", str(len(parts)))]}


def logged_runs(task: str) -> list[Logged]:
    """The task's runs that were logged to the end and not deleted, oldest first. Failed ones are among them."""
    listed = _list_local(experiment_name(task))
    if listed is None:
        listed = _list_through_client(experiment_name(task))
    runs = []
    unreadable = []
    for run_id, item in listed.items():
        if item.status not in ("FINISHED", "FAILED") or f"{SUMMARY_TAG}parts" not in item.tags:
            continue
        if summary := _decode(item.tags):
            summary.run.run_id = run_id
            if item.status == "FAILED" and not summary.run.failed:
                summary.run.failed = dict.fromkeys(summary.run.results, "It is marked as failed in MLflow.")
            runs.append(Logged(summary.run, summary.intervals, summary.withheld, item.artifact_uri, summary.format))
        else:
            unreadable.append(run_id)
    if unreadable:
        cause = "damaged, or logged by a newer sharedtask"
        log.warning("left out %d of MLflow's runs, such as %s: %s.", len(unreadable), unreadable[0], cause)
    return sorted(runs, key=lambda logged: logged.run.created)


def _decode(tags: Mapping[str, str]) -> Summary | None:
    with suppress(KeyError, ValueError, msgspec.DecodeError):
        text = "".join(tags[f"{SUMMARY_TAG}{part}"] for part in range(int(tags[f"{SUMMARY_TAG}parts"])))
        summary = msgspec.json.decode(text, type=Summary)
        if summary.format <= SUMMARY_FORMAT and summary.run.format <= RUN_FORMAT:
            return summary
    return None


def _list_local(name: str) -> dict[str, Listed] | None:
    """Query an SQLite store directly, which spares importing MLflow and loading every metric. `None` if that fails."""
    if (path := sqlite_file(tracking_uri())) is None or os.environ.get("MLFLOW_WORKSPACE"):
        return None
    if not path.exists():
        return {}
    with suppress(sqlite3.Error):
        follow_home(path)
    listed: dict[str, Listed] = {}
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            if database.execute("SELECT count(*) FROM experiments WHERE name = ?", (name,)).fetchone()[0] > 1:
                return None  # they are in several workspaces, and MLflow knows which one is meant
            for run_id, status, artifacts, key, value in database.execute(_LOCAL_QUERY, (name, f"{SUMMARY_TAG}*")):
                listed.setdefault(run_id, Listed(status, artifacts, {})).tags[key] = value
    except sqlite3.Error:
        return None
    return listed


def _list_through_client(name: str) -> dict[str, Listed]:
    listed: dict[str, Listed] = {}
    with connection() as client:
        experiment = client.get_experiment_by_name(name)
        if experiment and experiment.lifecycle_stage != "active":
            raise SharedTaskError(f"the MLflow experiment {name} is deleted.\nRestore it to see its runs.")
        search = _search_over_http if client.tracking_uri.startswith("http") else _search
        token = None
        while experiment:
            page, token = search(client, experiment.experiment_id, token)
            listed |= page
            if not token:
                break
    return listed


def _search(client: Any, experiment: str, token: str | None) -> tuple[dict[str, Listed], str | None]:
    page = client.search_runs([experiment], max_results=_PAGE, page_token=token)
    return {run.info.run_id: Listed(run.info.status, run.info.artifact_uri, run.data.tags) for run in page}, page.token


def _search_over_http(client: Any, experiment: str, token: str | None) -> tuple[dict[str, Listed], str | None]:
    """The same by the REST API. The client would spend most of its time on making objects of every metric."""
    from mlflow.utils.credentials import get_default_host_creds
    from mlflow.utils.rest_utils import http_request_safe

    query = {"experiment_ids": [experiment], "max_results": _PAGE} | ({"page_token": token} if token else {})
    credentials = get_default_host_creds(client.tracking_uri)
    page = msgspec.json.decode(
        http_request_safe(credentials, "/api/2.0/mlflow/runs/search", "POST", json=query).content
    )
    listed = {}
    for run in page.get("runs", []):
        tags = {tag["key"]: tag.get("value", "") for tag in run.get("data", {}).get("tags", [])}
        listed[run["info"]["run_id"]] = Listed(run["info"]["status"], run["info"]["artifact_uri"], tags)
    return listed, page.get("next_page_token")
