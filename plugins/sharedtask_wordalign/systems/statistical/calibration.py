"""Fitting the link threshold to gold links, whose density differs from one set of guidelines to the next."""

import numpy as np

from ...examples import Links, ParallelText
from .aligner import Aligner

_THRESHOLDS = np.arange(5, 96) / 100
_SMOOTHING = 21  # thresholds that are averaged, since a trial set is small
_FEWEST_LINKS = 100


def fitted_threshold(aligner: Aligner, text: ParallelText, gold: Links) -> float:
    """The threshold with the lowest AER on `text`, or the aligner's own if there is too little gold to tell."""
    gold = gold.without_null()
    if len(gold.source) < _FEWEST_LINKS:
        return aligner.threshold
    found = aligner.links(text, _THRESHOLDS[0])
    credit = np.isin(found.keys(), gold.keys()).astype(np.int64) + np.isin(found.keys(), gold.keys()[gold.is_sure])
    kept = (found.weights >= threshold for threshold in _THRESHOLDS)
    accuracy = [credit[keep].sum() / max(keep.sum() + gold.is_sure.sum(), 1) for keep in kept]
    smooth = np.convolve(np.pad(accuracy, _SMOOTHING // 2, "edge"), np.hanning(_SMOOTHING), "valid")
    return float(_THRESHOLDS[smooth.argmax()])
