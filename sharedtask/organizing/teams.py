"""`score-all`: scoring what is new in the inbox. A bad submission gets its own message and stops no other."""

from __future__ import annotations

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from sharedtask.base.errors import InputError, UsageError
from sharedtask.base.keywords import command_taking
from sharedtask.organizing.admitting import History
from sharedtask.organizing.event import Event, ScoreAllRequest
from sharedtask.organizing.feedback import write_feedback, write_grades
from sharedtask.organizing.inbox import entries_in, opened
from sharedtask.organizing.ledger import Ledger, Team
from sharedtask.organizing.receipt_lists import read_receipts
from sharedtask.organizing.receiving import Present, receive
from sharedtask.organizing.working import Work
from sharedtask.results.observer import Observer
from sharedtask.results.record import Run
from sharedtask.text.columns import digest_of
from sharedtask.text.text_file import TextFile


@dataclass(frozen=True)
class Verdict:
    """One submission: its run, or why it was refused."""

    name: str
    run: Run | None = None
    error: str = ""
    notes: list[str] = field(default_factory=list)
    team: str = ""
    received: str = ""
    is_new: bool = True
    """No earlier `score_all` has given this verdict."""


@command_taking(ScoreAllRequest)
def score_all(request: ScoreAllRequest) -> list[Verdict]:
    """Score and log what is new in a folder, or an archive, with one file, folder or archive for each team.

    There is a verdict for all that it holds. `track` is that of the submissions that declare none. With `log=False` it
    is a trial: everything is scored anew, and the ledger stays as it is.
    """
    event = Event(request if request.log else replace(request, again=True))
    _check_outputs(event)
    with _ledger(event) as ledger:
        present = _receive(event, ledger)
        teams = Work(event, ledger, present).all_teams(request.observer or Observer())
        if request.feedback is not None:
            write_feedback(Path(request.feedback), event, teams)
        if request.grades is not None:
            write_grades(Path(request.grades), event, teams)
        verdicts: list[Verdict] = []
        for team, history in teams:
            verdicts += _verdicts(event, ledger, team, history, present.get(team.spelling, []))
    return verdicts


def _check_outputs(event: Event) -> None:
    request = event.request
    inputs = [Path(request.submissions), *(data.folder for data in event.all_data)]
    for flag, given in (("--feedback", request.feedback), ("--grades", request.grades)):
        if given is None:
            continue
        if inside := [path for path in inputs if Path(given).resolve().is_relative_to(path.resolve())]:
            raise UsageError(f"{given} lies in {inside[0]}, where it would be taken for input.\nChoose another {flag}.")
    if request.feedback is not None and Path(request.feedback).is_file():
        raise UsageError(f"{request.feedback} is a file.\nGive --feedback a folder.")
    if request.grades and request.receipts and Path(request.grades).resolve() == Path(request.receipts).resolve():
        raise UsageError(f"writing {request.grades} would overwrite the receipts.\nChoose another --grades.")
    if request.timezone and not request.receipts:
        raise UsageError("--timezone is that of --receipts.\nGive both, or neither.")


@contextmanager
def _ledger(event: Event) -> Iterator[Ledger]:
    ledger = Ledger.of(event.task.name)
    if event.request.log:
        yield ledger
    else:
        with tempfile.TemporaryDirectory() as scratch:
            yield ledger.trial(Path(scratch))


def _receive(event: Event, ledger: Ledger) -> Present:
    request = event.request
    inbox = Path(request.submissions).absolute()
    lists = [] if request.receipts is None else [Path(request.receipts)]
    rows = [row for path in lists for row in read_receipts(TextFile(path, request.encoding), request.timezone)]
    with opened(inbox, event.all_data[0]) as folder:
        entries = entries_in(folder, event.all_data[0], rows, [*lists, *(data.folder for data in event.all_data)])
        # A live event's inbox is empty at first.
        if not entries and not any(phase.start or phase.end for phase in event.rules.phases.values()):
            raise InputError(f"{inbox} holds no submissions.\nGive it one file, folder or archive for each team.")
        return receive(ledger, str(inbox.resolve()), folder, entries)


def _verdicts(event: Event, ledger: Ledger, team: Team, history: History, present: Collection[int]) -> list[Verdict]:
    """On what the inbox holds, and on whatever else has a new outcome. The ledger notes that they were given."""
    in_inbox = {key for number in present for key in team.deliveries[number].sets}
    latest = {each.key: each for each in team.submissions}
    verdicts = []
    given = {}
    for submission, run in history:
        error = submission.fault or submission.refusal
        outcome = digest_of(error, repr(run and (run.id, run.receipt and (run.receipt.phase, run.receipt.late))))
        is_here = submission.key in in_inbox and latest[submission.key] is submission
        is_new = outcome != submission.reported or (is_here and event.request.again)
        if not (is_here or is_new):
            continue
        notes = []
        if run and not error:
            notes += run.notes
            if event.rules.phases and run.receipt and not run.receipt.phase and not event.request.rehearsal:
                effect = "it does not count" if event.is_under_phases else "no phase's rules apply"
                notes.append(f"No phase takes {run.split} predictions for {run.dataset}, so {effect}.")
        if event.request.receipts and team.received(submission) == team.deliveries[submission.delivery].seen:
            notes.append("The receipts have no row for it, so its time is when it was first seen.")
        name = team.full_name(submission)
        verdicts.append(
            Verdict(name, None if error else run, error, notes, team.name, team.received(submission), is_new)
        )
        if is_new:
            given[submission.delivery, submission.key] = outcome
    if given:
        with ledger.lock(team.spelling):
            stored = ledger.team(team.spelling)
            for submission in stored.submissions:
                submission.reported = given.get((submission.delivery, submission.key), submission.reported)
            ledger.save(stored)
    return verdicts
