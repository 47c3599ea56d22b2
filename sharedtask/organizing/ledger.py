"""The ledger: what each team handed in and when, and what became of it.

events/<task>/teams/<team>.json    a team's record, replaced in one step, and changed only under the lock beside it
events/<task>/files/<digest>       each file as it was received, so that replacing it in the inbox loses nothing
"""

from __future__ import annotations

import hashlib
import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock
from msgspec import Struct

from sharedtask.base.files import atomic, home, read_json, write_json, writing
from sharedtask.base.names import is_mark, slug
from sharedtask.text.columns import digest_of

LEDGER_FORMAT = 1
LONGEST_NAME = 74
"""Leaves room for the number that tells two teams of one name apart."""


class Delivery(Struct, kw_only=True):
    """An entry of an inbox, as it was at one time."""

    inbox: str
    entry: str
    seen: str
    listed: str = ""
    """The time that a form or a platform gives for it, which goes before `seen`."""
    stamp: str
    """Of the files' names, sizes and times: while it is the same, they need not be read."""
    files: dict[str, str]
    """The digest of each, by its path in the inbox."""
    fault: str = ""
    """Why its files could not be taken."""
    read_under: str = ""
    """The digest of the options and data under which it was last read."""
    sets: dict[str, str] = {}
    """The result sets in it, new or not: the `digest` of each, by its `key`."""
    notes: list[str] = []
    """On the files that belong to no set."""

    @property
    def received(self) -> str:
        return self.listed or self.seen


class Submission(Struct, kw_only=True):
    """A result set, noted with the delivery that first held it."""

    delivery: int
    name: str
    digest: str
    """Of its prediction files, with their paths."""
    key: str
    """Of those and its description."""
    amends: bool = False
    """Only its description is new."""
    primary: bool = False
    given_phase: str | None = None
    """The organizer's choice, which is empty for none. Without one, the time and the data tell."""
    run: str = ""
    """Its folder in the home, if it could be scored."""
    fault: str = ""
    """Why it could not. This can tell something about the gold."""
    fault_for_team: str = ""
    refusal: str = ""
    """Why the phase does not take it."""
    reported: str = ""
    """The digest of the verdict that `score-all` last gave."""


class Team(Struct, kw_only=True):
    format: int = LEDGER_FORMAT
    spelling: str
    """Its name as the inbox has it."""
    name: str
    deliveries: list[Delivery] = []
    submissions: list[Submission] = []

    def received(self, submission: Submission) -> str:
        """A list of receipts can name a set that was first seen as a part of the team's folder."""
        own = self.deliveries[submission.delivery]
        others = [each for each in self.deliveries if each.entry != own.entry and submission.key in each.sets]
        return own.listed or next((each.listed for each in others if each.listed), own.seen)

    def history(self) -> list[Submission]:
        """Oldest first. Of sets that came together the primary one is first, and so the last to be over a limit."""
        return sorted(self.submissions, key=lambda each: (self.received(each), not each.primary, each.name))

    def full_name(self, submission: Submission) -> str:
        return plain_name(f"{self.name}/{submission.name}")


@dataclass(frozen=True)
class Ledger:
    folder: Path
    is_trial: bool = False
    """A copy that is thrown away."""

    @classmethod
    def of(cls, task: str) -> Ledger:
        return cls(home() / "events" / task)

    def trial(self, scratch: Path) -> Ledger:
        copy = Ledger(scratch, is_trial=True)
        for team in self.teams():
            copy.save(team)
        return copy

    def teams(self) -> list[Team]:
        teams = [read_json(path, Team, LEDGER_FORMAT) for path in (self.folder / "teams").glob("[!.]*.json")]
        return sorted(teams, key=lambda team: team.name)

    def team(self, spelling: str) -> Team:
        return read_json(self._path(spelling), Team, LEDGER_FORMAT)

    def save(self, team: Team) -> None:
        write_json(self._path(team.spelling), team)

    def lock(self, spelling: str | None = None) -> BaseFileLock:
        """On one team's record or, without a team, on noting deliveries. A process that dies lets go of it."""
        with writing(self.folder):
            (self.folder / "teams").mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "noting.lock" if spelling is None else self._path(spelling).with_suffix(".lock"))

    def keep(self, path: Path) -> str:
        """Store a copy of a file, and return its digest."""
        digest = digest_of_file(path)
        if not self.kept(digest).exists():
            with path.open("rb") as source, atomic(self.kept(digest)) as draft:
                with draft.open("wb") as target:
                    shutil.copyfileobj(source, target)
                if digest_of_file(draft) != digest:
                    raise StillChanging
        return digest

    def kept(self, digest: str) -> Path:
        return self.folder / "files" / digest

    def _path(self, spelling: str) -> Path:
        return self.folder / "teams" / f"{slug(spelling)}-{digest_of(spelling)[:8]}.json"


class StillChanging(Exception):
    """A file was written to while it was being copied."""


def digest_of_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


def plain_name(wanted: str) -> str:
    """What a run can be logged under, however the team spelled its folder."""
    name = re.sub(r"[^\w. /-]|[./]{2,}", lambda match: match[0] if is_mark(match[0][0]) else " ", wanted)
    return " ".join(name.split())[:LONGEST_NAME].strip("_. /-") or "team"


def free_name(spelling: str, taken: Collection[str]) -> str:
    """A team's name also names its page, so it has no slash and differs from the others by more than case."""
    name = free = plain_name(spelling.replace("/", " "))
    number = 1
    while free.casefold() in {other.casefold() for other in taken}:
        number += 1
        free = f"{name} {number}"
    return free
