"""`ui` and `sync`."""

import sys
from contextlib import suppress
from typing import Annotated, Any

import typer

import sharedtask
from sharedtask.cli.deriving import Call, calls
from sharedtask.cli.options import Format, Formats
from sharedtask.cli.output import emit, say


@calls("ui")
def ui(
    call: Call[Any],
    browser: Annotated[bool, typer.Option(help="Open the page, when run from a terminal.")] = True,
) -> None:
    """Open the MLflow dashboards."""
    with suppress(KeyboardInterrupt), call() as dashboard:
        print(dashboard.url, flush=True)
        if browser and sys.stdout.isatty():
            typer.launch(dashboard.url)
        if dashboard.server:
            say("Press Ctrl-C to stop.")
            dashboard.server.wait()


@calls("sync")
def sync(call: Call[Any], output_format: Format = Formats.table) -> None:
    """Log the runs that could not be logged when they ended, or the given run folders."""
    result = call()
    rows = [[run.task, run.system.name, run.run_id] for run in result.runs]
    title = "Logged 1 run" if len(rows) == 1 else f"Logged {len(rows)} runs"
    table = sharedtask.Table(title, ["Task", "System", "MLflow run"], rows)
    emit(output_format, {"runs": [run.as_json() for run in result.runs], "failures": result.failures}, [table])
    if result.failures:
        raise sharedtask.SharedTaskError("\n".join(result.failures))
