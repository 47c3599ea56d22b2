"""What a phase accepts, and when."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple

from sharedtask.base.errors import unknown
from sharedtask.contract.rules import Phase, Rules
from sharedtask.contract.task import Task
from sharedtask.data.store import datasets


class Period(NamedTuple):
    """The first and the last moment of a phase, in UTC."""

    start: datetime | None
    end: datetime | None

    def is_early(self, moment: datetime) -> bool:
        return self.start is not None and moment < self.start

    def is_late(self, moment: datetime) -> bool:
        return self.end is not None and moment > self.end

    def holds(self, moment: datetime) -> bool:
        return not (self.is_early(moment) or self.is_late(moment))


def in_utc(moment: date, time_of_day: time = time.min) -> datetime:
    """`time_of_day` completes a date. Without an offset, a time is in UTC."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time_of_day)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def time_text(moment: datetime) -> str:
    return f"{in_utc(moment):%Y-%m-%d %H:%M:%S} UTC"


def counted(submissions: int) -> str:
    return "1 submission" if submissions == 1 else f"{submissions} submissions"


def period_of(rules: Rules, name: str) -> Period:
    """An `end` date includes its day, and a phase without one ends as the next starts. An unknown one has no bounds."""
    if name not in rules.phases:
        return Period(None, None)
    phase = rules.phases[name]
    start = in_utc(phase.start) if phase.start else None
    if phase.end:
        return Period(start, in_utc(phase.end, time.max))
    following = list(rules.phases.values())[list(rules.phases).index(name) + 1 :]
    if following and following[0].start:
        return Period(start, in_utc(following[0].start) - timedelta.resolution)
    return Period(start, None)


def scores_are_hidden(rules: Rules, name: str) -> bool:
    """Whether the teams may not learn their scores in this phase yet."""
    phase = rules.phases.get(name)
    return phase is not None and phase.hide_scores and not period_of(rules, name).is_late(datetime.now(UTC))


def phase_named(task: Task, name: str) -> Phase:
    if name not in task.rules.phases:
        raise unknown("phase", name, task.rules.phases)
    return task.rules.phases[name]


def pins(task: Task, phase: Phase) -> dict[str, str]:
    """The digest of each subset's inputs: as `task.toml` pins it, or else as the phase's dataset has it here."""
    data = datasets(task).get(task.rules.dataset_of(phase))
    if data is None:
        return dict(phase.inputs)
    unpinned = [subset for subset in data.parts if subset not in phase.inputs and data.has(subset, phase.split)]
    return {subset: data.read(subset, phase.split).inputs.digest() for subset in unpinned} | phase.inputs


def objection(task: Task, phase: Phase, split: str, inputs: Mapping[str, Any]) -> str | None:
    """Why the phase does not take predictions for these inputs, by subset, if it does not."""
    if split != phase.split:
        return f"it takes {phase.split} predictions, and these are for {split}. Run with --split {phase.split}."
    pinned = pins(task, phase)
    expected = task.rules.subsets or sorted(pinned)
    if differing := [name for name, text in inputs.items() if pinned.get(name) not in (None, text.digest())]:
        sizes = ", ".join(f"{name} ({len(inputs[name]):,} sentences)" for name in differing)
        return f"its {split} text is not that of {sizes}. Import the phase's own files and run again."
    if expected and task.rules.ranking.by == "average":
        if strays := [name for name in inputs if name not in expected]:
            return f"it has no subset {', '.join(strays)}. Choose the others with --subset."
        if lacking := ", ".join(name for name in expected if name not in inputs):
            return f"it needs every subset, and these lack {lacking}. Add their runs with more --run or --pred."
    total = sum(map(len, inputs.values()))
    if phase.sentences not in (None, total) and inputs.keys() >= set(expected):
        return f"it has {phase.sentences:,} sentences, not {total:,}. Import the phase's own files and run again."
    return None
