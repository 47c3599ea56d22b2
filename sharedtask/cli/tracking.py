"""`ui` and `sync`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import sharedtask
from sharedtask.cli import options as o
from sharedtask.cli.output import emit, say


def ui(
    task: o.AnyTask = None,
    port: Annotated[
        int, typer.Option("--port", metavar="N", min=1, max=65535, help="The port on this machine.")
    ] = 5000,
    browser: Annotated[bool, typer.Option(help="Open the page, when run from a terminal.")] = True,
) -> None:
    """Open the MLflow dashboards."""
    with suppress(KeyboardInterrupt), sharedtask.ui(task, port) as dashboard:
        print(dashboard.url, flush=True)
        if browser and sys.stdout.isatty():
            typer.launch(dashboard.url)
        if dashboard.server:
            say("Press Ctrl-C to stop.")
            dashboard.server.wait()


def sync(
    folders: Annotated[list[Path] | None, typer.Argument(metavar="[DIR]...", help="Run folders to log.")] = None,
    output_format: o.Format = o.Formats.table,
) -> None:
    """Log the runs that could not be logged when they ended, or the given run folders."""
    result = sharedtask.sync(folders or ())
    rows = [[run.task, run.system.name, run.run_id] for run in result.runs]
    table = sharedtask.Table(f"Logged {len(rows)} run{'s' * (len(rows) != 1)}", ["Task", "System", "MLflow run"], rows)
    emit(output_format, {"runs": [run.as_json() for run in result.runs], "failures": result.failures}, [table])
    if result.failures:
        raise sharedtask.SharedTaskError("\n".join(result.failures))
