"""Precision, recall, F and alignment error rate (Och and Ney 2003), as the shared task's guidelines apply them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from sharedtask import Metric, Split, percent
from sharedtask.toolkit import Flags, sum_runs
from sharedtask_wordalign.examples import NULL, Link, Links, ParallelText, SentencePair, link_keys

_LABELS = {"precision_s": "P(S)", "recall_s": "R(S)", "f_s": "F(S)", "precision_p": "P(P)", "recall_p": "R(P)"}
_LABELS = {"aer": "AER"} | _LABELS | {"f_p": "F(P)"}


def matches(keys: Any, gold: Links) -> tuple[Flags, Flags]:
    """Which links are in the gold's S, and which in its P, of which S is a part."""
    if not len(gold.source):
        return np.zeros(len(keys), bool), np.zeros(len(keys), bool)
    gold_keys = gold.keys()
    places = np.searchsorted(gold_keys, keys)
    in_p = gold_keys.take(places, mode="clip") == keys
    return in_p & gold.is_sure.take(places, mode="clip"), in_p


class AlignmentErrorRate(Metric[SentencePair, list[Link]]):
    """AER with precision, recall and F for sure and probable links; labelled and weighted where links allow."""

    name = "aer"
    kind = "wordalign"
    labels = (
        _LABELS
        | {f"labelled_{name}": f"Labelled {label}" for name, label in _LABELS.items()}
        | {f"weighted_{name}": f"Weighted {label}" for name, label in _LABELS.items()}
    )
    lower_is_better = ("aer", "weighted_aer")

    def count(self, examples: Split[ParallelText, Links], predictions: Links, options: Any) -> dict[str, Any]:
        gold = examples.gold if options.null else examples.gold.without_null()
        links = predictions if options.null else predictions.without_null()
        in_s, in_p = matches(links.keys(), gold)
        counts = {"sure": sum_runs(gold.is_sure, gold.offsets), "probable": np.diff(gold.offsets)}
        for prefix, weights in (("", True), ("labelled_", links.sure), ("weighted_", links.confidence)):
            if weights is None:
                continue
            for name, chosen in (("links", np.ones_like(in_s)), ("in_sure", in_s), ("in_probable", in_p)):
                counts[prefix + name] = sum_runs(chosen * weights, links.offsets)
        return counts | (_null_counts(examples.inputs, links, gold) if options.null else {})

    def scores(self, totals: Mapping[str, Any]) -> dict[str, Any]:
        scores = _measures(totals, "")
        if "labelled_links" in totals:
            scores |= {name: value for name, value in _measures(totals, "labelled_").items() if name.endswith("_s")}
        return scores | (_measures(totals, "weighted_") if "weighted_links" in totals else {})


def _measures(totals: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    sure, probable = totals["sure"], totals["probable"]
    links, in_s, in_p = (totals[prefix + name] for name in ("links", "in_sure", "in_probable"))
    # The NULL evaluation's added links count in the P figures and in AER, never in the S figures.
    added, added_in_s, added_in_p = (totals.get(f"null_{name}", 0) for name in ("links", "in_sure", "in_probable"))
    measures = {
        "aer": 100 - percent(in_s + added_in_s + in_p + added_in_p, links + added + sure),
        "precision_s": percent(in_s, links),
        "recall_s": percent(in_s, sure),
        "f_s": percent(2 * in_s, links + sure),
        "precision_p": percent(in_p + added_in_p, links + added),
        "recall_p": percent(in_p + added_in_p, probable),
        "f_p": percent(2 * (in_p + added_in_p), links + added + probable),
    }
    return {prefix + name: value for name, value in measures.items()}


def _null_counts(text: ParallelText, links: Links, gold: Links) -> dict[str, Any]:
    """The counts of the P links to NULL that every unaligned word gets."""
    counts = {name: np.zeros(len(text), np.int64) for name in ("null_links", "null_in_sure", "null_in_probable")}
    for side, linked in ((text.source, links.source), (text.target, links.target)):
        unaligned = np.ones(len(side.ids), bool)
        unaligned[(side.offsets[links.rows] + linked)[linked != NULL]] = False
        rows = np.repeat(np.arange(len(text)), side.lengths)[unaligned]
        ends = [np.flatnonzero(unaligned) - side.offsets[rows], np.full(len(rows), NULL)]
        found = matches(link_keys(rows, *(ends if linked is links.source else ends[::-1])), gold)
        for name, chosen in zip(counts, (np.ones(len(rows), bool), *found), strict=True):
            counts[name] += np.bincount(rows[chosen], minlength=len(text))
    return counts
