"""Fitting the link threshold to gold links, whose density differs from one set of guidelines to the next."""

import numpy as np

from ...examples import Links, ParallelText
from ..learning.gold import NOT_LINKED, SURE, labels_of, to_learn_from
from .aligner import Aligner
from .settings import CALIBRATION

_THRESHOLDS = np.arange(5, 96) / 100


def fitted_threshold(aligner: Aligner, text: ParallelText, gold: Links) -> float:
    """The threshold with the lowest AER on `text`, or the aligner's own if there is too little gold to tell."""
    gold = to_learn_from(gold)
    if len(gold.source) < CALIBRATION.fewest_links:
        return aligner.threshold
    found = aligner.links(text, _THRESHOLDS[0])
    # AER credits a link once for being in the gold, and once more for being sure there.
    labels = labels_of(found.keys(), gold)
    in_gold, in_sure_gold = labels != NOT_LINKED, labels == SURE
    accuracies = []
    for threshold in _THRESHOLDS:
        kept = found.weights >= threshold
        credit = in_gold[kept].sum() + in_sure_gold[kept].sum()
        accuracies.append(credit / max(kept.sum() + gold.is_sure.sum(), 1))
    width = CALIBRATION.smoothing
    smooth = np.convolve(np.pad(accuracies, width // 2, "edge"), np.hanning(width), "valid")
    return float(_THRESHOLDS[smooth.argmax()])
