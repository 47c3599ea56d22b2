"""Gold links as labels to learn from."""

from dataclasses import replace

import numpy as np

from sharedtask.toolkit import Ints
from sharedtask_wordalign.examples import Links, ParallelText

NOT_LINKED, PROBABLE, SURE = 0, 1, 2


def to_learn_from(gold: Links) -> Links:
    """The links between words. Gold that marks nothing as sure makes no distinction, so all of it is."""
    gold = gold.without_null()
    return gold if gold.is_sure.any() else replace(gold, sure=None)


def sample_of(text: ParallelText, gold: Links, most_tokens: int, seed: int) -> tuple[ParallelText, Links]:
    """The pairs to learn from, in their order: all that have links, or a random part of very much gold."""
    gold = to_learn_from(gold)
    # A pair without any link was most likely skipped by the annotators.
    usable = (np.diff(gold.offsets) > 0) & (text.source.lengths > 0) & (text.target.lengths > 0)
    shuffled = np.random.default_rng(seed % 2**64).permutation(np.flatnonzero(usable))
    tokens = (text.source.lengths + text.target.lengths)[shuffled]
    rows = np.sort(shuffled[np.cumsum(tokens) - tokens < most_tokens])
    return text.take(rows), gold.take(rows)


def labels_of(keys: Ints, gold: Links) -> Ints:
    """What the gold says of the links with these `link_keys`."""
    gold_keys = gold.keys()
    return np.select([np.isin(keys, gold_keys[gold.is_sure]), np.isin(keys, gold_keys)], [SURE, PROBABLE], NOT_LINKED)
