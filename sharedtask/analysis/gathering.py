"""Sorting runs onto boards, so that only comparable scores stand together."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sharedtask.analysis.boards import Board, Row
from sharedtask.analysis.scopes import Scope
from sharedtask.analysis.score_columns import column_scores
from sharedtask.contract.task import Task
from sharedtask.results.labels import training_choices
from sharedtask.results.record import Run
from sharedtask.results.scores import average_of_run, equal_weights, subset_weights
from sharedtask.text.columns import digest_of
from sharedtask.tracking.lookup import StoredRun


class _BoardKey(NamedTuple):
    """What the runs on one board have in common."""

    signature: str
    track: str
    sample: bool
    train_digest: str | None
    training: str
    limit: int | None


def gather(task: Task, entries: list[StoredRun], score: str, scope: Scope) -> list[Board]:
    """A board for each kind of whole run. A partial run joins the boards that agree with it on the subsets it has.

    Each phase has boards of its own, and runs that are no submissions stand on those of every phase.
    """

    def whole_runs_first(row: Row) -> tuple[object, ...]:
        return bool(row.unranked), -len(row.subsets), row.contaminated

    boards: dict[_BoardKey, Board] = {}
    first_runs: dict[Board, Run] = {}
    agreeing: dict[_BoardKey, list[Board]] = {}
    for row in sorted(_rows(task, entries, scope), key=whole_runs_first):
        run = row.entries[0].run
        covered = list(row.subsets)
        key = _key(task, run, covered)
        is_partial = bool(row.unranked)
        if is_partial and key not in agreeing:
            wider = [board for board in boards.values() if board.weights.keys() >= set(covered)]
            agreeing[key] = [board for board in wider if _key(task, first_runs[board], covered) == key]
        if is_partial and agreeing[key]:
            for board in agreeing[key]:
                board.rows.append(replace(row))
            continue
        if key not in boards:
            boards[key] = _new_board(task, run, score, scope, row)
            first_runs[boards[key]] = run
        boards[key].rows.append(row)
    return [own for board in boards.values() for own in _by_phase(board)]


def _by_phase(board: Board) -> Iterator[Board]:
    phases = sorted({row.receipt.phase for row in board.rows if row.receipt})
    if not phases:
        yield board
    for phase in phases:
        rows = [row for row in board.rows if not row.receipt or row.receipt.phase == phase]
        rows = [replace(row, is_organizers=not row.receipt) for row in rows]
        yield replace(board, phase=phase, rows=rows, notes=list(board.notes), distinctions=[])


def _rows(task: Task, entries: list[StoredRun], scope: Scope) -> Iterator[Row]:
    for entry in entries:
        run = entry.run
        scores = run.subsets
        needed = scope.subsets or sorted({*run.dataset_subsets, *scores})
        own = {subset: scores[subset] for subset in needed if subset in scores}
        if not own:
            continue
        if len(own) == 1:
            [overall] = own.values()
        elif scope.subsets:
            overall = average_of_run(task.rules, run, equal_weights(own))
        else:
            overall = run.overall
        yield Row(
            system=run.system.name,
            overall=overall,
            subsets=own,
            pooled={
                group: run.groups[group]
                for group in task.rules.pooled
                if group in run.groups and own.keys() >= set(task.rules.groups[group])
            },
            entries=[entry],
            contaminated=[subset for subset in run.contaminated if subset in own],
            unranked=_why_partial(list(own), needed),
        )


def _why_partial(present: Sequence[str], needed: Sequence[str]) -> str:
    """Empty for a whole run. Otherwise what it has or what it lacks, whichever is shorter."""
    lacking = [subset for subset in needed if subset not in present]
    if not lacking:
        return ""
    return f"only {', '.join(present)}" if len(present) < len(lacking) else f"lacks {', '.join(lacking)}"


def _key(task: Task, run: Run, subsets: list[str]) -> _BoardKey:
    digest, training = _train_digest(task, run, subsets), repr(_training(task, run))
    return _BoardKey(run.signature_of(subsets), run.track, run.sample, digest, training, run.limit)


def _limits_training(task: Task, run: Run) -> bool:
    track = task.rules.tracks.get(run.track)
    return track is not None and not track.outside_resources


def _training(task: Task, run: Run) -> dict[str, object]:
    return training_choices(run) if _limits_training(task, run) else {}


def _train_digest(task: Task, run: Run, subsets: list[str]) -> str | None:
    if not _limits_training(task, run):
        return None
    digests = [run.results[subset].train_digest for subset in subsets]
    return digest_of(json.dumps(digests))[:12] if any(digests) else "unknown"


def _new_board(task: Task, run: Run, score: str, scope: Scope, first: Row) -> Board:
    subsets = list(first.subsets)
    board = Board(
        task=task.name,
        signature=run.signature_of(subsets),
        track=run.track,
        dataset=run.dataset,
        split=run.split,
        score=score,
        score_info=run.score_info,
        weights=equal_weights(subsets) if scope.subsets else subset_weights(task.rules, subsets),
        columns=column_scores(task.rules, run.score_info, score, subsets),
        training=_training(task, run),
        sample=run.sample,
        train_digest=_train_digest(task, run, subsets),
        whole=not first.unranked,
    )
    if run.sample:
        board.notes.append("This is the small bundled sample: its scores say nothing about the real data.")
    if run.limit is not None:
        board.notes.append(f"These are trials on the first {run.limit:,} sentences of each subset.")
    elif not board.whole:
        board.notes.append(f"No run here has every subset, so none has a rank. Try --rank-by {','.join(subsets)}.")
    return board
