"""Contextual vectors for sentences of any length."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch

from sharedtask import Floats, Ints, Precision, SharedTaskError, load_pretrained, quote

from .subwords import Window, windows

_CPU_BATCH, _ACCELERATOR_BATCH = 1536, 16384  # in subwords
_MOST_PADDING = 0.1
# Sentence encoders align a long text better, and faster, in windows well short of their limit.
WINDOW = 128


class _Piece(NamedTuple):
    sentence: int
    window: Window
    ids: list[int]


class Encoder:
    def __init__(self, model: str, layers: tuple[int, ...], device: str, precision: Precision) -> None:
        self.layers = layers
        self._loaded = load_pretrained(model, layers=max(1, *layers), device=device, precision=precision)
        self.tokenizer = self._loaded.tokenizer
        probe = self.tokenizer("a", return_special_tokens_mask=True)
        inner = np.flatnonzero(np.equal(probe["special_tokens_mask"], 0))
        self._opening, self._closing = probe["input_ids"][: inner[0]], probe["input_ids"][inner[-1] + 1 :]
        self._window = min(self._loaded.max_length, WINDOW) - len(self._opening) - len(self._closing)

    def encode(self, sentences: Sequence[Ints]) -> list[Floats]:
        """Per sentence of subword ids, unit vectors as layers by subwords by dimensions."""
        pieces = [
            _Piece(index, window, [*self._opening, *ids[window.seen].tolist(), *self._closing])
            for index, ids in enumerate(sentences)
            for window in windows(len(ids), self._window)
        ]
        width = self._loaded.model.config.hidden_size
        vectors = [np.empty((len(self.layers), len(ids), width), np.float32) for ids in sentences]
        for batch in self._batches(pieces):
            for piece, states in zip(batch, self._run(batch), strict=True):
                vectors[piece.sentence][:, piece.window.kept] = states[:, piece.window.kept_within]
        return [_standardize(sentence) for sentence in vectors]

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

    def _run(self, batch: list[_Piece]) -> Floats:
        ids = np.full((len(batch), len(batch[0].ids)), self.tokenizer.pad_token_id or 0)
        mask = np.zeros_like(ids)
        for row, piece in enumerate(batch):
            ids[row, : len(piece.ids)], mask[row, : len(piece.ids)] = piece.ids, 1
        device = self._loaded.device
        with self._loaded.inference():
            output = self._loaded.model(
                input_ids=torch.from_numpy(ids).to(device),
                attention_mask=torch.from_numpy(mask).to(device),
                output_hidden_states=True,
            )
            chosen = torch.stack([output.hidden_states[layer].float() for layer in self.layers], 1)
        states: Floats = chosen[:, :, len(self._opening) :].cpu().numpy()
        if not np.isfinite(states).all():
            raise SharedTaskError(
                f"the model {quote(self._loaded.name)} gave values that are not numbers.\nTry precision=float32."
            )
        return states


@lru_cache(maxsize=1)
def shared_encoder(model: str, layers: tuple[int, ...], device: str, precision: Precision) -> Encoder:
    """A worker keeps its encoder from one subset or fold to the next."""
    return Encoder(model, layers, device, precision)


def _standardize(vectors: Floats) -> Floats:
    """Take away what a sentence's subwords share (language, topic); less of it in a short one, where that is all."""
    vectors -= vectors.sum(1, keepdims=True) / (vectors.shape[1] + 2)
    return unit(vectors)


def unit(vectors: Floats) -> Floats:
    vectors /= np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None] + 1e-9
    return vectors
