"""`list`."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Argument

import sharedtask
from sharedtask.base.errors import UsageError
from sharedtask.cli import options as o
from sharedtask.cli.output import emit


class Listable(StrEnum):
    tasks = "tasks"
    datasets = "datasets"
    systems = "systems"
    metrics = "metrics"
    plugins = "plugins"
    options = "options"
    params = "params"


_COLUMNS = {
    Listable.tasks: ["name", "title", "ranked_by", "tracks"],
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
    rows = _rows(what, task, system)
    headings = [key.replace("_", " ").capitalize() for key in _COLUMNS[what]]
    cells = [[_cell(row, key) for key in _COLUMNS[what]] for row in rows]
    emit(output_format, rows, [sharedtask.Table(what.capitalize(), headings, cells)])


def _rows(what: Listable, task: str | None, system: str | None) -> list[dict[str, Any]]:
    if what is Listable.params and task and system:
        return sharedtask.list_parameters(task, system)
    if what is Listable.options and task:
        return sharedtask.list_options(task)
    if what in (Listable.params, Listable.options):
        raise UsageError(f"`list {what}` needs --task{' and --system' * (what is Listable.params)}.")
    lister = getattr(sharedtask, f"list_{what}")
    return list(lister() if what in (Listable.tasks, Listable.plugins) else lister(task))


def _cell(row: dict[str, Any], key: str) -> str:
    if key == "status":
        lacks = f"lacks {', '.join(row['missing'])}" if row["missing"] else "installed"
        return lacks if row["installed"] else "not installed"
    if key == "description":
        extras = [
            f"{label} {', '.join(row[k])}." for k, label in (("resources", "Uses"), ("missing", "Needs")) if row.get(k)
        ]
        return " ".join([row[key], *extras])
    value = row[key]
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
