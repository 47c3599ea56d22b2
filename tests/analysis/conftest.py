from pathlib import Path

import msgspec
import pytest

import sharedtask
from sharedtask.results.run_folder import RunFolder


@pytest.fixture
def trained(log):
    """Log a run as if it had been trained here. `record` sets fields of its record; other keywords are parameters."""

    def log_run(system, right, seed=0, overlap=0, split="dev", record=(), task="multilexnorm", logged=True, **params):
        de, en = right if isinstance(right, tuple) else (right, right)
        run = log(system, de, en, split=split, task=task, log=False)
        run = msgspec.structs.replace(run, **{"seed": seed, "train_on": "train"} | dict(record))
        run.system = msgspec.structs.replace(run.system, params=params, changed_params=list(params))
        if overlap:
            run.results["en"].overlap = overlap
        RunFolder(Path(run.run_dir)).save(run)
        return sharedtask.sync([run.run_dir]).runs[0] if logged else run

    return log_run
