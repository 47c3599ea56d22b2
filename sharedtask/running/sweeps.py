"""`sweep`: a run for each combination of systems, parameters and seeds."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from sharedtask.base.errors import UsageError
from sharedtask.base.keywords import command_taking
from sharedtask.base.names import slug
from sharedtask.base.redaction import public_params
from sharedtask.results.record import Run
from sharedtask.results.run_folder import RunFolder, RunPlan, open_folder
from sharedtask.running.planning import Plan
from sharedtask.running.requests import EvaluationRequest, RunRequest, SweepRequest
from sharedtask.running.resuming import plan_of_run
from sharedtask.running.runner import start_runner
from sharedtask.running.runs import ResolvedRun, announce, carry_out, plan_run, resolve
from sharedtask.running.workers.sharing import Sharing

MOST_RUNS = 1000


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


@dataclass(frozen=True)
class _Member:
    """One of a sweep's runs, before it starts."""

    label: str
    folder_name: str
    request: RunRequest
    resolved: ResolvedRun
    plan: Plan
    record: Run


@command_taking(SweepRequest)
def sweep(request: SweepRequest) -> Sweep:
    """One run for each system, seed, size and combination of the values in `grid`. A failed run stops no other."""
    members = _members(request)
    parent, sharing, runs = _open_parent(request, members), Sharing(), []
    # New workers for each system, so that none sees another's modules.
    for _, group in itertools.groupby(members, key=_workers_needed):
        first, *rest = group
        with (
            parent.locked(),
            start_runner(request, first.plan.setup.configured, first.resolved.most_fits, sharing) as runner,
        ):
            for member in (first, *rest):
                member.record.sweep = parent.plan().id
                out = parent.path / member.folder_name
                runs.append(carry_out(member.request, member.plan, member.record, runner, out))
                announce(member.request, runs[-1])
    seeds = len(request.seeds)
    return Sweep(runs, [_spread(members[at].label, runs[at : at + seeds]) for at in range(0, len(runs), seeds)])


def _workers_needed(member: _Member) -> tuple[object, ...]:
    return member.request.system, [base.system.name for base in member.plan.setup.configured.bases]


def _members(request: SweepRequest) -> list[_Member]:
    """All are resolved before any runs, so that a mistake in the last costs no time."""
    grid = request.grid or {}
    sizes = request.train_sizes or [request.train_size]
    if request.train_sizes and request.train_size is not None:
        raise UsageError("give train_size or train_sizes, not both.")
    if any(size is not None and size < 1 for size in sizes):
        raise UsageError("--train-size must be at least 1.")
    if not 0 < math.prod(map(len, (request.systems, sizes, request.seeds, *grid.values()))) <= MOST_RUNS:
        raise UsageError(f"a sweep has 1 to {MOST_RUNS} runs.\nGive fewer systems, seeds or values.")
    common = {field.name: getattr(request, field.name) for field in fields(EvaluationRequest)}
    points = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    members: list[_Member] = []
    combinations = itertools.product(request.systems, points, sizes, request.seeds)
    for number, (system, point, size, seed) in enumerate(combinations, 1):
        keywords: dict[str, Any] = common | {"params": {**(request.params or {}), **point}, "train_size": size}
        single = RunRequest(request.task, system, seed=seed, **keywords)
        resolved = resolve(single, members[0].resolved.protocol.data if members else None)
        values = [f"{key}={value}" for key, value in public_params(point).items()]
        sample = [] if size is None else [f"train_size={size}"]
        label = " ".join([resolved.setup.info.name, *values, *sample])
        # A folder's name tells no command line, since MLflow learns the path.
        shared = resolved.setup.info.shareable().params
        name = " ".join([resolved.setup.info.name, *(f"{key}={shared.get(key, '')}" for key in point), *sample])
        members.append(_Member(label, f"{number:03}-{slug(name)}", single, resolved, *plan_run(resolved)))
    return members


def _open_parent(request: SweepRequest, members: Sequence[_Member]) -> RunFolder:
    """The folder that holds the runs' folders."""
    setups = [member.plan.setup for member in members]
    needs = [plan_of_run(member.plan.setup, member.record).depends_on for member in members]
    planned = RunPlan(
        label="+".join(dict.fromkeys(["sweep", *(setup.info.name for setup in setups)])),
        folders=[member.folder_name for member in members],
        depends_on={name: json.dumps([need.get(name) for need in needs]) for name in sorted(set().union(*needs))},
    )
    inputs = [path for setup in setups for path in setup.input_paths]
    return open_folder(setups[0].task, planned, request.out, inputs, resume=request.resume)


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
