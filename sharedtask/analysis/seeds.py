"""The seeds of one configuration, which boards, tables and comparisons show by their mean."""

from __future__ import annotations

import json
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sharedtask.analysis.boards import Row
from sharedtask.results.labels import SEED
from sharedtask.results.record import Run, Scores
from sharedtask.results.scores import average, equal_weights
from sharedtask.tracking.lookup import StoredRun


def setting_of(run: Run) -> str:
    """What a user chose for a run, but for its seeds and its training size."""
    system = run.system.shareable()
    params = {name: value for name, value in system.params.items() if not _is_seed(name)}
    parts = [system.name, params, system.resources, run.train_on, sorted(run.train_subsets), run.limit, run.in_process]
    return json.dumps(parts, sort_keys=True, default=str)


def configuration_of(run: Run, subsets: Iterable[str]) -> str:
    """Equal for two runs exactly if nothing but their seeds sets them apart on these subsets."""
    training = {subset: [run.results[subset].train_digest, subset in run.contaminated] for subset in subsets}
    return json.dumps([setting_of(run), run.train_size, run.system.code_digest, training], sort_keys=True)


def seed_of(run: Run) -> str:
    """The run's seed, with those that its system takes as parameters."""
    return repr([run.seed, *(value for name, value in run.system.params.items() if _is_seed(name))])


def latest_of_each_seed(entries: Iterable[StoredRun]) -> list[StoredRun]:
    """Oldest first. The latest run of a seed counts, so that running it again cannot pick a lucky one."""
    in_order = sorted(entries, key=lambda entry: entry.run.created)
    latest = set({seed_of(entry.run): entry for entry in in_order}.values())
    return [entry for entry in in_order if entry in latest]


def seeds_beside(entry: StoredRun, candidates: Iterable[StoredRun], subsets: Sequence[str]) -> list[StoredRun]:
    """The runs of this one's configuration that were scored as it was on these subsets, one for each seed."""
    run = entry.run
    if run.seed is None:
        return [entry]

    def identity(of: Run) -> tuple[str, ...]:
        return configuration_of(of, subsets), of.signature_of(subsets), of.track

    whole = [each for each in candidates if each.run.subsets.keys() >= set(subsets)]
    return latest_of_each_seed(each for each in whole if identity(each.run) == identity(run))


def spread(values: Sequence[float | None]) -> float | None:
    """The sample standard deviation; `None` for a single value, or if any is undefined."""
    defined = [value for value in values if value is not None]
    return statistics.stdev(defined) if len(defined) == len(values) > 1 else None


def mean_scores(scores: Sequence[Scores]) -> Scores:
    numbered = {str(number): each for number, each in enumerate(scores)}
    return average(numbered, equal_weights(numbered))


def with_means(rows: Sequence[Row], score: str, singly_too: bool) -> Iterator[Row]:
    """One row for each configuration among a board's rows, and if `singly_too` its runs as well, without a rank."""
    configurations: dict[str, dict[StoredRun, Row]] = {}
    for row in rows:
        if row.entry and row.entry.run.seed is not None and not (row.team or row.entry.run.withdrawn):
            configurations.setdefault(configuration_of(row.entry.run, row.subsets), {})[row.entry] = row
        else:
            yield row  # published, or made elsewhere in a way that is not known
    for members in configurations.values():
        counted = [members[entry] for entry in latest_of_each_seed(members)]
        yield _mean(counted, score) if len(counted) > 1 else counted[0]
        if not singly_too:
            continue
        for row in members.values():
            if row not in counted:
                yield replace(row, unranked=row.unranked or "run again later")
            elif len(counted) > 1:
                yield replace(row, unranked=row.unranked or "one seed of a mean")


def _is_seed(parameter: str) -> bool:
    """For all subsets or, as in `en:seed`, for one."""
    return parameter.rpartition(":")[2] == SEED


def _mean(rows: Sequence[Row], score: str) -> Row:
    last = rows[-1]
    return replace(
        last,
        overall=mean_scores([row.overall for row in rows]),
        subsets={subset: mean_scores([row.subsets[subset] for row in rows]) for subset in last.subsets},
        pooled={group: mean_scores([row.pooled.get(group, {}) for row in rows]) for group in last.pooled},
        entries=[entry for row in rows for entry in row.entries],
        deviation=spread([row.overall.get(score) for row in rows]),
    )
