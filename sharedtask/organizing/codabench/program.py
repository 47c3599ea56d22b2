"""What runs on Codabench. It checks and scores, and stores nothing: MLflow and the home folder are left alone."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.base.errors import InputError, SharedTaskError
from sharedtask.base.files import read_json
from sharedtask.contract.task import Task
from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.data.store import open_data
from sharedtask.discovery.registry import get_task
from sharedtask.results.record import Run
from sharedtask.scoring.checking import check_against_dataset, check_predictions
from sharedtask.scoring.declared import declared_system, declared_track
from sharedtask.scoring.matching import NoPredictions
from sharedtask.scoring.prediction_files import PredictionFiles, open_predictions
from sharedtask.scoring.requests import DataRequest
from sharedtask.scoring.result_sets import with_own_names
from sharedtask.scoring.runs import NOT_EXPLAINED, score_checked

SETTINGS = "settings.json"
GOLD = "gold"
INPUTS = "inputs"
SETTINGS_FORMAT = 1


class Column(msgspec.Struct, frozen=True):
    """A column of the leaderboard."""

    key: str
    title: str
    score: str
    over: str = ""
    """A subset or a group; otherwise the average."""


class Settings(msgspec.Struct, kw_only=True):
    """How a phase is scored. The file lies beside its reference data."""

    format: int = SETTINGS_FORMAT
    task: str
    """An installed task's name, or a `task.toml` beside this file."""
    options: dict[str, Any]
    track: str
    split: str
    columns: list[Column]


def main(app: Path) -> int:
    """Score `app/input/res` against `app/input/ref`, and return the exit status."""
    try:
        scores = score_submission(app / "input" / "ref", app / "input" / "res")
    except SharedTaskError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    (app / "output").mkdir(exist_ok=True)
    (app / "output" / "scores.json").write_text(json.dumps(scores), encoding="utf-8")
    return 0


def score_submission(reference: Path, submission: Path) -> dict[str, float]:
    settings = read_json(reference / SETTINGS, Settings, SETTINGS_FORMAT)
    name_or_file = reference / settings.task if settings.task.endswith(".toml") else settings.task
    task = get_task(name_or_file, settings.options)
    with open_predictions([_predictions(submission)]) as opened:
        # Participants read these messages, so the checks that explain themselves run without the gold.
        inputs = open_data(task, folder=reference / INPUTS)
        files = with_own_names(opened, EvaluationProtocol(inputs, settings.split))
        validation = check_against_dataset(task, files, inputs, DataRequest(split=settings.split))
        run = _score_discreetly(task, files, reference / GOLD, settings)
    # Only beside the gold can a copy of it be told from predictions.
    copies = [item for item in validation.checked if item.subset not in run.results]
    missing = [*validation.missing, *(item.subset for item in copies)]
    notes = [*validation.notes, *(f"Left out {item.file}: it is the gold." for item in copies)]
    # Codabench puts a submission without a ranking score first, so such a one must fail.
    if missing:
        lines = [f"found no predictions for {', '.join(missing)}.", "The ranking needs every subset.", *notes]
        raise InputError("\n".join(lines))
    if _value(run, settings.columns[0]) is None:
        raise InputError(f"{settings.columns[0].title} is undefined for these predictions, so they cannot be ranked.")
    print(*notes, f"Scored {', '.join(run.subsets)}.", sep="\n")
    return {column.key: value for column in settings.columns if (value := _value(run, column)) is not None}


def _score_discreetly(task: Task, files: PredictionFiles, gold: Path, settings: Settings) -> Run:
    """Score against the gold, with no message that could quote it."""
    try:
        system = declared_system(files)
        validation = check_predictions(task, files, DataRequest(data=gold, split=settings.split))
        track = declared_track(task.rules, files, system, settings.track, validation)
        return score_checked(task, validation, system, track).run
    except NoPredictions:
        raise
    except InputError:
        raise InputError(NOT_EXPLAINED) from None
    except Exception as error:  # a metric's own words can quote the gold too
        raise InputError(f"scoring failed ({type(error).__name__}).\nTell the organizers.") from None


def _predictions(submission: Path) -> Path:
    """A file that stands alone may have any name."""
    files = [path for path in submission.glob("[!.]*") if path.name not in ("metadata", "__MACOSX")]
    return files[0] if len(files) == 1 and files[0].is_file() else submission


def _value(run: Run, column: Column) -> float | None:
    if column.over:
        return (run.groups | run.subsets).get(column.over, {}).get(column.score)
    return run.overall.get(column.score)
