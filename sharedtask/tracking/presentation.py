"""What people read of a run in MLflow: name, description, tags, chart and table. `publishing` adds the rest."""

from __future__ import annotations

import json
from pathlib import Path

from sharedtask.contract.task import Task
from sharedtask.display.pages import render
from sharedtask.display.tables import Cell, Table, interval_text, markdown_safe
from sharedtask.results.labels import CONTAMINATED, as_word, changed_settings
from sharedtask.results.record import Run, Scores
from sharedtask.results.significance import Intervals
from sharedtask.results.summaries import run_table
from sharedtask.tracking.withholding import PREDICTIONS

CHART = "scores.html"
TABLE = "scores.json"
_NAME_LENGTH = 100
_NAMED_SUBSETS = 3


def run_name(run: Run, task: Task | None) -> str:
    """The score, the system, what was changed about it, and whatever sets it apart from a full dev run.

    The name is all that MLflow shows of a run on every page, and it cuts a long one short at the end.
    """
    defaults = task.score_settings() if task else run.options
    options = {name: value for name, value in run.options.items() if defaults.get(name) != value}
    words = [as_word(name, value) for name, value in (changed_settings(run) | options).items()]
    name = " ".join([run.system.name, *words])
    if len(name) > _NAME_LENGTH:
        name = f"{name[:_NAME_LENGTH]}…"
    if run.subsets:
        name = f"{run.score_info[run.ranked_by].label} {_figure(run, run.overall)} · {name}"
    remarks = _remarks(run)
    return f"{name} ({', '.join(remarks)})" if remarks else name


def _remarks(run: Run) -> list[str]:
    remarks = _why_unranked(run)
    if run.receipt:
        remarks.append(f"team {run.receipt.name}".strip())
    if run.sample:
        remarks.append("sample")
    if run.split != "dev":
        remarks.append(run.split)
    if run.results and run.results.keys() != set(run.dataset_subsets):
        are_few = len(run.results) <= _NAMED_SUBSETS
        remarks.append(",".join(run.results) if are_few else f"{len(run.results)} subsets")
    if any(result.protocol == "holdout" for result in run.results.values()):
        remarks.append("holdout")
    return remarks


def _why_unranked(run: Run) -> list[str]:
    reasons = {
        CONTAMINATED: run.contaminated,
        "trial": run.is_trial,
        "withdrawn": run.withdrawn,
        "late": run.receipt and run.receipt.late,
    }
    return [reason for reason, holds in reasons.items() if holds]


def tags(run: Run) -> dict[str, str]:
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
        "contaminated": ",".join(run.contaminated),
        "unranked": ",".join(_why_unranked(run)),
        "team": run.receipt.team if run.receipt else "",
        "phase": run.receipt.phase if run.receipt else "",
        "sweep": run.sweep or "",
        "mlflow.source.name": "sharedtask",
        "mlflow.source.type": "LOCAL",
    }
    for part in ("inputs", "gold", "train"):
        digests = {subset: getattr(result, f"{part}_digest") for subset, result in run.results.items()}
        named[f"digest.{part}"] = " ".join(f"{subset}:{digest}" for subset, digest in digests.items() if digest)
    if run.subsets:
        named["mlflow.loggedArtifacts"] = json.dumps([{"path": TABLE, "type": "table"}])
    named |= {f"version.{package}": version for package, version in run.versions.items()}
    return {name: value for name, value in named.items() if value}


def description(run: Run, intervals: Intervals, page: str, has_predictions: bool) -> str:
    """Markdown, of which MLflow shows the first lines. It sets tables too tightly to read. `page` is the run's."""
    table = run_table(run)
    lines = []
    if run.subsets:
        interval = interval_text(intervals.overall.get(run.ranked_by), run.score_info[run.ranked_by].decimals)
        headline = f"{run.score_info[run.ranked_by].label} {_figure(run, run.overall)}"
        lines.append(f"{headline}, 95% interval {interval}" if interval else headline)
        lines.append(" · ".join(f"{subset} {_figure(run, scores)}" for subset, scores in run.subsets.items()))
    failures = [f"Failed on {subset}: {(reason.splitlines() or [''])[0]}" for subset, reason in run.failed.items()]
    first, *rest = map(markdown_safe, [*lines, table.title, *table.captions, *failures, *run.notes])
    if run.subsets:
        first += f" · [Chart and all scores]({page}/artifacts/{CHART})"
    if run.results and has_predictions:
        first += f" · [Predictions]({page}/artifacts/{PREDICTIONS})"
    return "\n\n".join([first, *rest])


def _figure(run: Run, scores: Scores) -> str:
    return Cell(scores.get(run.ranked_by), digits=run.score_info[run.ranked_by].decimals).text() or "undefined"


def write_artifacts(run: Run, intervals: Intervals, folder: Path) -> None:
    """A chart of the subsets, and their scores in the layout that MLflow shows and compares as a table."""
    rows = []
    for subset, scores in run.subsets.items():
        low, high = intervals.subsets.get(subset, {}).get(run.ranked_by, (None, None))
        figures = {run.ranked_by: None, f"{run.ranked_by} low": low, f"{run.ranked_by} high": high}
        figures |= {name: scores.get(name) for name in run.score_info}
        rows.append({"subset": subset} | {name: value and round(value, 4) for name, value in figures.items()})
    content = {"columns": list(rows[0]), "data": [list(row.values()) for row in rows]}
    (folder / TABLE).write_text(json.dumps(content), encoding="utf-8")
    page = render("run.html", run=run, intervals=intervals, table=_table(run, intervals))
    (folder / CHART).write_text(page, encoding="utf-8")


def _table(run: Run, intervals: Intervals) -> Table:
    table = run_table(run)
    if intervals.subsets:
        decimals = run.score_info[run.ranked_by].decimals
        place = table.headings.index(run.score_info[run.ranked_by].label, 1) + 1
        table.headings.insert(place, "95% interval")
        for row in table.rows:
            row.insert(place, interval_text(intervals.subsets.get(row[0], {}).get(run.ranked_by), decimals))
        for row in table.footer:
            interval = intervals.overall.get(run.ranked_by) if row is table.footer[-1] else None
            row.insert(place, interval_text(interval, decimals))
    return table
