"""From checked predictions to counts, and from counts to scores."""

from __future__ import annotations

import sys
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from sharedtask.base.errors import SharedTaskError, UsageError, quote, unknown
from sharedtask.base.names import check_name
from sharedtask.base.streams import stdout_to_stderr
from sharedtask.contract.metric import ListMetric, Metric, totals_of
from sharedtask.contract.rules import Rules
from sharedtask.contract.task import Split, Task
from sharedtask.data.protocol import Evaluation
from sharedtask.data.store import Data
from sharedtask.results import licences
from sharedtask.results.record import OUTSIDE, Run, ScoreInfo, Scores, SubsetResult, SystemInfo
from sharedtask.results.token_blocks import in_blocks

Counts = dict[str, dict[str, NDArray[Any]]]
"""One subset's counts, by metric and by count: per sentence or, where those are few and long, per block of tokens."""
GOLD, PREDICTED = "gold", "predicted"
"""In place of counts, for a metric that scores whole lists. They are never stored."""
_SKIPPED = "Skipped, since "


def new_run(
    task: Task, data: Data, system: SystemInfo, track: str, split: str, evaluations: Iterable[Evaluation]
) -> Run:
    """A record that knows what is evaluated, and has no scores yet."""
    evaluations = list(evaluations)
    data_notes = [note for evaluation in evaluations for note in evaluation.examples.notes]
    return Run(
        id=uuid.uuid4().hex,
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        task=task.name,
        task_version=str(task.rules.version),
        task_file=str(task.declaration.path),
        options=task.score_settings(),
        system=system,
        track=track,
        dataset=data.name,
        data_dir=str(data.folder),
        sample=data.is_sample,
        dataset_subsets=data.subsets,
        split=split,
        results={evaluation.subset: blank_result(task, evaluation) for evaluation in evaluations},
        ranked_by=task.rules.ranking.score,
        ranked_per_subset=task.rules.ranking.by == "subset",
        notes=[*data_notes, *licences.remarks_on(system.licence)],
        versions={"python": sys.version.split()[0], "numpy": np.__version__} | task.offers.versions,
    )


def blank_result(task: Task, evaluation: Evaluation) -> SubsetResult:
    """What is evaluated in a subset, by its digests."""
    inputs = evaluation.examples.inputs
    gold = evaluation.examples.gold
    gold_digest = None if gold is None else task.gold_digest(gold)
    return SubsetResult(
        protocol=evaluation.protocol, sentences=len(inputs), inputs_digest=inputs.digest(), gold_digest=gold_digest
    )


def count(metric: Metric, examples: Split, predictions: Any, options: Any) -> dict[str, NDArray[Any]]:
    """What the metric keeps of each sentence. For a `ListMetric` that is its items, in arrays of objects."""
    if isinstance(metric, ListMetric):
        gold, predicted = metric.items(examples, predictions)
        if not len(gold) == len(predicted) == len(predictions):
            raise SharedTaskError(f"the items of the metric {metric.name} are not one per sentence.")
        return {GOLD: np.fromiter(gold, object, len(gold)), PREDICTED: np.fromiter(predicted, object, len(gold))}
    counts = {name: np.asarray(values) for name, values in metric.count(examples, predictions, options).items()}
    for name, values in counts.items():
        is_numbers = values.dtype.kind in "biuf" and np.isfinite(values).all()
        if not isinstance(name, str) or values.shape != (len(predictions),) or not is_numbers:
            raise SharedTaskError(f"the count {name!r} of the metric {metric.name} is not one number per sentence.")
    return counts


def join_counts(tables: Sequence[Mapping[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    """Several subsets' sentences as one text. A count that a subset never had is 0 there."""
    names = dict.fromkeys(name for table in tables for name in table)
    zeros = [np.zeros(len(next(iter(table.values()), ())), int) for table in tables]
    return {name: np.concatenate([t.get(name, z) for t, z in zip(tables, zeros, strict=True)]) for name in names}


def _count_blocks(
    metric: Metric, examples: Split, predictions: Any, options: Any, per_sentence: Mapping[str, NDArray[Any]]
) -> dict[str, NDArray[Any]] | None:
    """The counts per block of tokens, where blocks are called for and leave the metric's totals as they are."""
    blocks = None if isinstance(metric, ListMetric) else in_blocks(examples, predictions)
    if blocks is None:
        return None
    try:
        with stdout_to_stderr():
            per_block = count(metric, *blocks, options)
    except Exception:  # a metric may insist on whole sentences, such as well-formed trees
        return None
    before, after = totals_of(per_sentence), totals_of(per_block)
    if before.keys() == after.keys() and all(np.allclose(after[name], before[name], 1e-9, 0) for name in before):
        return per_block
    return None


def scores_of(metric: Metric, counts: Mapping[str, NDArray[Any]]) -> Scores:
    with np.errstate(divide="ignore", invalid="ignore"):
        if isinstance(metric, ListMetric):
            scores = metric.score(counts[GOLD].tolist(), counts[PREDICTED].tolist())
        else:
            scores = metric.scores(totals_of(counts))
    return {check_name("score", name): _defined(value) for name, value in scores.items()}


def score_subset(task: Task, run: Run, subset: str, examples: Split, predictions: Any) -> Counts:
    """Apply every installed metric, and enter the scores in the run. A broken extra metric is named and skipped."""
    counts: Counts = {}
    scores: Scores = {}
    for metric in (metric.on(task, subset) for metric in task.offers.metrics):
        try:
            with stdout_to_stderr():
                counted = count(metric, examples, predictions, metric.options)
                scored = scores_of(metric, counted)
            if clash := scored.keys() & scores.keys():
                raise SharedTaskError(f"another metric already gives the score {min(clash)}.")
        except Exception as error:
            problem = f"the metric {metric.name} failed: {type(error).__name__}: {error}"
            if metric.name in task.rules.metrics:
                raise (error if isinstance(error, SharedTaskError) else SharedTaskError(problem)) from error
            add_notes(run, [_SKIPPED + problem])
            continue
        if per_block := _count_blocks(metric, examples, predictions, metric.options, counted):
            counted = per_block
            add_notes(run, [f"{subset} has too few sentence breaks, so intervals and tests resample blocks of tokens."])
        counts[metric.name] = counted
        scores |= scored
        for name in scored:
            run.score_info[name] = ScoreInfo(
                metric=metric.name,
                label=metric.labels.get(name, name),
                lower_is_better=name in metric.lower_is_better,
                decimals=metric.decimals.get(name, 2),
            )
    enter_outside_scores(task, run, scores, run.results[subset].scores)
    _enter_own_score(task, run, subset, scores)
    run.results[subset].scores = scores
    return counts


def enter_outside_scores(task: Task, run: Run, scores: Scores, attached: Scores) -> None:
    """A score that `task.toml` declares as coming from outside is undefined until it is attached."""
    for name, declared in task.rules.outside.items():
        if name in run.score_info and run.score_info[name].metric != OUTSIDE:
            raise SharedTaskError(f"a metric already gives the score {name}.\nRename [outside.{name}] in task.toml.")
        scores[name] = attached.get(name)
        run.score_info[name] = ScoreInfo(
            metric=OUTSIDE,
            label=declared.label or name,
            lower_is_better=declared.lower_is_better,
            decimals=declared.decimals,
        )


def _enter_own_score(task: Task, run: Run, subset: str, scores: Scores) -> None:
    """Where subsets rank by different scores, each one's goes under one name as well, so that it can be averaged."""
    common, own = task.rules.ranking.score, task.rules.ranking_score_of(subset)
    if own not in scores:
        # A metric that failed never named its scores, so any of them may be the one.
        if skipped := [note.strip() for note in run.notes if note.startswith(_SKIPPED)]:
            remedy = f"Put that right or, in {task.declaration.path}, rank by one of: {', '.join(sorted(scores))}."
            raise UsageError("\n".join([f"no metric gave the ranking score {quote(own)}.", *skipped, remedy]))
        raise unknown("score", own, scores, f"It is the ranking score in {task.declaration.path}.")
    if own != common:
        scores[common] = scores[own]
        info = run.score_info.setdefault(common, msgspec.structs.replace(run.score_info[own], label="Score"))
        if info.lower_is_better != run.score_info[own].lower_is_better:
            raise SharedTaskError(
                f"the ranking scores in {task.declaration.path} cannot be averaged: for some, lower is better."
            )


def equal_weights(names: Collection[str]) -> dict[str, float]:
    return dict.fromkeys(names, 1 / len(names))


def subset_weights(rules: Rules, subsets: Iterable[str]) -> dict[str, float]:
    """Each subset's share of the task's average over these subsets."""
    # The members of a pooled group together count as one subset.
    sizes = dict.fromkeys(subsets, 1.0)
    for group in rules.pooled:
        sizes |= {member: 1 / len(rules.groups[group]) for member in rules.groups[group] if member in sizes}
    weights = dict.fromkeys(sizes, 0.0)
    for group, weight in rules.ranking.weights.items():
        members = [subset for subset in rules.groups[group] if subset in sizes]
        for subset in members:
            weights[subset] += weight * sizes[subset] / sum(sizes[member] for member in members)
    weights = weights if any(weights.values()) else sizes
    total = sum(weights.values())
    return {subset: weight / total for subset, weight in weights.items()}


def pooled_weights(rules: Rules, weights: Mapping[str, float]) -> dict[str, float]:
    """The weights with each pooled group that is there whole, which takes over those of its members."""
    pooled = dict(weights)
    for group in rules.pooled:
        members = rules.groups[group]
        if weights.keys() >= set(members):
            pooled |= dict.fromkeys(members, 0.0) | {group: sum(weights[member] for member in members)}
    return pooled


def average_of_run(rules: Rules, run: Run, weights: Mapping[str, float]) -> Scores:
    """A run's weighted average over some of its subsets, in which pooled groups have their pooled scores."""
    parts = pooled_weights(rules, weights)
    return average(run.groups | run.subsets, parts if parts.keys() <= {*run.groups, *run.subsets} else weights)


def average(scores: Mapping[str, Scores], weights: Mapping[str, float]) -> Scores:
    """The weighted mean of the scores that every subset has. One undefined value leaves it undefined."""
    rows = [scores[subset] for subset, weight in weights.items() if weight]
    shares = np.array([weight for weight in weights.values() if weight])
    if not rows:
        return {}
    names = [name for name in rows[0] if all(name in row for row in rows)]
    return {name: _defined((np.array([row[name] for row in rows], float) * shares).sum()) for name in names}


def summarize(task: Task, run: Run, counts: Mapping[str, Counts] | None) -> None:
    """Enter the groups' scores and the average in a run whose subsets are scored. Pooled ones stay without counts."""
    scores = run.subsets
    rules = task.rules
    for subset, own in scores.items():  # an attached score may be a subset's ranking score
        _enter_own_score(task, run, subset, own)
    earlier, run.groups = run.groups, {}
    for group, members in rules.groups.items():
        if members and scores.keys() >= set(members):
            run.groups[group] = average(scores, equal_weights(members))
            if group in rules.pooled:
                pooled = earlier.get(group, {}) if counts is None else _pooled_scores(task, group, counts)
                run.groups[group] |= {name: value for name, value in pooled.items() if name not in rules.outside}
                _enter_own_score(task, run, group, run.groups[group])
    run.overall = average_of_run(rules, run, subset_weights(rules, scores))
    is_awaited = run.ranked_by in run.score_info and run.score_info[run.ranked_by].metric == OUTSIDE
    undefined = [subset for subset, row in scores.items() if row[run.ranked_by] is None]
    if undefined and not is_awaited:
        label = run.score_info[run.ranked_by].label
        add_notes(
            run, [f"{label} is undefined on {', '.join(undefined)} (it would divide by 0), and so is its average."]
        )
    if len(scores) > 1 and rules.subsets and run.complete and not run.sample and set(scores) != set(rules.subsets):
        add_notes(run, [f"Not the official average, which covers exactly {', '.join(rules.subsets)}."])


def pooled_counts(task: Task, group: str, counts: Mapping[str, Counts]) -> Counts:
    """Those of the metrics that every member has."""
    members = [counts[member] for member in task.rules.groups[group]]
    names = [name for name in members[0] if all(name in member for member in members)]
    return {name: join_counts([member[name] for member in members]) for name in names}


def _pooled_scores(task: Task, group: str, counts: Mapping[str, Counts]) -> Scores:
    pooled, scores = pooled_counts(task, group, counts), Scores()
    for metric in task.offers.metrics:
        if metric.name in pooled:
            scores |= scores_of(metric.on(task, group), pooled[metric.name])
    return scores


def add_notes(run: Run, notes: Iterable[str]) -> None:
    run.notes = list(dict.fromkeys([*run.notes, *notes]))


def _defined(value: Any) -> float | None:
    number = np.asarray(value, float).item()
    return number if np.isfinite(number) else None
