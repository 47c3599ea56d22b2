"""Applying the phases' rules to a team's scored submissions, and logging those that are admitted.

The outcome follows from the ledger and `task.toml` alone, so a new deadline or a corrected time takes effect at once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from sharedtask.base.files import home
from sharedtask.contract.rules import Rules
from sharedtask.data.phases import counted, period_of, time_text
from sharedtask.organizing.event import Event
from sharedtask.organizing.judging import stored_run
from sharedtask.organizing.ledger import Submission, Team
from sharedtask.results.receipt import Receipt
from sharedtask.results.record import Run
from sharedtask.results.run_folder import RunFolder, pending_marker
from sharedtask.tracking.syncing import mark_pending

History = list[tuple[Submission, Run | None]]
"""A team's submissions, oldest first, each with its run if it could be scored."""


def admit(event: Event, team: Team, present: Collection[int], trial_runs: Collection[str] | None) -> History:
    """Give each submission its `refusal`, and each run its receipt. Those that MLflow lacks are marked.

    A trial marks none, and changes no folder but those of the runs that it made.
    """
    in_inbox = {key for number in present for key in team.deliveries[number].sets}
    admitted: dict[str, list[Submission]] = defaultdict(list)
    history: History = []
    for submission in team.history():
        run = stored_run(submission)
        history.append((submission, run))
        if run is None or run.receipt is None:
            continue
        if submission.key in in_inbox and (submission.refusal or not run.receipt.phase):
            submission.given_phase = event.given_phase
        received = datetime.fromisoformat(team.received(submission))
        phase = event.phase_of(run, received) if submission.given_phase is None else submission.given_phase
        same_files = [each for each in admitted[phase] if each.digest == submission.digest]
        is_free = submission.amends and bool(same_files)
        submission.refusal = _refusal(event.rules, phase, run, received, [] if is_free else admitted[phase])
        if not (submission.refusal or is_free):
            admitted[phase].append(submission)

        withdrawn_by_hand = run.withdrawn and not run.receipt.barred
        receipt = Receipt(
            team=team.name,
            name=submission.name,
            phase=phase,
            received=team.received(submission),
            files_received=team.received(same_files[-1]) if is_free else "",
            digest=submission.digest,
            primary=submission.primary,
            late=period_of(event.rules, phase).is_late(received),
            barred=bool(submission.refusal) and not withdrawn_by_hand,
        )
        has_changed = receipt != run.receipt
        run.receipt = receipt
        run.withdrawn = withdrawn_by_hand or receipt.barred
        folder = RunFolder(home() / submission.run)
        if trial_runs is None:
            is_for_mlflow = has_changed if run.run_id else not submission.refusal
            if is_for_mlflow:
                mark_pending(run.id, folder)
            elif not run.run_id:
                pending_marker(run.id).unlink(missing_ok=True)
        if has_changed and (trial_runs is None or run.id in trial_runs):
            with folder.locked():
                folder.save(run)
    return history


def _refusal(rules: Rules, name: str, run: Run, received: datetime, admitted: Sequence[Submission]) -> str:
    phase = rules.phases.get(name)
    if phase is None:
        return ""
    period = period_of(rules, name)
    came = f"it came at {time_text(received)}"
    if period.start and period.is_early(received):
        return f"{came}, before the {name} phase starts at {time_text(period.start)}.\nHand in a new file after that."
    if period.end and period.is_late(received) and phase.late == "refuse":
        return f"{came}, and is late: the {name} phase ended at {time_text(period.end)}."
    if phase.max_submissions is None:
        return ""
    if len(admitted) >= phase.max_submissions:
        return f"it is over the limit: the {name} phase allows {counted(phase.max_submissions)}."
    if not run.complete and not run.ranked_per_subset:  # it could not rank, and must not use up a submission
        lacking = ", ".join(subset for subset in run.dataset_subsets if subset not in run.subsets)
        return f"it has no predictions for {lacking}, and the {name} phase needs every subset.\nAdd them."
    return ""
