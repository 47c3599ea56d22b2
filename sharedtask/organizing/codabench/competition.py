"""The content of `competition.yaml`, and the overview page that is made from it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from sharedtask.base.errors import UsageError
from sharedtask.contract.rules import Phase, Rules
from sharedtask.contract.task import Split, Task
from sharedtask.data.protocol import Evaluation
from sharedtask.data.store import Data
from sharedtask.display.tables import Table
from sharedtask.organizing.codabench.program import Column
from sharedtask.results.record import OUTSIDE, ScoreInfo, SystemInfo
from sharedtask.results.scores import new_run, score_subset

PROGRAM = "scoring_program"
# The longest that Codabench takes.
KEY_LENGTH = 36
BOARD_TITLE_LENGTH = 64
UNLIMITED = 100_000
"""Where no limit is given, Codabench would allow 5 submissions a day and 100 in all."""
_SUBMISSION_RULES = {"last": "Force_Last", "best": "Force_Best", "primary": "Add_And_Delete"}
_WHAT_RANKS = {
    "Force_Last": "Your last submission counts.",
    "Force_Best": "Your best submission counts.",
    "Add_And_Delete": "Add the submission that is to count to the leaderboard yourself.",
}
_PHASE_HEADINGS = {
    "name": "Phase",
    "description": "Takes",
    "start": "Starts (UTC)",
    "end": "Ends (UTC)",
    "max_submissions": "Submissions",
}


def leaderboard_columns(task: Task, data: Data, gold: Mapping[str, Mapping[str, Split]]) -> dict[Column, ScoreInfo]:
    """The ranking score overall, by group and by subset, then the other scores. Those from outside have no column."""
    subsets = {subset: part for parts in gold.values() for subset, part in parts.items()}
    # Scoring the gold against itself tells which scores there are.
    evaluations = [Evaluation(subset, "", part) for subset, part in subsets.items()]
    trial = new_run(task, data, SystemInfo(name="gold"), "", "", evaluations)
    for subset, part in subsets.items():
        score_subset(task, trial, subset, part, part.gold)
    computed = [name for name, info in trial.score_info.items() if info.metric != OUTSIDE]
    common = [name for name in computed if all(name in scores for scores in trial.subsets.values())]
    if ranks_from_outside(task.rules, subsets) and trial.ranked_by in common:
        common.remove(trial.ranked_by)
    if not common:
        raise UsageError("no metric scores all of these subsets.\nExport each by itself, with --subset.")
    first = trial.ranked_by if trial.ranked_by in common else common[0]

    shown = [(first, "")]
    if len(subsets) > 1:
        groups = [name for name, members in task.rules.groups.items() if members and subsets.keys() >= set(members)]
        shown += [(first, over) for over in [*groups, *sorted(subsets)]]
    shown += [(name, "") for name in common]

    columns: dict[Column, ScoreInfo] = {}
    for name, over in dict.fromkeys(shown):
        key = f"{name}_{over}" if over else name
        if len(key) > KEY_LENGTH or any(column.key == key for column in columns):
            key = f"{key[: KEY_LENGTH - 5]}_{len(columns)}"
        info = trial.score_info[name]
        title = f"{info.label} {over}".strip()[:KEY_LENGTH]
        columns[Column(key, title, name, over)] = info
    return columns


def ranks_from_outside(rules: Rules, subsets: Iterable[str]) -> bool:
    return any(rules.ranking_score_of(subset) in rules.outside for subset in subsets)


def rule_notes(phases: Mapping[str, Phase]) -> list[str]:
    """Where Codabench cannot follow `task.toml` by itself."""
    notes = []
    name, last = list(phases.items())[-1]
    if any(phase.select != last.select for phase in phases.values()):
        notes.append(f'Codabench selects in one way for all phases, so all have the {name} phase\'s "{last.select}".')
    if last.select == "primary":
        notes.append("Each team must add its primary submission to Codabench's board by hand.")
    if any(phase.late == "mark" for phase in phases.values()):
        notes.append("Codabench takes nothing after a phase's end. Score late files with `score-all`.")
    if any(phase.hide_scores for phase in phases.values()):
        notes.append("The board is hidden in all phases, until you show it in Codabench's editor.")
    return notes


def describe_competition(
    task: Task,
    track: str,
    phases: Mapping[str, Phase],
    dates: Mapping[str, dict[str, str]],
    columns: Mapping[Column, ScoreInfo],
    image: str,
) -> dict[str, Any]:
    title = task.rules.title or task.name
    if len(task.rules.tracks) > 1:
        title += f" ({track} track)"
    board = [
        {
            "index": index,
            "key": column.key,
            "title": column.title,
            "sorting": "asc" if info.lower_is_better else "desc",
            "precision": info.decimals,
        }
        for index, (column, info) in enumerate(columns.items())
    ]
    leaderboard = {
        "index": 0,
        "title": title[:BOARD_TITLE_LENGTH],
        "key": "main",
        "submission_rule": _SUBMISSION_RULES[list(phases.values())[-1].select],
        "hidden": any(phase.hide_scores for phase in phases.values()),
        "columns": board,
    }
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
        "leaderboards": [leaderboard],
    }


def overview(task: Task, competition: Mapping[str, Any]) -> str:
    """The phases and how they are ranked, in Markdown."""
    rows = [[phase.get(key) for key in _PHASE_HEADINGS] for phase in competition["phases"]]
    rows = [["any number" if cell == UNLIMITED else cell for cell in row] for row in rows]
    board = competition["leaderboards"][0]
    captions = [f"Submissions are ranked by {board['columns'][0]['title']}, and must cover every subset."]
    captions.append(_WHAT_RANKS[board["submission_rule"]])
    if board["hidden"]:
        captions.append("Scores are hidden until the organizers publish them.")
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
    entry["max_submissions"] = entry["max_submissions_per_day"] = phase.max_submissions or UNLIMITED
    entry["hide_output"] = entry["hide_score_output"] = phase.hide_scores
    entry["tasks"] = [index]
    return entry
