"""Noting in the ledger what is new in the inbox. It comes before any scoring, so that times are those of arrival."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from sharedtask.data.archives import Allowance, is_litter
from sharedtask.organizing.inbox import Entry
from sharedtask.organizing.ledger import Delivery, Ledger, StillChanging, Team, free_name
from sharedtask.text.columns import digest_of

Present = dict[str, list[int]]
"""The deliveries that the inbox holds now, by each team's spelling."""


def receive(ledger: Ledger, inbox: str, folder: Path, entries: Sequence[Entry]) -> Present:
    """`inbox` is the path that the organizer gave, and `folder` where its entries lie."""
    present: Present = {}
    with ledger.lock():
        teams = {team.spelling: team for team in ledger.teams()}
        # All are looked at first: writing a team's record may have to wait for another command.
        arrivals = [(entry, _arrival(ledger, teams.get(entry.team), inbox, folder, entry)) for entry in entries]
        for entry, delivery in arrivals:
            if delivery is None:
                continue
            with ledger.lock(entry.team):
                if entry.team in teams:
                    team = ledger.team(entry.team)
                else:
                    name = free_name(entry.team, [other.name for other in teams.values()])
                    team = teams[entry.team] = Team(spelling=entry.team, name=name)
                before = repr(team.deliveries)
                number = _enter(team, delivery)
                _take_time(team, number, entry.times)
                if repr(team.deliveries) != before:
                    ledger.save(team)
            present.setdefault(entry.team, []).append(number)
    return present


def _as_text(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds")


def _arrival(ledger: Ledger, team: Team | None, inbox: str, folder: Path, entry: Entry) -> Delivery | None:
    """The entry as it is now. One that is still being written is left for the next time."""
    files: dict[str, str] = {}
    stamp = fault = ""
    try:
        without = set(map(str, entry.without))
        found = dict(pair for path in entry.paths for pair in _walk(str(path), without))
        if entry.without and not found:
            return None
        names = {path: _name_in(folder, path) for path in found}
        stamp = digest_of(repr([(names[path], s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in found.items()]))
        same = [each for each in (team.deliveries if team else ()) if (each.inbox, each.entry) == (inbox, entry.name)]
        if same and same[-1].stamp == stamp and not ledger.is_trial:
            return same[-1]
        limits = Allowance()
        # Unzipping by hand keeps links, and one could lead to the gold or to another team's files.
        if links := [path for path, status in found.items() if stat.S_ISLNK(status.st_mode)]:
            fault = f"{names[links[0]]} is a link.\nHand in the files themselves."
        elif len(found) > limits.files or sum(status.st_size for status in found.values()) > limits.size:
            fault = f"{entry.name} holds more than the limit on size or on files.\nLeave out what is not needed."
        else:
            files = {names[path]: ledger.keep(Path(path)) for path in found}
    except (StillChanging, FileNotFoundError):
        return None
    except OSError as error:
        stamp = ""
        fault = f"cannot read {entry.name}: {error.strerror or error}.\nHand it in again, readable for the organizer."
    seen = _as_text(entry.dated or datetime.now(UTC))
    return Delivery(inbox=inbox, entry=entry.name, seen=seen, stamp=stamp, files=files, fault=fault)


def _walk(path: str, without: set[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Regular files and links. It works on strings, since every repeat of `score-all` passes all files."""
    waiting = [path]
    while waiting:
        if (path := waiting.pop()) in without:
            continue
        status = os.lstat(path)
        if stat.S_ISDIR(status.st_mode):
            with os.scandir(path) as inside:
                waiting += sorted((each.path for each in inside if not is_litter(Path(each.name))), reverse=True)
        elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            yield path, status


def _name_in(folder: Path, path: str) -> str:
    return path.removeprefix(f"{folder}{os.sep}").replace(os.sep, "/").encode(errors="replace").decode()


def _enter(team: Team, delivery: Delivery) -> int:
    """The delivery's number. An inbox that was moved, copied or downloaded again holds nothing new."""
    same_entry = [number for number, each in enumerate(team.deliveries) if each.entry == delivery.entry]
    same_inbox = [number for number in same_entry if team.deliveries[number].inbox == delivery.inbox]
    for number in same_inbox[-1:] or reversed(same_entry):
        known = team.deliveries[number]
        if (known.files, known.fault) == (delivery.files, delivery.fault):
            known.stamp = delivery.stamp
            known.inbox = delivery.inbox
            return number
    team.deliveries.append(delivery)
    return len(team.deliveries) - 1


def _take_time(team: Team, number: int, times: Sequence[datetime]) -> None:
    """The latest that is listed. A row that dated the entry's earlier content cannot date what replaced it."""
    delivery = team.deliveries[number]
    rows = [_as_text(time) for time in times]
    floor = ""
    for earlier in team.deliveries[:number]:
        if earlier.entry == delivery.entry:
            # The list may come only after the entry was replaced.
            earlier.listed = earlier.listed or max((row for row in rows if floor < row <= earlier.seen), default="")
            floor = max(floor, earlier.received)
    listed = [row for row in rows if row > floor]
    if listed and delivery.listed not in listed:
        delivery.listed = max(listed)
