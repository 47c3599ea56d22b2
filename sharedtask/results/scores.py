"""From checked predictions to counts, and from counts to scores."""

from __future__ import annotations

import sys
import uuid
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharedtask.base.errors import SharedTaskError, unknown
from sharedtask.base.names import check_name
from sharedtask.base.streams import stdout_to_stderr
from sharedtask.contract.metric import Metric, totals_of
from sharedtask.contract.rules import Rules
from sharedtask.contract.task import Split, Task
from sharedtask.data.protocol import Evaluation
from sharedtask.data.store import Data
from sharedtask.results import licences
from sharedtask.results.record import Run, ScoreInfo, Scores, SubsetResult, SystemInfo
from sharedtask.results.token_blocks import in_blocks

Counts = dict[str, dict[str, NDArray[Any]]]
"""One subset's counts, by metric and by count: per sentence or, where those are few and long, per block of tokens."""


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
    counts = {name: np.asarray(values) for name, values in metric.count(examples, predictions, options).items()}
    for name, values in counts.items():
        check_name("count", name)
        if values.shape != (len(predictions),) or values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise SharedTaskError(f"the count {name} of the metric {metric.name} is not one number per sentence.")
    return counts


def _count_blocks(
    metric: Metric, examples: Split, predictions: Any, options: Any, per_sentence: Mapping[str, NDArray[Any]]
) -> dict[str, NDArray[Any]] | None:
    """The counts per block of tokens, where blocks are called for and leave the metric's totals as they are."""
    blocks = in_blocks(examples, predictions)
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
        scores = metric.scores(totals_of(counts))
    return {check_name("score", name): _defined(value) for name, value in scores.items()}


def score_subset(task: Task, run: Run, subset: str, examples: Split, predictions: Any) -> Counts:
    """Apply every installed metric, and enter the scores in the run. A broken extra metric is named and skipped."""
    counts: Counts = {}
    scores: Scores = {}
    for metric in task.offers.metrics:
        try:
            with stdout_to_stderr():
                counted = count(metric, examples, predictions, task.options)
                scored = scores_of(metric, counted)
            if clash := scored.keys() & scores.keys():
                raise SharedTaskError(f"another metric already gives the score {min(clash)}.")
        except Exception as error:
            problem = f"the metric {metric.name} failed: {type(error).__name__}: {error}"
            if metric.name in task.rules.metrics:
                raise (error if isinstance(error, SharedTaskError) else SharedTaskError(problem)) from error
            add_notes(run, [f"Skipped, since {problem}"])
            continue
        if per_block := _count_blocks(metric, examples, predictions, task.options, counted):
            counted = per_block
            add_notes(run, [f"{subset} has too few sentence breaks, so intervals and tests resample blocks of tokens."])
        counts[metric.name] = counted
        scores |= scored
        for name in scored:
            run.score_info[name] = ScoreInfo(
                metric=metric.name, label=metric.labels.get(name, name), lower_is_better=name in metric.lower_is_better
            )
    if task.rules.ranking.score not in scores:
        raise unknown("score", task.rules.ranking.score, scores, f"It is `ranking.score` in {task.declaration.path}.")
    run.results[subset].scores = scores
    return counts


def equal_weights(names: Collection[str]) -> dict[str, float]:
    return dict.fromkeys(names, 1 / len(names))


def subset_weights(rules: Rules, subsets: Iterable[str]) -> dict[str, float]:
    """Each subset's share of the task's average over these subsets."""
    weights = dict.fromkeys(subsets, 0.0)
    for group, weight in rules.ranking.weights.items():
        members = [subset for subset in rules.groups[group] if subset in weights]
        for subset in members:
            weights[subset] += weight / len(members)
    total = sum(weights.values())
    return {subset: weight / total if total else 1 / len(weights) for subset, weight in weights.items()}


def average(scores: Mapping[str, Scores], weights: Mapping[str, float]) -> Scores:
    """The weighted mean of the scores that every subset has. One undefined value leaves it undefined."""
    rows = [scores[subset] for subset, weight in weights.items() if weight]
    shares = np.array([weight for weight in weights.values() if weight])
    if not rows:
        return {}
    names = [name for name in rows[0] if all(name in row for row in rows)]
    return {name: _defined((np.array([row[name] for row in rows], float) * shares).sum()) for name in names}


def summarize(task: Task, run: Run) -> None:
    """Enter the averages in a run whose subsets are scored."""
    scores = run.subsets
    rules = task.rules
    run.overall = average(scores, subset_weights(rules, scores))
    run.groups = {
        group: average(scores, equal_weights(members))
        for group, members in rules.groups.items()
        if members and scores.keys() >= set(members)
    }
    if undefined := [subset for subset, row in scores.items() if row[run.ranked_by] is None]:
        label = run.score_info[run.ranked_by].label
        add_notes(
            run, [f"{label} is undefined on {', '.join(undefined)} (it would divide by 0), and so is its average."]
        )
    if len(scores) > 1 and rules.subsets and run.complete and not run.sample and set(scores) != set(rules.subsets):
        add_notes(run, [f"Not the official average, which covers exactly {', '.join(rules.subsets)}."])


def add_notes(run: Run, notes: Iterable[str]) -> None:
    run.notes = list(dict.fromkeys([*run.notes, *notes]))


def _defined(value: Any) -> float | None:
    number = np.asarray(value, float).item()
    return number if np.isfinite(number) else None
