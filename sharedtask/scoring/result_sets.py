"""Sorting what one team handed in into result sets.

Its files are one set, unless they repeat a subset: then each folder or archive is one. Files under different
descriptions, or under folders that are named after different tracks, are never in one set.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path, PurePosixPath

from sharedtask.base.errors import SharedTaskError
from sharedtask.data.archives import without_archive_suffix
from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.data.splits import split_in_name
from sharedtask.results.run_folder import COUNTS, PLAN, RECORD
from sharedtask.scoring.description import DESCRIPTION, is_description
from sharedtask.scoring.matching import match_by_name, subset_in_path, subsets_fitting
from sharedtask.scoring.prediction_files import PAPERWORK, PredictionFiles, is_job_file, unused_notes
from sharedtask.text.text_file import TextFile

MOST_UNNAMED_FILES = 50
"""In one folder. More than that are code or data, and reading each against every subset would take long."""
Place = tuple[str, ...]
Subsets = dict[TextFile, list[str]]
"""What each file is predictions for. The list is empty where that cannot be told, as of a broken file."""


@dataclass(frozen=True)
class ResultSet:
    """One system's files among a team's."""

    name: str
    """What tells it from the team's other sets, if there are any."""
    files: list[TextFile]
    unmarked: list[TextFile]
    """Those of `files` whose names do not mark them as predictions. They are taken as if given one by one."""
    descriptions: list[TextFile]
    track: str | None = None
    """The track that a folder above the files is named after."""

    def prediction_files(self) -> PredictionFiles:
        found = [file for file in self.files if file not in self.unmarked]
        return PredictionFiles.of(self.unmarked, [*found, *self.descriptions])


def result_sets(files: Sequence[TextFile], protocol: EvaluationProtocol) -> tuple[list[ResultSet], list[str]]:
    """The sets, and notes on the files that belong to none. Where nothing is predictions, one set has all files.

    Copies of the gold and of the input text must have been set aside.
    """
    descriptions = [file for file in files if is_description(file.path)]
    files = [file for file in files if not (is_description(file.path) or is_job_file(file))]
    named = marked(files, protocol)
    unnamed, strays = _by_content(files, named, protocol)
    subsets = named | unnamed
    if not named and not any(unnamed.values()):
        return [ResultSet("", list(unnamed) or files, list(unnamed), descriptions)], []
    notes = [f"Left out {file}: it fits no subset." for file in strays]
    notes += unused_notes((file for file in files if file not in subsets and file not in strays), protocol.split)

    described = {file: _description_of(file, descriptions) for file in subsets}
    # A description that stands apart from all predictions, as in a docs folder, speaks for all of them.
    general = [] if any(described.values()) else descriptions
    places: list[tuple[Place, list[TextFile]]] = []
    for group in _grouped(subsets, lambda file: (described[file], _track_of(file, protocol))):
        places += _without_repeats(group, subsets, protocol)
    if len({place for place, _ in places}) < len(places):
        places = [(_place(group[0]), group) for _, group in places]
    levels = zip(*(place for place, _ in places), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    sets = []
    for place, group in places:
        description = described[group[0]]
        unmarked = [file for file in group if file in unnamed]
        own = [description] if description else general
        sets.append(ResultSet("/".join(place[shared:]), group, unmarked, own, _track_of(group[0], protocol)))
    return sets, notes


def with_own_names(files: PredictionFiles, protocol: EvaluationProtocol) -> PredictionFiles:
    """With those of the files in folders and archives that only their content shows to be predictions."""
    files = files.without_data(protocol.data.task, protocol.data)
    sets, notes = result_sets(files.found, protocol)
    unmarked = [file for each in sets for file in each.unmarked]
    if not unmarked:
        return files
    found = [file for each in sets for file in each.files if file not in unmarked]
    return replace(files, named=[*files.named, *unmarked], found=found, notes=[*files.notes, *notes])


def marked(files: Iterable[TextFile], protocol: EvaluationProtocol) -> Subsets:
    """The files whose names mark them as predictions for the protocol's split."""
    data = protocol.data
    found: Subsets = {}
    for file in files:
        try:
            matches = list(match_by_name(data.task, PredictionFiles(found=[file]), protocol, [*data.parts], []))
        except SharedTaskError:
            found[file] = []
            continue
        if matches:
            found[file] = [subset for _, subset in matches if subset] or subsets_fitting(file, protocol)
    return found


def could_be_predictions(files: Sequence[TextFile]) -> list[TextFile]:
    """Without paperwork, and without what a run folder holds beside its predictions."""
    runs = {file.path.parent for file in files if file.path.name == RECORD}
    return [
        file
        for file in files
        if not (PAPERWORK.fullmatch(file.path.name) or is_description(file.path) or is_job_file(file))
        and not (file.path.parent in runs or file.path.name in (PLAN, COUNTS))
    ]


def _by_content(
    files: Sequence[TextFile], named: Subsets, protocol: EvaluationProtocol
) -> tuple[Subsets, list[TextFile]]:
    """Of files with names of the team's own: the predictions for subsets that their folder lacks, and the strays."""
    data = protocol.data
    loose = [file for file in could_be_predictions(files) if file not in named]
    for_this_split = [file for file in loose if split_in_name(Path(str(file))) in (None, protocol.split)]
    if named or for_this_split:
        loose = for_this_split
    fits: Subsets = {}
    lacking: dict[TextFile, set[str]] = {}
    for group in _grouped(loose, lambda file: _folder(file, protocol)):
        folder = _folder(group[0], protocol)
        covered = [subsets for file, subsets in named.items() if _folder(file, protocol) == folder]
        if (rest := set(data.parts).difference(*covered)) and len(group) <= MOST_UNNAMED_FILES:
            fits |= {file: subsets_fitting(file, protocol) for file in group}
            lacking |= dict.fromkeys(group, rest)
    if not named and not any(fits.values()):
        return fits, []
    good_names = {file.path.name for file, subsets in fits.items() if subsets}
    kept: Subsets = {}
    strays = []
    for file, subsets in fits.items():
        # One that is named after a subset, or like a good file elsewhere, was meant: the team must hear its fault.
        subset = subset_in_path(file.path, data.subsets)
        if meant := subsets or ([subset] if subset else []):
            if lacking[file].intersection(meant):
                kept[file] = meant
        elif file.path.name in good_names:
            kept[file] = []
        else:
            strays.append(file)
    return kept, strays


def _without_repeats(
    files: list[TextFile], subsets: Subsets, protocol: EvaluationProtocol
) -> list[tuple[Place, list[TextFile]]]:
    covered = [subset for file in files for subset in subsets[file]]
    if len(set(covered)) == len(covered) and all(subsets[file] for file in files):
        return [(_folder(files[0], protocol), files)]
    places = []
    for group in _grouped(files, lambda file: _folder(file, protocol)):
        are_alternatives = len(group) > 1 and len({tuple(subsets[file]) for file in group}) == 1 and subsets[group[0]]
        if are_alternatives:
            places += [(_place(file), [file]) for file in group]
        else:
            places.append((_folder(group[0], protocol), group))
    return places


def _place(file: TextFile) -> Place:
    return tuple(map(without_archive_suffix, PurePosixPath(str(file)).parts))


def _folder(file: TextFile, protocol: EvaluationProtocol) -> Place:
    """Folders that are named after a subset, or a group of them, are part of a set and never one of their own."""
    inner = {*protocol.data.subsets, *protocol.data.task.rules.groups}
    return tuple(part for part in _place(file)[:-1] if part not in inner)


def _track_of(file: TextFile, protocol: EvaluationProtocol) -> str | None:
    return next((part for part in reversed(_place(file)[1:-1]) if part in protocol.data.task.rules.tracks), None)


def _description_of(file: TextFile, descriptions: Sequence[TextFile]) -> TextFile | None:
    """The nearest: `system.toml` speaks for its folder, and `NAME.system.toml` for NAME or NAME.* beside it."""
    path = "/".join(_place(file))
    scopes: Mapping[TextFile, str] = {each: "/".join(_place(each))[: -len(DESCRIPTION) - 1] for each in descriptions}
    above = [each for each, scope in scopes.items() if not scope or f"{path}/".startswith((f"{scope}/", f"{scope}."))]
    return max(above, key=lambda each: len(scopes[each]), default=None)


def _grouped(files: Iterable[TextFile], key: Callable[[TextFile], Hashable]) -> list[list[TextFile]]:
    groups: dict[Hashable, list[TextFile]] = {}
    for file in files:
        groups.setdefault(key(file), []).append(file)
    return list(groups.values())
