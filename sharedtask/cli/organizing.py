"""`score-all`, `rescore`, `export data`, `export codabench` and `data pins`."""

import dataclasses
import json
from typing import TYPE_CHECKING

import sharedtask
from sharedtask.cli import options as o
from sharedtask.cli.data import parts_table
from sharedtask.cli.deriving import Call, calls
from sharedtask.cli.output import Bars, emit, say

if TYPE_CHECKING:
    from sharedtask.organizing.codabench.bundle import Bundle
    from sharedtask.organizing.release import Exported
    from sharedtask.organizing.rescoring import Rescored
    from sharedtask.organizing.teams import Verdict


@calls("score_all")
def score_all(call: "Call[list[Verdict]]", output_format: o.Format = o.Formats.table) -> None:
    """Score and log every team's submissions; a bad one stops no other."""
    with Bars() as bars:
        verdicts = call(observer=bars)
    runs = [verdict.run for verdict in verdicts if verdict.run]
    refused = {verdict.name: verdict.error for verdict in verdicts if not verdict.run}
    label = runs[0].score_info[runs[0].ranked_by].label if runs else "Score"
    headings = ["Submission", "Track", "Split", label, "Subsets", "Resources"]
    table = sharedtask.Table(f"Scored {len(runs)} of {len(verdicts)} submissions", headings)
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


@calls("rescore")
def rescore(call: "Call[Rescored]", output_format: o.Format = o.Formats.table) -> None:
    """Apply the installed metrics to stored predictions, without running any system."""
    with Bars() as bars:
        result = call(observer=bars)
    labels = {name: run.score_info[name].label for run in result.runs for name in result.changed[run.id]}
    rows = []
    for run in result.runs:
        short_id = (run.run_id or run.id)[:8]
        rows.append([run.system.name, short_id, run.dataset, run.split, *map(run.overall.get, labels)])
    title = "Rescored 1 run" if len(rows) == 1 else f"Rescored {len(rows)} runs"
    table = sharedtask.Table(title, ["System", "Run", "Dataset", "Split", *labels.values()], rows)
    table.captions = ["The columns are the scores that are new or changed." if labels else "No score changed."]
    listed = [run.as_json() | {"changed": result.changed[run.id]} for run in result.runs]
    emit(output_format, {"runs": listed, "failures": result.failures}, [table])
    for note in result.notes:
        say(note)
    if result.failures:
        raise sharedtask.SharedTaskError("\n".join(["some runs were not rescored:", *result.failures]))


@calls("export_data")
def export_data(call: "Call[Exported]", output_format: o.Format = o.Formats.table) -> None:
    """Write the participants' copy of a dataset, without its test gold."""
    result = call()
    table = parts_table(f"Exported to {result.path}", result.parts)
    emit(output_format, dataclasses.asdict(result), [table])
    for note in result.notes:
        say(note)


@calls("export_codabench")
def codabench(call: "Call[Bundle]", output_format: o.Format = o.Formats.table) -> None:
    """Write a Codabench competition bundle. It holds the gold, so keep it private."""
    bundle = call()
    rows = [[each.get(key) for key in ("name", "start", "end")] for each in bundle.competition["phases"]]
    table = sharedtask.Table(f"Exported to {bundle.path}", ["Phase", "Starts (UTC)", "Ends (UTC)"], rows)
    emit(output_format, dataclasses.asdict(bundle), [table])
    for note in bundle.notes:
        say(note)


@calls("input_pins")
def pins(call: Call[dict[str, str]]) -> None:
    """Print the lines of task.toml that pin a phase's inputs."""
    for subset, digest in call().items():
        print(f'{json.dumps(subset, ensure_ascii=False)} = "{digest}"')


@calls("attach")
def attach(call: "Call[list[sharedtask.Run]]", output_format: o.Format = o.Formats.table) -> None:
    """Add scores from outside, such as human judgements, to logged runs."""
    from sharedtask.results.record import OUTSIDE

    runs = call()
    labels = {name: info.label for name, info in runs[0].score_info.items() if info.metric == OUTSIDE}
    rows = [[run.system.name, (run.run_id or run.id)[:8], *map(run.overall.get, labels)] for run in runs]
    table = sharedtask.Table("Attached scores", ["System", "Run", *labels.values()], rows)
    emit(output_format, {"runs": [run.as_json() for run in runs]}, [table])
