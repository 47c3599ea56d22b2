"""A saved network: `tuned.json` and `tuned.npz`. Only what was tuned is stored, and the rest is referred to."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from sharedtask import reading_description, write_description

from .network import Network

FORMAT = 1


def save(folder: Path, network: Network | None) -> None:
    if network:
        weights = {name: tensor.cpu().numpy() for name, tensor in network.learned.state_dict().items()}
        np.savez(folder / "tuned.npz", **weights)
    write_description(folder / "tuned.json", FORMAT, tuned=network is not None)


def load(folder: Path, untuned: Callable[[], Network]) -> Network | None:
    with reading_description(folder / "tuned.json", FORMAT) as description:
        if not description["tuned"]:
            return None
        network = untuned()
        with (folder / "tuned.npz").open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            for name, tensor in network.learned.state_dict().items():
                stored = torch.from_numpy(arrays[name])
                if stored.shape != tensor.shape:
                    raise ValueError(f"the array {name} does not fit the encoder")
                tensor.copy_(stored)
    return network
