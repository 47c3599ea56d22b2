"""A shared task's own results, from `published.toml` beside its `task.toml`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from sharedtask.analysis.boards import Board, Row
from sharedtask.base.errors import InputError
from sharedtask.contract.rules import Section, SplitName, read_table
from sharedtask.contract.task import Task
from sharedtask.results.record import Run, ScoreInfo, Scores
from sharedtask.results.scores import average, equal_weights, subset_weights

FILE = "published.toml"


class Results(Section, frozen=True, kw_only=True):
    """One published table."""

    source: str
    dataset: str
    split: SplitName = "test"
    track: str = ""
    """Left out, the results rank on any track that allows outside resources."""
    options: dict[str, Any] = msgspec.field(default_factory=dict)
    """The values of the options that change scores."""
    subsets: list[str]
    scores: dict[str, list[float]]
    """By system, the task's ranking score on each subset."""
    averages: dict[str, float] = msgspec.field(default_factory=dict)
    """As published: the average of the rounded `scores` can differ in the last digit."""

    def __post_init__(self) -> None:
        if strays := [system for system, row in self.scores.items() if len(row) != len(self.subsets) or not row]:
            raise ValueError(f"{strays[0]} needs one score for each of `subsets`")


class Published(Section, frozen=True, kw_only=True):
    format: Literal[1] = 1
    results: list[Results]


def read_results(task: Task) -> list[Results]:
    if not (path := task.declaration.path.with_name(FILE)).is_file():
        return []
    try:
        return msgspec.convert(read_table(path), Published).results
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {error}.\ndocs/comparing.md describes this file.") from None


def why_absent(task: Task) -> str:
    if not (results := read_results(task)):
        return f"{task.name} has no published results."
    score = task.rules.ranking.score
    split = results[0].split
    return (
        f"No published results are shown: they are scores ({score}) on the official {split} set alone.\n"
        f"To see them before you have a run on that split, add --split {split}."
    )


def boards_of(task: Task, results: Sequence[Results], score: str, scope: Sequence[str]) -> list[Board]:
    """Empty boards, for published results that no logged run stands beside."""
    open_track = next((name for name, track in task.rules.tracks.items() if track.outside_resources), "any")
    return [
        Board(
            task=task.name,
            signature=_signature(table),
            track=table.track or open_track,
            dataset=table.dataset,
            split=table.split,
            score=score,
            score_info={score: _score_info(task, score)},
            columns=dict.fromkeys(scope or table.subsets, _score_info(task, score)),
            weights=equal_weights(scope) if scope else subset_weights(task.rules, table.subsets),
        )
        for table in results
        if score == task.rules.ranking.score and set(scope) <= set(table.subsets)
    ]


def add_rows(task: Task, results: Sequence[Results], board: Board) -> None:
    """Add the results that were measured on the board's very inputs."""
    if board.score != task.rules.ranking.score:
        return
    run = next((row.entry.run for row in board.rows if row.entry), None)
    for table in results:
        if run is None and board.signature != _signature(table):
            continue
        obstacle = _obstacle(task, table, board, run) if run else ""
        if obstacle is None:
            continue
        for system, values in table.scores.items():
            listed = zip(table.subsets, values, strict=True)
            subsets: dict[str, Scores] = {s: {board.score: value} for s, value in listed if s in board.weights}
            overall = average(subsets, board.weights)
            if system in table.averages and board.weights == subset_weights(task.rules, table.subsets):
                overall = {board.score: table.averages[system]}
            board.rows.append(
                Row(system=system, overall=overall, subsets=subsets, published=table.source, unranked=obstacle)
            )
        board.notes.append(f"Published results are from {table.source}.")


def _score_info(task: Task, score: str) -> ScoreInfo:
    """What the task's metrics say of a score, where no run has recorded that."""
    for metric in task.offers.metrics:
        if score in (metric.name, *metric.labels, *metric.lower_is_better):
            label = metric.labels.get(score, score)
            return ScoreInfo(
                metric=score,
                label=label,
                lower_is_better=score in metric.lower_is_better,
                decimals=metric.decimals.get(score, 2),
            )
    return ScoreInfo(metric=score, label=score)


def _signature(table: Results) -> str:
    return (
        f"published|dataset:{table.dataset}|split:{table.split}|subsets:{','.join(table.subsets)}|source:{table.source}"
    )


def _obstacle(task: Task, table: Results, board: Board, run: Run) -> str | None:
    """Why the results have no rank on this board: "" if they have one, and `None` if they do not belong on it."""
    dataset = task.offers.datasets.get(table.dataset)
    same_rules = all(run.options.get(name) == value for name, value in table.options.items())
    same_part = run.split == table.split and board.weights.keys() <= set(table.subsets)
    if not dataset or run.sample or not same_rules or not same_part:
        return None
    pins = {subset: dataset.digests.get(f"{subset}/{table.split}") for subset in board.weights}
    if any(pin not in (None, run.results[subset].inputs_digest) for subset, pin in pins.items()):
        return None
    if not all(pins.values()):
        return "test set not verified" if run.dataset == table.dataset else None
    if not board.whole:
        return "on these subsets"
    rules = task.rules.tracks.get(table.track)
    if rules is None or rules.outside_resources:
        return "" if board.train_digest is None and table.track in ("", board.track) else "another track"
    if board.track != table.track:
        return f"{table.track} track"
    if board.training:
        return "other training data"
    for subset in board.weights:
        pin = dataset.digests.get(f"{subset}/train")
        used = run.results[subset].train_digest
        if not (pin and used):
            return "training data not verified"
        if not used.startswith(pin[:16]):
            return "other training data"
    return ""
