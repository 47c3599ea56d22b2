"""The normalizers that rank candidates. This module is light; `training` and `model` are the ways into the engine."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from sharedtask import Meta, Sentences, SharedTaskError, System, Training
from sharedtask_lexnorm.examples import Scored

if TYPE_CHECKING:
    from .model import AuxiliaryModel
    from .overrides import Overrides

BATCH_TOKENS = 50_000
"""Tokens normalized at once: more would save little time and take more memory."""
THREADED_TOKENS = 1000
"""Fewer are not worth several threads."""


@dataclass
class Ranker(System[Sentences, list[Scored]]):
    """Finds candidates for each token and learns to choose among them; trains in seconds on a CPU."""

    name = "ranker"
    task = "multilexnorm"
    licence = "MIT"
    # Word lists and kernels take longer to load than a fold takes to train.
    keeps_state = True
    resources: ClassVar[tuple[str, ...]] = ("wordfreq word frequencies", "simplemma word forms")

    word_lists: Annotated[bool, "false learns from the training data alone"] = True
    min_confidence: Annotated[float, Meta(ge=0, le=1), "the least probability of a change"] = 0.1
    spare_edited: Annotated[bool, "false treats edited text and names like any other"] = True
    keep: Annotated[Path | None, "a file of words to leave as they are, one a line"] = None
    replace: Annotated[Path | None, "a file of replacements to force: a word, a tab and what it becomes"] = None

    @classmethod
    def resources_for(cls, params: Mapping[str, Any]) -> tuple[str, ...]:
        return cls.resources if params.get("word_lists", True) else ()

    @cached_property
    def auxiliary(self) -> AuxiliaryModel:
        from .model import AuxiliaryModel

        return AuxiliaryModel()

    def fit(self, train: Training[Sentences, Sentences]) -> None:
        from .training import train as learn

        self.overrides = self._read_overrides()
        if not len(train.gold):
            raise SharedTaskError(
                f"{self.name} learns from normalized text, and was given none.\nGive it training data."
            )
        with self._one_blas_thread():
            self.fitted = learn(list(train.labelled), list(train.gold), self.word_lists, self.auxiliary, self.context)

    def predict(self, inputs: Sentences) -> list[list[Scored]]:
        def normalize(batch: list[list[str]]) -> list[list[Scored]]:
            texts, confidences = self.fitted.normalize(batch, auxiliary, self.min_confidence, self.spare_edited)
            scored = list(map(Scored, texts, confidences.tolist()))
            sentences = [scored[start:end] for start, end in pairwise(accumulate(map(len, batch), initial=0))]
            return list(map(self.overrides.apply, batch, sentences)) if self.overrides.entries else sentences

        auxiliary = self.auxiliary
        threads = self.context.threads
        if auxiliary.uses_all_threads or len(inputs.ids) < THREADED_TOKENS:
            threads = 1
        tokens_per_thread = min(len(inputs.ids), BATCH_TOKENS) / threads
        batches = _batches(inputs, max(tokens_per_thread, THREADED_TOKENS / 2))
        with self._one_blas_thread():
            if threads == 1:
                return list(chain.from_iterable(map(normalize, batches)))
            with ThreadPoolExecutor(threads) as pool:
                return list(chain.from_iterable(pool.map(normalize, batches)))

    def save(self, folder: Path) -> None:
        from . import storage

        storage.save(self.fitted, folder / "ranker")
        self.overrides.save(folder)

    def load(self, folder: Path) -> None:
        from . import storage
        from .checking import check_model
        from .model import Model

        self.overrides = self._read_overrides(saved=folder)
        self.fitted = storage.load(Model, folder / "ranker", partial(check_model, auxiliary=self.auxiliary))

    def _one_blas_thread(self) -> AbstractContextManager[object]:
        """More would make sums depend on their number, and would spin on the cores that our threads need."""
        return nullcontext() if self.auxiliary.uses_all_threads else _thread_pools().limit(limits=1, user_api="blas")

    def _read_overrides(self, saved: Path | None = None) -> Overrides:
        from .overrides import Overrides

        return Overrides.read({"keep": self.keep, "replace": self.replace}, self.context.languages, saved)


@cache
def _thread_pools() -> Any:
    """Finding the loaded libraries takes milliseconds, so it is done once."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _batches(sentences: Sentences, most: float) -> Iterator[list[list[str]]]:
    batch, size = [], 0
    for sentence in sentences:
        batch.append(sentence)
        size += len(sentence)
        if size >= most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
