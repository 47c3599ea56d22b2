"""`score` and `validate`."""

import sharedtask
from sharedtask.cli import options as o
from sharedtask.cli.deriving import Call, calls
from sharedtask.cli.outcome import AllScores, conclude, show_scores
from sharedtask.cli.output import Bars, emit, say


@calls("score")
def score(
    call: "Call[sharedtask.Run]", all_scores: AllScores = False, output_format: o.Format = o.Formats.table
) -> None:
    """Score output that was made elsewhere."""
    with Bars(lambda scored: show_scores(scored, output_format, all_scores)) as bars:
        conclude(call(observer=bars), output_format)


@calls("validate")
def validate(call: "Call[sharedtask.Validation]", output_format: o.Format = o.Formats.table) -> None:
    """Check output against the inputs; this needs no gold."""
    result = call()
    rows = [[item.subset, len(item.predictions), str(item.file)] for item in result.checked]
    table = sharedtask.Table(f"Valid {result.split} predictions", ["Subset", "Sentences", "File"], rows)
    if result.missing:
        table.captions = [f"Incomplete: no predictions for {', '.join(result.missing)}."]
    value = {
        "valid": True,
        "split": result.split,
        "subsets": {subset: {"sentences": sentences, "file": file} for subset, sentences, file in rows},
        "complete": not result.missing,
        "missing": result.missing,
    }
    emit(output_format, value, [table])
    for note in result.notes:
        say(note)
