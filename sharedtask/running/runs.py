"""`run` and `sweep`: train, predict, check, score, save and log."""

from __future__ import annotations

import itertools
import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sharedtask.base.errors import RunFailed, UsageError
from sharedtask.base.names import slug
from sharedtask.base.redaction import public_params
from sharedtask.contract.task import Task
from sharedtask.results.record import Run
from sharedtask.results.run_folder import Plan, open_folder
from sharedtask.running.experiment import Experiment, Settings
from sharedtask.running.workers.sharing import Sharing

MOST_RUNS = 1000


def run(task: str | Path | Task, system: str | type | None = None, **settings: Any) -> Run:
    """Evaluate a system, given by name, as `file.py:Class` or as a class. The keywords are those of `Settings`.

    If it fails on some subsets the others are still scored, and `RunFailed.run` holds them.
    """
    experiment = Experiment(task, system, Settings(**settings))
    with closing(experiment.start_pool()) as pool:
        folder = experiment.open_folder(experiment.settings.out)
        result = experiment.carry_out(pool, folder, Sharing())
    experiment.report(result)
    if result.failed:
        raise RunFailed(describe_failures(result), result)
    return result


def describe_failures(result: Run) -> str:
    by_cause: dict[str, list[str]] = {}
    for subset, failure in result.failed.items():
        by_cause.setdefault(failure.partition("\n")[0], []).append(subset)
    lines = [
        f"{result.system.name} failed on {', '.join(same)}: {result.failed[same[0]]}" for same in by_cause.values()
    ]
    return "\n".join([*lines, "What finished is kept; --resume redoes only the rest."])


@dataclass(frozen=True)
class Spread:
    """One system and parameter setting over its seeds."""

    label: str
    runs: list[Run]
    mean: dict[str, float | None]
    deviation: dict[str, float | None]
    """The sample standard deviation; `None` for a single run."""


@dataclass(frozen=True)
class Sweep:
    runs: list[Run]
    summary: list[Spread]
    """Runs that failed on any subset are left out, since their averages cover other data."""

    def as_json(self) -> dict[str, Any]:
        summary = [{"label": s.label, "runs": len(s.runs), "mean": s.mean, "std": s.deviation} for s in self.summary]
        return {"runs": [run.as_json() for run in self.runs], "summary": summary}


def sweep(
    task: str | Path | Task,
    systems: Sequence[str | type | None],
    *,
    seeds: Sequence[int] = (0,),
    grid: Mapping[str, Sequence[Any]] | None = None,
    **settings: Any,
) -> Sweep:
    """One run for each system, seed and combination of the values in `grid`. A failed run stops no other."""
    base, grid = Settings(**settings), grid or {}
    if base.save_model:
        raise UsageError("--save-model keeps one model, and a sweep makes several.\nSave each in a run of its own.")
    if not 0 < len(systems) * len(seeds) * np.prod([len(values) for values in grid.values()], dtype=float) <= MOST_RUNS:
        raise UsageError(f"a sweep has 1 to {MOST_RUNS} runs.\nGive fewer systems, seeds or values.")
    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    experiments: list[Experiment] = []
    for system, point, seed in itertools.product(systems, points, seeds):
        chosen = replace(base, params={**base.params, **point}, seed=seed)
        experiments.append(Experiment(task, system, chosen, data=experiments[0].data if experiments else None))
    labels = [_label(experiment, grid) for experiment in experiments]
    names = [f"{n:03}-{slug(label)}" for n, label in enumerate(labels, 1)]
    first, needs = experiments[0], [experiment.dependencies() for experiment in experiments]
    planned = Plan(
        label="+".join(dict.fromkeys(["sweep", *(experiment.info.name for experiment in experiments)])),
        folders=names,
        depends_on={name: json.dumps([need.get(name) for need in needs]) for each in needs for name in each},
    )
    inputs = [path for experiment in experiments for path in experiment.input_paths]
    parent = open_folder(first.task, planned, base.out, inputs, resume=base.resume)
    sharing = Sharing()
    runs, each = [], len(points) * len(seeds)
    for start in range(0, len(experiments), each):  # new workers for each system, so that none sees another's modules
        with parent.locked(), closing(experiments[start].start_pool()) as pool:
            for experiment, name in zip(experiments[start : start + each], names[start:], strict=False):
                folder = experiment.open_folder(parent.path / name)
                runs.append(experiment.carry_out(pool, folder, sharing, parent.plan().id))
                experiment.report(runs[-1])
    starts = range(0, len(runs), len(seeds))
    return Sweep(runs, [_spread(labels[start], runs[start : start + len(seeds)]) for start in starts])


def _label(experiment: Experiment, grid: Mapping[str, Sequence[Any]]) -> str:
    values = (f"{key}={value}" for key, value in public_params(experiment.settings.params).items() if key in grid)
    return " ".join([experiment.info.name, *values])


def _spread(label: str, runs: Sequence[Run]) -> Spread:
    whole = [run for run in runs if not run.failed]
    mean: dict[str, float | None] = {}
    deviation: dict[str, float | None] = {}
    for name in whole[0].overall if whole else ():
        values = np.array([run.overall.get(name) for run in whole], float)
        defined = np.isfinite(values).all()
        mean[name] = float(values.mean()) if defined else None
        deviation[name] = float(values.std(ddof=1)) if defined and len(whole) > 1 else None
    return Spread(label, whole, mean, deviation)
