"""Word alignment, as in the shared tasks of HLT-NAACL 2003 and ACL 2005."""

from __future__ import annotations

import sharedtask


@sharedtask.hookimpl
def sharedtask_tasks() -> list[type[sharedtask.Task]]:
    from sharedtask_wordalign.task import Alignment

    return [Alignment]


@sharedtask.hookimpl
def sharedtask_datasets() -> list[sharedtask.Dataset]:
    from sharedtask_wordalign.datasets import DATASETS

    return DATASETS


@sharedtask.hookimpl
def sharedtask_systems() -> list[type[sharedtask.System]]:
    from sharedtask_wordalign.systems import SYSTEMS

    return SYSTEMS


@sharedtask.hookimpl
def sharedtask_commands() -> list[sharedtask.Commands]:
    summary = "Use word links: filter pairs, build a lexicon, project tags."
    return [sharedtask.Commands("links", summary, "sharedtask_wordalign.commands")]


@sharedtask.hookimpl
def sharedtask_metrics() -> list[sharedtask.Metric]:
    from sharedtask_wordalign.metrics import AlignmentErrorRate

    return [AlignmentErrorRate()]
