"""`submit`."""

import sharedtask
from sharedtask.cli import options as o
from sharedtask.cli.deriving import Call, calls
from sharedtask.cli.output import emit, say


@calls("submit")
def submit(call: "Call[sharedtask.Submitted]", output_format: o.Format = o.Formats.table) -> None:
    """Check predictions, and write what the organizers want handed in."""
    result = call()
    about = result.description
    occasion = f"{about.phase} phase" if about.phase else result.split
    title = f"{about.name} for {about.task}: {occasion}, {about.track} track"
    table = sharedtask.Table(title, ["Subset", "Sentences"], [list(row) for row in result.sentences.items()])
    table.captions = [f"Outside resources: {'; '.join(about.resources) or 'none'}"]
    value = {
        "task": about.task,
        "system": about.name,
        "phase": about.phase or None,
        "track": about.track,
        "archive": result.archive,
        "description": result.description_file,
        "split": result.split,
        "subsets": result.sentences,
    }
    emit(output_format, value, [table])
    for note in result.notes:
        say(note)
    say(f"Hand in {result.archive}, with the description {result.description_file}")
