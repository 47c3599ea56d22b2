"""Views of a task's runs, saved in its experiment. Left to itself, MLflow's list of runs shows no score."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Sequence
from typing import Any

from sharedtask.results.record import Run

VIEW_TAG = "mlflow.sharedViewState."
LANDING = "sharedtask-scores"
_NAME, _NAME_WIDTH = "attributes.`Run Name`", 290
_OTHER_WIDTHS = {"runDateAndNestInfo": 140, "attributes.`Dataset`": 245, "duration": 80}
_SCORE_WIDTH = 78


def experiment_tags(runs: Sequence[Run]) -> dict[str, str]:
    """The tags that hold the views of a task's logged runs, which are given oldest first."""
    score = runs[-1].ranked_by
    real = [run for run in runs if not run.sample] or runs
    subsets = sorted({subset for run in real for subset in run.subsets})
    metrics = [f"metrics.`{key}`" for key in (score, *(f"{score}/{subset}" for subset in subsets))]
    widths = {_NAME: _NAME_WIDTH} | dict.fromkeys([*metrics, "tags.`track`"], _SCORE_WIDTH) | _OTHER_WIDTHS
    columns: dict[str, Any] = {
        "selectedColumns": ["attributes.`Dataset`", *metrics, "tags.`track`"],
        "columnOrder": list(widths),
        "columnWidths": widths,
        "runsHiddenMode": "SHOW_ALL",
        "chartsSearchFilter": f"^{re.escape(score)}(/|$)",
    }
    views = {LANDING: ("Scores, newest first", columns)}
    # Only runs with one signature may be sorted against each other.
    honest = [run for run in real if not (run.failed or run.contaminated or run.is_trial)]
    if ranked := [run for run in honest if run.complete and run.overall.get(score) is not None]:
        latest = ranked[-1]
        same = f"tags.signature = '{latest.signature}' AND tags.track = '{latest.track}'"
        ranking = columns | {
            "orderByKey": f"metrics.`{score}`",
            "orderByAsc": latest.score_info[score].lower_is_better,
            "searchFilter": f"{same} AND tags.unranked IS NULL AND attributes.status = 'FINISHED'",
        }
        views["sharedtask-ranking"] = f"Best first: {latest.dataset}, {latest.split}, {latest.track} track", ranking
    return {f"{VIEW_TAG}{key}": _view(name, state) for key, (name, state) in views.items()}


def _view(name: str, state: dict[str, Any]) -> str:
    return json.dumps({"name": name, "createdAt": time.time_ns() // 10**6, "state": json.dumps(state)})
