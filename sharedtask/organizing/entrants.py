"""Sorting what teams sent into submissions: whose it is, and which files belong together."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePosixPath

from sharedtask.base.errors import SharedTaskError
from sharedtask.contract.rules import SPLITS
from sharedtask.contract.task import Task
from sharedtask.data.archives import is_archive, is_litter, without_archive_suffix
from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.data.splits import predicted_splits
from sharedtask.results.run_folder import RECORD
from sharedtask.scoring.description import DESCRIPTION, is_description
from sharedtask.scoring.matching import match_by_name, subset_in_path, subsets_fitting
from sharedtask.scoring.prediction_files import PAPERWORK, PredictionFiles, is_job_file
from sharedtask.text.text_file import TextFile

MOST_UNNAMED_FILES = 50
Place = tuple[str, ...]


@dataclass(frozen=True)
class Entrant:
    """One system's files among a team's."""

    label: str
    """What tells it from the team's other submissions, if there are any."""
    split: str
    files: list[TextFile]
    unmarked: list[TextFile]
    """Those of `files` whose names do not mark them as predictions. They are taken as if given one by one."""
    descriptions: list[TextFile]
    track: str | None
    """The track that a folder above the files is named after."""
    fits: bool = False
    """Some file is known to be for one of the subsets."""
    strays: Sequence[TextFile] = ()
    """Files that could have been predictions, and fit no subset."""

    def prediction_files(self) -> PredictionFiles:
        found = [file for file in self.files if file not in self.unmarked]
        return PredictionFiles.of(self.unmarked, [*found, *self.descriptions])


@dataclass(frozen=True)
class _Claim:
    file: TextFile
    subsets: list[str | None]
    """`None` stands for one that could not be told."""
    root: Place
    description: TextFile | None
    track: str | None


def teams_in(folder: Path, task: Task, subsets: Collection[str]) -> dict[str, list[Path]]:
    """Each team's entries in the folder: `a/`, `a.zip`, `a.en.norm.pred` and `a.system.toml` are all those of a."""
    endings = {word for name in task.prediction_names("test") for word in name.split(".")}
    endings |= {*SPLITS, *subsets, "txt", "json", "jsonl", "out", "tsv"}
    teams: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        if is_litter(Path(path.name)) or (path.is_file() and PAPERWORK.fullmatch(path.name)):
            continue
        name = path.name if path.is_dir() else without_archive_suffix(path.name)
        if is_description(path):
            name = name[: -len(DESCRIPTION) - 1] or name
        elif path.is_file() and not is_archive(path):
            while (parts := name.rpartition("."))[0] and parts[2].lower() in endings:
                name = parts[0]
        teams.setdefault(name, []).append(path)
    return teams


def entrants(files: Sequence[TextFile], protocol: EvaluationProtocol) -> list[Entrant]:
    """Files are one submission unless they repeat a subset, or differ in their description or their track."""
    descriptions = [file for file in files if is_description(file.path)]
    files = [file for file in files if file not in descriptions and not is_job_file(file)]
    subsets = marked(files, protocol)
    unmarked, strays = _by_content([file for file in files if file not in subsets], subsets, protocol)
    if not (subsets := subsets | unmarked):
        return [Entrant("", protocol.split, list(files), [], descriptions, None)]
    claims = [_claim(file, own, descriptions, protocol) for file, own in subsets.items()]
    groups = _grouped(claims, lambda claim: (claim.description, claim.track))
    for key in (lambda claim: claim.root, lambda claim: claim.file):
        groups = [part for group in groups for part in (_grouped(group, key) if _repeats(group) else [group])]
    places = [group[0].root for group in groups]
    if len(set(places)) < len(places):
        places = [_place(group[0].file) for group in groups]
    shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*places, strict=False))))
    # A description that stands apart from all predictions, as in a docs folder, speaks for all of them.
    general = [] if any(claim.description for claim in claims) else descriptions
    return [
        Entrant(
            label="/".join(place[shared:]),
            split=protocol.split,
            files=[claim.file for claim in group],
            unmarked=[claim.file for claim in group if claim.file in unmarked],
            descriptions=[group[0].description] if group[0].description else general,
            track=group[0].track,
            fits=any(any(claim.subsets) for claim in group),
            strays=strays,
        )
        for place, group in zip(places, groups, strict=True)
    ]


def marked(files: Iterable[TextFile], protocol: EvaluationProtocol) -> dict[TextFile, list[str | None]]:
    """The files whose names mark them as predictions for the protocol's split, each with its subsets."""
    data = protocol.data
    found: dict[TextFile, list[str | None]] = {}
    for file in files:
        try:
            matches = match_by_name(data.task, PredictionFiles(found=[file]), protocol, [*data.parts], [])
            subsets = [subset for _, subset in matches]
        except SharedTaskError:
            subsets = [None]
        found |= {file: subsets} if subsets else {}
    return found


def _by_content(
    files: Sequence[TextFile], known: Mapping[TextFile, list[str | None]], protocol: EvaluationProtocol
) -> tuple[dict[TextFile, list[str | None]], list[TextFile]]:
    """Of files with names of the team's own: the predictions for subsets that `known` lacks, and the strays."""
    data, lacking = protocol.data, set(protocol.data.parts).difference(*known.values())
    runs = {file.path.parent for file in files if file.path.name == RECORD}
    loose = [file for file in files if not PAPERWORK.fullmatch(file.path.name) and file.path.parent not in runs]
    if known:
        loose = [file for file in loose if predicted_splits(data.task, [file.path]) in ([], [protocol.split])]
    if not lacking or len(loose) > MOST_UNNAMED_FILES:
        return {}, []
    fits = {file: _fitting(file, protocol) for file in loose}
    if not known and not any(map(any, fits.values())):
        return fits, []
    # One that is named after a subset was meant for it, so its fault is the team's to hear.
    meant = {
        file: {*own, *([] if any(own) else [subset_in_path(file.path, data.subsets)])} for file, own in fits.items()
    }
    kept = {file: own for file, own in fits.items() if meant[file] & lacking}
    return kept, [file for file in loose if meant[file] == {None}]


def _fitting(file: TextFile, protocol: EvaluationProtocol) -> list[str | None]:
    return [*subsets_fitting(file, protocol)] or [None]


def _claim(
    file: TextFile, subsets: list[str | None], descriptions: Sequence[TextFile], protocol: EvaluationProtocol
) -> _Claim:
    place, tracks = _place(file), protocol.data.task.rules.tracks
    above = [each for each in descriptions if place[: len(scope := _scope(each))] == scope]
    root = tuple(part for part in place[:-1] if part not in protocol.data.subsets)
    track = next((part for part in reversed(root[1:]) if part in tracks), None)
    return _Claim(file, subsets, root, max(above, key=lambda each: len(_scope(each)), default=None), track)


def _place(file: TextFile) -> Place:
    return tuple(map(without_archive_suffix, PurePosixPath(str(file)).parts))


def _scope(description: TextFile) -> Place:
    """What a description speaks for: its folder or, if it is `NAME.system.toml`, NAME beside it."""
    *folders, name = _place(description)
    return (*folders, stem) if (stem := name[: -len(DESCRIPTION) - 1]) else tuple(folders)


def _grouped(claims: Iterable[_Claim], key: Callable[[_Claim], Hashable]) -> list[list[_Claim]]:
    groups: dict[Hashable, list[_Claim]] = {}
    for claim in claims:
        groups.setdefault(key(claim), []).append(claim)
    return list(groups.values())


def _repeats(claims: Sequence[_Claim]) -> bool:
    subsets = [subset for claim in claims for subset in claim.subsets]
    return len(set(subsets)) < len(subsets)
