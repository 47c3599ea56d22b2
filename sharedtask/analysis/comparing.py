"""`compare`: whether one run really beats another, and what changed."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Annotated

import numpy as np

from sharedtask.analysis.comparable import common_subsets
from sharedtask.analysis.comparison_result import Change, Changes, Comparison, Contrast, Side
from sharedtask.analysis.error_analysis import EXAMPLES
from sharedtask.analysis.keywords import RUN_HELP, Examples, Limit, Phase, Score
from sharedtask.analysis.ranking import rows_in_place_of
from sharedtask.analysis.run_tests import RunTests, Seeds
from sharedtask.analysis.run_views import mistakes_of
from sharedtask.analysis.score_columns import column_scores, common_score, why_outside
from sharedtask.analysis.seeds import mean_scores, seeds_beside, spread
from sharedtask.base.errors import InputError, SharedTaskError, UsageError, unknown
from sharedtask.base.keywords import Keyword, command
from sharedtask.contract.mistakes import Mistakes
from sharedtask.contract.task import Task
from sharedtask.data import keywords
from sharedtask.discovery.registry import get_task
from sharedtask.results.labels import labels_of, replacements, short_id, training_choices
from sharedtask.results.record import Run, Scores
from sharedtask.results.resampling import RESAMPLES, check_resampling
from sharedtask.results.scores import average_of_run, equal_weights, pooled_weights, subset_weights
from sharedtask.results.significance import Difference, Weights, adjust
from sharedtask.results.summaries import contamination
from sharedtask.tracking import keywords as stored
from sharedtask.tracking.gold import GoldFinder, GoldNotFound
from sharedtask.tracking.lookup import LoggedRuns, RunReference, StoredRun
from sharedtask.tracking.withholding import gold_may_be_withheld

BySubset = Mapping[str, Mistakes]


@command
def compare(
    task: keywords.Task,
    a: Annotated[RunReference, Keyword(f"The baseline: {RUN_HELP}", "A", positional=True)],
    b: Annotated[
        RunReference | Sequence[RunReference], Keyword("One or more runs to test against it.", "B...", positional=True)
    ],
    *others: RunReference,
    score: Score = None,
    subsets: keywords.Subsets = None,
    split: stored.Split = None,
    dataset: stored.Dataset = None,
    phase: Phase = None,
    resamples: Annotated[int, Keyword("For the test and the interval.", "N")] = RESAMPLES,
    seed: keywords.Seed = 0,
    limit: Limit = EXAMPLES,
    examples: Examples = None,
    data: stored.Data = None,
    gold: stored.Gold = None,
    inputs: keywords.Inputs = (),
    options: keywords.Options = None,
    encoding: keywords.Encoding = "utf-8",
) -> Comparison:
    """Test `b`, and any others, against the baseline `a`, on the subsets that all of them have.

    A system's name stands for all seeds of its latest run's configuration, which are tested by their mean.

    The tests need gold only where a run's counts were withheld and its folder is elsewhere. Where gold is found, up to
    `limit` examples show what each run fixed and broke; on a test split only if `examples` is true.
    """
    check_resampling(resamples, seed)
    references = [a, b, *others] if isinstance(b, str | os.PathLike | Run) else [a, *b, *others]
    if len(references) < 2:
        raise UsageError("there is no run to test against the baseline.\nGive one or more as `b`.")
    task = get_task(task)
    finder = GoldFinder(data=data, gold=gold, inputs=inputs, options=options, encoding=encoding)
    logged = LoggedRuns(task, split, dataset, phase=phase)
    entries = [logged.find(reference) for reference in references]
    runs = [entry.run for entry in entries]
    try:
        names = common_subsets(task, runs, subsets)
    except InputError as error:
        raise InputError("\n".join([str(error), *logged.notes])) from None

    sides = [_seeds(logged, *pair, names) for pair in zip(references, entries, strict=True)]
    result = _test(task, sides, names, score or task.rules.ranking.score, finder, resamples, seed)
    result.notes += _which_runs(logged, dict(zip(map(str, references), sides, strict=True)), names)
    result.notes += _cautions(task, sides, names, chosen_by_user=bool(subsets))

    try:
        before, *afters = _mistakes(task, entries, names, finder)
    except SharedTaskError as error:
        if finder.was_told:
            raise
        reason = str(error) if isinstance(error, GoldNotFound) else f"the predictions cannot be read: {error}"
        result.notes.append(f"No list of what was fixed and broken: {reason}")
        return result
    if examples is None and any(gold_may_be_withheld(run, task) for run in runs):
        result.notes.append("Examples would reveal test gold: --examples shows them.")
        examples = False
    shown = 0 if examples is False else limit
    for contrast, after in zip(result.contrasts, afters, strict=True):
        contrast.fixed = _only(before, after, shown)
        contrast.broke = _only(after, before, shown)
    if any(len(seeds) > 1 for seeds in sides):
        result.notes.append("What was fixed and broken is of each side's latest seed.")
    return result


def _seeds(logged: LoggedRuns, reference: RunReference, entry: StoredRun, subsets: Sequence[str]) -> Seeds:
    """An id or a folder means that run alone."""
    if not isinstance(reference, str) or reference not in logged.named or entry.run.withdrawn:
        return [entry]
    usable = [each for each in logged.called(reference) if not (each.run.failed or each.run.withdrawn)]
    return seeds_beside(entry, usable, subsets) or [entry]


def _test(
    task: Task,
    sides: Sequence[Seeds],
    subsets: Sequence[str],
    score: str,
    finder: GoldFinder,
    resamples: int,
    seed: int,
) -> Comparison:
    """The paired tests of each side against the first, with Holm's correction."""
    runs = [[entry.run for entry in seeds] for seeds in sides]
    means = {position for position, seeds in enumerate(sides) if len(seeds) > 1}
    labels = labels_of([seeds[-1] for seeds in runs], subsets, means=means)
    for seeds, label in zip(runs, labels, strict=True):
        scores = set.intersection(*(set(run.results[subset].scores) for run in seeds for subset in subsets))
        if score not in scores:
            raise unknown("score", score, scores, f"These are the scores of {label}.")
    weights = subset_weights(task.rules, subsets)
    score_info = runs[0][-1].score_info
    columns = column_scores(task.rules, score_info, score, subsets)
    tests = RunTests(task, finder, score, weights)
    reason = why_outside(columns.values())
    resamples = resamples if reason else tests.resamples(sides[0][-1], resamples)
    deviations = [spread([average_of_run(task.rules, run, weights).get(score) for run in seeds]) for seeds in runs]
    contrasts = []
    for number in range(1, len(sides)):
        if reason:
            overall, parts = _untested(task, runs[0], runs[number], weights, score, reason)
        else:
            overall, parts = tests.difference(sides[0], sides[number], resamples=resamples, seed=seed)
        by_subset = {subset: parts.pop(subset) for subset in weights}
        side = Side(runs[number], labels[number], deviations[number])
        contrasts.append(Contrast(side, overall, by_subset, pooled=parts))
    adjust([contrast.overall for contrast in contrasts])
    adjust([test for contrast in contrasts for test in contrast.parts.values()])
    baseline = Side(runs[0], labels[0], deviations[0])
    return Comparison(baseline, score, common_score(columns, score_info[score]), columns, contrasts, resamples, seed)


def _untested(
    task: Task, a: Sequence[Run], b: Sequence[Run], weights: Weights, score: str, reason: str
) -> tuple[Difference, dict[str, Difference]]:
    """The differences in a score that cannot be resampled: in the average, and in each subset and pooled group."""

    def difference(scores_of: Callable[[Run], Scores]) -> Difference:
        first, second = (mean_scores(list(map(scores_of, seeds))).get(score) for seeds in (a, b))
        if first is None or second is None:
            return Difference(a=first, b=second)
        return Difference(a=first, b=second, difference=second - first, untested=reason)

    def on(subsets: Weights) -> Difference:
        return difference(lambda run: average_of_run(task.rules, run, subsets))

    parts = {subset: on({subset: 1.0}) for subset in weights}
    for group in pooled_weights(task.rules, weights):
        if group not in weights:
            parts[group] = on(equal_weights(task.rules.groups[group]))
    return on(weights), parts


def _mistakes(task: Task, entries: Sequence[StoredRun], subsets: Sequence[str], finder: GoldFinder) -> list[BySubset]:
    as_scored = finder.task_of(task, entries[0].run)
    numbers: dict[str, dict[Hashable, int]] = {subset: {} for subset in subsets}
    return [
        {subset: mistakes_of(as_scored, finder.output(task, entry, subset), numbers[subset]) for subset in subsets}
        for entry in entries
    ]


def _which_runs(logged: LoggedRuns, sides: Mapping[str, Seeds], subsets: Sequence[str]) -> list[str]:
    """What each name was taken to mean, and whether a board, which has the best and not the latest, shows that."""
    notes = []
    for name, single in zip(logged.named, logged.notes, strict=True):
        seeds = sides[name]
        notes.append(f"{name} is {_described(seeds)}." if len(seeds) > 1 else single)
        for row in rows_in_place_of(logged, seeds, subsets):
            notes.append(f"That is not what stands on the leaderboard, where {name} is {_described(row.entries)}.")
    return list(dict.fromkeys(notes))


def _described(seeds: Seeds) -> str:
    ids = ", ".join(entry.short_id for entry in seeds)
    return f"the mean of {len(seeds)} seeds ({ids})" if len(seeds) > 1 else f"the run {ids}"


def _cautions(task: Task, sides: Sequence[Seeds], subsets: Sequence[str], chosen_by_user: bool) -> list[str]:
    """What does not stop a comparison, but belongs in its reading."""
    runs = [seeds[-1].run for seeds in sides]
    notes = []
    for seeds, label in zip(sides, labels_of(runs, ()), strict=True):
        run = seeds[-1].run
        if replaced := replacements([entry.run for entry in seeds], subsets):
            notes.append(f"{label} had {replaced} by the task's neutral one.")
        if run.withdrawn or (run.receipt and run.receipt.late):
            notes.append(f"{label} has no rank: it was {'withdrawn' if run.withdrawn else 'late'}.")
    if len(phases := dict.fromkeys(run.receipt.phase for run in runs if run.receipt)) > 1:
        notes.append(f"The submissions are from different phases: {' and '.join(phases)}. --phase chooses one.")
    for run in runs:
        if seen := [subset for subset in subsets if subset in run.contaminated]:
            which = f"The run {short_id(run)} of {run.system.name}"
            notes.append(f"{which} is contaminated, and has no rank: it {contamination(seen)}.")
    if not chosen_by_user and (rest := {s for run in runs for s in run.dataset_subsets} - set(subsets)):
        notes.append(f"Compared on the subsets that the runs share, so not on {', '.join(sorted(rest))}.")
    if len(tracks := dict.fromkeys(run.track for run in runs)) > 1:
        notes.append(f"The runs are in different tracks: {' and '.join(tracks)}.")
    used = [{run.results[subset].train_digest for run in runs} - {None} for subset in subsets]
    choices = {(run.train_on, repr(training_choices(run))) for run in runs if run.train_on}
    if any(len(digests) > 1 for digests in used) or len(choices) > 1:
        notes.append("The runs were trained on different data.")
    if task.rules.ranking.by == "subset" and len(subsets) > 1:
        notes.append(f"{task.name} ranks each subset on its own; the average is no official score.")
    return notes


def _only(these: BySubset, those: BySubset, limit: int) -> Changes:
    """The mistakes of one run in places where the other makes none."""
    by_subset = {}
    examples = []
    for subset, mistakes in these.items():
        own = np.flatnonzero(~np.isin(mistakes.places, those[subset].places))
        by_subset[subset] = len(own)
        examples += [
            Change(subset=subset, input=m.input, gold=m.gold, mistake=m.predicted, times=times, context=m.context)
            for m, times in mistakes.most_common(limit, own)
        ]
    examples.sort(key=lambda change: -change.times)
    return Changes(count=sum(by_subset.values()), by_subset=by_subset, examples=examples[:limit])
