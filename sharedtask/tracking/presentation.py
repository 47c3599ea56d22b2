"""What people read of a run in MLflow: its name, description, tags, chart and table."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from sharedtask.analysis.boards import interval_text
from sharedtask.analysis.pages import render
from sharedtask.analysis.significance import Intervals
from sharedtask.errors import SharedTaskError
from sharedtask.params import parameters
from sharedtask.record import Run
from sharedtask.redaction import public_params
from sharedtask.registry import registry
from sharedtask.summaries import run_table
from sharedtask.tables import Table
from sharedtask.task import Task

CHART, TABLE = "scores.html", "scores.json"
_NAME_LENGTH = 100
_NAMED_SUBSETS = 3
_NAMED_PARAMS = 3


def run_name(run: Run, task: Task | None) -> str:
    """The system, what was changed about it, and whatever keeps its score from standing beside a full dev run's."""
    settings = _changed_params(run, task) | run_options(run, task) | ({"seed": run.seed} if run.seed else {})
    words = [f"{name}={as_text(value)[-30:]}" for name, value in settings.items()]
    subsets = ",".join(run.results) if len(run.results) <= _NAMED_SUBSETS else f"{len(run.results)} subsets"
    partial = bool(run.results) and run.results.keys() != set(run.dataset_subsets)
    remarks = ["sample"] * run.sample + [run.split] * (run.split != "dev") + [subsets] * partial
    name = " ".join([run.system.name, *words])
    name = name if len(name) <= _NAME_LENGTH else f"{name[:_NAME_LENGTH]}…"
    return f"{name} ({', '.join(remarks)})" if remarks else name


def run_options(run: Run, task: Task | None) -> dict[str, Any]:
    defaults = task.score_settings() if task else {}
    return {name: value for name, value in run.options.items() if defaults.get(name, value) != value}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def tags(run: Run, intervals: Intervals) -> dict[str, str]:
    """An empty one is not set."""
    named = {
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
        "open_source": json.dumps(run.system.is_open_source),
        "sweep": run.sweep or "",
        "mlflow.source.name": "sharedtask",
        "mlflow.source.type": "LOCAL",
        "mlflow.note.content": description(run, intervals),
    }
    return named | {f"version.{package}": version for package, version in run.versions.items()}


def description(run: Run, intervals: Intervals) -> str:
    """Markdown, whose first line is what fits in the list of runs."""
    table = _table(run, intervals)
    table.captions += [*run.notes, *(f"Failed on {s}: {why.splitlines()[0]}" for s, why in run.failed.items() if why)]
    if (score := run.overall.get(run.ranked_by)) is None:
        return table.markdown()
    headline = f"{run.score_info[run.ranked_by].label} {score:z.2f}"
    interval = f", 95% interval {text}" if (text := interval_text(intervals.overall.get(run.ranked_by))) else ""
    return f"{headline}{interval}\n\n{table.markdown()}"


def write_artifacts(run: Run, intervals: Intervals, folder: Path) -> None:
    """A chart of the subsets, and their scores in the layout that MLflow shows and compares as a table."""
    rows = []
    for subset, scores in run.subsets.items():
        low, high = intervals.subsets.get(subset, {}).get(run.ranked_by, (None, None))
        figures = {run.ranked_by: None, f"{run.ranked_by} low": low, f"{run.ranked_by} high": high}
        figures |= {name: scores.get(name) for name in run.score_info}
        rows.append({"subset": subset} | {name: value and round(value, 2) for name, value in figures.items()})
    content = {"columns": list(rows[0]), "data": [list(row.values()) for row in rows]}
    (folder / TABLE).write_text(json.dumps(content), encoding="utf-8")
    page = render("run.html", run=run, intervals=intervals, table=_table(run, intervals))
    (folder / CHART).write_text(page, encoding="utf-8")


def _table(run: Run, intervals: Intervals) -> Table:
    table = run_table(run)
    if intervals.subsets:
        place = 1 + (table.headings[1] == "Protocol") + 1
        table.headings.insert(place, "95% interval")
        for row in table.rows:
            row.insert(place, interval_text(intervals.subsets.get(row[0], {}).get(run.ranked_by)))
        for row in table.footer:
            row.insert(place, interval_text(intervals.overall.get(run.ranked_by)) if row is table.footer[-1] else None)
    return table


def _changed_params(run: Run, task: Task | None) -> dict[str, Any]:
    """Those that are not at their defaults. Of a system that is not installed, all of them, if they are few."""
    with suppress(SharedTaskError):
        if task and (system := registry().systems(task).get(run.system.name)):
            defaults = public_params({name: p.default for name, p in parameters(system).items()})
            return {n: v for n, v in run.system.params.items() if defaults.get(n.rpartition(":")[2]) != v}
    return run.system.params if len(run.system.params) <= _NAMED_PARAMS else {}
