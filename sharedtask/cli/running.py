"""`run`, `show` and `rerun`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import sharedtask
from sharedtask.base.errors import SharedTaskError, UsageError, printable
from sharedtask.cli import options as o
from sharedtask.cli.analysis import show_table
from sharedtask.cli.deriving import Call, calls
from sharedtask.cli.outcome import AllScores, conclude, scores_table, show_scores
from sharedtask.cli.output import Bars, emit, say

if TYPE_CHECKING:
    from sharedtask.results.record import Run
    from sharedtask.running.sweeps import Sweep

Systems = Annotated[list[str] | None, Option("--system", metavar="NAME", help="A system's name, or file.py:Class.")]
Seeds = Annotated[list[str] | None, Option("--seed", metavar="N", help="The random seed; 0 by default.")]
Sizes = Annotated[
    list[str] | None, Option("--train-size", metavar="N", help="Train on a seeded sample of N sentences, or all.")
]


@calls("run")
def run(
    call: "partial[Run]",
    system: Systems = None,
    params: o.Params = None,
    seed: Seeds = None,
    train_size: Sizes = None,
    all_scores: AllScores = False,
    output_format: o.Format = o.Formats.table,
) -> None:
    """Train a system, predict, check, score and log.

    Repeat --system, --seed, --train-size or a --param's key to make a sweep, with one run for each combination.
    """
    systems: list[str | None] = [*dict.fromkeys(system or [])] or [None]
    seeds, sizes, values = _seeds(seed), _sizes(train_size), o.values_by_key(params, "--param")
    grid = {key: listed for key, listed in values.items() if len(listed) > 1}
    fixed = {key: listed[0] for key, listed in values.items() if key not in grid}
    if grid or len(systems) * len(seeds) * len(sizes) > 1:
        swept = {"systems": systems, "seeds": seeds, "train_sizes": sizes, "grid": grid, "params": fixed}
        _sweep(call.keywords | swept, output_format)
        return
    with Bars(lambda scored: show_scores(scored, output_format, all_scores)) as bars:
        try:
            made = call(system=systems[0], params=fixed, seed=seeds[0], train_size=sizes[0], observer=bars)
            conclude(made, output_format)
        except sharedtask.RunFailed as failure:
            conclude(failure.run, output_format)
            raise


@calls("show")
def show(call: Call[Any], output_format: o.Format = o.Formats.table) -> None:
    """Show how a run was made: its command, code, data and libraries."""
    making = call()
    if output_format is o.Formats.table and making.command:
        print(printable(making.command), end="\n\n")  # on one line, so that it can be copied
    emit(output_format, making.as_json(), making.tables(with_command=output_format is not o.Formats.table))
    for note in making.notes:
        say(note)


@calls("rerun")
def rerun(call: Call[Any], all_scores: AllScores = False, output_format: o.Format = o.Formats.table) -> None:
    """Make a run again, and report what differs in its setting and its scores."""
    from sharedtask.running.failures import describe_failures

    with Bars() as bars:
        result = call(observer=bars)
    tables = result.tables()
    if all_scores and result.run.results:
        tables.insert(0, scores_table(result.run, output_format, all_scores))
    emit(output_format, result.as_json(), tables)
    for note in (*result.run.notes, *result.notes):
        say(note)
    conclude(result.run, o.Formats.table)
    if result.run.failed:
        raise SharedTaskError(describe_failures(result.run))


def _seeds(given: list[str] | None) -> list[int]:
    seeds = [seed.strip() for item in given or ["0"] for seed in item.split(",")]
    if not all(seed.isdecimal() and len(seed) < 19 for seed in seeds):
        raise UsageError("--seed takes whole numbers from 0, such as 1 or 1,2,3.")
    return list(dict.fromkeys(map(int, seeds)))


def _sizes(given: list[str] | None) -> list[int | None]:
    sizes = [size.strip() for item in given or ["all"] for size in item.split(",")]
    if not all(size == "all" or (size.isdecimal() and len(size) < 19 and int(size)) for size in sizes):
        raise UsageError("--train-size takes whole numbers from 1, or all, such as 500 or 100,1000,all.")
    return list(dict.fromkeys(None if size == "all" else int(size) for size in sizes))


def _sweep(keywords: dict[str, Any], output_format: o.Formats) -> None:
    from sharedtask.analysis.tabulating import table
    from sharedtask.running.failures import describe_failures

    if keywords.pop("save_model"):
        raise UsageError("--save-model keeps one model, and a sweep makes several.\nSave each in a run of its own.")
    with Bars(lambda scored: say(f"Saved in {scored.run_dir}")) as bars:
        sweep = sharedtask.sweep(observer=bars, **keywords)
    if output_format is not o.Formats.json and any(each.subsets and not each.failed for each in sweep.runs):
        show_table(table(keywords["task"], sweep.runs), output_format)
    else:
        emit(output_format, sweep.as_json(), [])
    for note in _notes_of(sweep):
        say(note)
    if failures := [describe_failures(each) for each in sweep.runs if each.failed]:
        raise SharedTaskError("\n".join(failures))


def _notes_of(sweep: "Sweep") -> list[str]:
    """Each once. One that does not hold for every run says whose it is."""
    common = set.intersection(*(set(each.notes) for each in sweep.runs))
    labelled = ((spread.label, note) for spread in sweep.summary for each in spread.runs for note in each.notes)
    return list(dict.fromkeys(note if note in common else f"{label}: {note}" for label, note in labelled))
