"""The command line. It parses, calls the Python API and renders; it has no logic of its own."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

import sharedtask
from sharedtask.base.errors import SharedTaskError, UsageError
from sharedtask.cli import (
    analysis,
    applying,
    data,
    evaluating,
    listing,
    organizing,
    running,
    scaffolding,
    submitting,
    tracking,
)
from sharedtask.cli.output import Messages, say

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, add_completion=False, rich_markup_mode="rich")

COMMANDS: dict[str, list[Any]] = {
    "Evaluate": [running.run, evaluating.score, evaluating.validate, submitting.submit],
    "Analyse": [analysis.leaderboard, analysis.compare, analysis.errors, analysis.report],
    "Use on your own text": [applying.train, applying.predict],
    "Organize": [organizing.score_all, organizing.rescore],
    "Extend": [scaffolding.new],
    "Track": [tracking.ui, tracking.sync],
}
for panel, commands in COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.command("list", rich_help_panel="Discover")(listing.list_)
app.add_typer(organizing.export, name="export", rich_help_panel="Organize")
data.app.command()(organizing.pins)
app.add_typer(data.app, name="data", rich_help_panel="Discover")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"sharedtask {sharedtask.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Run, score, compare and organize NLP shared tasks.

    Start with: sharedtask run --task multilexnorm --system mfr
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit status 0 is success, 1 bad input or a failed system, and 2 bad usage."""
    logger, handler = logging.getLogger("sharedtask"), Messages()
    logger.addHandler(handler)
    try:
        app(arguments, prog_name="sharedtask")
    except SharedTaskError as error:
        say(str(error), "error")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        say(f"{os.fsdecode(error.filename or 'input or output')}: {error.strerror or error}.", "error")
        sys.exit(1)
    finally:
        logger.removeHandler(handler)
