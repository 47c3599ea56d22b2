"""Fine-tuning the network on gold links."""

import math
import random
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch.nn import functional

from sharedtask import Context
from sharedtask_wordalign.examples import Links

from ..learning.gold import PROBABLE, SURE
from .head import Tensor
from .network import Network, Pair, batches_by_length
from .settings import SCHEDULE


def epochs_for(pairs: Sequence[Pair]) -> int:
    affordable = SCHEDULE.subwords // sum(pair.subwords for pair in pairs)
    needed = math.ceil(SCHEDULE.least_steps / math.ceil(len(pairs) / SCHEDULE.batch))
    return max(min(affordable, SCHEDULE.most_epochs), SCHEDULE.least_epochs, needed)


def tune(network: Network, pairs: Sequence[Pair], gold: Links, epochs: int, context: Context) -> None:
    """Binary cross-entropy on each cell. Probable links are left out, as AER hardly cares about them."""
    labels = [torch.from_numpy(pair.part.labels(gold)).to(network.pretrained.device) for pair in pairs]
    chance = random.Random(context.seed)
    plan = [list(_batches(pairs, chance)) for _ in range(epochs)]
    steps = sum(map(len, plan))
    groups = [
        {"params": network.tuned_layers.parameters(), "lr": SCHEDULE.encoder_rate},
        {"params": network.head.parameters(), "lr": SCHEDULE.head_rate},
    ]
    optimizer = torch.optim.AdamW(groups, betas=SCHEDULE.betas, fused=True)
    rates = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: _rate(step, steps))
    network.learned.train()
    for epoch, batches in enumerate(plan):
        losses = []
        for batch in batches:
            context.progress(rates.last_epoch, steps, "Fine-tuning")
            odds = network.log_odds([pairs[row] for row in batch], [chance.random() < 0.5 for _ in batch])
            loss = torch.stack([_loss(found, labels[row]) for found, row in zip(odds, batch, strict=True)]).mean()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.learned.parameters(), SCHEDULE.longest_gradient)
            optimizer.step()
            optimizer.zero_grad()
            rates.step()
            losses.append(loss.item())
        context.log_metric("loss", float(np.mean(losses)), epoch + 1)
    network.learned.eval()


def _batches(pairs: Sequence[Pair], chance: random.Random) -> Iterator[list[int]]:
    """One epoch's rows."""
    rows = chance.sample(range(len(pairs)), len(pairs))
    size = SCHEDULE.batch * SCHEDULE.sorted_together
    for first in range(0, len(rows), size):
        batches = batches_by_length(pairs, rows[first : first + size])
        yield from chance.sample(batches, len(batches))


def _rate(step: int, steps: int) -> float:
    """The share of the learning rates: rising to 1 during the warm-up, then falling to 0."""
    return min((step + 1) / (SCHEDULE.warm_up * steps), (steps - step) / ((1 - SCHEDULE.warm_up) * steps), 1)


def _loss(log_odds: Tensor, labels: Tensor) -> Tensor:
    is_link, counts = (labels == SURE).float(), (labels != PROBABLE).float()
    return functional.binary_cross_entropy_with_logits(log_odds, is_link, counts, reduction="sum")
