"""What a phase accepts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sharedtask.base.errors import unknown
from sharedtask.contract.rules import Phase
from sharedtask.contract.task import Task
from sharedtask.data.store import datasets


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
