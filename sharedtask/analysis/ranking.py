"""`leaderboard`: sorting logged runs onto boards, and ranking them by the task's rule."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sharedtask.analysis import published as publications
from sharedtask.analysis.board_tests import BoardTests
from sharedtask.analysis.boards import Board, Leaderboard, Row, tell_apart
from sharedtask.analysis.seeds import with_means
from sharedtask.base.errors import UsageError, unknown
from sharedtask.contract.task import Task
from sharedtask.data.store import split_names
from sharedtask.discovery.registry import get_task
from sharedtask.results import licences
from sharedtask.results.labels import labels_of
from sharedtask.results.record import Run
from sharedtask.results.scores import average, subset_weights
from sharedtask.results.summaries import contamination
from sharedtask.text.columns import digest_of
from sharedtask.tracking.gold import GoldFinder
from sharedtask.tracking.lookup import LoggedRuns, StoredRun, choose_subsets

TESTED_ROWS = 20
AVERAGE = "average"


@dataclass(frozen=True)
class Scope:
    """The subsets whose average a board ranks. With none, it is the task's average over a run's dataset."""

    name: str = ""
    subsets: tuple[str, ...] = ()
    is_official: bool = True


def leaderboard(
    task: str | Path | Task,
    *,
    all_runs: bool = False,
    rank_by: str | Sequence[str] | None = None,
    subsets: str | Sequence[str] | None = None,
    split: str | None = None,
    dataset: str | None = None,
    track: str | None = None,
    published: bool = False,
    tested: int = TESTED_ROWS,
    finder: GoldFinder | None = None,
) -> Leaderboard:
    """Rank the runs in MLflow, on one board per signature and track.

    `rank_by` names a score, or subsets and groups to average over, or both. Neighbours among the first `tested` runs
    of a board are tested for a tie; `finder` finds the gold for that where counts were withheld.
    """
    chosen, finder = get_task(task), finder or GoldFinder()
    if track and track not in chosen.rules.tracks:
        raise unknown("track", track, chosen.rules.tracks)
    entries = [entry for entry in LoggedRuns(chosen, split, dataset).entries if track in (None, entry.run.track)]
    usable = [entry for entry in entries if entry.run.subsets and not entry.run.failed]
    results = publications.read_results(chosen) if published else []
    results = [r for r in results if split in (None, r.split) and dataset in (None, r.dataset)]
    available = {subset for entry in usable for subset in entry.run.subsets} | {s for r in results for s in r.subsets}
    score, scopes = _criterion(chosen, split_names(rank_by), subsets, usable, sorted(available))
    notes = _left_out(entries, usable, score)
    usable = [entry for entry in usable if score in entry.run.score_info]
    boards = [(board, scope) for scope in scopes for board in _gather(chosen, usable, score, scope)]
    if published:
        for board, _ in boards:
            publications.add_rows(chosen, results, board)
        served = {scope for board, scope in boards if any(row.published for row in board.rows)}
        for scope in [scope for scope in scopes if scope not in served] if split or not boards else ():
            for board in publications.boards_of(chosen, results, score, scope.subsets):
                if track in (None, board.track):
                    publications.add_rows(chosen, results, board)
                    boards.append((board, scope))
        if not any(row.published for board, _ in boards for row in board.rows):
            notes.append(publications.why_absent(chosen))
    for board, scope in boards:
        board.scope = scope.name
        _rank(board, all_runs)
        if scope.is_official and score == chosen.rules.ranking.score:
            _name_winner(chosen, board, scope)
        BoardTests(chosen, board, finder).fill_in(tested, has_own_average=bool(scope.subsets))
    if not boards:
        notes.append(f"No logged run to rank. Make one with `sharedtask run --task {chosen.name} --system NAME`.")
    tell_apart([board for board, _ in boards])
    tracks = list(chosen.rules.tracks)

    def place(board: Board) -> tuple[object, ...]:
        order = tracks.index(board.track) if board.track in tracks else len(tracks)
        return board.sample, board.split != "test", board.dataset, board.scope, order, -len(board.weights)

    return Leaderboard(chosen.name, sorted((board for board, _ in boards), key=place), notes)


def rows_in_place_of(logged: LoggedRuns, entry: StoredRun, subsets: Sequence[str]) -> list[Row]:
    """What the boards of these subsets show for a run's system, where that is not this very run alone."""
    task, run, score = logged.task, entry.run, logged.task.rules.ranking.score
    usable = [e for e in logged.entries if not e.run.failed and score in e.run.score_info]
    own = [each for each in usable if each.run.system.name == run.system.name]
    scopes = [Scope(subset, (subset,)) for subset in subsets] if task.rules.ranking.by == "subset" else [Scope()]
    rows = []
    for scope in scopes:
        boards = _gather(task, own, score, scope)
        holding = [board for board in boards if any(row.entry is entry for row in board.rows)]
        for board in holding:
            _rank(board, all_runs=False)
            if board.rows[0].entries != [entry]:
                rows.append(board.rows[0])
    return rows


def _criterion(
    task: Task, rank_by: list[str], subsets: str | Sequence[str] | None, entries: list[StoredRun], available: list[str]
) -> tuple[str, list[Scope]]:
    rules = task.rules
    scores = {rules.ranking.score, *(name for entry in entries for name in entry.run.score_info)}
    places = {*available, *rules.subsets, *rules.groups}
    if not available:
        return rules.ranking.score, []
    if strays := [name for name in rank_by if name not in scores | places | {AVERAGE}]:
        raise unknown("score, group or subset", strays[0], scores | places | {AVERAGE})
    score, *others = [name for name in rank_by if name in scores] or [rules.ranking.score]
    if others:
        raise UsageError(f"--rank-by names the scores {score} and {others[0]}.\nKeep one.")
    names = [name for name in rank_by if name in places - scores]
    known = sorted({*available, *rules.subsets, *(s for members in rules.groups.values() for s in members)})
    if rules.ranking.by == "subset" and not names and AVERAGE not in rank_by:
        return score, [Scope(subset, (subset,)) for subset in choose_subsets(task, subsets, known)]
    if names := [*names, *split_names(subsets)]:
        is_group = len(names) == 1 and names[0] in rules.groups
        return score, [Scope(",".join(names), tuple(choose_subsets(task, names, known)), is_group)]
    return score, [Scope(is_official=rules.ranking.by == AVERAGE)]


def _left_out(entries: list[StoredRun], usable: list[StoredRun], score: str) -> list[str]:
    reasons = {
        "failed": sum(bool(entry.run.failed) for entry in entries),
        "had no gold to be scored on": sum(not entry.run.failed and not entry.run.subsets for entry in entries),
        f"had no score {score}": sum(score not in entry.run.score_info for entry in usable),
    }
    return [f"Left out: {count} run{'s' * (count > 1)} that {reason}." for reason, count in reasons.items() if count]


def _gather(task: Task, entries: list[StoredRun], score: str, scope: Scope) -> list[Board]:
    """A board for each kind of whole run. A partial run joins the boards that agree with it on the subsets it has."""
    boards: dict[tuple[object, ...], tuple[Board, Run]] = {}
    homes: dict[tuple[object, ...], list[Board]] = {}
    for row in sorted(
        _rows(entries, score, scope), key=lambda row: (bool(row.unranked), -len(row.subsets), row.contaminated)
    ):
        assert row.entry
        run, covered = row.entry.run, list(row.subsets)
        key = _key(task, run, covered)
        if row.unranked and key not in homes:
            wider = (pair for pair in boards.values() if pair[0].weights.keys() >= set(covered))
            homes[key] = [board for board, first in wider if _key(task, first, covered) == key]
        if not (row.unranked and homes[key]) and key not in boards:
            boards[key] = _new_board(task, run, score, scope, row), run
        for board in (row.unranked and homes[key]) or [boards[key][0]]:
            board.rows.append(replace(row))
    return [board for board, _ in boards.values()]


def _rows(entries: list[StoredRun], score: str, scope: Scope) -> Iterator[Row]:
    for entry in entries:
        run, scores = entry.run, entry.run.subsets
        needed = scope.subsets or sorted({*run.dataset_subsets, *scores})
        if not (own := {subset: scores[subset] for subset in needed if subset in scores}):
            continue
        if len(own) == 1:
            overall = next(iter(own.values()))
        else:
            overall = average(own, dict.fromkeys(own, 1 / len(own))) if scope.subsets else run.overall
        lacking = [subset for subset in needed if subset not in own]
        why = f"only {', '.join(own)}" if len(own) < len(lacking) else f"lacks {', '.join(lacking)}"
        contaminated = [subset for subset in run.contaminated if subset in own]
        yield Row(
            system=run.system.name,
            overall=overall,
            subsets=own,
            entries=[entry],
            contaminated=contaminated,
            unranked=why if lacking else "",
        )


def _key(task: Task, run: Run, subsets: list[str]) -> tuple[object, ...]:
    return run.signature_of(subsets), run.track, run.sample, _train_digest(task, run, subsets)


def _train_digest(task: Task, run: Run, subsets: list[str]) -> str | None:
    track = task.rules.tracks.get(run.track)
    if track is None or track.outside_resources:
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
        weights=dict.fromkeys(subsets, 1 / len(subsets)) if scope.subsets else subset_weights(task.rules, subsets),
        sample=run.sample,
        train_digest=_train_digest(task, run, subsets),
        whole=not first.unranked,
    )
    if run.sample:
        board.notes.append("This is the small bundled sample: its scores say nothing about the real data.")
    if not board.whole:
        board.notes.append(f"No run here has every subset, so none has a rank. Try --rank-by {','.join(subsets)}.")
    return board


def _rank(board: Board, all_runs: bool) -> None:
    everyone = [row.entry.run for row in board.rows if row.entry]
    board.rows = list(with_means(board.rows, board.score, singly_too=all_runs))
    for row in board.rows:
        if row.contaminated:
            row.unranked = "trained on evaluated sentences"
        elif not row.unranked and row.overall.get(board.score) is None:
            row.unranked = f"no {board.label}"

    def place(row: Row) -> tuple[object, ...]:
        standing = bool(row.unranked), bool(row.contaminated)
        return *standing, -len(row.subsets), list(row.subsets), -board.merit(row.overall)

    best: dict[object, Row] = {}
    for row in sorted(board.rows, key=place):  # of equal runs, the earlier comes first
        best.setdefault(row if all_runs or row.published else (row.system, bool(row.contaminated)), row)
    board.rows = list(best.values())
    logged = [row for row in board.rows if row.entries]
    means = {position for position, row in enumerate(logged) if row.is_mean}
    labels = labels_of([row.entries[-1].run for row in logged], board.weights, everyone, means)
    for row, label in zip(logged, labels, strict=True):
        row.label = label
    if subsets := sorted({subset for row in logged for subset in row.contaminated}):
        board.notes.append(f"A contaminated run has no rank: it {contamination(subsets)}.")
    ranks: dict[float, int] = {}
    for position, row in enumerate(board.rows, 1):
        row.label = row.label or row.system
        row.rank = None if row.unranked else ranks.setdefault(board.merit(row.overall), position)


def _name_winner(task: Task, board: Board, scope: Scope) -> None:
    rules, ranked = task.rules, [(row, row.entry.run) for row in board.rows if row.rank and row.entry]
    if not ranked or board.sample:
        return
    if not scope.subsets and rules.subsets and board.weights.keys() != set(rules.subsets):
        board.notes.append(f"Not the official average, which covers exactly {', '.join(rules.subsets)}.")
        return
    needs_source = rules.ranking.winner == "open-source"
    eligible = [row for row, run in ranked if run.system.is_open_source or not needs_source]
    for row in eligible:
        row.winner = row.rank == eligible[0].rank
    if needs_source:
        rule = "the best logged system that declares an open licence and a source address"
        board.notes.append(f"The winner is {rule}." if eligible else f"No winner yet: it is {rule}.")
        board.notes += dict.fromkeys(remark for _, run in ranked for remark in licences.remarks_on(run.system.licence))
