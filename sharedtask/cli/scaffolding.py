"""`new`."""

import shlex
from typing import Any

from sharedtask.cli.deriving import Call, calls
from sharedtask.cli.output import say


@calls("new")
def new(call: Call[Any]) -> None:
    """Write a small project, with a test, that works unedited.

    A new task with --task is an edition of that one; without, it is a new kind of task.
    """
    project = call()
    for path in project.files:
        print(project.folder / path)
    # pip would take a bare name for a package in an index.
    folder = shlex.quote(str(project.folder) if project.folder.is_absolute() else f"./{project.folder}")
    say(f"Next:\n  pip install -e {folder}\n  {project.try_it}\n  pytest {folder}")
