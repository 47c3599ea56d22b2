"""Logging a run. Publishing it again completes or updates the same MLflow run, and never makes a second."""

from __future__ import annotations

import json
import math
import shutil
import tempfile
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.analysis.significance import Intervals, run_intervals
from sharedtask.columns import digest_of
from sharedtask.errors import SharedTaskError
from sharedtask.files import write_json
from sharedtask.folders import COUNTS, RECORD, RunFolder
from sharedtask.record import Run
from sharedtask.registry import registry
from sharedtask.task import Task
from sharedtask.tracking import presentation
from sharedtask.tracking.client import experiment_id, mlflow
from sharedtask.tracking.reading import PREDICTIONS, summary_tags

ID_TAG = "sharedtask.id"
_OWN_TAGS = ("licence", "source", "sweep", "version.", "digest.")
"""Those that an earlier publishing may have set and this one may lack. Any other tag can be a user's."""


def publish(client: Any, run: Run) -> str:
    """Log a saved run, and return MLflow's id for it."""
    entities, experiment = mlflow().entities, experiment_id(client, run.task)
    start = int(datetime.fromisoformat(run.created).timestamp() * 1000)
    end = start + int(run.seconds * 1000)
    earlier = client.search_runs([experiment], f"tags.`{ID_TAG}` = '{run.id}'", entities.ViewType.ALL, max_results=1)
    if earlier and earlier[0].info.lifecycle_stage != "active":
        return str(earlier[0].info.run_id)
    task = _task_of(run)
    intervals, name = _intervals(run, task), presentation.run_name(run, task)
    logged = earlier[0] if earlier else client.create_run(experiment, start, {ID_TAG: run.id}, name)
    run_id, before = str(logged.info.run_id), logged.data
    with tempfile.TemporaryDirectory() as scratch:
        _gather_artifacts(run, run_id, intervals, Path(scratch))
        client.log_artifacts(run_id, scratch)
    # MLflow shows a metric's latest value, and refuses to change a parameter.
    moment = max(end + 1, time.time_ns() // 10**6) if earlier else end
    params = {key: value[:6000] for key, value in _params(run).items() if key not in before.params}
    tags = _tags(run, intervals) | summary_tags(run, intervals) | {"mlflow.runName": name}
    client.log_batch(
        run_id,
        metrics=[entities.Metric(k, v, moment, step) for k, v, step in _new_points(run, intervals, before.metrics)],
        params=[entities.Param(*param) for param in params.items()],
        tags=[entities.RunTag(key, value[:8000]) for key, value in tags.items()],
    )
    for key in before.tags.keys() - tags.keys():
        if any(key == own or (own.endswith(".") and key.startswith(own)) for own in _OWN_TAGS):
            client.delete_tag(run_id, key)
    digest = digest_of(run.signature)[:16]
    dataset = entities.Dataset(run.dataset, digest, "local", json.dumps({"uri": run.data_dir}))
    client.log_inputs(run_id, [entities.DatasetInput(dataset, [entities.InputTag("mlflow.data.context", run.split)])])
    client.set_terminated(run_id, "FAILED" if run.failed else "FINISHED", end)
    return run_id


def _task_of(run: Run) -> Task | None:
    """A run folder from another machine is logged without its task, and so without intervals."""
    for reference in (run.task_file, run.task):
        with suppress(SharedTaskError):
            if (task := registry().task(reference)).name == run.task:
                return task
    return None


def _intervals(run: Run, task: Task | None) -> Intervals:
    with suppress(SharedTaskError, KeyError):  # a metric that is gone, or now counts other things
        if task and run.subsets:
            return run_intervals(task, run, RunFolder(Path(str(run.run_dir))).counts())
    return Intervals()


def _metrics(run: Run, intervals: Intervals) -> dict[str, float | None]:
    """MLflow sorts by key, and groups charts by what stands before the last slash."""
    metrics = dict(run.overall) | {"seconds": run.seconds}
    for subset, result in run.results.items():
        metrics |= {f"{name}/{subset}": value for name, value in (result.scores | {"seconds": result.seconds}).items()}
    for group, scores in run.groups.items():
        metrics |= {f"{name}/group.{group}": value for name, value in scores.items()}
    low, high = intervals.overall.get(run.ranked_by, (None, None))
    return metrics | {f"interval/{run.ranked_by}.low": low, f"interval/{run.ranked_by}.high": high}


def _new_points(run: Run, intervals: Intervals, before: dict[str, float]) -> list[tuple[str, float, int]]:
    """What MLflow lacks. A score that it has and the run no longer does becomes NaN, since none can be deleted."""
    metrics = _metrics(run, intervals)
    own = {key.partition("/")[0] for key in metrics}
    gone = {key: None for key in before if key.partition("/")[0] in own}
    points = [(k, v, 0) for k, v in (gone | metrics).items() if v is not None and v != before.get(k)]
    points += [
        (k, math.nan, 0) for k, v in (gone | metrics).items() if v is None and math.isfinite(before.get(k, math.nan))
    ]
    for name, curve in run.curves.items():
        finite = [(f"curve/{name}", value, step) for step, value in curve if value is not None and math.isfinite(value)]
        points += finite if finite and before.get(f"curve/{name}") != max(finite, key=lambda p: (p[2], p[1]))[1] else []
    return points


def _params(run: Run) -> dict[str, str]:
    params = {"system": run.system.name, "split": run.split, "seed": run.seed, "train_on": run.train_on}
    params |= {f"param.{name.replace(':', '.')}": value for name, value in run.system.params.items()}
    params |= {f"option.{name}": value for name, value in run.options.items()}
    return {name: presentation.as_text(value) for name, value in params.items()}


def _tags(run: Run, intervals: Intervals) -> dict[str, str]:
    tags = presentation.tags(run, intervals)
    for subset, result in run.results.items():
        digests = {"inputs": result.inputs_digest, "gold": result.gold_digest, "train": result.train_digest}
        tags |= {f"digest.{subset}.{part}": digest or "" for part, digest in digests.items()}
    if run.subsets:
        tags["mlflow.loggedArtifacts"] = json.dumps([{"path": presentation.TABLE, "type": "table"}])
    return {name: value for name, value in tags.items() if value}


def _gather_artifacts(run: Run, run_id: str, intervals: Intervals, target: Path) -> None:
    """The record, counts and predictions. Logs and work folders stay behind: they can hold training gold."""
    folder = Path(str(run.run_dir))
    write_json(target / RECORD, msgspec.structs.replace(run, run_id=run_id))
    shutil.copyfile(folder / COUNTS, target / COUNTS)
    for subset in run.results:
        shutil.copytree(folder / subset, target / PREDICTIONS / subset)
    if run.subsets:
        presentation.write_artifacts(run, intervals, target)
