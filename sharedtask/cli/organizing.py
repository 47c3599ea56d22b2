"""`score-all`, `rescore`, `export data`, `export codabench` and `data pins`."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import sharedtask
from sharedtask.cli import analysis as a
from sharedtask.cli import options as o
from sharedtask.cli.evaluating import Inputs
from sharedtask.cli.output import Bars, emit, say

Out = Annotated[Path, Option("--out", metavar="PATH", help="A new zip or folder.")]


def score_all(
    submissions: Annotated[Path, Argument(metavar="DIR", help="Holds a file, folder or archive for each team.")],
    task: o.Task,
    dataset: o.Dataset = None,
    data: o.Data = None,
    split: Annotated[
        str | None, Option("--split", metavar="NAME", help="dev or test; by default as the files tell.")
    ] = None,
    track: Annotated[str | None, Option("--track", metavar="NAME", help="For submissions that declare none.")] = None,
    option: o.Options = None,
    encoding: o.Encoding = "utf-8",
    no_log: o.NoLog = False,
    output_format: o.Format = o.Formats.table,
) -> None:
    """Score and log every team's submissions; a bad one stops no other."""
    keywords: dict[str, Any] = {"dataset": dataset, "data": data, "split": split, "track": track, "encoding": encoding}
    with Bars() as bars:
        verdicts = sharedtask.score_all(
            task, submissions, options=o.pairs(option), log=not no_log, observer=bars, **keywords
        )
    runs, refused = [v.run for v in verdicts if v.run], {v.name: v.error for v in verdicts if not v.run}
    label = runs[0].score_info[runs[0].ranked_by].label if runs else "Score"
    table = sharedtask.Table(
        f"Scored {len(runs)} of {len(verdicts)} submissions", ["Submission", "Track", "Split", label]
    )
    table.headings += ["Subsets", "Resources"]
    for run in runs:
        covered = f"{len(run.subsets)} of {len(run.dataset_subsets)}"
        score = run.overall.get(run.ranked_by)
        table.rows.append([run.system.name, run.track, run.split, score, covered, "; ".join(run.system.resources)])
    emit(output_format, {"runs": [run.as_json() for run in runs], "refused": refused}, [table])
    for verdict in verdicts:
        for note in verdict.notes:
            say(f"{verdict.name}: {note}")
    for name, error in refused.items():
        say(f"{name}: {error}", "error")
    if refused:
        raise sharedtask.SharedTaskError(
            f"refused {len(refused)} of {len(verdicts)} submissions: {', '.join(refused)}."
        )


def rescore(
    task: o.Task,
    runs: Annotated[
        list[str] | None, Argument(metavar="[RUN]...", help="Ids, systems or run folders; by default all logged runs.")
    ] = None,
    split: a.Split = None,
    dataset: a.Dataset = None,
    data: a.Data = None,
    gold: a.Gold = None,
    inputs: Inputs = None,
    option: o.Options = None,
    encoding: o.Encoding = "utf-8",
    output_format: o.Format = o.Formats.table,
) -> None:
    """Apply the installed metrics to stored predictions, without running any system."""
    where: dict[str, Any] = {"data": data, "gold": gold, "inputs": inputs or (), "options": o.pairs(option)}
    with Bars() as bars:
        result = sharedtask.rescore(
            task, runs or (), split=split, dataset=dataset, encoding=encoding, observer=bars, **where
        )
    labels = {name: run.score_info[name].label for run in result.runs for name in result.changed[run.id]}
    rows = [
        [r.system.name, (r.run_id or r.id)[:8], r.dataset, r.split, *map(r.overall.get, labels)] for r in result.runs
    ]
    title = "Rescored 1 run" if len(rows) == 1 else f"Rescored {len(rows)} runs"
    table = sharedtask.Table(title, ["System", "Run", "Dataset", "Split", *labels.values()], rows)
    table.captions = ["The columns are the scores that are new or changed." if labels else "No score changed."]
    listed = [run.as_json() | {"changed": result.changed[run.id]} for run in result.runs]
    emit(output_format, {"runs": listed, "failures": result.failures}, [table])
    for note in result.notes:
        say(note)
    if result.failures:
        raise sharedtask.SharedTaskError("\n".join(["some runs were not rescored:", *result.failures]))


def export_data(
    task: o.Task,
    out: Out,
    dataset: o.Dataset = None,
    data: o.Data = None,
    withhold: Annotated[
        list[str] | None,
        Option("--withhold", metavar="SPLITS", help="Gold to remove beside test's; by default that of every phase."),
    ] = None,
    option: o.Options = None,
    encoding: o.Encoding = "utf-8",
    output_format: o.Format = o.Formats.table,
) -> None:
    """Write the participants' copy of a dataset, without its test gold."""
    result = sharedtask.export_data(
        task, out, dataset=dataset, data=data, withhold=withhold, options=o.pairs(option), encoding=encoding
    )
    rows = [list(part.values()) for part in result.parts]
    table = sharedtask.Table(f"Exported to {result.path}", ["Subset", "Split", "Sentences", "Gold"], rows)
    emit(output_format, dataclasses.asdict(result), [table])
    for note in result.notes:
        say(note)


def codabench(
    task: o.Task,
    out: Out,
    phase: Annotated[list[str] | None, Option("--phase", metavar="NAME", help="Only this phase; repeatable.")] = None,
    split: Annotated[str | None, Option("--split", metavar="NAME", help="One phase on dev or test instead.")] = None,
    start: Annotated[list[str] | None, Option("--start", metavar="PHASE=DATE", help="When a phase starts.")] = None,
    track: Annotated[str | None, Option("--track", metavar="NAME", help="By default the task's first.")] = None,
    dataset: o.Dataset = None,
    data: o.Data = None,
    subset: o.Subsets = None,
    option: o.Options = None,
    image: Annotated[str | None, Option("--image", metavar="NAME", help="What you will call the Docker image.")] = None,
    terms: Annotated[Path | None, Option("--terms", metavar="FILE", help="Your terms, in Markdown.")] = None,
    output_format: o.Format = o.Formats.table,
) -> None:
    """Write a Codabench competition bundle. It holds the gold, so keep it private."""
    keywords: dict[str, Any] = {"phases": phase or (), "split": split, "starts": o.pairs(start, "--start")}
    keywords |= {"track": track, "dataset": dataset, "data": data, "subsets": subset, "options": o.pairs(option)}
    bundle = sharedtask.export_codabench(task, out, image=image, terms=terms, **keywords)
    rows = [[each.get(key) for key in ("name", "start", "end")] for each in bundle.competition["phases"]]
    table = sharedtask.Table(f"Exported to {bundle.path}", ["Phase", "Starts (UTC)", "Ends (UTC)"], rows)
    emit(output_format, dataclasses.asdict(bundle), [table])
    for note in bundle.notes:
        say(note)


def pins(
    task: o.Task,
    dataset: o.Dataset = None,
    data: o.Data = None,
    split: Annotated[str, Option("--split", metavar="NAME", help="dev or test.")] = "test",
) -> None:
    """Print the lines of task.toml that pin a phase's inputs."""
    for subset, digest in sharedtask.input_pins(task, split, dataset=dataset, data=data).items():
        print(f'{json.dumps(subset, ensure_ascii=False)} = "{digest}"')
