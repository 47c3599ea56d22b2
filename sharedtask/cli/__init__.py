"""The command line. It parses, calls the Python API and renders; it has no logic of its own."""

from __future__ import annotations

import errno
import io
import logging
import os
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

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
from sharedtask.cli.deriving import Command
from sharedtask.cli.output import Messages, say
from sharedtask.cli.plugins import add_plugins_commands

# The commands in the order of --help, by who uses them. Two words name a command inside a group.
PANELS: dict[str, dict[str, Command | Callable[..., None]]] = {
    "Evaluate": {
        "run": running.run,
        "score": evaluating.score,
        "validate": evaluating.validate,
        "submit": submitting.submit,
    },
    "Analyse": {
        "leaderboard": analysis.leaderboard,
        "table": analysis.table,
        "compare": analysis.compare,
        "errors": analysis.errors,
        "report": analysis.report,
    },
    "Reproduce": {"show": running.show, "rerun": running.rerun},
    "Use on your own text": {"train": applying.train, "predict": applying.predict},
    "Organize": {
        "score-all": organizing.score_all,
        "withdraw": organizing.withdraw,
        "rescore": organizing.rescore,
        "attach": organizing.attach,
        "export data": organizing.export_data,
        "export codabench": organizing.codabench,
    },
    "Extend": {"new": scaffolding.new},
    "Track": {"ui": tracking.ui, "sync": tracking.sync},
    "Discover": {
        "list": listing.list_,
        "data fetch": data.fetch,
        "data import": data.import_,
        "data list": listing.list_datasets,
        "data stats": listing.stats,
        "data pins": organizing.pins,
    },
}
GROUPS = {
    "export": "Export the participants' data, or a Codabench competition.",
    "data": "Fetch, import and inspect data.",
}


def build_app(arguments: Sequence[str]) -> typer.Typer:
    """Only the command that the arguments name gets its options, since deriving them imports its layers."""
    app = typer.Typer(
        no_args_is_help=True, pretty_exceptions_enable=False, add_completion=False, rich_markup_mode="rich"
    )
    app.callback()(_root)
    parents = {"": app}
    for panel, commands in PANELS.items():
        for words, command in commands.items():
            group, _, name = words.rpartition(" ")
            if group not in parents:
                parents[group] = typer.Typer(no_args_is_help=True, help=GROUPS[group])
                app.add_typer(parents[group], name=group, rich_help_panel=panel)
            if isinstance(command, Command):
                is_named = list(arguments[: len(words.split())]) == words.split()
                command = command.for_typer() if is_named else command.placeholder()
            parents[group].command(name, rich_help_panel=None if group else panel)(command)
    built_in = {words.split()[0] for commands in PANELS.values() for words in commands}
    add_plugins_commands(app, arguments, built_in, "Use on your own text")
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"sharedtask {sharedtask.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Run, score, compare and organize NLP shared tasks.

    Start with: sharedtask run --task multilexnorm --system mfr
    """


def _write_utf8() -> None:
    """Redirected output is cp1252 on Windows, which cannot hold most of the tasks' languages."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit status 0 is success, 1 bad input or a failed system, and 2 bad usage."""
    logger, handler = logging.getLogger("sharedtask"), Messages()
    logger.addHandler(handler)
    _write_utf8()
    try:
        arguments = sys.argv[1:] if arguments is None else arguments
        build_app(arguments)(arguments, prog_name="sharedtask")
    except SharedTaskError as error:
        say(str(error), "error")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        if error.errno == errno.EINVAL and not error.filename:  # how Windows reports a pipe that its reader has closed
            sys.exit(1)
        say(f"{os.fsdecode(error.filename or 'input or output')}: {error.strerror or error}.", "error")
        sys.exit(1)
    finally:
        logger.removeHandler(handler)
