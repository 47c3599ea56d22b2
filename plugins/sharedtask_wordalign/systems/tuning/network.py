"""The encoder with its head: from sentence pairs to the log odds of their links."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from sharedtask import SharedTaskError
from sharedtask.toolkit import Floats, Pretrained, quote

from ..neural.evidence import Evidence
from ..neural.pairs import Part
from ..neural.subwords import Subwords
from .head import Head, Tensor
from .settings import SCHEDULE, SHAPE


class Pair(NamedTuple):
    """What the network reads of a pair."""

    part: Part
    label_free: Floats
    """Source tokens by target tokens by the grids of `hybrid` without gold."""

    @classmethod
    def of(cls, evidence: Evidence) -> "Pair":
        mixed, statistical = evidence.mixed, evidence.statistical
        logarithm = np.log(mixed + SHAPE.least_probability) / 4  # from about -1 to 0
        grids = [mixed, logarithm, statistical.source_chooses, statistical.target_chooses]
        return cls(evidence.pair.part, np.stack(grids, -1).astype(np.float32))

    def sides(self, swapped: bool) -> tuple[Subwords, Subwords]:
        source, target = self.part.source.subwords, self.part.target.subwords
        return (target, source) if swapped else (source, target)

    @property
    def subwords(self) -> int:
        return len(self.part.source.subwords.ids) + len(self.part.target.subwords.ids)


class Network:
    """Only the upper half of the encoder's layers is tuned: tuning all of them takes twice as long, for no gain."""

    def __init__(self, pretrained: Pretrained) -> None:
        self.pretrained = pretrained
        layers = _layers_of(pretrained)
        pretrained.model.requires_grad_(False)
        self.tuned_layers = layers[len(layers) // 2 :].requires_grad_(True)
        self.head = Head(pretrained.model.config.hidden_size).to(pretrained.device)
        self.learned = torch.nn.ModuleDict({"layers": self.tuned_layers, "head": self.head}).eval()
        self._opening, self._between, self._closing = _special_tokens(pretrained.tokenizer)

    def can_read(self, pair: Pair) -> bool:
        """Whether both sentences fit into the encoder together."""
        return pair.subwords + len(self._opening + self._between + self._closing) <= self.pretrained.max_length

    def log_odds(self, pairs: Sequence[Pair], swapped: Sequence[bool]) -> list[Tensor]:
        """Each pair's source tokens by target tokens. The encoder reads a swapped pair's target first."""
        in_order = [pair.sides(swap) for pair, swap in zip(pairs, swapped, strict=True)]
        found = []
        for pair, swap, states in zip(pairs, swapped, self._states(in_order), strict=True):
            first, second = pair.sides(swap)
            second_start = len(self._opening) + len(first.ids) + len(self._between)
            words = _pooled(states[len(self._opening) :], first), _pooled(states[second_start:], second)
            source, target = words[::-1] if swap else words
            found.append(self.head(source, target, torch.from_numpy(pair.label_free).to(self.pretrained.device)))
        return found

    def probabilities(self, pairs: Sequence[Pair]) -> list[Floats]:
        """From the mean of both orders of reading."""
        found = {}
        with torch.inference_mode():
            for batch in batches_by_length(pairs, range(len(pairs))):
                odds = self.log_odds([pairs[row] for row in batch] * 2, [False] * len(batch) + [True] * len(batch))
                for row, one, other in zip(batch, odds[: len(batch)], odds[len(batch) :], strict=True):
                    found[row] = ((one + other) / 2).sigmoid().cpu().numpy()
        return [found[row] for row in range(len(pairs))]

    def _states(self, pairs: Sequence[Sequence[Subwords]]) -> Tensor:
        """The last layer's vectors: pairs by subwords by dimensions."""
        sequences = [
            torch.tensor([*self._opening, *first.ids.tolist(), *self._between, *second.ids.tolist(), *self._closing])
            for first, second in pairs
        ]
        padding, device = self.pretrained.tokenizer.pad_token_id or 0, self.pretrained.device
        ids = torch.nn.utils.rnn.pad_sequence(sequences, batch_first=True, padding_value=padding)
        mask = torch.arange(ids.shape[1]) < torch.tensor([len(sequence) for sequence in sequences])[:, None]
        with self.pretrained.autocast():
            output = self.pretrained.model(input_ids=ids.to(device), attention_mask=mask.long().to(device))
        if not output.last_hidden_state.isfinite().all():
            cause = f"the model {quote(self.pretrained.name)} gave values that are not numbers once it was tuned."
            raise SharedTaskError(f"{cause}\nTrain it with precision=float32.")
        return output.last_hidden_state.float()


def batches_by_length(pairs: Sequence[Pair], rows: Iterable[int]) -> list[list[int]]:
    """These rows, in batches that need little padding."""
    ordered = sorted(rows, key=lambda row: pairs[row].subwords)
    return [ordered[first : first + SCHEDULE.batch] for first in range(0, len(ordered), SCHEDULE.batch)]


def _pooled(states: Tensor, sentence: Subwords) -> Tensor:
    """The mean of each token's subwords, which start the `states`."""
    counts = torch.from_numpy(sentence.counts).to(states.device)
    belongs = torch.arange(len(counts), device=states.device)[:, None] == torch.repeat_interleave(counts)
    return (belongs / counts[:, None]) @ states[: len(sentence.ids)]


def _layers_of(pretrained: Pretrained) -> Any:
    depth = pretrained.model.config.num_hidden_layers
    for module in pretrained.model.modules():
        if isinstance(module, torch.nn.ModuleList) and len(module) == depth:
            return module
    cause = f"the model {quote(pretrained.name)} has no list of layers to tune."
    raise SharedTaskError(f"{cause}\nChoose an encoder such as BERT or XLM-R.")


def _special_tokens(tokenizer: Any) -> tuple[list[int], list[int], list[int]]:
    """What the tokenizer puts before, between and after two sentences."""
    probe = tokenizer("a", "a")
    ids, sentences = probe["input_ids"], probe.sequence_ids()
    first, second = ([place for place, number in enumerate(sentences) if number == which] for which in (0, 1))
    return ids[: first[0]], ids[first[-1] + 1 : second[0]], ids[second[-1] + 1 :]
