"""From the words' vectors to the log odds of each link, by a few residual blocks over the grid of links."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from .settings import SCHEDULE, SHAPE

Tensor = Any
_SIMILARITY_GRIDS, _LABEL_FREE_GRIDS = 3, 4


class Head(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.grids = nn.Linear(_SIMILARITY_GRIDS + _LABEL_FREE_GRIDS, SHAPE.channels)
        self.source, self.target = nn.Linear(width, SHAPE.channels), nn.Linear(width, SHAPE.channels)
        self.blocks = nn.Sequential(*(_Block() for _ in range(SHAPE.blocks)))
        self.out = nn.Linear(SHAPE.channels, 1)
        # Training then starts from the similarity alone, which aligns fairly well.
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, source: Tensor, target: Tensor, label_free: Tensor) -> Tensor:
        """Source words by target words. `label_free` has that shape too, by other models' grids."""
        cosine = _centred(source) @ _centred(target).T
        odds = SHAPE.sharpness * (cosine - SHAPE.even_cosine)
        # Cosines span about half the range of probabilities.
        similarities = torch.stack([2 * cosine, odds.softmax(0), odds.softmax(1)], -1)
        source, target = self._scaled(source), self._scaled(target)
        cells = SHAPE.grid_scale * torch.cat([similarities, label_free], -1)
        cells = self.grids(cells) + self.source(source)[:, None] + self.target(target)[None]
        return odds + self.out(self.blocks(cells))[..., 0]

    def _scaled(self, words: Tensor) -> Tensor:
        normal = functional.layer_norm(words, words.shape[-1:])
        return SHAPE.word_scale * functional.dropout(normal, SCHEDULE.dropout, self.training)


class _Block(nn.Module):  # type: ignore[misc]
    """A cell hears from the cells around it, and from the strongest in its row and in its column."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(SHAPE.channels)
        self.around = nn.Conv2d(SHAPE.channels, SHAPE.channels, 3, padding=1)
        self.in_line = nn.Linear(2 * SHAPE.channels, SHAPE.channels)
        self.out = nn.Linear(SHAPE.channels, SHAPE.channels)

    def forward(self, cells: Tensor) -> Tensor:
        normal = self.norm(cells)
        in_line = [normal.amax(axis, keepdim=True).expand_as(normal) for axis in (0, 1)]
        around = self.around(normal.permute(2, 0, 1)).permute(1, 2, 0)
        return cells + self.out(functional.gelu(around + self.in_line(torch.cat(in_line, -1))))


def _centred(words: Tensor) -> Tensor:
    """Unit vectors without what the sentence's words share, as `embed` compares them."""
    return functional.normalize(words - words.sum(0) / (len(words) + 2), dim=-1)
