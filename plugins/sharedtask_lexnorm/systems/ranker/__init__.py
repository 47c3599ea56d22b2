"""The normalizers that rank candidates. This module is light; `model` is the way into the engine."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from sharedtask import Sentences, SharedTaskError, System, Training

if TYPE_CHECKING:
    from sharedtask_lexnorm.examples import Scored

    from .model import Adviser

BATCH_TOKENS = 50_000
"""Tokens normalized at once: more would save little time and take more memory."""


@dataclass
class Ranker(System):
    """Finds candidates for each token and learns to choose among them; trains in seconds on a CPU."""

    name = "ranker"
    task = "multilexnorm"
    licence = "MIT"
    resources: ClassVar[tuple[str, ...]] = ("wordfreq word frequencies", "simplemma word forms")

    word_lists: Annotated[bool, "false learns from the training data alone"] = True
    min_confidence: Annotated[float, "the least probability of a change"] = 0.1

    @classmethod
    def resources_for(cls, params: Mapping[str, Any]) -> tuple[str, ...]:
        return cls.resources if params.get("word_lists", True) else ()

    @classmethod
    def check(cls, params: Mapping[str, Any]) -> None:
        if not 0 <= params.get("min_confidence", 0) <= 1:
            raise SharedTaskError(f"min_confidence is {params['min_confidence']}.\nGive a probability, from 0 to 1.")

    @cached_property
    def adviser(self) -> Adviser:
        from .model import Adviser

        return Adviser()

    def fit(self, train: Training) -> None:
        from .model import train as learn

        if not len(train.gold):
            raise SharedTaskError(
                f"{self.name} learns from normalized text, and was given none.\nGive it training data."
            )
        self.fitted = learn(list(train.labelled), list(train.gold), self.word_lists, self.adviser, self.context)

    def predict(self, inputs: Sentences) -> list[list[Scored]]:
        from sharedtask_lexnorm.examples import Scored

        predictions = []
        for batch in _batches(inputs):
            texts, confidences = self.fitted.normalize(batch, self.adviser, self.min_confidence)
            scored, ends = list(map(Scored, texts, confidences.tolist())), [0]
            for sentence in batch:
                ends.append(ends[-1] + len(sentence))
            predictions += [scored[start:end] for start, end in pairwise(ends)]
        return predictions

    def save(self, folder: Path) -> None:
        from . import storage

        storage.save(self.fitted, folder / "ranker")

    def load(self, folder: Path) -> None:
        from . import storage
        from .model import Model

        self.fitted = storage.load(Model, folder / "ranker")


def _batches(sentences: Sentences) -> Iterator[list[list[str]]]:
    batch, size = [], 0
    for sentence in sentences:
        batch.append(sentence)
        size += len(sentence)
        if size >= BATCH_TOKENS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
