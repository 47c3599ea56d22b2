"""Aligners on a pretrained multilingual encoder. Their engine, `neural`, is imported on use."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from sharedtask import Meta, System, Training, check_pretrained
from sharedtask.toolkit import Precision
from sharedtask_wordalign.examples import Link, Links, ParallelText

from .hmm import Hmm

if TYPE_CHECKING:
    from sharedtask.toolkit import Floats

    from .neural.encoder import Encoder
    from .neural.evidence import Evidence
    from .neural.pairs import Part
    from .neural.supervised import Correction

Layer = Annotated[int, Meta(ge=0)]
Layers = Annotated[tuple[Layer, ...], Meta(min_length=1), "the layers whose similarities are averaged"]
Threshold = Annotated[float, Meta(gt=0, lt=1), "the least probability of a link"]


@dataclass
class _OnEncoder(System[ParallelText, list[Link]]):
    """What `embed` and `hybrid` share: the parameters that choose the encoder, and loading it."""

    task = "wordalign"
    licence = "MIT"
    extra = "neural"
    serial = True  # one copy of the encoder, on all cores or on the GPU
    requires = ("torch", "transformers")
    resources = ("sentence-transformers/LaBSE",)

    model: Annotated[str, "an encoder's name on Hugging Face, or its folder"] = resources[0]
    layers: Layers = (6,)
    threshold: Threshold = 0.4
    device: Annotated[str, "auto, cpu, cuda or cuda:N"] = "auto"
    precision: Annotated[Precision, "auto is bfloat16 where the processor has it"] = "auto"

    @classmethod
    def resources_for(cls, params: Mapping[str, Any]) -> tuple[str, ...]:
        return (params["model"],)

    @classmethod
    def check(cls, params: Mapping[str, Any]) -> None:
        depth = max(1, *params["layers"])
        check_pretrained(params["model"], layers=depth, device=params["device"], precision=params["precision"])

    def _encoder(self, layers: tuple[int, ...], attention: bool = False) -> "Encoder":
        import torch

        from .neural.encoder import Encoder

        torch.set_num_threads(self.context.threads)
        return Encoder(self.model, layers, self.device, self.precision, attention)


@dataclass
class Embed(_OnEncoder):
    """Similarity of contextual subword vectors; needs no training text."""

    name = "embed"
    keeps_state = True  # the encoder

    def predict(self, inputs: ParallelText) -> Links:
        from .neural.chain import link_probabilities
        from .neural.pairs import encoded_batches, to_links

        encoder = self._encoder(tuple(self.layers))
        every_layer = range(len(self.layers))
        batches = encoded_batches(inputs, encoder, self.context.progress, "Aligning")
        pairs = (pair for batch in batches for pair in batch)
        scored = ((pair.part, link_probabilities(pair.similarity(every_layer), *pair.bounds).agreed) for pair in pairs)
        return to_links(len(inputs), scored, self.threshold)

    def load(self, folder: Path) -> None:
        """There is nothing to read. Having this says that it learns nothing in `predict`, so text can stream."""


@dataclass
class Hybrid(_OnEncoder):
    """A pretrained encoder together with hmm; learns a link classifier where there is gold."""

    name = "hybrid"
    keeps_state = True  # the encoder

    layers: Layers = (6, 8)
    threshold: Threshold = 0.45

    def fit(self, train: Training[ParallelText, Links]) -> None:
        from .learning.gold import sample_of
        from .neural.settings import CORRECTING

        self._new_hmm().fit(Training(train.inputs, train.labelled[:0], train.gold[:0]))
        self.correction: Correction | None = None
        labelled, gold = sample_of(train.labelled, train.gold, CORRECTING.most_tokens, self.context.seed)
        if len(labelled):
            self._learn(self.evidence(labelled, "Learning from gold links", for_classifier=True), gold)
        self.context.log_metric("uses gold", self.correction is not None)

    def _learn(self, evidence: Iterator["Evidence"], gold: Links) -> None:
        from .neural import supervised

        self.correction = supervised.Correction.fit(evidence, gold, self.context.seed, self.context.threads)

    def predict(self, inputs: ParallelText) -> Links:
        from .neural.pairs import to_links

        evidence = self.evidence(inputs, "Aligning", for_classifier=self.correction is not None)
        return to_links(len(inputs), self._probabilities(evidence), self.threshold)

    def _probabilities(self, evidence: Iterator["Evidence"]) -> Iterator[tuple["Part", "Floats"]]:
        if self.correction:
            return self.correction.probabilities(evidence)
        return ((item.pair.part, item.mixed) for item in evidence)

    def save(self, folder: Path) -> None:
        from .neural import supervised

        self.hmm.save(folder)
        supervised.save(folder, self.correction, self._encoder_of_evidence(for_classifier=self.correction is not None))

    def load(self, folder: Path) -> None:
        from .neural import supervised

        self.correction = supervised.load(folder, lambda: self._encoder_of_evidence(for_classifier=True))
        self._new_hmm().load(folder)

    def _new_hmm(self) -> Hmm:
        self.hmm = Hmm()
        self.hmm.context = self.context
        return self.hmm

    def _encoder_of_evidence(self, for_classifier: bool) -> "Encoder":
        """The encoder. The classifier also reads its attention, its embeddings and, last, a middle layer."""
        if not for_classifier:
            return self._encoder(tuple(self.layers))
        embeddings, middle = 0, max(self.layers) // 2
        return self._encoder((*self.layers, embeddings, middle), attention=True)

    def evidence(self, text: ParallelText, label: str, for_classifier: bool) -> Iterator["Evidence"]:
        """What both sources say about each pair, and if asked all else that the classifier reads."""
        from .neural.evidence import gather

        encoder = self._encoder_of_evidence(for_classifier)
        return gather(text, encoder, len(self.layers), self.hmm.aligner, self.context.progress, label)
