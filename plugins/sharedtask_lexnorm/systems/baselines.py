"""The organizers' two baselines."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from sharedtask import Sentences, System, Training, reading_description, write_description

FORMAT = 1


class LeaveAsIs(System[Sentences, list[str]]):
    """Leaves every token as it is."""

    name = "lai"
    task = "multilexnorm"
    licence = "MIT"
    keeps_state = True  # it keeps nothing, and forking would take as long as a fit

    def predict(self, inputs: Sentences) -> Sentences:
        return inputs


class MostFrequentReplacement(System[Sentences, list[str]]):
    """Gives each token its most frequent normalization in training."""

    name = "mfr"
    task = "multilexnorm"
    licence = "MIT"
    keeps_state = True  # it keeps nothing, and forking would take as long as a fit

    def fit(self, train: Training[Sentences, Sentences]) -> None:
        raw, gold = train.labelled, train.gold
        codes = raw.ids.astype(np.int64) * len(gold.words) + gold.ids
        pairs, firsts, uses = np.unique(codes, return_index=True, return_counts=True)
        raw_ids, gold_ids = np.divmod(pairs, len(gold.words))
        # Of equally frequent normalizations the first seen wins, as it does for the organizers.
        order = np.lexsort((firsts, -uses, raw_ids))
        is_first_of_word = np.diff(raw_ids[order], prepend=-1) > 0
        best = gold_ids[order[is_first_of_word]]
        norms = map(gold.words.__getitem__, best.tolist())
        self.replacements = {word: norm for word, norm in zip(raw.words, norms, strict=True) if word != norm}

    def predict(self, inputs: Sentences) -> list[list[str]]:
        return [[self.replacements.get(token, token) for token in sentence] for sentence in inputs]

    def save(self, folder: Path) -> None:
        write_description(folder / "mfr.json", FORMAT, replacements=self.replacements)

    def load(self, folder: Path) -> None:
        with reading_description(folder / "mfr.json", FORMAT) as saved:
            self.replacements = dict(saved["replacements"])
