"""The seeds of one configuration, which stand on a board as one row with their mean."""

from __future__ import annotations

import json
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sharedtask.analysis.boards import Row
from sharedtask.results.labels import SEED
from sharedtask.results.record import Run, Scores
from sharedtask.results.scores import average, equal_weights


def with_means(rows: Sequence[Row], score: str, singly_too: bool) -> Iterator[Row]:
    """One row for each configuration among a board's rows, and if `singly_too` its runs as well, without a rank.

    Of the runs with one seed the latest counts, so that running it again cannot pick a lucky one.
    """
    configurations: dict[str, list[tuple[Row, Run]]] = {}
    for row in rows:
        if row.entry and row.entry.run.seed is not None:
            configurations.setdefault(_configuration(row, row.entry.run), []).append((row, row.entry.run))
        else:
            yield row  # published, or made elsewhere in a way that is not known
    for members in configurations.values():
        members.sort(key=lambda member: member[1].created)
        by_seed = {(run.seed, _own_seeds(run)): row for row, run in members}
        counted = [row for row, _ in members if row in by_seed.values()]
        yield _mean(counted, score) if len(counted) > 1 else counted[0]
        if not singly_too:
            continue
        for row, _ in members:
            if row not in counted:
                yield replace(row, unranked=row.unranked or "run again later")
            elif len(counted) > 1:
                yield replace(row, unranked=row.unranked or "one seed of a mean")


def _configuration(row: Row, run: Run) -> str:
    system = run.system.shareable()
    params = {name: value for name, value in system.params.items() if not _is_seed(name)}
    training = {subset: run.results[subset].train_digest for subset in row.subsets}
    parts = [system.name, system.code_digest, params, system.resources, run.train_on, training, row.contaminated]
    return json.dumps(parts, sort_keys=True, default=str)


def _own_seeds(run: Run) -> str:
    """The seeds that a system takes as parameters."""
    return repr([value for name, value in run.system.params.items() if _is_seed(name)])


def _is_seed(parameter: str) -> bool:
    """For all subsets or, as in `en:seed`, for one."""
    return parameter.rpartition(":")[2] == SEED


def _mean(rows: Sequence[Row], score: str) -> Row:
    values = [value for row in rows if (value := row.overall.get(score)) is not None]
    return replace(
        rows[-1],
        overall=_mean_scores([row.overall for row in rows]),
        subsets={subset: _mean_scores([row.subsets[subset] for row in rows]) for subset in rows[-1].subsets},
        entries=[entry for row in rows for entry in row.entries],
        deviation=statistics.stdev(values) if len(values) == len(rows) else None,
    )


def _mean_scores(scores: Sequence[Scores]) -> Scores:
    numbered = {str(number): each for number, each in enumerate(scores)}
    return average(numbered, equal_weights(numbered))
