"""`train` and `predict`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import sharedtask
from sharedtask.cli import options as o
from sharedtask.cli.output import Bars, say

_TRAINING = "Your own training file; repeat for source and target files."


def train(
    task: o.Task,
    system: o.System,
    out: Annotated[Path, Option("--out", metavar="DIR", help="Where the model goes.")],
    inputs: Annotated[list[Path] | None, Option("--input", "--train", metavar="FILE", help=_TRAINING)] = None,
    dataset: o.Dataset = None,
    data: o.Data = None,
    subset: o.Subsets = None,
    train_on: o.TrainOn = "train",
    param: o.Params = None,
    option: o.Options = None,
    encoding: o.Encoding = "utf-8",
    seed: o.Seed = 0,
    resume: o.Resume = False,
    jobs: o.Jobs = None,
    timeout: o.Timeout = None,
    cluster: o.Cluster = None,
) -> None:
    """Fit a system and save the model."""
    settings: dict[str, Any] = {"dataset": dataset, "data": data, "subsets": subset, "train_on": train_on, "seed": seed}
    settings |= {"params": o.pairs(param, "--param"), "options": o.pairs(option), "encoding": encoding}
    settings |= {"resume": resume, "jobs": jobs, "timeout": timeout, "cluster": cluster}
    with Bars() as bars:
        model = sharedtask.train(task, system, out, inputs=inputs or (), observer=bars, **settings)
    say(f"Saved {model.manifest.system.name} for {', '.join(model.manifest.subsets)} in {model.path}")


def predict(
    task: o.Task,
    system: o.AnySystem = None,
    model: o.Model = None,
    inputs: Annotated[
        list[Path] | None,
        Option("--input", metavar="FILE", help="Your text, by default standard input; repeat for source and target."),
    ] = None,
    out: Annotated[Path, Option("--out", metavar="FILE", help="Where the output goes; - is standard output.")] = Path(
        "-"
    ),
    training: Annotated[list[Path] | None, Option("--train", metavar="FILE", help=_TRAINING)] = None,
    dataset: o.Dataset = None,
    data: o.Data = None,
    subset: Annotated[str | None, Option("--subset", metavar="NAME", help="The text's language or pair.")] = None,
    param: o.Params = None,
    option: o.Options = None,
    encoding: o.Encoding = "utf-8",
    seed: o.Seed = 0,
    threads: Annotated[
        int | None, Option("--threads", "--jobs", metavar="N", min=1, help="By default all cores.")
    ] = None,
) -> None:
    """Apply a system or a saved model to your own text."""
    if not inputs and sys.stdin.isatty():
        raise sharedtask.UsageError("give --input FILE, or pipe the text in.")
    keywords: dict[str, Any] = {"system": system, "model": model, "training": training or (), "dataset": dataset}
    keywords |= {"data": data, "subset": subset, "params": o.pairs(param, "--param"), "options": o.pairs(option)}
    keywords |= {"encoding": encoding, "seed": seed, "threads": threads}
    to_terminal = str(out) == "-" and sys.stdout.isatty()
    with Bars() as bars:
        target = sys.stdout.buffer if str(out) == "-" else out
        sharedtask.predict(task, inputs or ["-"], target, observer=None if to_terminal else bars, **keywords)
