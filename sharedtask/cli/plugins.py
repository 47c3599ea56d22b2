"""The commands that plugins add. Each is a Python function, whose keywords give its options."""

import importlib
import inspect
import sys
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Annotated, Any

import typer

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.keywords import keywords_of
from sharedtask.cli.deriving import Call, Command
from sharedtask.cli.options import Format, Formats
from sharedtask.cli.output import Bars, emit

Out = Annotated[str, typer.Option("--out", metavar="FILE", help="Where the output goes; - is standard output.")]


def add_plugins_commands(app: typer.Typer, arguments: Sequence[str], built_in: Collection[str], panel: str) -> None:
    """A built-in command asks no plugin, and only the group that the arguments name is imported."""
    named = arguments[0] if arguments else ""
    if named in built_in or named == "--version":
        return
    from sharedtask.discovery.entry_points import command_groups

    taken = set(built_in)
    for group in command_groups("" if named.startswith("-") else named):
        if group.name in taken:
            continue
        taken.add(group.name)
        parent = typer.Typer(no_args_is_help=True, help=group.help)
        app.add_typer(parent, name=group.name, rich_help_panel=panel)
        if group.name == named:
            for name, command in _commands_in(group.module).items():
                parent.command(name)(command)


def _commands_in(module_name: str) -> dict[str, Callable[..., None]]:
    try:
        module = importlib.import_module(module_name)
        return {name.replace("_", "-"): _derived(getattr(module, name)) for name in module.__all__}
    except Exception as error:
        cause = f"cannot load the commands in {module_name}: {type(error).__name__}: {error}"
        raise SharedTaskError(f"{cause}\nMend or reinstall that plugin.") from error


def _derived(function: Callable[..., Any]) -> Callable[..., None]:
    """A function that takes `out` writes its result there. Any other returns a `Table`, or nothing."""
    keywords = keywords_of(function)

    def watched(call: Call[Any], is_quiet: bool = False) -> Any:
        if is_quiet or "observer" not in keywords:
            return call()
        with Bars() as bars:
            return call(observer=bars)

    def writes(call: Call[Any], out: Out = "-") -> None:
        is_printed = out == "-"
        watched(partial(call, out=sys.stdout.buffer if is_printed else out), is_printed and sys.stdout.isatty())

    def shows(call: Call[Any], output_format: Format = Formats.table) -> None:
        if (table := watched(call)) is not None:
            emit(output_format, table.as_json(), [table])

    derived = Command(function, writes if "out" in keywords else shows).for_typer()
    derived.__doc__ = (inspect.getdoc(function) or "").partition("\n\n")[0]
    return derived
