"""What `run`, `score` and `rerun` print of a run: its scores, where it is, and its rank."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sharedtask.base.errors import SharedTaskError
from sharedtask.cli.options import Formats
from sharedtask.cli.output import emit, say

if TYPE_CHECKING:
    from sharedtask.display.tables import Table
    from sharedtask.results.record import Run

AllScores = Annotated[bool, Option("--all-scores", help="Show every score, not only the main ones.")]
SERVER_PATIENCE_SECONDS = 2


def scores_table(run: "Run", output_format: Formats, all_scores: bool) -> "Table":
    """Only a terminal's table leaves scores out."""
    from sharedtask.discovery.registry import get_task
    from sharedtask.results.summaries import main_table, run_table

    if output_format not in (Formats.json, Formats.csv):
        with suppress(SharedTaskError):  # task.toml may have changed during a long run, which is yet to be logged
            rules = get_task(run.task_file).rules
            is_short = output_format is Formats.table and not all_scores
            return main_table(run, rules) if is_short else run_table(run, rules)
    return run_table(run)


def show_scores(run: "Run", output_format: Formats, all_scores: bool = False) -> None:
    """A table comes before logging. JSON waits for it, since it holds MLflow's id."""
    table = scores_table(run, output_format, all_scores)
    if output_format is not Formats.json and run.results:
        emit(output_format, None, [table])
    for note in [*run.notes, *(table.captions if output_format in (Formats.json, Formats.csv) else [])]:
        say(note)


def conclude(run: "Run", output_format: Formats) -> None:
    if output_format is Formats.json:
        emit(output_format, run.as_json(), [])
    if run.run_dir:
        say(f"Saved in {run.run_dir}" + (f"\nLogged to MLflow as {run.run_id}" if run.run_id else ""))
    if run.run_id and run.subsets and not (run.is_trial or run.failed):
        for sentence in _positions(run):
            say(sentence)


def _positions(run: "Run") -> list[str]:
    """None if the other runs cannot be read, or a server is slow to list them: the command's work is done."""
    from sharedtask.analysis.position import positions
    from sharedtask.discovery.registry import get_task
    from sharedtask.tracking.client import sqlite_file, tracking_uri

    found: list[str] = []

    def find() -> None:
        with suppress(Exception):
            found.extend(positions(get_task(run.task_file), run))

    reader = threading.Thread(target=find, daemon=True)
    reader.start()
    reader.join(None if sqlite_file(tracking_uri()) else SERVER_PATIENCE_SECONDS)
    return found.copy()
