"""`leaderboard`: ranking the logged runs by the task's rule."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Annotated

from sharedtask.analysis import published as publications
from sharedtask.analysis.board_significance import BoardSignificance
from sharedtask.analysis.boards import Board, Leaderboard, Row, tell_apart
from sharedtask.analysis.gathering import gather
from sharedtask.analysis.keywords import Phase
from sharedtask.analysis.scopes import Scope, choose_criterion
from sharedtask.analysis.seeds import with_means
from sharedtask.base.keywords import Keyword, command_taking
from sharedtask.contract.task import Task
from sharedtask.data import keywords
from sharedtask.data.phases import scores_are_hidden
from sharedtask.data.store import split_names
from sharedtask.discovery.registry import get_task
from sharedtask.results import licences
from sharedtask.results.labels import labels_of, name_of
from sharedtask.results.record import Run
from sharedtask.results.summaries import contamination
from sharedtask.tracking import keywords as stored
from sharedtask.tracking.gold import GoldFinder
from sharedtask.tracking.lookup import LoggedRuns, StoredRun, ranking_entry

TESTED_ROWS = 20


@dataclass(frozen=True)
class BoardRequest:
    """The keywords of `leaderboard`."""

    task: keywords.Task
    _: KW_ONLY
    all_runs: Annotated[bool, Keyword("Every run: other settings, trials, and each team's history.", flags="--all")] = (
        False
    )
    rank_by: Annotated[
        str | Sequence[str] | None, Keyword("Another score, a group, some subsets, or `average`.", "NAME")
    ] = None
    subsets: keywords.Subsets = None
    split: stored.Split = None
    dataset: stored.Dataset = None
    track: stored.Track = None
    phase: Phase = None
    published: Annotated[bool, Keyword("Add the shared task's own results, on its official test set.")] = False
    tested: Annotated[int, Keyword("Runs on a board to test for ties.", "N", least=0)] = TESTED_ROWS


@command_taking(BoardRequest)
def leaderboard(request: BoardRequest) -> Leaderboard:
    """Rank the runs in MLflow, on one board per signature, track and phase.

    `rank_by` names a score, or subsets and groups to average over, or both. Neighbours among the first `tested` runs
    of a board are tested for a tie.
    """
    return rank_runs(get_task(request.task), request, GoldFinder())


def rank_runs(task: Task, request: BoardRequest, finder: GoldFinder, *, public: bool = False) -> Leaderboard:
    """The boards that were asked for. `finder` finds the gold for tests of runs whose counts were withheld.

    `public` boards leave out the submissions to a phase that still hides its scores.
    """
    entries = LoggedRuns(task, request.split, request.dataset, request.track, request.phase).entries
    phases = {entry.run.receipt.phase for entry in entries if entry.run.receipt}
    hidden = sorted(phase for phase in phases if scores_are_hidden(task.rules, phase))
    if public:
        entries = [entry for entry in entries if not entry.run.receipt or entry.run.receipt.phase not in hidden]
    listed = [entry for entry in entries if request.all_runs or not (entry.run.is_trial or entry.run.withdrawn)]
    scored = [entry for entry in listed if entry.run.subsets and not entry.run.failed]
    results = _published_results(task, request)
    available = {subset for entry in scored for subset in entry.run.subsets}
    available.update(subset for table in results for subset in table.subsets)
    score, scopes = choose_criterion(task, split_names(request.rank_by), request.subsets, scored, available)
    notes = _left_out(entries, listed, scored, score)
    if public:
        notes += [f"The scores of phase {phase} are hidden until it ends." for phase in hidden]

    usable = [entry for entry in scored if score in entry.run.score_info]
    boards = {board: scope for scope in scopes for board in gather(task, usable, score, scope)}
    if request.published:
        _add_published(task, request, results, boards, score, scopes)
        if not any(board.has_published_rows for board in boards):
            notes.append(publications.why_absent(task))
    if not boards:
        notes.append(f"No logged run to rank. Make one with `sharedtask run --task {task.name} --system NAME`.")

    for board, scope in boards.items():
        board.scope = scope.name
        rank_board(task, board, request.all_runs)
        if board.phase in hidden:
            board.notes.append("The teams may not see these scores until the phase ends.")
        if scope.is_official and score == task.rules.ranking.score and not board.training:
            _name_winner(task, board, scope)
        BoardSignificance(task, board, finder).fill_in(request.tested, has_own_average=bool(scope.subsets))
    tell_apart(list(boards))
    return Leaderboard(task.name, sorted(boards, key=partial(_order_shown, task)), notes)


def rows_in_place_of(logged: LoggedRuns, seeds: Sequence[StoredRun], subsets: Sequence[str]) -> list[Row]:
    """What the boards of these subsets show for the system of some seeds, where that is not these very runs."""
    ranking = logged.task.rules.ranking
    usable = [each for each in logged.entries if not each.run.failed and ranking.score in each.run.score_info]
    same_system = [each for each in usable if name_of(each.run) == name_of(seeds[-1].run)]
    scopes = [Scope(subset, (subset,)) for subset in subsets] if ranking.by == "subset" else [Scope()]
    rows = []
    for scope in scopes:
        for board in gather(logged.task, same_system, ranking.score, scope):
            if any(row.entry is seeds[-1] for row in board.rows):
                rank_board(logged.task, board, all_runs=False)
                rows += [row for row in board.rows[:1] if set(row.entries) != set(seeds)]
    return rows


def _published_results(task: Task, request: BoardRequest) -> list[publications.Results]:
    if not request.published:
        return []
    on_split = [table for table in publications.read_results(task) if request.split in (None, table.split)]
    return [table for table in on_split if request.dataset in (None, table.dataset)]


def _add_published(
    task: Task,
    request: BoardRequest,
    results: list[publications.Results],
    boards: dict[Board, Scope],
    score: str,
    scopes: list[Scope],
) -> None:
    """Published results join the boards that they fit. Given --split or no runs, the rest get boards of their own."""
    for board in boards:
        publications.add_rows(task, results, board)
    if boards and not request.split:
        return
    served = {scope for board, scope in boards.items() if board.has_published_rows}
    for scope in scopes:
        if scope in served:
            continue
        for board in publications.boards_of(task, results, score, scope.subsets):
            if request.track in (None, board.track):
                publications.add_rows(task, results, board)
                boards[board] = scope


def _order_shown(task: Task, board: Board) -> tuple[object, ...]:
    tracks = list(task.rules.tracks)
    track_number = tracks.index(board.track) if board.track in tracks else len(tracks)
    phases = list(task.rules.phases)
    later_phases_first = -phases.index(board.phase) if board.phase in phases else 1
    data = board.sample, not any(row.rank for row in board.rows), board.split != "test", board.dataset
    return *data, later_phases_first, board.scope, track_number, bool(board.training), -len(board.weights)


def _left_out(entries: list[StoredRun], listed: list[StoredRun], scored: list[StoredRun], score: str) -> list[str]:
    unlisted = set(entries).difference(listed)
    reasons = {
        "failed": sum(bool(entry.run.failed) for entry in listed),
        "had no gold to be scored on": sum(not entry.run.failed and not entry.run.subsets for entry in listed),
        f"had no score {score}": sum(score not in entry.run.score_info for entry in scored),
        "only tried a system out, with --limit or --in-process": sum(not entry.run.withdrawn for entry in unlisted),
        "the organizer withdrew": sum(entry.run.withdrawn for entry in unlisted),
    }
    notes = []
    for reason, count in reasons.items():
        if count:
            notes.append(f"Left out: {count} {'run' if count == 1 else 'runs'} that {reason}.")
    return notes


def rank_board(task: Task, board: Board, all_runs: bool) -> None:
    """Turn seeds into means, keep a row for each system and team, and give the rows their order, labels and ranks."""
    every_run = [row.entry.run for row in board.rows if row.entry]
    board.rows = list(with_means(board.rows, board.score, singly_too=all_runs))
    passed_over = _passed_over(task, board)
    for row in board.rows:
        row.decimals = board.info.decimals
        row.unranked = _why_unranked(board, row, passed_over)
    board.rows.sort(key=partial(_standing, board, passed_over))  # of equal runs, the earlier stays first
    if not all_runs:
        board.rows = _best_of_each_system([row for row in board.rows if row not in passed_over])
    _label(board, every_run)
    if subsets := sorted({subset for row in board.rows for subset in row.contaminated}):
        board.notes.append(f"A contaminated run has no rank: it {contamination(subsets)}.")
    rank_of_merit: dict[float, int] = {}
    for position, row in enumerate(board.rows, 1):
        if not row.unranked:
            row.rank = rank_of_merit.setdefault(board.merit(row.overall), position)


def _passed_over(task: Task, board: Board) -> set[Row]:
    """The submissions that the phase's rule does not select. It goes by the task's score, whatever the board's is."""
    by_team: dict[str, dict[StoredRun, Row]] = {}
    for row in board.rows:
        if row.team and row.entry:
            by_team.setdefault(row.team, {})[row.entry] = row
    subset = board.scope if task.rules.ranking.by == "subset" and board.scope in board.weights else None
    passed_over: set[Row] = set()
    for rows in by_team.values():
        chosen = ranking_entry(task.rules, rows, subset)
        passed_over.update(row for entry, row in rows.items() if entry is not chosen)
    if passed_over and board.phase in task.rules.phases:
        board.notes.append(f"Of a team's submissions, the {task.rules.phases[board.phase].select} one ranks.")
    return passed_over


def _why_unranked(board: Board, row: Row, passed_over: set[Row]) -> str:
    if row.entry and row.entry.run.withdrawn:
        return "withdrawn"
    if row.entry and row.entry.run.is_trial:
        return "trial"
    if row.receipt and row.receipt.late:
        return "late"
    if row.contaminated:
        return "trained on evaluated sentences"
    if row.unranked:
        return row.unranked
    if row in passed_over:
        return "not selected"
    return f"no {board.label}" if row.overall.get(board.score) is None else ""


def _standing(board: Board, passed_over: set[Row], row: Row) -> tuple[object, ...]:
    """The teams' other submissions come last, as a history of each."""
    if row in passed_over and row.receipt:
        return 2, row.receipt.team, row.receipt.time, row.receipt.name
    is_set_aside = bool(row.entry and (row.entry.run.is_trial or row.entry.run.withdrawn))
    coverage = -len(row.subsets), list(row.subsets)
    return is_set_aside, bool(row.unranked), bool(row.contaminated), *coverage, -board.merit(row.overall)


def _best_of_each_system(rows: list[Row]) -> list[Row]:
    """Of rows in order. A system's contaminated runs count as another system, and published rows all stay."""
    best: dict[object, Row] = {}
    for row in rows:
        key = (name_of(row.entry.run), bool(row.contaminated)) if row.entry else row
        best.setdefault(key, row)
    return list(best.values())


def _label(board: Board, every_run: list[Run]) -> None:
    logged = [row for row in board.rows if row.entries]
    means = {position for position, row in enumerate(logged) if row.is_mean}
    labels = labels_of([row.entries[-1].run for row in logged], board.weights, every_run, means)
    label_of = dict(zip(logged, labels, strict=True))
    for row in board.rows:
        row.label = label_of.get(row, row.system)


def _name_winner(task: Task, board: Board, scope: Scope) -> None:
    rules = task.rules
    ranked = [(row, row.entry.run) for row in board.rows if row.rank and row.entry and not row.is_organizers]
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
