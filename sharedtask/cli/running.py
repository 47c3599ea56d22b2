"""`run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import sharedtask
from sharedtask.base.errors import RunFailed, SharedTaskError, UsageError
from sharedtask.cli import options as o
from sharedtask.cli.output import Bars, emit, say

if TYPE_CHECKING:
    from sharedtask.results.record import Run

Systems = Annotated[list[str] | None, Option("--system", metavar="NAME", help="A system's name, or file.py:Class.")]
Seeds = Annotated[list[str] | None, Option("--seed", metavar="N", help="The random seed; 0 by default.")]


def run(
    task: o.Task,
    system: Systems = None,
    dataset: o.Dataset = None,
    data: o.Data = None,
    subset: o.Subsets = None,
    split: Annotated[str, Option("--split", metavar="NAME", help="dev or test.")] = "dev",
    no_dev: o.NoDev = "cv",
    train_on: o.TrainOn = "train",
    track: o.Track = None,
    param: o.Params = None,
    option: o.Options = None,
    encoding: o.Encoding = "utf-8",
    seed: Seeds = None,
    model: o.Model = None,
    save_model: Annotated[Path | None, Option("--save-model", metavar="DIR", help="Keep the fitted model.")] = None,
    out: Annotated[Path | None, Option("--out", metavar="DIR", help="The run folder; by default in the home.")] = None,
    resume: o.Resume = False,
    jobs: o.Jobs = None,
    timeout: o.Timeout = None,
    cluster: o.Cluster = None,
    no_log: o.NoLog = False,
    output_format: o.Format = o.Formats.table,
) -> None:
    """Train a system, predict, check, score and log.

    Repeat --system, --seed or a --param's key to make a sweep, with one run for each combination.
    """
    systems: list[str | None] = [*dict.fromkeys(system or [])] or [None]
    seeds, values = _seeds(seed), o.values_by_key(param, "--param")
    grid = {key: listed for key, listed in values.items() if len(listed) > 1}
    settings: dict[str, Any] = {"dataset": dataset, "data": data, "subsets": subset, "split": split, "no_dev": no_dev}
    settings |= {"train_on": train_on, "track": track, "options": o.pairs(option), "encoding": encoding}
    settings |= {"params": {key: listed[0] for key, listed in values.items()}, "model": model, "save_model": save_model}
    settings |= {"out": out, "resume": resume, "jobs": jobs, "timeout": timeout, "cluster": cluster, "log": not no_log}
    if grid or len(systems) * len(seeds) > 1:
        _sweep(task, systems, seeds, grid, settings, output_format)
        return
    with Bars(lambda scored: show_scores(scored, output_format)) as bars:
        try:
            conclude(sharedtask.run(task, systems[0], seed=seeds[0], observer=bars, **settings), output_format)
        except RunFailed as failure:
            conclude(failure.run, output_format)
            raise


def show_scores(run: "Run", output_format: o.Formats) -> None:
    """A table comes before logging. JSON waits for it, since it holds MLflow's id."""
    from sharedtask.results.summaries import run_table

    if output_format is not o.Formats.json and run.results:
        emit(output_format, None, [run_table(run)])
    for note in [*run.notes, *(run_table(run).captions if output_format in (o.Formats.json, o.Formats.csv) else [])]:
        say(note)


def conclude(run: "Run", output_format: o.Formats) -> None:
    if output_format is o.Formats.json:
        emit(output_format, run.as_json(), [])
    if run.run_dir:
        say(f"Saved in {run.run_dir}" + (f"\nLogged to MLflow as {run.run_id}" if run.run_id else ""))


def _seeds(given: list[str] | None) -> list[int]:
    seeds = [seed.strip() for item in given or ["0"] for seed in item.split(",")]
    if not all(seed.isdecimal() and len(seed) < 19 for seed in seeds):
        raise UsageError("--seed takes whole numbers from 0, such as 1 or 1,2,3.")
    return list(dict.fromkeys(map(int, seeds)))


def _sweep(
    task: str,
    systems: list[str | None],
    seeds: list[int],
    grid: dict[str, list[str]],
    settings: dict[str, Any],
    output_format: o.Formats,
) -> None:
    from sharedtask.results.summaries import sweep_table
    from sharedtask.running.runs import describe_failures

    with Bars(lambda scored: say(f"Saved in {scored.run_dir}")) as bars:
        sweep = sharedtask.sweep(task, systems, seeds=seeds, grid=grid, observer=bars, **settings)
    emit(output_format, sweep.as_json(), [sweep_table(sweep)])
    for note in dict.fromkeys(note for each in sweep.runs for note in each.notes):
        say(note)
    if failures := [describe_failures(each) for each in sweep.runs if each.failed]:
        raise SharedTaskError("\n".join(failures))
