"""The fine-tuned aligner. Its engine, `tuning`, is imported on use."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from sharedtask import Meta, Training, load_pretrained
from sharedtask_wordalign.examples import Links, ParallelText

from .embed import Hybrid

if TYPE_CHECKING:
    from sharedtask.toolkit import Floats

    from .neural.evidence import Evidence
    from .neural.pairs import Part
    from .tuning.network import Network

_PAIRS_AT_ONCE = 64


@dataclass
class Tuned(Hybrid):
    """An encoder fine-tuned on gold links, together with hybrid; the most accurate, and the slowest."""

    name = "tuned"

    epochs: Annotated[int | None, Meta(ge=1), "passes over the gold; by default about 6, by its size"] = None

    def fit(self, train: Training[ParallelText, Links]) -> None:
        self.network: Network | None = None
        super().fit(train)
        if self.network is None:
            self.context.note(
                f"{self.context.subset} has too few gold links to tune on, so these are the links of hybrid. "
                "Give it gold with --train-on train+dev, or other pairs' gold with --train-subset."
            )

    def _learn(self, evidence: Iterator[Evidence], gold: Links) -> None:
        import torch

        from .tuning.network import Pair
        from .tuning.training import epochs_for, tune

        pairs = []

        def noted() -> Iterator[Evidence]:
            """Keeps the little that the network needs of each, while the classifier reads them."""
            for item in evidence:
                pairs.append(Pair.of(item))
                yield item

        super()._learn(noted(), gold)
        if self.correction is None:
            return
        torch.manual_seed(self.context.seed % 2**64)
        network = self._untuned_network()
        if readable := list(filter(network.can_read, pairs)):
            tune(network, readable, gold, self.epochs or epochs_for(readable), self.context)
            self.network = network

    def _probabilities(self, evidence: Iterator[Evidence]) -> Iterator[tuple[Part, Floats]]:
        from .tuning.network import Pair
        from .tuning.settings import NETWORK_SHARE

        if self.network is None:
            yield from super()._probabilities(evidence)
            return
        while batch := list(islice(evidence, _PAIRS_AT_ONCE)):
            pairs = [Pair.of(item) for item in batch]
            tuned = iter(self.network.probabilities(list(filter(self.network.can_read, pairs))))
            for pair, (part, hybrid) in zip(pairs, super()._probabilities(iter(batch)), strict=True):
                if self.network.can_read(pair):
                    yield part, NETWORK_SHARE * next(tuned) + (1 - NETWORK_SHARE) * hybrid
                else:
                    yield part, hybrid

    def save(self, folder: Path) -> None:
        from .tuning import storage

        super().save(folder)
        storage.save(folder, self.network)

    def load(self, folder: Path) -> None:
        from .tuning import storage

        super().load(folder)  # which refuses another encoder
        self.network = storage.load(folder, self._untuned_network)

    def _untuned_network(self) -> Network:
        """On a copy of the encoder of its own, since `hybrid` goes on reading the original."""
        from .tuning.network import Network

        depth = max(1, *self.layers)
        copy = load_pretrained(self.model, layers=depth, device=self.device, precision=self.precision, trainable=True)
        return Network(copy)
