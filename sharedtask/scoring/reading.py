"""Reading one file as the predictions for one subset."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from sharedtask.base.errors import InputError
from sharedtask.contract.task import Task, one_per_input
from sharedtask.data.protocol import Evaluation
from sharedtask.results.record import Run
from sharedtask.results.scores import blank_result, score_subset
from sharedtask.scoring.prediction_files import PredictionFiles
from sharedtask.text.text_file import TextFile


@dataclass(frozen=True)
class Checked:
    """One subset's predictions, which fit its inputs."""

    evaluation: Evaluation
    file: TextFile
    predictions: Any
    origin: Run | None = field(default=None, repr=False)
    """The run in whose folder the file lies, if any."""

    @property
    def subset(self) -> str:
        return self.evaluation.subset


def read_predictions(task: Task, files: PredictionFiles, file: TextFile, evaluation: Evaluation) -> Checked:
    examples = evaluation.examples
    origin = files.run_of(file)
    if readers := files.joined(task).get(file):
        predictions = one_per_input(readers[evaluation.subset](examples), examples, file)
    elif origin and _was_made_on(origin, evaluation):
        predictions = _read_output_of_run(task, origin, file, evaluation)
    else:
        # Against other text than a run's own, its output is as doubtful as anybody's.
        predictions = task.for_subset(evaluation.subset).checked_predictions(file, examples)
    return Checked(evaluation, file, predictions, origin)


def _was_made_on(run: Run, evaluation: Evaluation) -> bool:
    result = run.results.get(evaluation.subset)
    return result is not None and result.inputs_digest == evaluation.examples.inputs.digest()


def _read_output_of_run(task: Task, run: Run, file: TextFile, evaluation: Evaluation) -> Any:
    """A system's own output is scored however odd it is, unless somebody has changed the file since."""
    reader = task.for_own_files().for_subset(evaluation.subset)
    try:
        return reader.checked_predictions(file, evaluation.examples)
    except InputError as doubt:
        cause = str(doubt).splitlines()[0].removeprefix(f"{file}: ")
    predictions = reader.checked_predictions(file, evaluation.examples, own=True)
    recorded = run.results[evaluation.subset]
    has_same_gold = recorded.gold_digest == blank_result(task, evaluation).gold_digest
    can_compare = bool(recorded.scores) and has_same_gold and run.options == task.score_settings()
    if not can_compare:
        file.note(f"it is taken as its run wrote it, although {cause}")
    elif _ranking_score(task, run, evaluation, predictions) != recorded.scores.get(task.rules.ranking.score):
        raise file.error(None, f"it has changed since its run, and {cause}", "Run the system again.")
    return predictions


def _ranking_score(task: Task, run: Run, evaluation: Evaluation, predictions: Any) -> float | None:
    trial = deepcopy(run)
    score_subset(task, trial, evaluation.subset, evaluation.examples, predictions)
    return trial.results[evaluation.subset].scores[task.rules.ranking.score]
