"""`submit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import sharedtask
from sharedtask.cli import options as o
from sharedtask.cli.evaluating import Licence, Resources, Source, Split, Track
from sharedtask.cli.output import emit, say

Phase = Annotated[str | None, Option("--phase", metavar="NAME", help="One of the task's phases.")]


def submit(
    task: o.Task,
    run: Annotated[
        list[str] | None,
        Option("--run", metavar="NAME", help="A logged run's id, or a system for its latest test run."),
    ] = None,
    pred: Annotated[
        list[Path] | None, Option("--pred", metavar="PATH", help="A run folder, or other predictions; repeat to join.")
    ] = None,
    out: Annotated[Path, Option("--out", metavar="ZIP", help="The archive, or a folder for it.")] = Path(
        "submission.zip"
    ),
    phase: Phase = None,
    no_phase: Annotated[bool, Option("--no-phase", help="Rehearse on data that is not a phase's.")] = False,
    dataset: o.Dataset = None,
    data: o.Data = None,
    subset: o.Subsets = None,
    split: Split = None,
    option: o.Options = None,
    encoding: o.Encoding = "utf-8",
    system: Annotated[str | None, Option("--system", metavar="NAME", help="Its name; by default the run's.")] = None,
    summary: Annotated[str, Option("--summary", metavar="TEXT", help="How the system works.")] = "",
    track: Track = None,
    resource: Resources = None,
    licence: Licence = "",
    source: Source = "",
    output_format: o.Format = o.Formats.table,
) -> None:
    """Check predictions, and write what the organizers want handed in."""
    keywords: dict[str, Any] = {"dataset": dataset, "data": data, "subsets": subset, "split": split}
    keywords |= {"options": o.pairs(option), "encoding": encoding, "system": system, "summary": summary}
    keywords |= {"track": track, "resources": resource or (), "licence": licence, "source": source}
    result = sharedtask.submit(task, pred or (), out, runs=run or (), phase=phase, any_inputs=no_phase, **keywords)
    about = result.description
    title = (
        f"{about.name} for {about.task}: {f'{about.phase} phase' if about.phase else result.split}, {about.track} track"
    )
    table = sharedtask.Table(title, ["Subset", "Sentences"], [list(row) for row in result.sentences.items()])
    table.captions = [f"Outside resources: {'; '.join(about.resources) or 'none'}"]
    value = {"task": about.task, "system": about.name, "phase": about.phase or None, "track": about.track}
    files = {"archive": result.archive, "description": result.description_file}
    emit(output_format, value | files | {"split": result.split, "subsets": result.sentences}, [table])
    for note in result.notes:
        say(note)
    say(f"Hand in {result.archive}, with the description {result.description_file}")
