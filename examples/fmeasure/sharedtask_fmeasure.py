"""Fraser and Marcu's F-measure for word alignment (Computational Linguistics 33(3), 2007)."""

from collections.abc import Iterable, Mapping
from typing import Any

import sharedtask
from sharedtask_wordalign.examples import Link, SentencePair

ALPHAS = (0.3, 0.5, 0.7)


class WeightedF(sharedtask.Metric[SentencePair, list[Link]]):
    """F = 1 / (α / precision + (1 − α) / recall), with precision against P links and recall against S links."""

    name = "fmeasure"
    kind = "wordalign"

    def __init__(self, alphas: Iterable[float]) -> None:
        self.alphas = {f"f_alpha_{alpha}": alpha for alpha in alphas}
        self.labels = {name: f"F(α={alpha})" for name, alpha in self.alphas.items()}

    def count_sentence(self, pair: SentencePair, gold: list[Link], prediction: list[Link]) -> dict[str, float]:
        links, probable, sure = cells(prediction), cells(gold), cells(link for link in gold if link.sure)
        return {"links": len(links), "sure": len(sure), "in_p": len(links & probable), "in_s": len(links & sure)}

    def scores(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        precision, recall = totals["in_p"] / totals["links"], totals["in_s"] / totals["sure"]
        return {name: 100 / (alpha / precision + (1 - alpha) / recall) for name, alpha in self.alphas.items()}


def cells(links: Iterable[Link]) -> set[tuple[int, int]]:
    """Without the links to NULL, whose position is -1."""
    return {(link.source, link.target) for link in links if min(link.source, link.target) >= 0}


@sharedtask.hookimpl
def sharedtask_metrics() -> list[sharedtask.Metric]:
    return [WeightedF(ALPHAS)]
