"""Logging a run. Publishing it again completes or updates the same MLflow run, and never makes a second."""

from __future__ import annotations

import json
import logging
import math
import shutil
import tempfile
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.files import write_json
from sharedtask.contract.task import Task
from sharedtask.discovery.registry import get_task
from sharedtask.results.labels import as_text
from sharedtask.results.record import Run
from sharedtask.results.run_folder import COUNTS, RECORD, RunFolder
from sharedtask.results.significance import Intervals, run_intervals
from sharedtask.text.columns import digest_of
from sharedtask.tracking import presentation
from sharedtask.tracking.client import artifact_store, mlflow, open_experiment
from sharedtask.tracking.colours import COLOUR_TAG, colour_of
from sharedtask.tracking.gold import GoldFinder
from sharedtask.tracking.lookup import StoredRun
from sharedtask.tracking.moved_home import places
from sharedtask.tracking.reading import summary_tags
from sharedtask.tracking.withholding import PREDICTIONS, shared_record, withheld_artifacts

log = logging.getLogger("sharedtask")

ID_TAG = "sharedtask.id"
_WRITTEN_TAG = "mlflow.sharedtask.written."
_TAG_LENGTH = 8_000
_PARAM_LENGTH = 6_000
_OWN_TAGS = ("licence", "source", "sweep", "contaminated", "unranked", "version.", "digest.")
"""Those that an earlier publishing may have set and this one may lack. Any other tag can be a user's."""


def publish(client: Any, run: Run) -> str:
    """Log a saved run, and return MLflow's id for it."""
    task = task_of(run)
    folder = RunFolder(Path(str(run.run_dir)))
    return _publish(client, shared_record(run, task), task, folder, withheld_artifacts(run, task))


def _publish(client: Any, run: Run, task: Task | None, folder: RunFolder, withheld: list[str]) -> str:
    """Log the record that may be shared. It sees no other, so no name, tag, parameter or page can hold more."""
    entities = mlflow().entities
    opened = open_experiment(client, run.task)
    experiment = opened.experiment_id
    start = int(datetime.fromisoformat(run.created).timestamp() * 1000)
    end = start + int(run.seconds * 1000)
    earlier = client.search_runs([experiment], f"tags.`{ID_TAG}` = '{run.id}'", entities.ViewType.ALL, max_results=1)
    if earlier and earlier[0].info.lifecycle_stage != "active":
        return str(earlier[0].info.run_id)
    intervals = _intervals(run, task, folder)
    name = presentation.run_name(run, task)
    logged = earlier[0] if earlier else client.create_run(experiment, start, {ID_TAG: run.id}, name)
    run_id = str(logged.info.run_id)
    before = logged.data
    artifacts = artifact_store(client, logged.info.artifact_uri)
    with tempfile.TemporaryDirectory() as scratch:
        _gather_artifacts(msgspec.structs.replace(run, run_id=run_id), intervals, folder, withheld, Path(scratch))
        artifacts.log_artifacts(scratch)
    if earlier and withheld:
        _take_back(artifacts, withheld, run_id)
    # MLflow shows a metric's latest value, and refuses to change a parameter.
    moment = max(end + 1, time.time_ns() // 10**6) if earlier else end
    params = {key: value[:_PARAM_LENGTH] for key, value in _params(run).items() if key not in before.params}
    page = f"#/experiments/{experiment}/runs/{run_id}"
    texts = {
        "mlflow.runName": name,
        "mlflow.note.content": presentation.description(run, intervals, page, PREDICTIONS not in withheld),
    }
    tags = presentation.tags(run) | summary_tags(run, intervals, withheld) | unedited(texts, before.tags)
    tags[COLOUR_TAG] = before.tags.get(COLOUR_TAG) or colour_of(client, opened, run)
    client.log_batch(
        run_id,
        metrics=[entities.Metric(k, v, moment, step) for k, v, step in _new_points(run, intervals, before.metrics)],
        params=[entities.Param(*param) for param in params.items()],
        tags=[entities.RunTag(key, value[:_TAG_LENGTH]) for key, value in tags.items()],
    )
    for key in before.tags.keys() - tags.keys():
        if any(key == own or (own.endswith(".") and key.startswith(own)) for own in _OWN_TAGS):
            client.delete_tag(run_id, key)
    digest = digest_of(run.signature)[:8]
    dataset = entities.Dataset(run.dataset, digest, "local", json.dumps({"uri": run.data_dir}))
    client.log_inputs(run_id, [entities.DatasetInput(dataset, [entities.InputTag("mlflow.data.context", run.split)])])
    client.set_terminated(run_id, "FAILED" if run.failed else "FINISHED", end)
    return run_id


def task_of(run: Run) -> Task | None:
    """The task that the record names. A run from another machine may be logged without it, and so without intervals."""
    for reference in (*map(str, places(run.task_file)), run.task):
        with suppress(SharedTaskError):
            if (task := get_task(reference)).name == run.task:
                return task
    return None


def _intervals(run: Run, task: Task | None, folder: RunFolder) -> Intervals:
    with suppress(SharedTaskError, KeyError):  # a metric that is gone, or now counts other things
        if task and run.subsets:
            return run_intervals(task, run, GoldFinder().with_items(task, StoredRun(folder.record())))
    return Intervals()


def _metrics(run: Run, intervals: Intervals) -> dict[str, float | None]:
    """The run's figures by key. MLflow sorts by key, and groups charts by what stands before the last slash."""
    low, high = intervals.overall.get(run.ranked_by, (None, None))
    metrics = run.overall | {f"interval/{run.ranked_by}.low": low, f"interval/{run.ranked_by}.high": high}
    parts = run.subsets | {f"group.{group}": scores for group, scores in run.groups.items()}
    metrics |= {f"{run.ranked_by}/{part}": scores.get(run.ranked_by) for part, scores in parts.items()}
    metrics |= {f"count/{name}": value for name, value in run.counters.items()}
    metrics |= {f"replaced/{subset}": result.replaced for subset, result in run.results.items() if result.replaced}
    # Its Compare page shows only the first few keys.
    return metrics | {f"1. {run.ranked_by.upper()}": run.overall.get(run.ranked_by), "seconds": run.seconds}


def _new_points(run: Run, intervals: Intervals, before: dict[str, float]) -> list[tuple[str, float, int]]:
    """What MLflow lacks. A score that it has and the run no longer does becomes NaN, since none can be deleted."""
    metrics = _metrics(run, intervals)
    # A run may have been logged with the subsets' values of every score.
    every = {f"{name}/{subset}": value for subset, scores in run.subsets.items() for name, value in scores.items()}
    metrics |= {key: value for key, value in every.items() if key in before}
    own_names = {key.partition("/")[0] for key in metrics} - {"seconds"}
    gone = [key for key in before if key not in metrics and key.partition("/")[0] in own_names]
    points = []
    for key, value in (metrics | dict.fromkeys(gone)).items():
        if value is not None and value != before.get(key):
            points.append((key, value, 0))
        elif value is None and not math.isnan(before.get(key, math.nan)):
            points.append((key, math.nan, 0))
    for name, curve in run.curves.items():
        key = f"curve/{name}"
        finite = [(step, value) for step, value in curve if value is not None and math.isfinite(value)]
        if finite and before.get(key) != max(finite)[1]:  # MLflow reports a curve by its last point
            points += [(key, value, step) for step, value in finite]
    return points


def _params(run: Run) -> dict[str, str]:
    params = {"system": run.system.name, "split": run.split, "seed": run.seed, "train_on": run.train_on}
    varied = {"train_size": run.train_size, "train_subsets": ",".join(run.train_subsets), "limit": run.limit}
    params |= {name: value for name, value in varied.items() if value}
    params |= {f"param.{name.replace(':', '.')}": value for name, value in run.system.params.items()}
    params |= {f"option.{name}": value for name, value in run.options.items()}
    return {name: as_text(value) for name, value in params.items()}


def unedited(texts: dict[str, str], before: dict[str, str]) -> dict[str, str]:
    """The tags for those texts that nobody has rewritten in MLflow, with digests by which to tell that next time."""
    tags: dict[str, str] = {}
    for key, text in texts.items():
        if before.get(f"{_WRITTEN_TAG}{key}") in (None, digest_of(before.get(key, ""))):
            tags |= {key: text, f"{_WRITTEN_TAG}{key}": digest_of(text[:_TAG_LENGTH])}
    return tags


def _gather_artifacts(run: Run, intervals: Intervals, folder: RunFolder, withheld: list[str], target: Path) -> None:
    """The record, counts and predictions. Logs and work folders stay behind: they can hold training gold."""
    write_json(target / RECORD, run)
    if COUNTS not in withheld:
        shutil.copyfile(folder.path / COUNTS, target / COUNTS)
    if PREDICTIONS not in withheld:
        (target / PREDICTIONS).mkdir()
        for subset in run.results:
            for file in (folder.path / subset).glob("[!.]*"):  # a download keeps only the file's own name
                shutil.copyfile(file, target / PREDICTIONS / f"{subset}.{file.name}")
    if run.subsets:
        presentation.write_artifacts(run, intervals, target)


def _take_back(artifacts: Any, withheld: list[str], run_id: str) -> None:
    """Delete what an earlier publishing gave away. The run folder has it."""
    for name in {each.path for each in artifacts.list_artifacts()} & set(withheld):
        try:
            artifacts.delete_artifacts(name)
        except (mlflow().MlflowException, OSError):
            log.warning("MLflow refused to delete %s of the run %s, which can reveal gold.", name, run_id)
