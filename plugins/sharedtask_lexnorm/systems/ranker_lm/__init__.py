"""The ranker, helped by a masked language model. This module is light; `language_model` is the way into the engine."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from sharedtask import SharedTaskError, check_pretrained
from sharedtask.toolkit import Precision

from ..ranker import Ranker

if TYPE_CHECKING:
    from .language_model import LanguageModel

FAMILIES = ("bert", "camembert", "distilbert", "roberta", "xlm-roberta")
"""Those with absolute positions and full attention, on which `frames` relies."""


@dataclass
class RankerLm(Ranker):
    """The ranker with a masked language model, which reads its candidates in context and adds its own."""

    name = "ranker-lm"
    extra = "neural"
    requires = ("torch", "transformers")
    # One worker then holds the model, and what it has read serves every fold.
    serial = True
    keeps_state = True
    resources = (*Ranker.resources, "FacebookAI/xlm-roberta-base")

    model: Annotated[str, "a masked language model's name on Hugging Face, or its folder"] = resources[-1]
    device: Annotated[str, "auto, cpu, mps, cuda or cuda:N"] = "auto"
    precision: Annotated[Literal[Precision, "int8"], "auto is int8 on an x86 processor"] = "auto"

    @classmethod
    def resources_for(cls, params: Mapping[str, Any]) -> tuple[str, ...]:
        return *Ranker.resources_for(params), params["model"]

    @classmethod
    def check(cls, params: Mapping[str, Any]) -> None:
        from . import int8

        device, in_int8 = params["device"], params["precision"] == "int8"
        precision: Precision = "float32" if in_int8 else params["precision"]
        config = check_pretrained(params["model"], head="masked-lm", device=device, precision=precision)
        if config.model_type not in FAMILIES:
            raise SharedTaskError(
                f"{cls.name} cannot use {params['model']}, a model of the type {config.model_type}.\n"
                f"Choose one of the types {', '.join(FAMILIES)}."
            )
        if in_int8 and not int8.is_supported(device):
            raise SharedTaskError(
                "int8 works only on an x86 processor with AVX2.\nUse precision=auto or, beside a GPU, device=cpu."
            )

    @cached_property
    def auxiliary(self) -> LanguageModel:
        import torch

        from .language_model import LanguageModel
        from .readings import Source

        torch.set_num_threads(self.context.threads)
        languages = self.context.languages if self.word_lists else ()
        return LanguageModel(Source(self.model, self.device, self.precision, languages), self.context)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.auxiliary.save(folder)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.auxiliary.load(folder, self.fitted)
