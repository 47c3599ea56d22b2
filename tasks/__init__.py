"""The built-in tasks: a folder each, with its `task.toml`. This is installed as `sharedtask_tasks`."""

from pathlib import Path

import sharedtask


@sharedtask.hookimpl
def sharedtask_tasks() -> list[Path]:
    return sorted(Path(__file__).parent.glob("*/task.toml"))


@sharedtask.hookimpl
def sharedtask_systems() -> list[type[sharedtask.System]]:
    """The systems that every task has."""
    return [sharedtask.Command, sharedtask.toolkit.Llm]
