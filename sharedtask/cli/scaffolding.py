"""`new`."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sharedtask
from sharedtask.cli import options as o
from sharedtask.cli.output import say


class Noun(StrEnum):
    system = "system"
    metric = "metric"
    task = "task"


def new(
    what: Annotated[Noun, Argument(metavar="WHAT", help="system, metric or task.")],
    name: Annotated[str, Argument(metavar="NAME", help="What it is called.")],
    task: o.AnyTask = None,
    out: Annotated[Path | None, Option("--out", metavar="DIR", help="The project's folder; by default NAME.")] = None,
) -> None:
    """Write a small project, with a test, that works unedited.

    A new task with --task is an edition of that one; without, it is a new kind of task.
    """
    project = sharedtask.new(what.value, name, task, out)
    for path in project.files:
        print(project.folder / path)
    # pip would take a bare name for a package in an index.
    folder = shlex.quote(str(project.folder) if project.folder.is_absolute() else f"./{project.folder}")
    say(f"Next:\n  pip install -e {folder}\n  {project.try_it}\n  pytest {folder}")
