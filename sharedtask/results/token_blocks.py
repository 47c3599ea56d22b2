"""Blocks of consecutive tokens, which are resampled in place of sentences in a text with few sentence breaks."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharedtask.contract.task import Split
from sharedtask.text.columns import Ints, Sentences, offsets_of, sum_runs

FEWEST_UNITS = 10
"""With fewer sentences or blocks there is no interval and no test.

The least p of n units is 2 / 2**n: 5 can never differ significantly, and 10 still can after Holm's correction for 25
tests. A 95% interval holds the truth about 9 times in 10 with 10 units, and ever less often with fewer.
"""
WANTED_BLOCKS = 100
"""Enough for an accurate interval. More would be shorter, and neighbouring tokens' errors are not independent."""
SHORTEST_BLOCK = 20


def in_blocks(examples: Split, predictions: Any) -> tuple[Split, Sentences] | None:
    """The examples and predictions with a row per block.

    `None` unless they have a label for each token, and too few sentences to resample but enough blocks.
    """
    columns = [examples.inputs, examples.gold, predictions]
    if not all(isinstance(column, Sentences) for column in columns):
        return None
    if not all(np.array_equal(column.offsets, predictions.offsets) for column in columns):
        return None
    lengths = predictions.lengths
    if not lengths.any() or _effective_number(lengths) >= FEWEST_UNITS:
        return None
    blocks = _blocks_per_sentence(lengths)
    if blocks.max() == 1 or blocks.sum() < FEWEST_UNITS:
        return None
    sentence = np.repeat(np.arange(len(lengths)), blocks)
    place_in_sentence = np.arange(len(sentence)) - offsets_of(blocks)[sentence]
    starts = predictions.offsets[sentence] + place_in_sentence * lengths[sentence] // blocks[sentence]
    inputs, gold, predicted = cut = [copy.copy(column) for column in columns]
    for column in cut:
        column.offsets = np.append(starts, lengths.sum())
    return replace(examples, inputs=inputs, gold=gold), predicted


def per_sentence(counts: Mapping[str, NDArray[Any]], inputs: Any) -> Mapping[str, NDArray[Any]]:
    """A metric's counts with one value per sentence, whether or not they were stored per block."""
    if all(len(values) == len(inputs) for values in counts.values()):
        return counts
    first_blocks = offsets_of(_blocks_per_sentence(inputs.lengths))
    return {name: sum_runs(values, first_blocks) for name, values in counts.items()}


def _effective_number(lengths: Ints) -> float:
    """How many sentences of equal length these are worth (Kish 1965): a huge one among short ones is about 1."""
    return float(lengths.sum() ** 2 / np.square(lengths).sum())


def _blocks_per_sentence(lengths: Ints) -> Ints:
    size = max(int(lengths.sum()) // WANTED_BLOCKS, SHORTEST_BLOCK)
    return np.maximum(lengths // size, 1)
