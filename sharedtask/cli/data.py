"""`data fetch`, `data import`, `data list` and `data stats`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import sharedtask
from sharedtask.cli import options as o
from sharedtask.cli.listing import Listable, list_
from sharedtask.cli.output import Bars, emit, say

if TYPE_CHECKING:
    from sharedtask import Imported

Replace = Annotated[bool, Option("--replace", help="Replace installed text or gold that differs.")]


def fetch(
    task: o.Task,
    dataset: o.Dataset = None,
    subset: o.Subsets = None,
    mirror: Annotated[
        str | None,
        Option("--mirror", metavar="URL", envvar="SHAREDTASK_MIRROR", help="A server with each file at URL/HOST/PATH."),
    ] = None,
    replace: Replace = False,
    output_format: o.Format = o.Formats.table,
) -> None:
    """Download a dataset, verify it and install it."""
    with Bars() as bars:
        result = sharedtask.fetch_data(
            task, dataset=dataset, subsets=subset, mirror=mirror, replace=replace, observer=bars
        )
    _show(result, output_format)


def import_(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Archives, folders or files.")],
    task: o.Task,
    dataset: o.Dataset = None,
    subset: Annotated[str | None, Option("--subset", metavar="NAME", help="The subset that the files are.")] = None,
    split: Annotated[str | None, Option("--split", metavar="NAME", help="The split that the files are.")] = None,
    option: o.Options = None,
    encoding: o.Encoding = "utf-8",
    replace: Replace = False,
    output_format: o.Format = o.Formats.table,
) -> None:
    """Install the organizers' archives or folders, or your own files, as a dataset."""
    options = o.pairs(option)
    result = sharedtask.import_data(
        task, paths, dataset=dataset, subset=subset, split=split, options=options, encoding=encoding, replace=replace
    )
    _show(result, output_format)


def list_datasets(task: o.AnyTask = None, output_format: o.Format = o.Formats.table) -> None:
    """Show the datasets, and what each still lacks."""
    list_(Listable.datasets, task, None, output_format)


def stats(
    task: o.Task,
    dataset: o.Dataset = None,
    data: o.Data = None,
    subset: o.Subsets = None,
    option: o.Options = None,
    output_format: o.Format = o.Formats.table,
) -> None:
    """Describe a dataset in figures."""
    rows = sharedtask.data_stats(task, dataset=dataset, data=data, subsets=subset, options=o.pairs(option))
    headings = list(dict.fromkeys(heading for row in rows.values() for heading in row))
    cells = [[name, *map(row.get, headings)] for name, row in rows.items()]
    emit(output_format, rows, [sharedtask.Table(f"Data of {dataset or data or task}", ["Subset", *headings], cells)])


def _show(result: "Imported", output_format: o.Formats) -> None:
    rows = [list(part.values()) for part in result.parts]
    table = sharedtask.Table(f"Imported into {result.dataset}", ["Subset", "Split", "Sentences", "Gold"], rows)
    table.captions = [f"Still missing: {', '.join(result.missing)}."] if result.missing else []
    emit(output_format, dataclasses.asdict(result), [table])
    for note in result.notes:
        say(note)
    if result.failures:
        remedy = "Fetch again, or get these files by hand and use `data import`."
        raise sharedtask.SharedTaskError("\n".join(["some downloads failed:", *result.failures, remedy]))
