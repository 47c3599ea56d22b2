"""The organizers' two baselines."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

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
        pairs = Counter(zip(raw.ids.tolist(), gold.ids.tolist(), strict=True))
        # most_common keeps equal counts in the order first seen, which is how the organizers break ties.
        self.replacements = {raw.words[r]: gold.words[g] for (r, g), _ in reversed(pairs.most_common())}

    def predict(self, inputs: Sentences) -> list[list[str]]:
        return [[self.replacements.get(token, token) for token in sentence] for sentence in inputs]

    def save(self, folder: Path) -> None:
        write_description(folder / "mfr.json", FORMAT, replacements=self.replacements)

    def load(self, folder: Path) -> None:
        with reading_description(folder / "mfr.json", FORMAT) as saved:
            self.replacements = dict(saved["replacements"])
