"""A run as a table: with all its scores, or with the task's main ones."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from sharedtask.contract.rules import Rules
from sharedtask.display.tables import Cell, Table
from sharedtask.results.record import Run, ScoreInfo, Scores

TERMINAL_WIDTH = 80
MOST_MAIN_SCORES = 6
"""Where the task does not list them."""


def run_table(run: Run, rules: Rules | None = None) -> Table:
    """Every score. Given the task's rules, it also says which groups are pooled, and what each subset ranks by."""
    return _table(run, rules, sorted(run.score_info, key=lambda name: name != run.ranked_by))


def main_table(run: Run, rules: Rules) -> Table:
    """The ranking score, and as many of the other main scores as fit a terminal beside it."""
    if run.ranked_by not in run.score_info:
        return run_table(run, rules)
    order = [run.ranked_by, *rules.main_scores, *run.score_info]
    names = [run.ranked_by]
    for name in _main_scores(run, rules):
        wider = sorted({*names, name}, key=order.index)
        if _table(run, rules, wider).width() > TERMINAL_WIDTH:
            break
        names = wider
    table = _table(run, rules, names)
    if rest := len(run.score_info) - len(names):
        table.captions.append(f"{rest} more {'score' if rest == 1 else 'scores'}: --all-scores shows them all.")
    if strays := [name for name in rules.main_scores if name not in run.score_info]:
        table.captions.append(f"The task's main_scores lists {', '.join(strays)}, which this run does not have.")
    return table


def _main_scores(run: Run, rules: Rules) -> list[str]:
    """The most important first. By default each metric's first score goes before any metric's second."""
    if rules.main_scores:
        return [name for name in rules.main_scores if name in run.score_info]
    first_of_metric = {run.score_info[run.ranked_by].metric: run.ranked_by}
    for name, info in run.score_info.items():
        first_of_metric.setdefault(info.metric, name)
    return list(dict.fromkeys([*first_of_metric.values(), *run.score_info]))[:MOST_MAIN_SCORES]


def _table(run: Run, rules: Rules | None, names: Sequence[str]) -> Table:
    table = Table(f"{run.system.name} on {run.task}: dataset {run.dataset}, {run.split}, {run.track} track", ["Subset"])
    pooled = [group for group in rules.pooled if group in run.groups] if rules else []
    own_scores = _own_scores(run, rules, [*run.subsets, *pooled])
    show_protocol = any(result.protocol != run.split for result in run.results.values())
    if show_protocol:
        table.headings.append("Protocol")
    if own_scores:
        table.headings.append("Ranked by")
    table.headings += [run.score_info[name].label for name in names] or ["Sentences"]

    def row(part: str, scores: Scores, protocol: str | None = None, bold: bool = False) -> list[object]:
        cells: list[object] = [f"{part} (pooled)" if part in pooled else part]
        if show_protocol:
            cells.append(protocol)
        own = own_scores.get(part)
        if own_scores:
            cells.append(own and own.label)
        for name in names:
            info = own if own and name == run.ranked_by else run.score_info[name]
            cells.append(Cell(shown_score(scores, name), bold, digits=info.decimals))
        return cells

    for subset, result in run.results.items():
        cells = row(subset, result.scores, result.protocol)
        table.rows.append(cells if names else [*cells, result.sentences])
    if len(run.subsets) > 1:
        averages = run.groups | {"average": run.overall} if run.complete else {"partial average": run.overall}
        averages = {group: run.groups[group] for group in pooled} | averages
        table.footer = [row(part, scores, bold=True) for part, scores in averages.items()]
        if pooled:
            table.captions.append("A pooled group is scored as one text, and counts once in the average.")
    table.captions += _cautions(run)
    return table


def _own_scores(run: Run, rules: Rules | None, parts: Iterable[str]) -> dict[str, ScoreInfo]:
    """What each part ranks by. Empty unless the task gives subsets ranking scores of their own."""
    if not (rules and rules.ranking.otherwise):
        return {}
    names = {part: rules.ranking_score_of(part) for part in parts}
    return {part: run.score_info[name] for part, name in names.items() if name in run.score_info}


def _cautions(run: Run) -> list[str]:
    cautions = []
    if run.contaminated:
        cautions.append(f"Contaminated, so it has no rank: it {contamination(run.contaminated)}.")
    if run.system.resources:
        cautions.append(f"Outside resources: {'; '.join(run.system.resources)}")
    if run.subsets and not run.complete:
        lacking = ", ".join(subset for subset in run.dataset_subsets if subset not in run.subsets)
        consequence = "" if run.ranked_per_subset else ", so it has no official average or rank"
        cautions.append(f"Incomplete: not scored on {lacking}{consequence}.")
    return cautions + [f"Skipped {subset}: {reason}" for subset, reason in run.skipped.items()]


def contamination(subsets: Iterable[str]) -> str:
    return f"was trained on the gold of sentences that it is scored on ({', '.join(subsets)})"


def shown_score(scores: Scores, name: str) -> float | None:
    """A score as a `Cell` takes it: NaN if it is undefined, and `None` if there is no such score."""
    if name in scores and scores[name] is None:
        return math.nan
    return scores.get(name)
