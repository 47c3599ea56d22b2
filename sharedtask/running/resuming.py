"""What a run depends on, and so what must be unchanged for `--resume`."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from sharedtask.results.record import Run
from sharedtask.results.run_folder import RunPlan
from sharedtask.running.resolving import Setup
from sharedtask.text.columns import digest_of


def plan_of_training(setup: Setup) -> RunPlan:
    return RunPlan(
        label=f"train {setup.info.name}", folders=[], depends_on=_digests(setup), files=setup.configured.files()
    )


def plan_of_run(setup: Setup, record: Run) -> RunPlan:
    depends_on = _digests(setup) | {"the track": record.track, "the evaluation data or protocol": record.signature}
    if record.limit is not None:
        depends_on["--limit"] = str(record.limit)
    if record.in_process:
        depends_on["--in-process"] = "true"
    return RunPlan(label=setup.info.name, folders=setup.subsets, depends_on=depends_on, files=setup.configured.files())


def _digests(setup: Setup) -> dict[str, str]:
    """By the name that a refusal uses for each."""
    parts: dict[str, Any] = {
        "the system's code": [setup.info.name, setup.info.code_digest],
        "the subsets": setup.subsets,
        "the seed": setup.seed,
    }
    parts |= {f"the parameter {name}": value for name, value in setup.info.params.items()}
    if setup.model_part:
        parts["--train-subset"] = setup.model_part
    if setup.model:
        files = sorted(filter(Path.is_file, setup.model.path.rglob("*")))
        parts["the model"] = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    elif setup.training:
        whole = replace(setup.training, size=None)  # each fold draws another sample from it
        splits = [split for subset in setup.subsets for split in whole.parts(subset)]
        columns = [column for split in splits for column in (split.inputs, split.gold) if column is not None]
        parts["the training data"] = [column.digest() for column in columns]
        if setup.training.size is not None:
            parts["--train-size"] = setup.training.size
        if setup.training.subsets:
            parts["--train-subset"] = setup.training.subsets
    return {name: digest_of(json.dumps(part)) for name, part in parts.items()}
