"""A page for each team, and the teacher's file of grades.

A page is made from one team's history alone. It shows no note of a run, since those can quote the gold.
"""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sharedtask.base.errors import UsageError, quote
from sharedtask.base.files import atomic
from sharedtask.contract.rules import Rules
from sharedtask.data.phases import counted, period_of, scores_are_hidden, time_text
from sharedtask.display.tables import Cell, Table
from sharedtask.organizing.admitting import History
from sharedtask.organizing.event import Event
from sharedtask.organizing.ledger import Submission, Team
from sharedtask.results.receipt import ranking_submission
from sharedtask.results.record import Run
from sharedtask.results.summaries import run_table, shown_score

Teams = Sequence[tuple[Team, History]]
_OWN_PAGE = b'<main class="feedback">'
_BOARD_HEADINGS = ["team", "phase", "split", "track", "subset"]
_GRADE_HEADINGS = [*_BOARD_HEADINGS, "submission", "received", "late", "submissions", "refused"]
_SELECTION = {
    "last": "Your last submission counts.",
    "best": "Your best submission counts.",
    "primary": "The last submission that you marked as primary counts, or else your last one.",
}


@dataclass(frozen=True)
class Standing:
    """A team's submission that counts on one board."""

    phase: str
    track: str
    subset: str
    """Empty where the average ranks."""
    run: Run


def standings(event: Event, history: History) -> list[Standing]:
    rules = event.rules
    boards: dict[tuple[str, str, str, str, str], list[Run]] = defaultdict(list)
    for submission, run in history:
        if run and run.receipt and not submission.refusal and not _is_outside(event, run):
            if run.ranked_per_subset:
                subsets = [subset for subset in run.subsets if subset not in run.contaminated]
            else:
                subsets = [""] if run.complete and not run.contaminated else []
            for subset in subsets:
                boards[run.receipt.phase, run.track, subset, run.dataset, run.split].append(run)
    found = []
    for (phase, track, subset, *_), runs in boards.items():
        select = rules.phases[phase].select if phase in rules.phases else "last"
        if run := ranking_submission(runs, select, _score_on(subset) if subset else None):
            found.append(Standing(phase, track, subset, run))
    return found


def _is_outside(event: Event, run: Run) -> bool:
    """Whether it is no entry to the event, as a dev file or a rehearsal is not."""
    return event.is_under_phases and not (run.receipt and run.receipt.phase)


def _score_on(subset: str) -> Callable[[Run], float | None]:
    return lambda run: run.subsets[subset].get(run.ranked_by)


def write_grades(path: Path, event: Event, teams: Teams) -> None:
    """A row for each submission that counts, hidden or not, and an empty one for a team that has none."""
    runs = [run for _, history in teams for _, run in history if run]
    infos = {name: info for run in runs for name, info in run.score_info.items()}
    names = sorted(infos, key=lambda name: name != event.rules.ranking.score)
    _refuse_overwriting(path, names)
    table = Table("Grades", [*_GRADE_HEADINGS, *names])
    for team, history in teams:
        refused = sum(bool(each.fault or each.refusal) for each, _ in history)
        counting = standings(event, history)
        for standing in counting:
            run = standing.run
            assert run.receipt
            scores = run.subsets[standing.subset] if standing.subset else run.overall
            board = [team.name, standing.phase, run.split, standing.track, standing.subset]
            receipt = [run.system.name, run.receipt.time.isoformat(timespec="seconds"), run.receipt.late]
            figures = [Cell(scores.get(name), digits=infos[name].decimals) for name in names]
            table.rows.append([*board, *receipt, _used(history, standing.phase), refused, *figures])
        if not counting:
            tally = {"team": team.name, "submissions": len(history) - refused, "refused": refused}
            table.rows.append([tally.get(heading) for heading in _GRADE_HEADINGS] + [None] * len(names))
    with atomic(path) as draft:
        draft.write_text(table.csv(), encoding="utf-8")


def _refuse_overwriting(path: Path, scores: Sequence[str]) -> None:
    """Only earlier grades are replaced, and not once a teacher has added a column to them."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    headings: list[str] = []
    if path.is_file():
        with path.open(encoding="utf-8-sig", errors="replace") as stream:
            headings = next(csv.reader([stream.readline(2**16)]))
    if headings[: len(_GRADE_HEADINGS)] != _GRADE_HEADINGS:
        raise UsageError(f"{path} exists, and is not from an earlier --grades.\nChoose another name.")
    if added := [name for name in headings[len(_GRADE_HEADINGS) :] if name not in scores]:
        raise UsageError(f"{path} has a column {quote(added[0])}, which would be lost.\nChoose another --grades.")


def _used(history: History, phase: str) -> int:
    """How many submissions count towards the phase's limit."""
    admitted = [
        each for each, run in history if run and run.receipt and run.receipt.phase == phase and not each.refusal
    ]
    first = {each.digest for each in admitted if not each.amends}
    return sum(not each.amends for each in admitted) + len({each.digest for each in admitted} - first)


def write_feedback(folder: Path, event: Event, teams: Teams) -> None:
    """A page that has not changed is left alone, so its time tells whom to write to."""
    from sharedtask.display.pages import render

    for team, history in teams:
        path = folder / f"{team.name}.html"
        page = render("feedback.html", **_page(event, team, history)).encode()
        before = path.read_bytes() if path.is_file() else None
        if before is not None and _OWN_PAGE not in before:
            raise UsageError(f"{path} exists, and is not from an earlier --feedback.\nChoose another folder.")
        if page != before:
            with atomic(path) as draft:
                draft.write_bytes(page)


def _page(event: Event, team: Team, history: History) -> dict[str, object]:
    rules = event.rules
    counting = standings(event, history)
    label = next((run.score_info[run.ranked_by].label for _, run in history if run), "Score")
    table = Table("", ["No.", "Received", "Submission", "Phase", "Track", "Status", label, "Digest"])
    refusals, scores = [], []
    for number, (submission, run) in reversed(list(enumerate(history, 1))):
        name = team.full_name(submission)
        receipt = run.receipt if run else None
        phase = receipt.phase if receipt else ""
        is_hidden = _is_hidden(event, run)
        own = [standing for standing in counting if standing.run is run]
        if is_hidden and phase in rules.phases and rules.phases[phase].select == "best":
            own = []  # which one is the best tells something of the scores
        score = None
        if reason := submission.fault_for_team or submission.refusal:
            refusals.append(
                (f"No. {number}, {name}", (reason[0].upper() + reason[1:]) if submission.refusal else reason)
            )
        elif run and not is_hidden:
            score = Cell(
                shown_score(run.overall, run.ranked_by), bool(own), digits=run.score_info[run.ranked_by].decimals
            )
            details = run_table(run)
            details.title = f"No. {number}, {name}"
            scores.append((details, bool(own)))
        received = time_text(datetime.fromisoformat(team.received(submission)))
        status = _status(event, submission, run, own)
        row = [number, received, name, phase, run and run.track, status, score, submission.digest[:12]]
        table.rows.append(row)
    if refusals:
        table.captions.append("A refused file costs no submission.")
    phases = {run.receipt.phase for _, run in history if run and run.receipt}
    if event.is_under_phases:
        phases.discard("")
    return {
        "title": rules.title or rules.name,
        "team": team.name,
        "phases": [_about_phase(rules, name, history) for name in rules.phases if name in phases or not phases],
        "history": table,
        "refusals": refusals,
        "left_out": team.deliveries[-1].notes,
        "scores": scores,
    }


def _is_hidden(event: Event, run: Run | None) -> bool:
    """A run that is in no phase, such as a rehearsal, is hidden with any phase on its split."""
    rules = event.rules
    if run is None or run.receipt is None:
        return False
    if run.split == "test" and _is_outside(event, run):
        return True  # no limit holds for it, so its scores would let a team probe the test set
    if run.receipt.phase in rules.phases:
        return scores_are_hidden(rules, run.receipt.phase)
    return any(scores_are_hidden(rules, name) for name, phase in rules.phases.items() if phase.split == run.split)


def _status(event: Event, submission: Submission, run: Run | None, counts_on: Sequence[Standing]) -> str:
    if run is None or run.receipt is None or submission.refusal:
        return "refused"
    if run.withdrawn:
        return "withdrawn"
    if _is_outside(event, run):
        return f"does not count: {run.split} predictions, in no phase"
    words = ["accepted"]
    if counts_on:
        subsets = [standing.subset for standing in counts_on if standing.subset]
        words = [f"counts for {', '.join(subsets)}" if 0 < len(subsets) < len(run.subsets) else "counts"]
    if not run.complete and not run.ranked_per_subset:
        words.append("incomplete")
    if run.receipt.primary:
        words.append("primary")
    if run.receipt.late:
        words.append("late")
    return ", ".join(words)


def _about_phase(rules: Rules, name: str, history: History) -> str:
    phase, period = rules.phases[name], period_of(rules, name)
    sentences = []
    if period.end:
        verb = "ended" if period.is_late(datetime.now(UTC)) else "ends"
        sentences.append(f"It {verb} at {time_text(period.end)}.")
    sentences.append(_SELECTION[phase.select])
    if phase.max_submissions:
        sentences.append(f"You have used {_used(history, name)} of {counted(phase.max_submissions)}.")
    if scores_are_hidden(rules, name):
        sentences.append("Scores are hidden until it ends.")
    return f"{phase.title or f'The {name} phase'}. {' '.join(sentences)}"
