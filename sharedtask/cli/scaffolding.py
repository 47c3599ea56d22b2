"""`new`."""

import shlex
from typing import Any

from sharedtask.cli.deriving import Call, calls
from sharedtask.cli.output import say


@calls("new")
def new(call: Call[Any]) -> None:
    """Write a small project, with a test, that works unedited.

    A new task with --kind is only a task.toml and a sample. With --task it is an edition of that one.
    """
    project = call()
    for path in project.files:
        print(project.folder / path)
    if not project.is_package:
        say(f"Next:\n  {project.try_it}\nThen name your own files and columns in {project.folder / 'task.toml'}.")
        return
    # pip would take a bare name for a package in an index.
    folder = shlex.quote(str(project.folder) if project.folder.is_absolute() else f"./{project.folder}")
    say(f"Next:\n  pip install -e {folder}\n  {project.try_it}\n  pytest {folder}")
