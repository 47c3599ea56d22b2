"""Short names for runs."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from sharedtask.results.record import Run

SHORT_ID = 8
SEED = "seed"
CONTAMINATED = "contaminated"
TEAM = "team:"
"""Before a team's name, which keeps it apart from the names of systems."""
_VALUE_LENGTH = 30


def short_id(run: Run) -> str:
    return (run.run_id or run.id)[:SHORT_ID]


def name_of(run: Run) -> str:
    """Its system's name or, for a submission, `team:NAME`."""
    return f"{TEAM}{run.receipt.team}" if run.receipt else run.system.name


def changed_settings(run: Run) -> dict[str, Any]:
    """What is not at its default."""
    settings = {name: value for name, value in run.system.params.items() if name in run.system.changed_params}
    if run.seed:
        settings[SEED] = run.seed
    if run.train_on not in (None, "train"):
        settings["train_on"] = run.train_on
    return settings | training_choices(run)


def training_choices(run: Run) -> dict[str, Any]:
    """Where it did not learn from all of each evaluated subset's own training data."""
    choices = {"train_size": run.train_size, "train_subsets": ",".join(sorted(run.train_subsets))}
    return {name: value for name, value in choices.items() if value not in (None, "")}


def replacements(runs: Iterable[Run], subsets: Collection[str]) -> str:
    """How many bad predictions on these subsets were replaced by the task's neutral one. Empty if none was."""
    count = sum(result.replaced for run in runs for subset, result in run.results.items() if subset in subsets)
    return f"{count:,} bad {'prediction' if count == 1 else 'predictions'} replaced" if count else ""


def unanswered(runs: Iterable[Run]) -> str:
    """How many inputs got a stand-in, since a language model gave no usable reply. Empty if none did."""
    count = int(sum(run.counters.get("unanswered", 0) for run in runs))
    return f"no usable reply for {count:,} {'input' if count == 1 else 'inputs'}" if count else ""


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def as_word(name: str, value: Any) -> str:
    """A setting as `name=value`. A long value keeps its end, where paths differ."""
    text = as_text(value)
    if len(text) > _VALUE_LENGTH:
        text = f"…{text[-_VALUE_LENGTH:]}"
    return f"{name}={text}"


def labels_of(
    runs: Sequence[Run], subsets: Collection[str], among: Sequence[Run] = (), means: Collection[int] = ()
) -> list[str]:
    """Each run's system, with the changed settings that not all of its runs share, and its id if it takes that too.

    Other training data is always named, and a trial or a run that is contaminated on any of `subsets` is marked. The
    runs at the positions `means` stand for their configuration, so their seed is not named.
    """
    by_system = defaultdict(list)
    for run in (*runs, *among):
        by_system[name_of(run)].append({as_word(*item) for item in changed_settings(run).items()})
    shared = {system: set.intersection(*sets) for system, sets in by_system.items()}
    shown = Counter(map(name_of, runs))
    labels = []
    for position, run in enumerate(runs):
        words = [run.system.name]
        if run.receipt:
            team = name_of(run) if run.receipt.team in by_system else run.receipt.team
            words = [f"{team}/{run.receipt.name}" if run.receipt.name and shown[name_of(run)] > 1 else team]
        for name, value in changed_settings(run).items():
            is_told = name in training_choices(run) or as_word(name, value) not in shared[name_of(run)]
            if is_told and not (name == SEED and position in means):
                words.append(as_word(name, value))
        if run.is_trial:
            words.append("(trial)")
        if any(subset in subsets for subset in run.contaminated):
            words.append(f"({CONTAMINATED})")
        labels.append(" ".join(words))
    times = Counter(labels)
    return [
        f"{label} ({short_id(run)})" if times[label] > 1 else label for run, label in zip(runs, labels, strict=True)
    ]
