"""The captions of the paper's table, which say what was run and nothing that is not so."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from sharedtask.analysis.comparison_result import SIGNIFICANT
from sharedtask.analysis.results_table import ResultsTable, TableRow
from sharedtask.contract.rules import Rules
from sharedtask.results.labels import as_word, changed_settings, labels_of, replacements, unanswered
from sharedtask.results.record import Run
from sharedtask.results.resampling import ALPHA
from sharedtask.results.summaries import contamination
from sharedtask.tracking.lookup import StoredRun


def what_was_run(rules: Rules, table: ResultsTable, seeds_left_out: Sequence[StoredRun]) -> list[str]:
    captions = [*_reading(table), *_settings(table), *_coverage(rules, table)]
    for entry in seeds_left_out:
        [label] = labels_of([entry.run], (), means={0})
        captions.append(f"Left out: seed {entry.run.seed} of {label}, which has only {', '.join(entry.run.subsets)}.")
    for row in table.rows:
        if seen := [subset for subset in row.subsets if subset in row.run.contaminated]:
            captions.append(f"Contaminated: {row.label} {contamination(seen)}.")
        if replaced := replacements([entry.run for entry in row.entries], row.subsets):
            captions.append(f"{row.label}: {replaced}.")
        if missing := unanswered(entry.run for entry in row.entries):
            captions.append(f"{row.label}: {missing}.")
    declared = {row.run.system.name: "; ".join(row.run.system.resources) for row in table.rows}
    return captions + [f"Outside resources of {name}: {listed}." for name, listed in declared.items() if listed]


def failures(runs: Sequence[Run], table: ResultsTable) -> list[str]:
    """For failed runs, which are left out."""
    labels = labels_of(runs, (), [row.run for row in table.rows])
    return (
        [f"Incomplete: {', '.join(labels)} failed, and {'is' if len(runs) == 1 else 'are'} left out."] if runs else []
    )


def significance(table: ResultsTable, baseline: TableRow, resamples: int, corrected: bool) -> str:
    holm = " after Holm's correction" if corrected else ""
    of_means = " of the seeds' means" if any(len(row.entries) > 1 for row in table.rows) else ""
    method = f"paired randomization test{of_means} over sentences, {resamples:,} resamples"
    return f"{SIGNIFICANT} Differs from {baseline.label}, p < {ALPHA}{holm} ({method})."


def _reading(table: ResultsTable) -> Iterator[str]:
    numbers = Counter(len(row.entries) for row in table.rows)
    if max(numbers) > 1:
        usual = max((number for number in numbers if number > 1), key=numbers.__getitem__)
        others = [f"{row.label}: {len(row.entries)}" for row in table.rows if len(row.entries) != usual]
        exceptions = f" ({'; '.join(others)})" if others else ""
        yield f"Mean ± standard deviation over {usual} seeds{exceptions}."
    if table.score_info.lower_is_better:
        yield f"Lower {table.score_info.label} is better."


def _settings(table: ResultsTable) -> Iterator[str]:
    """What the labels do not tell."""
    run = table.rows[0].run
    if run.sample:
        yield "This is the small bundled sample: its scores say nothing about the real data."
    if run.limit is not None:
        yield f"A trial on the first {run.limit:,} sentences of each subset."
    protocols = {subset: row.run.results[subset].protocol for row in table.rows for subset in row.subsets}
    for protocol in sorted(set(protocols.values()) - {run.split}):
        how = "a held-out part" if protocol == "holdout" else protocol.replace("-fold", "-fold cross-validation")
        subsets = ", ".join(subset for subset in table.subsets if protocols.get(subset) == protocol)
        yield f"Evaluated on the training data ({how}): {subsets}."
    unsaid: dict[str, list[str]] = {}
    for row in table.rows:
        words = [as_word(*item) for item in changed_settings(row.run).items() if item[0] != "seed"]
        if words := [word for word in words if word not in row.label]:
            unsaid[row.run.system.name] = words
    for name, words in unsaid.items():
        yield f"{name} was run with {', '.join(words)}."
    if phases := sorted({row.run.receipt.phase for row in table.rows if row.run.receipt} - {""}):
        yield f"Teams' submissions in phase {', '.join(phases)}."


def _coverage(rules: Rules, table: ResultsTable) -> Iterator[str]:
    for row in table.rows:
        if lacking := [subset for subset in table.subsets if subset not in row.subsets]:
            yield f"Incomplete: {row.label} was not scored on {', '.join(lacking)}, so it has no average."
        elif row.overall is None:
            yield f"{row.label} has no average, since a pooled group was not scored in one run."
    if len(table.subsets) == 1:
        return
    official = rules.subsets or table.rows[0].run.dataset_subsets
    if rules.ranking.by == "subset":
        yield f"{table.task} ranks each subset on its own; the average is no official score."
    elif set(table.subsets) != set(official):
        yield f"The average is over these {len(table.subsets)} subsets, and is not the official one."
    elif rules.ranking.weights:
        yield "The average is weighted by the task's rule."
