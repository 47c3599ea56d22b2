"""Aligners that learn from the parallel text alone: `hmm`, and the teaching baselines `ibm1` and `ibm2`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from sharedtask import Meta, System, Training, UsageError

from ..examples import Link, Links, ParallelText
from ..symmetrize import HEURISTICS, symmetrize
from .long_pairs import align_in_parts

if TYPE_CHECKING:
    from .statistical.correction import Correction

DECODINGS = ("posterior", "forward", "reverse", *HEURISTICS)


@dataclass
class Hmm(System[ParallelText, list[Link]]):
    """An HMM aligner whose two directions are trained together; learns from gold links too, if there are any."""

    name = "hmm"
    keeps_state = True  # the compiled kernels
    task = "wordalign"
    licence = "MIT"
    model = "hmm"
    learns_links = True  # from gold; the teaching baselines stay as the textbook has them

    decode: Annotated[str, "posterior, forward, reverse, or a heuristic that merges those two"] = "posterior"
    threshold: Annotated[float | None, Meta(ge=0.01, le=1), "the least confidence of a link"] = None

    @classmethod
    def check(cls, params: Mapping[str, Any]) -> None:
        decode, threshold = params.get("decode", "posterior"), params.get("threshold")
        if decode not in DECODINGS:
            raise UsageError(f"{cls.name} cannot decode by {decode!r}.\nChoose from: {', '.join(DECODINGS)}.")
        if threshold is not None and decode != "posterior":
            raise UsageError(f"decode={decode} uses no threshold.\nLeave out one of the two parameters.")

    def fit(self, train: Training[ParallelText, Links]) -> None:
        from .statistical.aligner import Aligner
        from .statistical.calibration import fitted_threshold

        context = self.context
        texts = [text for text in (train.inputs, context.inputs) if text is not None and len(text)]
        # A second copy of a sentence would vouch for the first one's links.
        if len(texts) == 2 and len(texts[0]) == len(texts[1]) and texts[0].digest() == texts[1].digest():
            texts.pop()
        self.aligner = Aligner.fit(texts, self.model, context.seed, context.threads, context.progress)
        self.correction: Correction | None = None
        if len(train.gold):
            self.aligner.threshold = fitted_threshold(self.aligner, train.labelled, train.gold)
            context.log_metric("threshold", self.aligner.threshold)
        if len(train.gold) and self.learns_links:
            from .statistical import correction

            self.correction = correction.Correction.fit(self.aligner, texts, train.labelled, train.gold, context.seed)
            context.log_metric("uses gold", self.correction is not None)

    def predict(self, inputs: ParallelText) -> Links:
        return align_in_parts(inputs, self.aligner.links, self._decoded)

    def _decoded(self, inputs: ParallelText) -> Links:
        if self.decode == "posterior" and self.correction:
            return self.correction.links(self.aligner, inputs, self.threshold)
        if self.decode == "posterior":
            return self.aligner.links(inputs, self.threshold)
        forward, reverse = self.aligner.directional_links(inputs)
        if self.decode in HEURISTICS:
            return symmetrize(forward, reverse, self.decode)
        return forward if self.decode == "forward" else reverse

    def save(self, folder: Path) -> None:
        from .statistical import storage

        storage.save(self.aligner, self.correction, folder)

    def load(self, folder: Path) -> None:
        from .statistical import storage

        self.aligner, self.correction = storage.load(folder, self.context.threads, self.context.progress)


class Ibm1(Hmm):
    """IBM Model 1 on whole words: word order plays no part."""

    name = model = "ibm1"
    learns_links = False


class Ibm2(Hmm):
    """IBM Model 2 on whole words, with fast_align's preference for the diagonal."""

    name = model = "ibm2"
    learns_links = False
