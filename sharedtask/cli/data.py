"""`data fetch` and `data import`."""

import dataclasses
from typing import Any

import sharedtask
from sharedtask.cli import options as o
from sharedtask.cli.deriving import Call, calls
from sharedtask.cli.output import Bars, emit, say


@calls("fetch_data")
def fetch(call: "Call[sharedtask.Imported]", output_format: o.Format = o.Formats.table) -> None:
    """Download a dataset, verify it and install it."""
    with Bars() as bars:
        result = call(observer=bars)
    _show(result, output_format)


@calls("import_data")
def import_(call: "Call[sharedtask.Imported]", output_format: o.Format = o.Formats.table) -> None:
    """Install the organizers' archives or folders, or your own files, as a dataset."""
    _show(call(), output_format)


def parts_table(title: str, parts: list[dict[str, Any]]) -> "sharedtask.Table":
    return sharedtask.Table(title, ["Subset", "Split", "Sentences", "Gold"], [list(part.values()) for part in parts])


def _show(result: "sharedtask.Imported", output_format: o.Formats) -> None:
    table = parts_table(f"Imported into {result.dataset}", result.parts)
    if result.missing:
        table.captions = [f"Still missing: {', '.join(result.missing)}."]
    emit(output_format, dataclasses.asdict(result), [table])
    for note in result.notes:
        say(note)
    if result.failures:
        remedy = "Fetch again, or get these files by hand and use `data import`."
        raise sharedtask.SharedTaskError("\n".join(["some downloads failed:", *result.failures, remedy]))
