"""Sorting runs into the rows of a table: comparable runs together, and a row for each configuration."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec

from sharedtask.analysis.results_table import Figure, TableRow
from sharedtask.analysis.seeds import configuration_of, mean_scores, seed_of, setting_of, spread
from sharedtask.contract.rules import Rules
from sharedtask.contract.task import Task
from sharedtask.results.record import Run, Scores
from sharedtask.results.scores import Counts, average_of_run, pooled_weights, subset_weights
from sharedtask.tracking.lookup import StoredRun, ranking_entry


@dataclass(eq=False)
class JoinedRun(StoredRun):
    """One seed of one configuration, whose subsets were evaluated in several runs."""

    parts: dict[str, StoredRun] = field(default_factory=dict)
    """By subset."""

    @property
    def run_ids(self) -> list[str | None]:
        return [entry.run.run_id for entry in dict.fromkeys(self.parts.values())]

    @cached_property
    def counts(self) -> dict[str, Counts]:
        return {subset: entry.counts[subset] for subset, entry in self.parts.items() if subset in entry.counts}

    def predictions(self, task: Task, subset: str) -> AbstractContextManager[Path]:
        return self.parts[subset].predictions(task, subset)


def comparable_groups(entries: Iterable[StoredRun]) -> list[list[StoredRun]]:
    """Runs that were scored alike on the subsets that they share. Groups and their runs are newest first."""
    groups: list[tuple[Run, dict[str, object], list[StoredRun]]] = []
    for entry in sorted(entries, key=lambda entry: entry.run.created, reverse=True):
        run = entry.run
        data = {name: (r.protocol, r.inputs_digest, r.gold_digest) for name, r in run.results.items() if r.scores}
        for first, known, members in groups:
            shared = data.keys() & known.keys()
            is_same_data = all(data[name] == known[name] for name in shared) if shared else run.dataset == first.dataset
            if is_same_data and _rules_of(run) == _rules_of(first):
                known.update(data)
                members.append(entry)
                break
        else:
            groups.append((run, dict(data), [entry]))
    return [members for _, _, members in groups]


def with_latest_code(entries: Sequence[StoredRun]) -> list[StoredRun]:
    """Of runs that are newest first, those that were not made again in the same way after their system had changed."""
    latest: dict[object, str] = {}
    kept = []
    for entry in entries:
        run = entry.run
        if latest.setdefault((setting_of(run), run.train_size), run.system.code_digest) == run.system.code_digest:
            kept.append(entry)
    return kept


def rows_of(
    rules: Rules, entries: Sequence[StoredRun], subsets: Sequence[str], score: str, named_singly: Sequence[StoredRun]
) -> tuple[list[TableRow], list[StoredRun]]:
    """From comparable runs, newest first. Also returns the seeds left out, since they lack a subset that others have.

    Output that was made elsewhere has no seed, so of its runs the latest counts, unless they were `named_singly`.
    """
    configurations: dict[object, list[StoredRun]] = {}
    for entry in entries:
        run = entry.run
        if not run.subsets.keys() & set(subsets):
            continue
        key: object = configuration_of(run, ()), bool(run.contaminated), run.track
        if run.seed is None and entry in named_singly:
            key = entry
        elif run.receipt:
            key = run.receipt.team, run.track
        configurations.setdefault(key, []).append(entry)
    rows, left_out = [], []
    for members in configurations.values():
        is_team = members[0].run.receipt and len(members) > 1
        seeds = [_submission(rules, members, subsets)] if is_team else _seeds(rules, members, subsets)
        widest = max((seed.run.subsets.keys() & set(subsets) for seed in seeds), key=len)
        counted = [seed for seed in seeds if seed.run.subsets.keys() >= widest]
        left_out += [seed for seed in seeds if seed not in counted]
        rows.append(_row(rules, counted[::-1], subsets, widest, score))
    return rows, left_out


def _rules_of(run: Run) -> tuple[object, ...]:
    return run.task_version, run.split, run.options, run.sample, run.limit


def _seeds(rules: Rules, entries: Sequence[StoredRun], subsets: Sequence[str]) -> list[StoredRun]:
    """For each seed, the latest run on each subset. Runs on training data that has changed since do not count."""
    training: dict[str, str | None] = {}
    by_seed: dict[str, dict[str, StoredRun]] = {}
    for entry in entries:
        run = entry.run
        for subset in run.subsets.keys() & set(subsets):
            digest = run.results[subset].train_digest
            if training.setdefault(subset, digest) == digest:
                by_seed.setdefault(seed_of(run), {}).setdefault(subset, entry)
    return [_joined(rules, parts) for parts in by_seed.values()]


def _submission(rules: Rules, entries: Sequence[StoredRun], subsets: Sequence[str]) -> StoredRun:
    """What ranks of a team's submissions, as on the boards."""
    if rules.ranking.by == "average":
        return ranking_entry(rules, entries) or entries[0]
    chosen = {
        name: ranking_entry(rules, [each for each in entries if name in each.run.subsets], name) for name in subsets
    }
    return _joined(rules, {subset: entry for subset, entry in chosen.items() if entry})


def _joined(rules: Rules, parts: dict[str, StoredRun]) -> StoredRun:
    latest, *earlier = dict.fromkeys(parts.values())
    if not earlier and parts.keys() == latest.run.subsets.keys():
        return latest
    groups = {
        group: scores
        for entry in (latest, *earlier)
        for group, scores in entry.run.groups.items()
        if all(parts.get(member) is entry for member in rules.groups.get(group, ()))
    }
    results = {subset: entry.run.results[subset] for subset, entry in sorted(parts.items())}
    counted = [entry.run.counters for entry in (latest, *earlier)]
    counters = {name: sum(each.get(name, 0) for each in counted) for some in counted for name in some}
    joined = msgspec.structs.replace(latest.run, results=results, groups=groups, counters=counters)
    return JoinedRun(joined, parts=parts)


def _row(rules: Rules, seeds: list[StoredRun], subsets: Sequence[str], present: set[str], score: str) -> TableRow:
    runs = [seed.run for seed in seeds]
    row = TableRow(entries=seeds)
    for subset in subsets:
        if subset in present:
            row.subsets[subset] = _figure([run.results[subset].scores for run in runs], score)
    weights = subset_weights(rules, subsets)
    pooled = [part for part in pooled_weights(rules, weights) if part not in weights]
    for group in pooled:
        if all(group in run.groups for run in runs):
            row.pooled[group] = _figure([run.groups[group] for run in runs], score)
    if len(row.subsets) == len(subsets) and len(row.pooled) == len(pooled):
        row.overall = _figure([average_of_run(rules, run, weights) for run in runs], score)
    return row


def _figure(seeds: Sequence[Scores], score: str) -> Figure:
    values = [scores.get(score) for scores in seeds]
    return Figure(mean_scores([{score: value} for value in values])[score], spread(values))
