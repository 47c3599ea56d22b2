"""Telling a stray file for another split from what a team means to hand in."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.data.splits import split_in_name
from sharedtask.scoring.matching import subsets_fitting
from sharedtask.scoring.result_sets import MOST_UNNAMED_FILES, could_be_predictions, marked
from sharedtask.text.text_file import TextFile


def is_stray(files: Sequence[TextFile], named: EvaluationProtocol, expected: EvaluationProtocol) -> bool:
    """Whether what is marked for one split only lies beside predictions, under own names, for the expected one."""
    taken = marked(files, named)
    loose = [file for file in could_be_predictions(files) if file not in taken]
    loose = [file for file in loose if split_in_name(Path(str(file))) in (None, expected.split)][:MOST_UNNAMED_FILES]
    if not (taken and (fitting := sum(bool(subsets_fitting(file, expected)) for file in loose))):
        return False
    return fitting >= sum(bool(subsets_fitting(file, named)) for file in loose)
