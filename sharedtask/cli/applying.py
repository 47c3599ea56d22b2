"""`train` and `predict`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sharedtask.base.errors import UsageError
from sharedtask.cli.deriving import Call, calls
from sharedtask.cli.output import Bars, say


@calls("train")
def train(call: Call[Any], out: Annotated[str, Option("--out", metavar="DIR", help="Where the model goes.")]) -> None:
    """Fit a system and save the model."""
    with Bars() as bars:
        model = call(out=out, observer=bars)
    say(f"Saved {model.manifest.system.name} for {', '.join(model.subsets)} in {model.path}")


@calls("predict")
def predict(
    call: Call[int],
    task: Annotated[
        str | None, Option("--task", metavar="NAME", help="A task's name or task.toml; a saved model knows its own.")
    ] = None,
    inputs: Annotated[
        list[Path] | None,
        Option("--input", metavar="FILE", help="Your text, by default standard input; repeat for source and target."),
    ] = None,
    out: Annotated[str, Option("--out", metavar="FILE", help="Where the output goes; - is standard output.")] = "-",
) -> None:
    """Apply a system or a saved model to your own text."""
    if not inputs and sys.stdin.isatty():
        raise UsageError("give --input FILE, or pipe the text in.")
    to_terminal = out == "-" and sys.stdout.isatty()
    with Bars() as bars:
        call(task, inputs or ["-"], sys.stdout.buffer if out == "-" else out, observer=None if to_terminal else bars)
