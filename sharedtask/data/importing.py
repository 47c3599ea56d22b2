"""`data import`: from the organizers' archives or a user's files to a dataset in the plain layout."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from sharedtask.base.errors import InputError, unknown
from sharedtask.base.files import Paths, as_paths
from sharedtask.base.keywords import Keyword, command
from sharedtask.contract.parts import Found
from sharedtask.contract.rules import SPLITS
from sharedtask.data import keywords as k
from sharedtask.data.placing import Place, find_places, one_version, told_split
from sharedtask.data.staging import Imported, Stage, destination, staging, unofficial
from sharedtask.discovery.registry import get_task
from sharedtask.text.text_file import TextFile


@command
def import_data(
    task: k.Task,
    paths: Annotated[Paths, Keyword("Archives, folders or files.", "PATH...", positional=True)],
    *,
    dataset: k.Dataset = None,
    subset: Annotated[str | None, Keyword("The subset that the files are.", "NAME")] = None,
    split: Annotated[str | None, Keyword("The split that the files are.", "NAME")] = None,
    options: k.Options = None,
    encoding: k.Encoding = "utf-8",
    replace: k.Replace = False,
) -> Imported:
    """Import files, folders or archives. `subset` and `split` place files whose names do not tell them.

    Installed text or gold that the files differ from is replaced only with `replace`. A bad file changes nothing.
    """
    chosen = get_task(task, options)
    if split and split not in SPLITS:
        raise unknown("split", split, SPLITS)
    sources = [TextFile(path, encoding) for path in as_paths(paths)]
    data = destination(chosen, dataset)
    with staging(chosen, data) as stage:
        notes = stage.result.notes
        files = [file for source in sources for file in stage.gather(source)]
        places = find_places(chosen, data, files, notes, subset, split)
        if not places:
            cause = "\n".join(notes) or _unknown_layout(files)
            raise InputError(f"found no data for {data.name} in {', '.join(map(str, sources))}.\n{cause}")
        losses = []
        for place, candidates in sorted(places.items()):
            if loss := _stage_part(stage, place, candidates, split_is_given=bool(split)):
                losses.append(loss)
        if losses and not replace:
            remedy = "Nothing was imported. Add --replace, or choose another --dataset, --subset or --split."
            raise InputError("\n".join([f"in {data.name}, this would replace:", *losses, remedy]))
        notes += [f"Replaced {loss}." for loss in losses]
    return stage.result


def _unknown_layout(files: Sequence[TextFile]) -> str:
    if not files:
        return "There are no files in it, but for hidden ones and links."
    names = ", ".join(file.path.name for file in files[:5])
    return f"No file has a name that this task knows ({names}). docs/data.md lists the layouts that can be imported."


def _stage_part(stage: Stage, place: Place, candidates: Sequence[Found], split_is_given: bool) -> str | None:
    """Read one split of one subset into the stage, and return what installing it would destroy, if anything."""
    notes = stage.result.notes
    origin = candidates[0].origin
    _, split = place
    examples = one_version(place, [(candidate.origin, candidate.read()) for candidate in candidates])
    loss = stage.loss(place, examples)
    is_pinned = stage.pinned_digest(place) == examples.inputs.digest()
    split_is_known = split_is_given or is_pinned or any(map(told_split, candidates))
    if not split_is_known:
        if loss:
            raise InputError(
                f"nothing tells the split of {origin}, and as {split} it would replace {loss}.\n"
                "Give --split train, dev or test."
            )
        notes.append(f"Nothing tells the split of {origin}, so it is {split}; --split chooses another.")
    if not stage.is_official(place, examples):
        notes.append(f"{unofficial(origin, place)} Its scores get a signature of their own.")
    stage.add(place, examples)
    return f"{loss}, with {origin}" if loss else None
