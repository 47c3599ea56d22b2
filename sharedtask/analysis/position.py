"""Where a run that was just logged stands on its leaderboards. Nothing is resampled, so nothing is said of ties."""

from __future__ import annotations

from sharedtask.analysis.boards import Board, Row
from sharedtask.analysis.gathering import gather
from sharedtask.analysis.ranking import rank_board
from sharedtask.analysis.scopes import choose_criterion
from sharedtask.analysis.seeds import with_means
from sharedtask.contract.task import Task
from sharedtask.display.tables import Cell
from sharedtask.results.labels import name_of
from sharedtask.results.record import Run
from sharedtask.tracking.lookup import StoredRun
from sharedtask.tracking.reading import logged_runs


def positions(task: Task, run: Run) -> list[str]:
    """A sentence for each board on which the run can have a rank."""
    entries = [
        StoredRun(each.run, each)
        for each in logged_runs(task.name)
        if each.run.split == run.split
        and run.ranked_by in each.run.score_info
        and not (each.run.is_trial or each.run.withdrawn or each.run.failed)
    ]
    score, scopes = choose_criterion(task, [], None, entries, set(run.subsets))
    sentences = []
    for scope in scopes:
        for board in gather(task, entries, score, scope):
            own = next((row for row in with_means(board.rows, score, singly_too=False) if _holds(row, run)), None)
            if own and not (own.unranked or own.contaminated or own.overall.get(score) is None):
                board.scope = scope.name
                rank_board(task, board, all_runs=False)
                sentences += _position(task, board, own, run)
    return sentences


def _holds(row: Row, run: Run) -> bool:
    return any(entry.run.run_id == run.run_id for entry in row.entries)


def _position(task: Task, board: Board, own: Row, run: Run) -> list[str]:
    """A board keeps the best row of each system, which need not be `own`."""
    ranked = [row for row in board.rows if row.rank]
    kept = next((row for row in ranked if row.entry and name_of(row.entry.run) == name_of(run)), None)
    if kept is None:
        return []
    rank = f"Rank {kept.rank} of {len(ranked)}{_where(task, board)}"
    figure = f"{board.label} {_figure(board, own)}"
    if own.is_mean:
        figure += f" (mean of {len(own.entries)} seeds)"
    rival = next((row for row in ranked if not _holds(row, run)), None)
    gap = _gap(board, own, rival) if rival else "and no other system to compare with"
    if _holds(kept, run):
        return [f"{rank}: {figure}, {gap}."]
    return [f"{rank} stays with another run of {kept.label}.\nThis one has {figure}, {gap}."]


def _where(task: Task, board: Board) -> str:
    parts = [board.scope] if board.scope else []
    if board.sample:
        parts.append("sample data")
    if board.phase:
        parts.append(f"phase {board.phase}")
    if len(task.rules.tracks) > 1:
        parts.append(f"{board.track} track")
    return f" ({', '.join(parts)})" if parts else ""


def _gap(board: Board, own: Row, rival: Row) -> str:
    lead = board.merit(own.overall) - board.merit(rival.overall)
    if not lead:
        return f"level with {rival.label}"
    decimals = board.info.decimals
    size = f"{abs(lead):.{decimals}f}" if round(lead, decimals) else f"less than {10**-decimals:.{decimals}f}"
    return f"{size} {'ahead of' if lead > 0 else 'behind'} {rival.label} ({_figure(board, rival)})"


def _figure(board: Board, row: Row) -> str:
    return Cell(row.overall[board.score], digits=board.info.decimals).text()
