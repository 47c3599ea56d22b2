"""`list`, `data list` and `data stats`."""

from enum import StrEnum
from functools import partial
from typing import Annotated, Any, cast

from typer import Argument

import sharedtask
from sharedtask.base.errors import UsageError
from sharedtask.cli import options as o
from sharedtask.cli.deriving import Call, calls
from sharedtask.cli.output import emit

Row = dict[str, Any]


class Listable(StrEnum):
    tasks = "tasks"
    datasets = "datasets"
    systems = "systems"
    metrics = "metrics"
    plugins = "plugins"
    options = "options"
    params = "params"


_COLUMNS = {
    Listable.tasks: ["name", "kind", "title", "ranked_by", "tracks"],
    Listable.datasets: ["name", "task", "subsets", "status"],
    Listable.systems: ["name", "task", "description"],
    Listable.metrics: ["name", "task", "description"],
    Listable.plugins: ["name", "package", "version", "offers", "problem"],
    Listable.options: ["name", "takes", "default", "help"],
    Listable.params: ["name", "takes", "default", "help"],
}


def list_(
    what: Annotated[Listable, Argument(metavar="WHAT", help=f"One of: {', '.join(Listable)}.")] = Listable.tasks,
    task: o.AnyTask = None,
    system: o.AnySystem = None,
    output_format: o.Format = o.Formats.table,
) -> None:
    """Show tasks, datasets, systems, metrics or plugins; a task's options; or a system's params."""
    _show(what, _rows(what, task, system), output_format)


@calls("list_datasets")
def list_datasets(call: Call[list[Row]], output_format: o.Format = o.Formats.table) -> None:
    """Show the datasets, and what each still lacks."""
    _show(Listable.datasets, call(), output_format)


@calls("data_stats")
def stats(call: Call[dict[str, Row]], output_format: o.Format = o.Formats.table) -> None:
    """Describe a dataset in figures."""
    rows = call()
    given = cast("partial[Any]", call).keywords
    title = f"Data of {given['dataset'] or given['data'] or given['task']}"
    headings = list(dict.fromkeys(heading for row in rows.values() for heading in row))
    cells = [[name, *map(row.get, headings)] for name, row in rows.items()]
    emit(output_format, rows, [sharedtask.Table(title, ["Subset", *headings], cells)])


def _show(what: Listable, rows: list[Row], output_format: o.Formats) -> None:
    headings = [key.replace("_", " ").capitalize() for key in _COLUMNS[what]]
    cells = [[_cell(row, key) for key in _COLUMNS[what]] for row in rows]
    emit(output_format, rows, [sharedtask.Table(what.capitalize(), headings, cells)])


def _rows(what: Listable, task: str | None, system: str | None) -> list[Row]:
    if what is Listable.params and task and system:
        return sharedtask.list_parameters(task, system)
    if what is Listable.options and task:
        return sharedtask.list_options(task)
    if what is Listable.params:
        raise UsageError("`list params` needs --task and --system.")
    if what is Listable.options:
        raise UsageError("`list options` needs --task.")
    lister = getattr(sharedtask, f"list_{what}")
    return list(lister() if what in (Listable.tasks, Listable.plugins) else lister(task))


def _cell(row: Row, key: str) -> str:
    if key == "status":
        lacks = f"lacks {', '.join(row['missing'])}" if row["missing"] else "installed"
        return lacks if row["installed"] else "not installed"
    if key == "description":
        sentences = [row["description"]]
        if row.get("resources"):
            sentences.append(f"Uses {', '.join(row['resources'])}.")
        if row.get("missing"):
            sentences.append(f"Needs {', '.join(row['missing'])}.")
        return " ".join(sentences)
    if key == "task" and row.get("kind"):
        return f"any {row['kind']}"
    value = row[key]
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
