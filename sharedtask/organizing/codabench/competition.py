"""The content of `competition.yaml`, and the overview page that is made from it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sharedtask.contract.rules import Phase
from sharedtask.contract.task import Split, Task
from sharedtask.data.protocol import Evaluation
from sharedtask.data.store import Data
from sharedtask.display.tables import Table
from sharedtask.organizing.codabench.program import Column
from sharedtask.results.record import SystemInfo
from sharedtask.results.scores import new_run, score_subset

PROGRAM = "scoring_program"
# The longest that Codabench takes.
KEY_LENGTH = 36
BOARD_TITLE_LENGTH = 64
_PHASE_HEADINGS = {
    "name": "Phase",
    "description": "Takes",
    "start": "Starts (UTC)",
    "end": "Ends (UTC)",
    "max_submissions": "Submissions",
}


def leaderboard_columns(task: Task, data: Data, gold: Mapping[str, Mapping[str, Split]]) -> dict[Column, bool]:
    """The ranking score overall, by group and by subset, then the other scores. True where lower is better."""
    subsets = {subset: part for parts in gold.values() for subset, part in parts.items()}
    # Scoring some gold against itself tells which scores there are.
    subset, part = next(iter(subsets.items()))
    trial = new_run(task, data, SystemInfo(name="gold"), "", "", [Evaluation(subset, "", part)])
    score_subset(task, trial, subset, part, part.gold)

    shown = [(trial.ranked_by, "")]
    if len(subsets) > 1:
        groups = [name for name, members in task.rules.groups.items() if members and subsets.keys() >= set(members)]
        shown += [(trial.ranked_by, over) for over in [*groups, *sorted(subsets)]]
    shown += [(name, "") for name in trial.score_info]

    columns: dict[Column, bool] = {}
    for name, over in dict.fromkeys(shown):
        key = f"{name}_{over}" if over else name
        if len(key) > KEY_LENGTH or any(column.key == key for column in columns):
            key = f"{key[: KEY_LENGTH - 5]}_{len(columns)}"
        info = trial.score_info[name]
        title = f"{info.label} {over}".strip()[:KEY_LENGTH]
        columns[Column(key, title, name, over)] = info.lower_is_better
    return columns


def describe_competition(
    task: Task,
    track: str,
    phases: Mapping[str, Phase],
    dates: Mapping[str, dict[str, str]],
    columns: Mapping[Column, bool],
    image: str,
) -> dict[str, Any]:
    title = task.rules.title or task.name
    if len(task.rules.tracks) > 1:
        title += f" ({track} track)"
    board = [
        {"index": index, "key": column.key, "title": column.title, "sorting": "asc" if lower_is_better else "desc"}
        for index, (column, lower_is_better) in enumerate(columns.items())
    ]
    return {
        "version": 2,
        "title": title,
        "image": "logo.png",
        "terms": "terms.md",
        "docker_image": image,
        "pages": [{"title": "Overview", "file": "overview.md"}],
        "tasks": [
            {
                "index": index,
                "name": f"{task.name} {name}",
                "description": title,
                "scoring_program": PROGRAM,
                "reference_data": f"reference_{name}",
            }
            for index, name in enumerate(phases)
        ],
        "phases": [_phase(index, name, phase, dates[name]) for index, (name, phase) in enumerate(phases.items())],
        "leaderboards": [{"index": 0, "title": title[:BOARD_TITLE_LENGTH], "key": "main", "columns": board}],
    }


def overview(task: Task, competition: Mapping[str, Any]) -> str:
    """The phases and how they are ranked, in Markdown."""
    rows = [[phase.get(key) for key in _PHASE_HEADINGS] for phase in competition["phases"]]
    score = competition["leaderboards"][0]["columns"][0]["title"]
    if task.rules.ranking.by == "average":
        captions = [f"Submissions are ranked by {score}, and must cover every subset."]
    else:
        captions = [f"Submissions are ranked by {score}."]
    if task.rules.ranking.winner == "open-source":
        captions.append("The winner is the best open-source system.")
    return Table(competition["title"], list(_PHASE_HEADINGS.values()), rows, captions=captions).markdown()


def _phase(index: int, name: str, phase: Phase, dates: Mapping[str, str]) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "index": index,
        "name": phase.title or name,
        "description": f"Predictions for the {phase.split} set",
        **dates,
    }
    if phase.max_submissions:
        entry["max_submissions"] = phase.max_submissions
    entry["tasks"] = [index]
    return entry
