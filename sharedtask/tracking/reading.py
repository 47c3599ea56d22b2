"""Reading logged runs back. Each carries its record in tags, so listing them downloads nothing."""

from __future__ import annotations

import logging
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sharedtask.base.errors import SharedTaskError
from sharedtask.results.record import RUN_FORMAT, Run
from sharedtask.results.significance import Intervals
from sharedtask.tracking.client import artifact_store, connection, sqlite_file, tracking_uri
from sharedtask.tracking.moved_home import artifact_root, follow_home, path_of

log = logging.getLogger("sharedtask")

# MLflow's interface hides the tags that start with "mlflow.", and these are not for people to read.
SUMMARY_TAG = "mlflow.sharedtask.summary."
SUMMARY_FORMAT = 1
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
    listed = _list_local(task)
    if listed is None:
        listed = _list_through_client(task)
    runs = []
    unreadable = []
    for run_id, item in listed.items():
        if item.status not in ("FINISHED", "FAILED") or f"{SUMMARY_TAG}parts" not in item.tags:
            continue
        if summary := _decode(item.tags):
            summary.run.run_id = run_id
            if item.status == "FAILED" and not summary.run.failed:
                summary.run.failed = dict.fromkeys(summary.run.results, "It is marked as failed in MLflow.")
            runs.append(Logged(summary.run, summary.intervals, summary.withheld, item.artifact_uri))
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


def _list_local(task: str) -> dict[str, Listed] | None:
    """Query an SQLite store directly, which spares importing MLflow and loading every metric. `None` if that fails."""
    if (path := sqlite_file(tracking_uri())) is None:
        return None
    if not path.exists():
        return {}
    with suppress(sqlite3.Error):
        follow_home(path)
    listed: dict[str, Listed] = {}
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            for run_id, status, artifacts, key, value in database.execute(_LOCAL_QUERY, (task, f"{SUMMARY_TAG}*")):
                listed.setdefault(run_id, Listed(status, artifacts, {})).tags[key] = value
    except sqlite3.Error:
        return None
    return listed


def _list_through_client(task: str) -> dict[str, Listed]:
    listed: dict[str, Listed] = {}
    with connection() as client:
        experiment = client.get_experiment_by_name(task)
        token = None
        if experiment and experiment.lifecycle_stage != "active":
            raise SharedTaskError(f"the MLflow experiment {task} is deleted.\nRestore it to see its runs.")
        while experiment:
            page = client.search_runs([experiment.experiment_id], max_results=_PAGE, page_token=token)
            listed |= {run.info.run_id: Listed(run.info.status, run.info.artifact_uri, run.data.tags) for run in page}
            if not (token := page.token):
                break
    return listed
