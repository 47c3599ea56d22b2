"""The stock kinds of task, which need only a `task.toml`: labels, numbers, tags and texts."""

from __future__ import annotations

import sharedtask
from sharedtask_kinds import labels, numbers, tags, texts


@sharedtask.hookimpl
def sharedtask_tasks() -> list[type[sharedtask.Task]]:
    return [labels.Labels, numbers.Numbers, tags.Tags, texts.Texts]


@sharedtask.hookimpl
def sharedtask_systems() -> list[type[sharedtask.System]]:
    from sharedtask_kinds import llm

    return [labels.Majority, numbers.Mean, tags.MostFrequent, texts.Copy, *llm.SYSTEMS]


@sharedtask.hookimpl
def sharedtask_metrics() -> list[sharedtask.Metric]:
    return [*labels.METRICS, *numbers.METRICS, *tags.METRICS, *texts.METRICS]
