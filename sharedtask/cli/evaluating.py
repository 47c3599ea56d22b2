"""`score` and `validate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import sharedtask
from sharedtask.cli import options as o
from sharedtask.cli.output import Bars, emit, say
from sharedtask.cli.running import conclude, show_scores

Pred = Annotated[
    list[Path], Option("--pred", metavar="PATH", help="A file, folder or archive; repeat to join several.")
]
Gold = Annotated[
    Path | None, Option("--gold", metavar="PATH", help="A gold file or data folder, in place of a dataset.")
]
Inputs = Annotated[
    list[Path] | None, Option("--input", metavar="FILE", help="The input text; repeat for source and target files.")
]
Split = Annotated[str | None, Option("--split", metavar="NAME", help="dev or test; by default as the files are named.")]
Track = Annotated[
    str | None, Option("--track", metavar="NAME", help="By default as declared; undeclared, the most permissive.")
]
Resources = Annotated[list[str] | None, Option("--resource", metavar="TEXT", help="An outside resource; repeatable.")]
Licence = Annotated[str, Option("--licence", "--license", metavar="NAME", help="The system's licence, such as MIT.")]
Source = Annotated[str, Option("--source", metavar="URL", help="The address of the system's source code.")]


def score(
    task: o.Task,
    pred: Pred,
    gold: Gold = None,
    inputs: Inputs = None,
    dataset: o.Dataset = None,
    data: o.Data = None,
    subset: o.Subsets = None,
    split: Split = None,
    no_dev: o.NoDev = "cv",
    option: o.Options = None,
    encoding: o.Encoding = "utf-8",
    system: Annotated[str | None, Option("--system", metavar="NAME", help="Log the scores under this name.")] = None,
    track: Track = None,
    resource: Resources = None,
    licence: Licence = "",
    source: Source = "",
    out: Annotated[Path | None, Option("--out", metavar="DIR", help="Save a run folder here.")] = None,
    no_log: o.NoLog = False,
    output_format: o.Format = o.Formats.table,
) -> None:
    """Score output that was made elsewhere."""
    keywords: dict[str, Any] = {
        "gold": gold,
        "inputs": inputs or (),
        "dataset": dataset,
        "data": data,
        "subsets": subset,
    }
    keywords |= {"split": split, "no_dev": no_dev, "options": o.pairs(option), "encoding": encoding}
    keywords |= {"system": system, "track": track, "resources": resource or (), "licence": licence, "source": source}
    with Bars(lambda scored: show_scores(scored, output_format)) as bars:
        conclude(sharedtask.score(task, pred, out=out, log=not no_log, observer=bars, **keywords), output_format)


def validate(
    task: o.Task,
    pred: Pred,
    gold: Gold = None,
    inputs: Inputs = None,
    dataset: o.Dataset = None,
    data: o.Data = None,
    subset: o.Subsets = None,
    split: Split = None,
    no_dev: o.NoDev = "cv",
    option: o.Options = None,
    encoding: o.Encoding = "utf-8",
    output_format: o.Format = o.Formats.table,
) -> None:
    """Check output against the inputs; this needs no gold."""
    against: dict[str, Any] = {
        "gold": gold,
        "inputs": inputs or (),
        "dataset": dataset,
        "data": data,
        "subsets": subset,
    }
    result = sharedtask.validate(
        task, pred, split=split, no_dev=no_dev, options=o.pairs(option), encoding=encoding, **against
    )
    rows = [[item.evaluation.subset, len(item.predictions), str(item.file)] for item in result.checked]
    table = sharedtask.Table(f"Valid {result.split} predictions", ["Subset", "Sentences", "File"], rows)
    table.captions = [f"Incomplete: no predictions for {', '.join(result.missing)}."] if result.missing else []
    subsets = {subset: {"sentences": sentences, "file": file} for subset, sentences, file in rows}
    value = {"valid": True, "split": result.split, "subsets": subsets, "complete": not result.missing}
    emit(output_format, value | {"missing": result.missing}, [table])
    for note in result.notes:
        say(note)
