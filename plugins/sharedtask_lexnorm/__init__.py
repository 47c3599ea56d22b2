"""Lexical normalization, as in MultiLexNorm."""

from __future__ import annotations

import sharedtask


@sharedtask.hookimpl
def sharedtask_tasks() -> list[type[sharedtask.Task]]:
    from sharedtask_lexnorm.task import Normalization

    return [Normalization]


@sharedtask.hookimpl
def sharedtask_datasets() -> list[sharedtask.Dataset]:
    from sharedtask_lexnorm.datasets import DATASETS

    return DATASETS


@sharedtask.hookimpl
def sharedtask_systems() -> list[type[sharedtask.System]]:
    from sharedtask_lexnorm.systems import SYSTEMS

    return SYSTEMS


@sharedtask.hookimpl
def sharedtask_metrics() -> list[sharedtask.Metric]:
    from sharedtask_lexnorm.metrics import ErrorReductionRate

    return [ErrorReductionRate()]
