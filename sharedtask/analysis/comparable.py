"""Which subsets some runs can be compared on, and why not on others."""

from __future__ import annotations

from collections.abc import Sequence

from sharedtask.base.errors import InputError
from sharedtask.contract.task import Task
from sharedtask.results.labels import labels_of
from sharedtask.results.record import Run
from sharedtask.tracking.lookup import choose_subsets


def why_incomparable(a: Run, b: Run, subsets: Sequence[str]) -> str:
    """Empty if the scores of the two runs on these subsets are comparable."""
    if a.signature_of(subsets) == b.signature_of(subsets):
        return ""
    settings = {"versions of the task": (a.task_version, b.task_version), "splits": (a.split, b.split)}
    for name in a.options | b.options:
        settings[f"values of the option {name}"] = str(a.options.get(name)), str(b.options.get(name))
    for what, (first, second) in settings.items():
        if first != second:
            return f"they have different {what}, {first} and {second}"
    if a.sample != b.sample:
        return "one is on the bundled sample, and the other is not"
    for field, what in (("protocol", "protocols"), ("inputs_digest", "sentences"), ("gold_digest", "gold")):
        values = {subset: [getattr(run.results[subset], field) for run in (a, b)] for subset in subsets}
        if differing := [subset for subset, (first, second) in values.items() if first != second]:
            which = values[differing[0]] if field == "protocol" else [f"dataset {run.dataset}" for run in (a, b)]
            detail = "" if which[0] == which[1] else f" ({' and '.join(which)})"
            return f"they were scored with different {what} on {', '.join(differing)}{detail}"
    return "their signatures differ"


def common_subsets(task: Task, runs: Sequence[Run], wanted: str | Sequence[str] | None) -> list[str]:
    """The subsets to compare on. It refuses runs whose scores on them are not comparable."""
    labels = labels_of(runs, ())
    if not (common := sorted(set.intersection(*(set(run.subsets) for run in runs)))):
        has = "; ".join(f"{label} has {', '.join(run.subsets)}" for label, run in zip(labels, runs, strict=True))
        raise InputError(f"the runs are not comparable: they have no subset in common.\n{has}.")
    names = choose_subsets(task, wanted, common)
    for run, label in zip(runs[1:], labels[1:], strict=True):
        if reason := why_incomparable(runs[0], run, names):
            agreeing = ",".join(name for name in names if not why_incomparable(runs[0], run, [name]))
            if agreeing:
                remedy = f"Compare the rest with --subset {agreeing}."
            else:
                remedy = "A system's name means its latest run: choose others by id, or with --split or --dataset."
            raise InputError(f"{labels[0]} and {label} are not comparable: {reason}.\n{remedy}")
    return names
