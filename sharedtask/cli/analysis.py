"""`leaderboard`, `table`, `compare`, `errors` and `report`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from sharedtask.cli.deriving import Call, calls
from sharedtask.cli.options import Format, Formats
from sharedtask.cli.output import emit, say

if TYPE_CHECKING:
    from sharedtask.analysis.results_table import ResultsTable


@calls("leaderboard")
def leaderboard(
    call: Call[Any],
    wide: Annotated[
        bool | None,
        Option("--wide/--narrow", show_default=False, help="Each subset's score too; by default in LaTeX only."),
    ] = None,
    output_format: Format = Formats.table,
) -> None:
    """Rank the logged runs, with intervals and ties."""
    result = call()
    if wide is None:
        wide = output_format is Formats.latex
    if output_format is Formats.csv:
        emit(output_format, result.as_json(), [result.flat_table()])
        # A CSV file has no captions to hold the boards' notes.
        for note in dict.fromkeys(note for board in result.boards for note in board.notes):
            say(note)
    else:
        emit(output_format, result.as_json(), result.tables(wide))
    for note in result.notes:
        say(note)


@calls("table")
def table(call: Call[Any], output_format: Format = Formats.table) -> None:
    """Tabulate systems by subsets for a paper, with the mean and spread over seeds."""
    show_table(call(), output_format)


def show_table(result: "ResultsTable", output_format: Formats, value: Any = None) -> None:
    """`value` is printed as JSON in place of the table's own."""
    is_flat = output_format is Formats.csv
    emit(output_format, value or result.as_json(), [result.flat_table()] if is_flat else result.tables())
    # A CSV file has no captions.
    for note in [*result.captions, *result.notes] if is_flat else result.notes:
        say(note)


@calls("compare")
def compare(call: Call[Any], output_format: Format = Formats.table) -> None:
    """Test whether B really differs from A, and list what it fixed and broke."""
    result = call()
    tables = [result.flat_table()] if output_format is Formats.csv else result.tables()
    emit(output_format, result.as_json(), tables)
    for note in result.notes:
        say(note)


@calls("error_analysis")
def errors(call: Call[Any], output_format: Format = Formats.table) -> None:
    """Show what a run gets wrong, or what several do together. This needs the gold."""
    result = call()
    emit(output_format, result.as_json(), result.tables())
    for note in [f"These are the errors of {result.describe()}.", *result.notes]:
        say(note)


@calls("report")
def report(call: Call[Any], output_format: Format = Formats.table) -> None:
    """Write the boards, significance tests and errors as one HTML file."""
    result = call()
    for note in result.notes:
        say(note)
    if output_format is Formats.json:
        emit(output_format, result.as_json(), [])
    else:
        print(result.path)
