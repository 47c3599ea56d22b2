"""The organizers' two baselines."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from sharedtask import Sentences, System, Training, reading_description, write_description

FORMAT = 1


class LeaveAsIs(System):
    """Leaves every token as it is."""

    name = "lai"
    task = "multilexnorm"
    licence = "MIT"

    def predict(self, inputs: Sentences) -> Sentences:
        return inputs


class MostFrequentReplacement(System):
    """Gives each token its most frequent normalization in training."""

    name = "mfr"
    task = "multilexnorm"
    licence = "MIT"

    def fit(self, train: Training) -> None:
        raw, gold = train.labelled, train.gold
        pairs, firsts, uses = np.unique(
            raw.ids.astype(np.int64) << 32 | gold.ids, return_index=True, return_counts=True
        )
        # Of equally frequent normalizations the first seen wins, as it does for the organizers.
        ranked = pairs[np.lexsort((firsts, -uses, pairs >> 32))]
        best = ranked[np.diff(ranked >> 32, prepend=-1) > 0] & 0xFFFFFFFF
        norms = map(gold.words.__getitem__, best.tolist())
        self.replacements = {word: norm for word, norm in zip(raw.words, norms, strict=True) if word != norm}

    def predict(self, inputs: Sentences) -> list[list[str]]:
        return [[self.replacements.get(token, token) for token in sentence] for sentence in inputs]

    def save(self, folder: Path) -> None:
        write_description(folder / "mfr.json", FORMAT, replacements=self.replacements)

    def load(self, folder: Path) -> None:
        with reading_description(folder / "mfr.json", FORMAT) as saved:
            self.replacements = dict(saved["replacements"])
