"""What a run looks like in MLflow. Publishing it again completes the same MLflow run and never makes a second."""

from __future__ import annotations

import json
import math
import shutil
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.columns import digest_of
from sharedtask.files import write_json
from sharedtask.folders import COUNTS, RECORD
from sharedtask.record import Run
from sharedtask.tracking.client import experiment_id, mlflow

ID_TAG = "sharedtask.id"
PREDICTIONS = "predictions"


def publish(client: Any, run: Run) -> str:
    """Log a saved run, and return MLflow's id for it."""
    entities, experiment = mlflow().entities, experiment_id(client, run.task)
    start = int(datetime.fromisoformat(run.created).timestamp() * 1000)
    end = start + int(run.seconds * 1000)
    earlier = client.search_runs([experiment], f"tags.`{ID_TAG}` = '{run.id}'", entities.ViewType.ALL, max_results=1)
    if earlier and earlier[0].info.lifecycle_stage != "active":
        return str(earlier[0].info.run_id)
    logged = earlier[0] if earlier else client.create_run(experiment, start, {ID_TAG: run.id}, run.system.name)
    run_id = str(logged.info.run_id)
    curves = [(f"curve/{name}", value, step) for name, points in run.curves.items() for step, value in points]
    points = [*((name, value, 0) for name, value in _metrics(run).items()), *curves]
    client.log_batch(
        run_id,
        metrics=[entities.Metric(k, v, end, step) for k, v, step in points if v is not None and math.isfinite(v)],
        params=[entities.Param(name, value[:6000]) for name, value in _params(run).items()],
        tags=[entities.RunTag(name, value[:8000]) for name, value in _tags(run).items()],
    )
    digest = digest_of(run.signature)[:16]
    dataset = entities.Dataset(run.dataset, digest, "local", json.dumps({"uri": run.data_dir}))
    client.log_inputs(run_id, [entities.DatasetInput(dataset, [entities.InputTag("mlflow.data.context", run.split)])])
    with tempfile.TemporaryDirectory() as scratch:
        _gather_artifacts(run, run_id, Path(scratch))
        client.log_artifacts(run_id, scratch)
    client.set_terminated(run_id, "FAILED" if run.failed else "FINISHED", end)
    return run_id


def _metrics(run: Run) -> dict[str, float | None]:
    metrics = dict(run.overall) | {"seconds": run.seconds}
    for subset, result in run.results.items():
        metrics |= {f"{name}/{subset}": value for name, value in (result.scores | {"seconds": result.seconds}).items()}
    return metrics


def _params(run: Run) -> dict[str, str]:
    params = {"system": run.system.name, "split": run.split, "seed": run.seed, "train_on": run.train_on}
    params |= {f"param.{name.replace(':', '.')}": value for name, value in run.system.params.items()}
    params |= {f"option.{name}": value for name, value in run.options.items()}
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in params.items()}


def _tags(run: Run) -> dict[str, str]:
    tags = {
        "task": run.task,
        "system": run.system.name,
        "dataset": run.dataset,
        "split": run.split,
        "track": run.track,
        "signature": run.signature,
        "complete": json.dumps(run.complete),
        "sample": json.dumps(run.sample),
        "resources": "; ".join(run.system.resources) or "none",
        "licence": run.system.licence,
        "source": run.system.source,
        "sweep": run.sweep or "",
        "mlflow.source.name": "sharedtask",
        "mlflow.source.type": "LOCAL",
    }
    tags |= {f"version.{package}": version for package, version in run.versions.items()}
    for subset, result in run.results.items():
        digests = {"inputs": result.inputs_digest, "gold": result.gold_digest, "train": result.train_digest}
        tags |= {f"digest.{subset}.{part}": digest or "" for part, digest in digests.items()}
    return {name: value for name, value in tags.items() if value}


def _gather_artifacts(run: Run, run_id: str, target: Path) -> None:
    """The record, counts and predictions. Logs and work folders stay behind: they can hold training gold."""
    folder = Path(str(run.run_dir))
    write_json(target / RECORD, msgspec.structs.replace(run, run_id=run_id))
    shutil.copyfile(folder / COUNTS, target / COUNTS)
    for subset in run.results:
        shutil.copytree(folder / subset, target / PREDICTIONS / subset)
