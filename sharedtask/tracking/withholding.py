"""What MLflow does not get of a run, since whoever reads the store could recover withheld gold from it."""

from __future__ import annotations

import msgspec

from sharedtask.contract.task import Task
from sharedtask.results.record import Run
from sharedtask.results.run_folder import COUNTS

PREDICTIONS = "predictions"
_NOTES_STAY = "Its notes can quote gold, so they are in the run folder alone."


def gold_may_be_withheld(run: Run, task: Task | None) -> bool:
    """A test split, or what one of the task's phases is scored on. Without the task, that cannot be ruled out."""
    if run.gold_is_secret or task is None:
        return True
    for phase in task.rules.phases.values():
        for subset, result in run.results.items():
            if (pin := phase.inputs.get(subset)) and result.inputs_digest.startswith(pin):
                return True
            is_other_text = bool(pin) and run.dataset != task.rules.dataset_of(phase)
            # Folds and held-out parts have another protocol, and their gold is the training set's.
            if result.protocol == phase.split and not (run.sample or is_other_text):
                return True
    return False


def withheld_artifacts(run: Run, task: Task | None) -> list[str]:
    """Counts tell which predictions are right. Predictions stay too if they are another team's, or may be the gold."""
    if not gold_may_be_withheld(run, task):
        return []
    is_handed_in = run.train_on is None
    if is_handed_in or run.contaminated or _is_flawless_somewhere(run):
        return [COUNTS, PREDICTIONS]
    return [COUNTS]


def shared_record(run: Run, task: Task | None) -> Run:
    """The record from which everything in MLflow is made."""
    record = run.shareable()
    if record.notes and record.subsets and gold_may_be_withheld(run, task):
        return msgspec.structs.replace(record, notes=[_NOTES_STAY])
    return record


def _is_flawless_somewhere(run: Run) -> bool:
    best = (0,) if run.subsets and run.score_info[run.ranked_by].lower_is_better else (1, 100)
    scores = (scores.get(run.ranked_by) for scores in run.subsets.values())
    return any(score is not None and round(score, 9) in best for score in scores)
