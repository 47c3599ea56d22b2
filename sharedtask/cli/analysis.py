"""`leaderboard`, `compare`, `errors` and `report`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import sharedtask
from sharedtask.cli import options as o
from sharedtask.cli.evaluating import Inputs
from sharedtask.cli.output import emit, say

_RUN = "a run's id, a system's name for its latest run, or a run folder."
Split = Annotated[str | None, Option("--split", metavar="NAME", help="Only runs on this split.")]
Dataset = Annotated[str | None, Option("--dataset", metavar="NAME", help="Only runs on this dataset.")]
Track = Annotated[str | None, Option("--track", metavar="NAME", help="Only runs in this track.")]
AllRuns = Annotated[bool, Option("--all", help="Every run, not only each system's best setting.")]
RankBy = Annotated[
    list[str] | None, Option("--rank-by", metavar="NAME", help="Another score, a group, some subsets, or `average`.")
]
Published = Annotated[bool, Option("--published", help="Add the shared task's own results, on its official test set.")]
Data = Annotated[Path | None, Option("--data", metavar="DIR", help="The data folder, if it is not where it was.")]
Gold = Annotated[Path | None, Option("--gold", metavar="PATH", help="The gold file, if it is not where it was.")]
Limit = Annotated[int, Option("--limit", metavar="N", min=0, help="Examples in each list.")]
Examples = Annotated[
    bool | None,
    Option(
        "--examples/--no-examples",
        show_default=False,
        help="Examples reveal gold: by default none on test or a phase's split.",
    ),
]


def leaderboard(
    task: o.Task,
    all_runs: AllRuns = False,
    rank_by: RankBy = None,
    subset: o.Subsets = None,
    split: Split = None,
    dataset: Dataset = None,
    track: Track = None,
    published: Published = False,
    wide: Annotated[
        bool | None,
        Option("--wide/--narrow", show_default=False, help="Each subset's score too; by default in LaTeX only."),
    ] = None,
    tested: Annotated[int, Option("--tested", metavar="N", min=0, help="Runs on a board to test for ties.")] = 20,
    output_format: o.Format = o.Formats.table,
) -> None:
    """Rank the logged runs, with intervals and ties."""
    which: dict[str, Any] = {"subsets": subset, "split": split, "dataset": dataset, "track": track}
    result = sharedtask.leaderboard(
        task, all_runs=all_runs, rank_by=rank_by, published=published, tested=tested, **which
    )
    wide = output_format is o.Formats.latex if wide is None else wide
    is_csv = output_format is o.Formats.csv
    emit(output_format, result.as_json(), [result.flat_table()] if is_csv else result.tables(wide))
    for note in [*dict.fromkeys(note for board in result.boards for note in board.notes if is_csv), *result.notes]:
        say(note)


def compare(
    task: o.Task,
    a: Annotated[str, Argument(metavar="A", help=f"The baseline: {_RUN}")],
    b: Annotated[list[str], Argument(metavar="B...", help="One or more runs to test against it.")],
    score: Annotated[
        str | None, Option("--score", "--metric", metavar="NAME", help="By default the one that ranks.")
    ] = None,
    subset: o.Subsets = None,
    split: Split = None,
    dataset: Dataset = None,
    resamples: Annotated[int, Option("--resamples", metavar="N", help="For the test and the interval.")] = 10_000,
    seed: o.Seed = 0,
    limit: Limit = 10,
    examples: Examples = None,
    data: Data = None,
    gold: Gold = None,
    inputs: Inputs = None,
    option: o.Options = None,
    encoding: o.Encoding = "utf-8",
    output_format: o.Format = o.Formats.table,
) -> None:
    """Test whether B really differs from A, and list what it fixed and broke."""
    keywords = _gold_keywords(data, gold, inputs, option, encoding)
    keywords |= {"subsets": subset, "split": split, "dataset": dataset, "limit": limit, "examples": examples}
    result = sharedtask.compare(task, a, *b, score=score, resamples=resamples, seed=seed, **keywords)
    emit(output_format, result.as_json(), [result.flat_table()] if output_format is o.Formats.csv else result.tables())
    for note in result.notes:
        say(note)


def errors(
    task: o.Task,
    run: Annotated[str, Argument(metavar="A", help=_RUN.capitalize())],
    subset: o.Subsets = None,
    view: Annotated[list[str] | None, Option("--view", metavar="A,B", help="Only these of the task's views.")] = None,
    limit: Limit = 10,
    split: Split = None,
    dataset: Dataset = None,
    data: Data = None,
    gold: Gold = None,
    inputs: Inputs = None,
    option: o.Options = None,
    encoding: o.Encoding = "utf-8",
    output_format: o.Format = o.Formats.table,
) -> None:
    """Show what a run gets wrong. This needs the gold, and reveals it."""
    keywords = _gold_keywords(data, gold, inputs, option, encoding)
    keywords |= {"subsets": subset, "split": split, "dataset": dataset}
    result = sharedtask.error_analysis(task, run, views=view, limit=limit, **keywords)
    emit(output_format, result.as_json(), result.tables())
    say(f"These are the errors of {result.describe()}.")


def report(
    task: o.Task,
    out: Annotated[Path, Option("--out", metavar="FILE", help="The HTML file to write.")],
    all_runs: AllRuns = False,
    rank_by: RankBy = None,
    subset: o.Subsets = None,
    split: Split = None,
    dataset: Dataset = None,
    track: Track = None,
    published: Published = False,
    detailed: Annotated[
        int, Option("--detailed", metavar="N", min=0, help="Runs on a board to test in pairs and show errors of.")
    ] = 8,
    limit: Limit = 20,
    examples: Examples = None,
    data: Data = None,
    gold: Gold = None,
    inputs: Inputs = None,
    option: o.Options = None,
    encoding: o.Encoding = "utf-8",
    output_format: o.Format = o.Formats.table,
) -> None:
    """Write the boards, significance tests and errors as one HTML file."""
    keywords = _gold_keywords(data, gold, inputs, option, encoding)
    keywords |= {"subsets": subset, "split": split, "dataset": dataset, "track": track, "published": published}
    keywords |= {"all_runs": all_runs, "rank_by": rank_by, "detailed": detailed}
    result = sharedtask.report(task, out, examples=examples, limit=limit, **keywords)
    for note in result.notes:
        say(note)
    if output_format is o.Formats.json:
        emit(output_format, result.as_json(), [])
    else:
        print(result.path)


def _gold_keywords(
    data: Path | None, gold: Path | None, inputs: list[Path] | None, option: list[str] | None, encoding: str
) -> dict[str, Any]:
    return {"data": data, "gold": gold, "inputs": inputs or (), "options": o.pairs(option), "encoding": encoding}
