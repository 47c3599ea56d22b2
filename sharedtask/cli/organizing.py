"""`score-all`, `withdraw`, `rescore`, `attach`, `export data`, `export codabench` and `data pins`."""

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
    """Score and log what is new in the teams' inbox; a bad file stops no other."""
    with Bars() as bars:
        verdicts = call(observer=bars)
    new = [verdict for verdict in verdicts if verdict.is_new]
    value = {
        "runs": [verdict.run.as_json() for verdict in verdicts if verdict.run]
        if output_format is o.Formats.json
        else [],
        "refused": {verdict.name: verdict.error for verdict in verdicts if not verdict.run},
        "new": [verdict.name for verdict in new],
    }
    emit(output_format, value, [_scored_table(new, len(verdicts) - len(new))] if new else [])
    if not new:
        say(f"Nothing new. Submissions in the inbox: {len(verdicts):,}.")
    for verdict in new:
        for note in verdict.notes:
            say(f"{verdict.name}: {note}")
    if earlier := [verdict.name for verdict in verdicts if not (verdict.run or verdict.is_new)]:
        say(f"Refused before, and still in the inbox: {', '.join(earlier)}.")
    refused = [verdict for verdict in new if not verdict.run]
    for verdict in refused:
        say(f"{verdict.name}: {verdict.error}", "error")
    if refused:
        names = ", ".join(verdict.name for verdict in refused)
        raise sharedtask.SharedTaskError(f"refused {len(refused)} of {len(new)} submissions: {names}.")


def _scored_table(new: "list[Verdict]", unchanged: int) -> "sharedtask.Table":
    from sharedtask.display.tables import Cell

    runs = [verdict.run for verdict in new if verdict.run]
    label = runs[0].score_info[runs[0].ranked_by].label if runs else "Score"
    title = f"Scored {len(runs)} of {len(new)} submissions"
    table = sharedtask.Table(title, ["Submission", "Track", "Phase", "Received (UTC)", label, "Subsets", "Resources"])
    for run in runs:
        assert run.receipt
        phase = run.receipt.phase or f"none ({run.split})"
        received = f"{run.receipt.time:%Y-%m-%d %H:%M}"
        if run.receipt.late:
            received += " late"
        score = Cell(run.overall.get(run.ranked_by), digits=run.score_info[run.ranked_by].decimals)
        covered = f"{len(run.subsets)} of {len(run.dataset_subsets)}"
        table.rows.append(
            [run.system.name, run.track, phase, received, score, covered, "; ".join(run.system.resources)]
        )
    if unchanged:
        table.captions.append(f"Unchanged since the last time: {unchanged:,}.")
    return table


@calls("withdraw")
def withdraw(call: "Call[sharedtask.Run]") -> None:
    """Take a run off the boards, or put it back."""
    from sharedtask.results.labels import short_id

    run = call()
    name = f"{run.system.name} ({short_id(run)})"
    say(f"Withdrew {name}. To put it back, add --undo." if run.withdrawn else f"{name} is back on the boards.")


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
