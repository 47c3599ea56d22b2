"""The hooks. They only hand over objects; behaviour lives on the objects."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pluggy

if TYPE_CHECKING:
    from sharedtask.contract.metric import Metric
    from sharedtask.contract.rules import Dataset
    from sharedtask.contract.system import System
    from sharedtask.contract.task import Task

hookspec = pluggy.HookspecMarker("sharedtask")
hookimpl = pluggy.HookimplMarker("sharedtask")


class Commands(NamedTuple):
    """A group of commands, `sharedtask NAME COMMAND`: the functions in the `__all__` of a module, in that order."""

    name: str
    help: str
    module: str
    """Its name. It is imported only when the group is used, so that `--help` stays fast."""


@hookspec
def sharedtask_tasks() -> Iterable[type[Task] | Path]:  # type: ignore[empty-body]
    """Kinds of task (`Task` subclasses), and the `task.toml` files that declare tasks of a kind."""


@hookspec
def sharedtask_datasets() -> Iterable[Dataset]:  # type: ignore[empty-body]
    """Datasets that can be fetched or imported, or that ship with the plugin."""


@hookspec
def sharedtask_systems() -> Iterable[type[System]]:  # type: ignore[empty-body]
    """`System` subclasses."""


@hookspec
def sharedtask_metrics() -> Iterable[Metric]:  # type: ignore[empty-body]
    """`Metric` instances."""


@hookspec
def sharedtask_commands() -> Iterable[Commands]:  # type: ignore[empty-body]
    """Groups of commands. `--help` calls this hook and no other, so it should import nothing."""
