"""Short names for runs."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sharedtask.results.record import Run

SHORT_ID = 8
SEED = "seed"
CONTAMINATED = "contaminated"
_VALUE_LENGTH = 30


def short_id(run: Run) -> str:
    return (run.run_id or run.id)[:SHORT_ID]


def changed_settings(run: Run) -> dict[str, Any]:
    """What is not at its default."""
    settings = {name: value for name, value in run.system.params.items() if name in run.system.changed_params}
    if run.seed:
        settings[SEED] = run.seed
    if run.train_on not in (None, "train"):
        settings["train_on"] = run.train_on
    return settings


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

    A run that is contaminated on any of `subsets` is marked. Those at the positions `means` stand for several seeds.
    """
    by_system = defaultdict(list)
    for run in (*runs, *among):
        by_system[run.system.name].append({as_word(*item) for item in changed_settings(run).items()})
    shared = {system: set.intersection(*sets) for system, sets in by_system.items()}
    labels = []
    for position, run in enumerate(runs):
        settings = changed_settings(run)
        if position in means:
            settings.pop(SEED, None)
        words = [word for item in settings.items() if (word := as_word(*item)) not in shared[run.system.name]]
        if any(subset in subsets for subset in run.contaminated):
            words.append(f"({CONTAMINATED})")
        labels.append(" ".join([run.system.name, *words]))
    times = Counter(labels)
    return [
        f"{label} ({short_id(run)})" if times[label] > 1 else label for run, label in zip(runs, labels, strict=True)
    ]
