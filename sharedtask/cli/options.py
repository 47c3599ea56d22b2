"""The options that only the command line has, and KEY=VALUE. All others are keywords of the API's functions."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from sharedtask.base.errors import UsageError, quote


class Formats(StrEnum):
    """Each but `table` and `json` names the method of `Table` that writes it."""

    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


AnyTask = Annotated[str | None, Option("--task", metavar="NAME", help="A task's name, or the path of a task.toml.")]
AnySystem = Annotated[str | None, Option("--system", metavar="NAME", help="A system's name, or file.py:Class.")]
Params = Annotated[
    list[str] | None, Option("--param", metavar="K=V", help="A system's parameter; SUBSET:K=V for one subset.")
]
Format = Annotated[Formats, Option("--format", metavar="FORMAT", help="table, json, csv, markdown or latex.")]


def values_by_key(items: list[str] | None, flag: str) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for item in items or []:
        key, equals, value = item.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"{flag} takes KEY=VALUE, not {quote(item)}.")
        values.setdefault(key.strip(), []).append(value)
    return {key: list(dict.fromkeys(listed)) for key, listed in values.items()}


def pairs(items: list[str] | None, flag: str = "--option") -> dict[str, str]:
    values = values_by_key(items, flag)
    if repeated := [key for key, listed in values.items() if len(listed) > 1]:
        raise UsageError(f"{flag} gives {repeated[0]} several values.\nKeep one.")
    return {key: listed[0] for key, listed in values.items()}
