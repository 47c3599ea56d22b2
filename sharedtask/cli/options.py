"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from sharedtask.base.errors import UsageError, quote


class Formats(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


_TASK = Option("--task", metavar="NAME", help="A task's name, or the path of a task.toml.")
Task = Annotated[str, _TASK]
AnyTask = Annotated[str | None, _TASK]
_SYSTEM = Option("--system", metavar="NAME", help="A system's name, or file.py:Class.")
System = Annotated[str, _SYSTEM]
AnySystem = Annotated[str | None, _SYSTEM]
Dataset = Annotated[str | None, Option("--dataset", metavar="NAME", help="A dataset; by default the task's main one.")]
Data = Annotated[Path | None, Option("--data", metavar="DIR", help="A data folder in the plain layout.")]
Subsets = Annotated[list[str] | None, Option("--subset", metavar="A,B", help="Only these subsets or groups.")]
NoDev = Annotated[str, Option("--no-dev", metavar="HOW", help="For a subset without a dev set: cv, holdout or skip.")]
TrainOn = Annotated[str, Option("--train-on", metavar="SPLITS", help="train or train+dev.")]
Track = Annotated[
    str | None, Option("--track", metavar="NAME", help="By default the strictest that the system's resources allow.")
]
Params = Annotated[
    list[str] | None, Option("--param", metavar="K=V", help="A system's parameter; SUBSET:K=V for one subset.")
]
Options = Annotated[list[str] | None, Option("--option", metavar="K=V", help="A task's option; see `list options`.")]
Encoding = Annotated[str, Option("--encoding", metavar="NAME", help="Of your files, if they have no byte-order mark.")]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, help="The random seed.")]
Model = Annotated[Path | None, Option("--model", metavar="DIR", help="A saved model, in place of training.")]
Jobs = Annotated[
    int | None,
    Option("--jobs", metavar="N", help="Subsets and folds to run at once; by default one per core, up to 8."),
]
Timeout = Annotated[float | None, Option("--timeout", metavar="SECONDS", help="Stop a subset or fold after this long.")]
Cluster = Annotated[str | None, Option("--cluster", metavar="ADDRESS", help="Run the jobs on this Dask scheduler.")]
Resume = Annotated[bool, Option("--resume", help="Redo only what an interrupted or failed run lacks.")]
NoLog = Annotated[bool, Option("--no-log", help="Leave MLflow out of it.")]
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
