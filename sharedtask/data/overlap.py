"""Noticing that a system was trained on the gold of sentences that it is evaluated on.

Some sentences recur in any corpus ("lol", "Applause."), so only overlap beyond the dataset's own counts.
"""

from __future__ import annotations

import math
import statistics
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sharedtask.base.errors import SharedTaskError
from sharedtask.contract.task import Split
from sharedtask.data.protocol import Evaluation
from sharedtask.data.store import Data, locate
from sharedtask.text.columns import Sentences

_SLACK = 3
_DEVIATIONS = 5
"""Repeats come in clusters, so the bound on chance is wide: it holds for every split of the MultiLexNorm data."""


def excess(data: Data, evaluation: Evaluation, learned: Sequence[str], seen: int) -> int:
    """Of the `seen` evaluated sentences that are in the training gold, how many the dataset itself does not explain.

    The dataset itself is the declared one that has the same evaluated text. Without one it is `data`, unless that
    repeats more sentences than chance would. `learned` are the subsets that the system was trained on.
    """
    if not seen:
        return 0
    inputs = evaluation.examples.inputs
    earlier = ["train", "dev"] if evaluation.protocol == "test" else ["train"]
    original = _original_dataset(data, evaluation)
    training = labelled_sentences(
        original.read(subset, split) for subset in learned for split in earlier if original.has(subset, split)
    )
    by_chance = _by_chance(len(inputs), training)
    if evaluation.folds:  # the evaluated sentences are the training set's own, so finding them there explains nothing
        explained = by_chance
    elif original.dataset.path:  # an organizer vouches for a folder that task.toml names
        explained = count_among(inputs, training)
    else:  # any other may have been edited
        explained = min(count_among(inputs, training), by_chance)
    return max(seen - explained, 0)


def labelled_sentences(parts: Iterable[Split]) -> Counter[Hashable]:
    """How often each sentence with gold occurs in these parts of the data."""
    return Counter(key for part in parts if part.gold is not None for key in _keys(part.inputs))


def count_among(inputs: Any, sentences: Counter[Hashable]) -> int:
    return sum(key in sentences for key in _keys(inputs)) if sentences else 0


def _keys(inputs: Any) -> Iterable[Hashable]:
    return map(tuple, inputs) if isinstance(inputs, Sentences) else map(repr, inputs)


def _original_dataset(data: Data, evaluation: Evaluation) -> Data:
    """The declared dataset that has the evaluated text, or else `data`."""
    for dataset in data.task.offers.datasets.values():
        declared = locate(data.task, dataset)
        if declared.folder == data.folder:
            declared = replace(data, dataset=dataset)  # keeps what has been read, and how
        if _holds(declared, evaluation):
            return declared
    return data


def _holds(data: Data, evaluation: Evaluation) -> bool:
    with suppress(SharedTaskError):  # a damaged dataset that the run does not use must not stop it
        if data.has(evaluation.subset, evaluation.protocol):
            theirs = data.read(evaluation.subset, evaluation.protocol).inputs
            ours = evaluation.examples.inputs
            if len(theirs) > len(ours) and evaluation.is_limited:
                theirs = theirs[: len(ours)]
            return bool(theirs.digest() == ours.digest())
    return False


def _by_chance(evaluated: int, training: Counter[Hashable]) -> int:
    """A new sentence is in the training set about as often as a training sentence is in the rest of it (Good 1953)."""
    # Copying a whole training set repeats every sentence, and says nothing about chance.
    usual = min(statistics.multimode(training.values()), default=1)
    repeated = sum(times for times in training.values() if times > usual)
    share = repeated / max(training.total(), 1)
    return int(evaluated * share + _DEVIATIONS * math.sqrt(evaluated * share * (1 - share))) + _SLACK
