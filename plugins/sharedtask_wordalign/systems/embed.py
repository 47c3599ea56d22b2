"""Aligners on a pretrained multilingual encoder. Their engine, `neural`, is imported on use."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from sharedtask import Precision, System, UsageError, check_pretrained
from sharedtask_wordalign.examples import Links, ParallelText

if TYPE_CHECKING:
    from .neural.encoder import Encoder


@dataclass
class _OnEncoder(System):
    task = "wordalign"
    licence = "MIT"
    extra = "neural"
    requires = ("torch", "transformers")
    resources = ("sentence-transformers/LaBSE",)

    model: Annotated[str, "an encoder's name on Hugging Face, or its folder"] = resources[0]
    layers: Annotated[tuple[int, ...], "the layers whose similarities are averaged"] = (6,)
    threshold: Annotated[float, "the least probability of a link"] = 0.4
    device: Annotated[str, "auto, cpu, cuda or cuda:N"] = "auto"
    precision: Annotated[Precision, "auto is bfloat16 where the processor has it"] = "auto"

    @classmethod
    def resources_for(cls, params: Mapping[str, Any]) -> tuple[str, ...]:
        return (params["model"],)

    @classmethod
    def check(cls, params: Mapping[str, Any]) -> None:
        layers = params["layers"]
        if not layers or min(layers) < 0:
            raise UsageError("the parameter layers takes one or more layer numbers from 0, as in layers=6,8.")
        if not 0 < params["threshold"] < 1:
            raise UsageError("the parameter threshold takes a number between 0 and 1.")
        check_pretrained(
            params["model"], layers=max(1, *layers), device=params["device"], precision=params["precision"]
        )

    def _encoder(self, layers: tuple[int, ...]) -> "Encoder":
        import torch

        from .neural.encoder import shared_encoder

        torch.set_num_threads(self.context.threads)
        return shared_encoder(self.model, layers, self.device, self.precision)


@dataclass
class Embed(_OnEncoder):
    """Similarity of contextual subword vectors; needs no training text."""

    name = "embed"

    def predict(self, inputs: ParallelText) -> Links:
        from .neural.chain import link_probabilities
        from .neural.pairs import encoded_batches, to_links

        encoder = self._encoder(tuple(self.layers))
        scored = (
            (pair.part, link_probabilities(pair.similarity(range(len(self.layers))), *pair.bounds).agreed)
            for batch in encoded_batches(inputs, encoder, self.context.progress, "aligning")
            for pair in batch
        )
        return to_links(len(inputs), scored, self.threshold)
