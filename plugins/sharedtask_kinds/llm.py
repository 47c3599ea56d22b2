"""The `llm` system for the kinds whose `task.toml` says more about an answer than the training data shows."""

from dataclasses import replace
from typing import Any

from sharedtask import Training
from sharedtask.toolkit import Llm


class LabelsLlm(Llm):
    """Has a language model on any OpenAI-compatible server choose among the labels, by their names."""

    name = "llm"
    kind = "labels"

    def fit(self, train: Training) -> None:
        options = self._task.options
        self.names: dict[str, str] = dict(zip(options.labels, options.names or options.labels, strict=True))
        super().fit(train)
        labels = tuple(self.names.values()) or self.shape.labels
        self.shape = replace(self.shape, kind=list if options.multiple else str, labels=labels, is_per_token=False)

    def show_answer(self, gold: Any) -> str:
        if isinstance(gold, str):
            return self.names.get(gold, gold)
        return super().show_answer([self.names.get(label, label) for label in gold])


class TextsLlm(Llm):
    """Has a language model on any OpenAI-compatible server write each text."""

    name = "llm"
    kind = "texts"

    def fit(self, train: Training) -> None:
        super().fit(train)
        self.shape = replace(self.shape, kind=str, labels=())  # free text, also where the answers repeat


SYSTEMS = [LabelsLlm, TextsLlm]
