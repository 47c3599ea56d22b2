"""The inbox: a file, folder or archive for each team. Whose each entry is, and what the organizer's lists say of it."""

from __future__ import annotations

import logging
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sharedtask.base.errors import InputError
from sharedtask.contract.rules import SPLITS, Rules
from sharedtask.data.archives import Allowance, is_archive, is_litter, unpack, without_archive_suffix
from sharedtask.data.phases import period_of
from sharedtask.data.store import Data
from sharedtask.organizing.receipt_lists import Row
from sharedtask.scoring.description import DESCRIPTION, beside, is_description
from sharedtask.scoring.prediction_files import PAPERWORK
from sharedtask.text.text_file import TextFile

log = logging.getLogger("sharedtask")

_ENDINGS = ("txt", "json", "jsonl", "out", "tsv", "csv", "conll", "pred")
# The names under which WMT publishes outputs, and Moodle downloads assignments.
_TEAM_IN_NAME = re.compile(r".+\.hyp\.(.+)\.[a-z]{2,3}|(.+?)_\d+_assignsubmission_file(?:_.*)?")
_TEAMS_README = re.compile(r".+[._ -]readme(\.txt)?", re.IGNORECASE)
# Codabench leaves out the hour. Browsers and archivers replace the colon.
_CODABENCH = re.compile(r"(?P<id>\d{1,10})_(?P<team>.+?)_PhaseId\d+_(?P<day>\d{4}-\d\d-\d\d).\d\d-\d\d_.*")


@dataclass
class Entry:
    """What a team has in the inbox, or the part of that which a list of receipts names."""

    name: str
    team: str
    paths: list[Path]
    times: list[datetime] = field(default_factory=list)
    """Those that the organizer's list gives."""
    dated: datetime | None = None
    """In place of the time at which it is first seen."""
    without: set[Path] = field(default_factory=set)
    """What lies within its paths, and is an entry of its own."""


@contextmanager
def opened(path: Path, data: Data) -> Iterator[Path]:
    """An archive of all submissions is unpacked one level only, so that a damaged one inside is that team's fault."""
    if path.is_dir():
        yield path
        return
    if not path.exists():
        raise InputError(f"{path} does not exist.\nName the inbox, a folder or an archive.")
    if not is_archive(path):
        raise InputError(f"{path} is not a folder or an archive.\nFor one submission, use `sharedtask score`.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        unpack(TextFile(path), folder, Allowance())
        # Step into folders that only wrap the teams' entries.
        while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir():
            is_a_team = any(inner.name in data.subsets for inner in inside[0].iterdir())
            if is_a_team or _TEAM_IN_NAME.fullmatch(inside[0].name):
                break
            folder = inside[0]
        yield folder


def entries_in(folder: Path, data: Data, rows: Sequence[Row], own: Sequence[Path]) -> list[Entry]:
    """`own` are the organizer's files and data, which may lie in the inbox too."""
    skipped = [path.resolve() for path in own]
    paths = [
        path
        for path in sorted(folder.iterdir())
        if not is_litter(Path(path.name)) and not _is_paperwork(path)
        if path.is_symlink() or not any(each.is_relative_to(path.resolve()) for each in skipped)
    ]
    # Only if every name is Codabench's: among others, a team could choose its own date by such a name.
    matches = [match for path in paths if (match := _CODABENCH.fullmatch(path.name))]
    if paths and len(matches) == len(paths):
        return [_from_codabench(folder, match, rows, data.task.rules) for match in matches]
    if len(matches) > len(paths) / 2:
        stray = next(path for path in paths if not _CODABENCH.fullmatch(path.name))
        raise InputError(f"{stray.name} lies among a download from Codabench.\nMove it to an inbox of its own.")
    teams: dict[str, Entry] = {}
    for path in paths:
        team = _team_of(path, data)
        teams.setdefault(team, Entry(team, team, [])).paths.append(path)
    if sum(name in (*data.subsets, *data.task.rules.groups) for name in teams) > len(teams) / 2:
        raise InputError(f"{folder} is one submission, with a file or folder per subset.\nUse `sharedtask score`.")
    return _with_receipts(folder, teams, rows, data) if rows else list(teams.values())


def _is_paperwork(path: Path) -> bool:
    """A README, be it the inbox's or a team's, as `a.README.txt` is."""
    return path.is_file() and bool(PAPERWORK.fullmatch(path.name) or _TEAMS_README.fullmatch(path.name))


def _team_of(path: Path, data: Data) -> str:
    """`a/`, `a.zip`, `a.en.norm.pred` and `a.system.toml` are all those of a."""
    name = path.name if path.is_dir() else without_archive_suffix(path.name)
    if match := _TEAM_IN_NAME.fullmatch(name):
        name = match[1] or match[2]
    elif is_description(path):
        name = name[: -len(DESCRIPTION) - 1] or name
    elif path.is_file() and not is_archive(path):
        endings = {word for own in data.task.prediction_names("test") for word in own.split(".")}
        endings |= {*SPLITS, *data.subsets, *_ENDINGS}
        while (parts := name.rpartition("."))[0] and parts[2].lower() in endings:
            name = parts[0]
    return name.encode(errors="replace").decode()


def _with_receipts(folder: Path, teams: dict[str, Entry], rows: Sequence[Row], data: Data) -> list[Entry]:
    """A row names a file or folder in the inbox, or in its team's folder. Otherwise it is for all that its team has."""
    named: dict[Path, Entry] = {}
    unmatched = []
    for row in rows:
        places = [Path(row.file), Path(row.team, row.file)] if row.file else []
        inside = [folder / place for place in places if place.parts and not (place.anchor or ".." in place.parts)]
        if path := next(filter(_exists, inside), None):
            relative = path.relative_to(folder)
            team = row.team or _team_of(folder / relative.parts[0], data)
            paths = [path, *filter(_exists, [beside(path)])]
            is_whole = team in teams and set(teams[team].paths) == set(paths)
            entry = teams[team] if is_whole else named.setdefault(path, Entry(relative.as_posix(), team, paths))
            entry.times.append(row.time)
        elif (row.team or row.file) in teams:
            teams[row.team or row.file].times.append(row.time)
        else:
            unmatched.append(row)
    if unmatched:
        listed = ", ".join(f"{row.team or row.file} (line {row.line})" for row in unmatched[:10])
        log.warning("the inbox has nothing for %d of the receipts: %s.", len(unmatched), listed)
    entries = [*named.values(), *teams.values()]
    taken = {path for entry in named.values() for path in entry.paths}
    for entry in named.values():
        entry.without = taken - set(entry.paths)
    for entry in teams.values():
        entry.without = taken
    return entries


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except (OSError, ValueError):  # a cell can hold any text
        return False


def _from_codabench(folder: Path, name: re.Match[str], rows: Sequence[Row], rules: Rules) -> Entry:
    times = [row.time for row in rows if row.id == name["id"]]
    try:
        day = datetime.fromisoformat(name["day"]).replace(tzinfo=UTC)
    except ValueError:
        raise InputError(f"{name.string} has no date in its name.\nKeep the names that Codabench gives.") from None
    starts = [period_of(rules, phase).start for phase in rules.phases]
    if not times and any(start and day < start < day + timedelta(days=1) for start in starts):
        raise InputError(
            f"a phase starts during {name['day']}, and {name.string} does not tell its hour.\n"
            "Give Codabench's CSV file of the submissions with --receipts."
        )
    # The ids rise with time, so they put one day's submissions in order.
    dated = day + timedelta(microseconds=int(name["id"]))
    return Entry(f"codabench {name['id']}", name["team"], [folder / name.string], times, dated)
