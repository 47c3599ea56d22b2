"""Contextual vectors for sentences of any length."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch

from sharedtask import SharedTaskError, load_pretrained
from sharedtask.toolkit import Floats, Ints, Precision, Pretrained, quote

from .settings import ENCODING
from .subwords import Window, windows

_CPU_BATCH, _ACCELERATOR_BATCH = 1536, 16384  # in subwords
_MOST_PADDING = 0.1
_ATTENTION_SPAN = 2 * ENCODING.attention_reach + 1


class Encoded(NamedTuple):
    """What the encoder makes of one sentence."""

    vectors: Floats
    """Layers by subwords by dimensions, of unit length."""
    attention: Floats
    """Subwords by offsets (within the reach either way) by the heads of all layers; no heads unless asked for."""


class _Piece(NamedTuple):
    sentence: int
    window: Window
    ids: list[int]


class Encoder:
    """Some layers of a pretrained model; those above the highest are not even loaded."""

    def __init__(
        self, model: str, layers: Sequence[int], device: str, precision: Precision, attention: bool = False
    ) -> None:
        self.layers = tuple(layers)
        self._loaded = _load(model, max(1, *layers), device, precision, attention)
        config = self._loaded.model.config
        self._heads = config.num_hidden_layers * config.num_attention_heads if attention else 0
        self._width = config.hidden_size
        self.floats_per_subword = len(layers) * self._width + _ATTENTION_SPAN * self._heads
        self.tokenizer = self._loaded.tokenizer
        probe = self.tokenizer("a", return_special_tokens_mask=True)
        inner = np.flatnonzero(np.equal(probe["special_tokens_mask"], 0))
        self._opening, self._closing = probe["input_ids"][: inner[0]], probe["input_ids"][inner[-1] + 1 :]
        self._window = min(self._loaded.max_length, ENCODING.window) - len(self._opening) - len(self._closing)

    def encode(self, sentences: Sequence[Ints]) -> list[Encoded]:
        """The vectors and the attention of sentences, which are subword ids without special tokens."""
        pieces = [
            _Piece(index, window, [*self._opening, *ids[window.seen].tolist(), *self._closing])
            for index, ids in enumerate(sentences)
            for window in windows(len(ids), self._window)
        ]
        vectors = [np.empty((len(self.layers), len(ids), self._width), np.float32) for ids in sentences]
        attention = [np.empty((len(ids), _ATTENTION_SPAN, self._heads), np.float32) for ids in sentences]
        for batch in self._batches(pieces):
            for (sentence, window, _), states, nearby in zip(batch, *self._run(batch), strict=True):
                vectors[sentence][:, window.kept] = states[:, window.kept_within]
                attention[sentence][window.kept] = nearby[window.kept_within]
        return [Encoded(_standardize(states), nearby) for states, nearby in zip(vectors, attention, strict=True)]

    def fingerprint(self) -> Floats:
        """Its vectors for a fixed text. Saved classifiers hold them, so the text must stay."""
        ids = self.tokenizer("The house is small.", add_special_tokens=False)["input_ids"]
        [encoded] = self.encode([np.array(ids)])
        return encoded.vectors

    def _batches(self, pieces: list[_Piece]) -> Iterator[list[_Piece]]:
        """Pieces of nearly one length, longest first."""
        limit = _CPU_BATCH if self._loaded.device.type == "cpu" else _ACCELERATOR_BATCH
        batch: list[_Piece] = []
        padding = 0
        for piece in sorted(pieces, key=lambda piece: -len(piece.ids)):
            if batch:
                padding += len(batch[0].ids) - len(piece.ids)
                if (len(batch) + 1) * len(batch[0].ids) > limit or padding > _MOST_PADDING * limit:
                    yield batch
                    batch, padding = [], 0
            batch.append(piece)
        if batch:
            yield batch

    def _run(self, batch: list[_Piece]) -> tuple[Floats, Floats]:
        """Each piece's hidden states and its attention to nearby subwords, from its first own subword on."""
        ids = np.full((len(batch), len(batch[0].ids)), self.tokenizer.pad_token_id or 0)
        mask = np.zeros_like(ids)
        for row, piece in enumerate(batch):
            ids[row, : len(piece.ids)] = piece.ids
            mask[row, : len(piece.ids)] = 1
        device = self._loaded.device
        with self._loaded.inference():
            output = self._loaded.model(
                input_ids=torch.from_numpy(ids).to(device),
                attention_mask=torch.from_numpy(mask).to(device),
                output_hidden_states=True,
                output_attentions=bool(self._heads),
            )
            chosen = torch.stack([output.hidden_states[layer].float() for layer in self.layers], 1)
            nearby = _band(output.attentions) if self._heads else torch.empty(*ids.shape, 1, 0)
        states = chosen[:, :, len(self._opening) :].cpu().numpy()
        if not np.isfinite(states).all():
            raise SharedTaskError(
                f"the model {quote(self._loaded.name)} gave values that are not numbers.\nTry precision=float32."
            )
        return states, nearby[:, len(self._opening) :].cpu().numpy()


@lru_cache(maxsize=1)
def _load(model: str, depth: int, device: str, precision: Precision, attention: bool) -> Pretrained:
    """The model, which a worker keeps from one subset or fold to the next."""
    loaded = load_pretrained(model, layers=depth, device=device, precision=precision)
    if attention:
        # The fused implementations do not return their weights.
        loaded.model.set_attn_implementation("eager")
    return loaded


def _band(layers: Sequence[Any]) -> Any:
    """From each layer's batch x heads x subwords x subwords, to batch x subwords x offsets x heads."""
    heads = torch.cat(list(layers), dim=1)
    padded = torch.nn.functional.pad(heads, (ENCODING.attention_reach, ENCODING.attention_reach))
    # Of all the spans in a subword's row, take the one that is centred on that subword.
    centred = padded.unfold(3, _ATTENTION_SPAN, 1).diagonal(dim1=2, dim2=3)
    return centred.permute(0, 3, 2, 1).float()


def _standardize(vectors: Floats) -> Floats:
    """Take away what a sentence's subwords share (language, topic); less of it in a short one, where that is all."""
    vectors -= vectors.sum(1, keepdims=True) / (vectors.shape[1] + 2)
    return unit(vectors)


def unit(vectors: Floats) -> Floats:
    """Scale vectors to length 1, in place."""
    vectors /= np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None] + 1e-9
    return vectors
