"""Working through the teams. Each process takes those that no other holds, be it a helper or another command."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from filelock import Timeout

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.processes import ProcessGroup
from sharedtask.organizing.admitting import History, admit
from sharedtask.organizing.event import Event
from sharedtask.organizing.judging import Judge
from sharedtask.organizing.ledger import Ledger, Team
from sharedtask.organizing.receiving import Present
from sharedtask.results.observer import Observer
from sharedtask.results.run_folder import pending_marker
from sharedtask.tracking.syncing import log_or_defer

BYTES_PER_HELPER = 2**23
"""A helper takes seconds to start, which less work than this does not repay."""
MOST_HELPERS = 3
"""They all write to one MLflow store."""


@dataclass
class Work:
    event: Event
    ledger: Ledger
    present: Present
    _can_log: bool = field(default=True, init=False)

    def all_teams(self, observer: Observer) -> list[tuple[Team, History]]:
        teams = self.ledger.teams()
        observer.started("Scoring", len(teams))
        done = {}
        with self._helpers(teams):
            for team in teams:
                with suppress(Timeout):
                    done[team.spelling] = self.one_team(team.spelling, wait=False)
                observer.finished(team.name)
            # Whoever held these has done them, or has died and left the rest.
            return [done.get(team.spelling) or self.one_team(team.spelling, wait=True) for team in teams]

    def one_team(self, spelling: str, *, wait: bool) -> tuple[Team, History]:
        with self.ledger.lock(spelling).acquire(blocking=wait):
            team = self.ledger.team(spelling)
            present = self.present.get(spelling, [])
            judge = Judge(self.event, self.ledger, team, present)
            judge.read_what_is_due()
            before = repr(team.submissions)
            history = admit(self.event, team, present, judge.made if self.ledger.is_trial else None)
            if repr(team.submissions) != before:
                self.ledger.save(team)
            for _, run in history:
                if run and self._can_log and not self.ledger.is_trial and pending_marker(run.id).exists():
                    log_or_defer(run)
                    self._can_log = not pending_marker(run.id).exists()  # a dead server is waited for only once
        return team, history

    @contextmanager
    def _helpers(self, teams: Sequence[Team]) -> Iterator[None]:
        unread = [each for team in teams for each in team.deliveries if not each.read_under]
        size = sum(self.ledger.kept(digest).stat().st_size for each in unread for digest in each.files.values())
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        count = min(size // BYTES_PER_HELPER, cores - 1, len(teams) - 1, MOST_HELPERS)
        if self.event.request.again or self.ledger.is_trial:
            count = 0  # nothing marks a team as done then, so every process would read it
        with ExitStack() as stack:
            for _ in range(count):
                command = [sys.executable, "-P", "-m", __name__]
                helper = ProcessGroup(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
                stack.callback(helper.close)
                with suppress(OSError), helper.process.stdin as orders:
                    pickle.dump((self.event.portable_request(), self.ledger, self.present), orders)
            yield


def _help() -> None:
    """Start from the other end. Whatever goes wrong here, the command meets and reports itself."""
    request, ledger, present = pickle.load(sys.stdin.buffer)
    with suppress(SharedTaskError, OSError):
        work = Work(Event(request), ledger, present)
        for team in reversed(ledger.teams()):
            with suppress(Timeout):
                work.one_team(team.spelling, wait=False)


if __name__ == "__main__":
    _help()
