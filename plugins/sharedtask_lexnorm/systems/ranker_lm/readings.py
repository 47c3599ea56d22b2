"""Questions about a whole text, answered passage by passage. What was read once is not read again."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple, cast

import numpy as np

from sharedtask import load_pretrained
from sharedtask.toolkit import Precision

from ..ranker.arrays import Array
from ..ranker.lexicon import commonest_words
from .reader import Question, Reader, Reading
from .settings import SCORING

MOST_KEPT_TOKENS = 250_000
"""Enough for all folds of a cross-validation, and a bound on memory when text streams through."""


@dataclass
class Readings:
    """A reader, with the passages that it has read."""

    reader: Reader
    kept: dict[tuple[str, ...], Reading] = field(default_factory=dict)

    def ask(
        self, words: Sequence[str], sentences: Array, questions: list[Question], progress: Callable[[int, int], None]
    ) -> tuple[list[Array], list[Array]]:
        """Each question's answer, and the state of its token. `at` counts from the start of `words`."""
        if sum(map(len, self.kept)) > MOST_KEPT_TOKENS:
            self.kept.clear()
        places = np.arange(len(words))
        places_in_sentence = places - np.searchsorted(sentences, sentences)
        firsts = places - places_in_sentence % self.reader.longest  # of each token's passage
        starts, ends = firsts.tolist(), np.searchsorted(firsts, firsts, "right").tolist()
        passages = {start: tuple(words[start : ends[start]]) for start in {starts[q.at] for q in questions}}
        local = [(passages[starts[q.at]], q._replace(at=q.at - starts[q.at])) for q in questions]
        asked = defaultdict(list)
        for passage, question in local:
            asked[passage].append(question)
        work = [(self.kept.setdefault(passage, Reading(passage)), some) for passage, some in asked.items()]
        self.reader.answer(work, progress)
        answers = [self.kept[passage].answers[question] for passage, question in local]
        return answers, [cast(Array, self.kept[passage].states)[question.at] for passage, question in local]


class Source(NamedTuple):
    """Which model reads, where, how precisely, and for which languages."""

    model: str
    device: str
    precision: Precision | Literal["int8"]
    languages: tuple[str, ...]


@lru_cache(maxsize=1)
def shared_readings(source: Source) -> Readings:
    """A process keeps those of its latest subset, whose folds come one after another."""
    reader = _reader(source.model, source.device, source.precision)
    return Readings(reader.focused_on(commonest_words(source.languages, SCORING.focus_words)))


@lru_cache(maxsize=1)
def _reader(model: str, device: str, precision: Precision | Literal["int8"]) -> Reader:
    loaded_at = "float32" if precision == "int8" else precision
    return Reader(load_pretrained(model, head="masked-lm", device=device, precision=loaded_at), precision == "int8")
