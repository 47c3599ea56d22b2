"""`report`: boards, heat maps, significance and errors in one HTML file that needs nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime
from itertools import combinations, pairwise
from pathlib import Path
from typing import Annotated, Any

from sharedtask.analysis.board_significance import BoardSignificance
from sharedtask.analysis.boards import Leaderboard, Row
from sharedtask.analysis.keywords import Examples, Limit
from sharedtask.analysis.learning_curves import learning_curves
from sharedtask.analysis.overview import overview_views, ranked_field
from sharedtask.analysis.ranking import BoardRequest, rank_runs
from sharedtask.analysis.report_errors import ErrorBrowser
from sharedtask.analysis.report_sections import Section, sections_of
from sharedtask.analysis.score_columns import interval_cell
from sharedtask.base.errors import InputError, SharedTaskError, UsageError
from sharedtask.base.files import atomic
from sharedtask.base.keywords import Keyword, command_taking
from sharedtask.contract.parts import Output
from sharedtask.contract.task import Task
from sharedtask.data import keywords
from sharedtask.discovery.registry import get_task
from sharedtask.display.pages import render
from sharedtask.results.significance import Difference, adjust
from sharedtask.tracking import keywords as stored
from sharedtask.tracking.gold import GoldFinder, GoldNotFound
from sharedtask.tracking.lookup import StoredRun
from sharedtask.tracking.withholding import gold_may_be_withheld

DETAILED_RUNS = 8
EXAMPLES = 20
_OWN_PAGE = b'<meta name="generator" content="sharedtask '


@dataclass(frozen=True)
class Report:
    """A report that was written, and the boards in it."""

    path: Path
    leaderboard: Leaderboard
    notes: list[str]

    def as_json(self) -> dict[str, Any]:
        return {"path": str(self.path), "boards": len(self.leaderboard.boards), "notes": self.notes}


@dataclass(kw_only=True)
class _KeepingFinder(GoldFinder):
    """Reads each run's predictions once, for both its own errors and the overview."""

    outputs: dict[tuple[StoredRun, str], Output] = field(default_factory=dict)

    def output(self, task: Task, entry: StoredRun, subset: str) -> Output:
        if (entry, subset) not in self.outputs:
            self.outputs[entry, subset] = super().output(task, entry, subset)
        return self.outputs[entry, subset]


@dataclass(frozen=True)
class ReportRequest(BoardRequest):
    """The keywords of `report`, beside those of `leaderboard`."""

    out: Annotated[str | Path, Keyword("The HTML file to write.", "FILE")]
    _: KW_ONLY
    detailed: Annotated[int, Keyword("Runs on a board to test in pairs and show errors of.", "N", least=0)] = (
        DETAILED_RUNS
    )
    limit: Limit = EXAMPLES
    examples: Examples = None
    data: stored.Data = None
    gold: stored.Gold = None
    inputs: keywords.Inputs = ()
    options: keywords.Options = None
    encoding: keywords.Encoding = "utf-8"


@command_taking(ReportRequest)
def report(request: ReportRequest) -> Report:
    """Write the report. The first `detailed` runs of each board are tested pair by pair, and have their errors shown.

    Examples reveal gold, so a test split has them only if `examples` is true.
    """
    task = get_task(request.task)
    path = Path(request.out).absolute()
    _check_destination(path)
    finder = _KeepingFinder(
        data=request.data, gold=request.gold, inputs=request.inputs, options=request.options, encoding=request.encoding
    )
    ranked = rank_runs(task, request, finder, public=True)
    if not ranked.boards:
        raise InputError("\n".join(["there is nothing to report.", *ranked.notes]))
    sections = sections_of(task, ranked.boards)
    notes = list(ranked.notes)
    for section in sections:
        notes += _add_details(task, section, request, finder)
        finder.outputs.clear()
    curves = learning_curves(task, request.split, request.dataset, request.track)
    made = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    parts = {"sections": sections, "curves": curves, "notes": ranked.notes}
    page = render("report.html", task=task, made=made, interval_cell=interval_cell, **parts)
    with atomic(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return Report(path, ranked, list(dict.fromkeys(notes)))


def _add_details(task: Task, section: Section, request: ReportRequest, finder: GoldFinder) -> list[str]:
    """Add the significance matrices, the errors and the overview. Returns what went wrong."""
    shown = request.examples
    if shown is None:
        runs = [entry.run for board in section.boards for row in board.rows for entry in row.entries]
        shown = not any(gold_may_be_withheld(run, task) for run in runs)
    leading = {board: [row for row in board.rows if row.entries][: request.detailed] for board in section.boards}
    for board, rows in leading.items():
        _add_matrix(section, BoardSignificance(task, board, finder), [row for row in rows if row.rank])
    detailed = [row for rows in leading.values() for row in rows]
    problems = _add_errors(task, section, detailed, finder, request.limit, shown)
    problems += _add_overview(task, section, request, finder, shown)
    if not shown:
        section.notes.append("Examples are left out, since they reveal the gold. --examples adds them.")
    return problems


def _check_destination(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as stream:
            start = stream.read(1000)
        if not start or _OWN_PAGE in start:
            return
    if path.exists():
        raise UsageError(f"{path} exists, and is not an earlier report.\nGive --out a new file, such as report.html.")


def _add_matrix(section: Section, tester: BoardSignificance, rows: Sequence[Row]) -> None:
    board = tester.board
    below = dict(pairwise(rows))

    def difference(a: Row, b: Row) -> Difference:
        upper, lower = a.overall.get(board.score), b.overall.get(board.score)
        if below[a] is not b or a.p_value_next is None or upper is None or lower is None:
            return tester.difference(b, a)
        return Difference(a=lower, b=upper, difference=upper - lower, p_value=a.p_value_next)  # the board's own test

    try:
        tests = {(a, b): difference(a, b) for a, b in combinations(rows, 2)}
    except SharedTaskError as error:
        board.notes.append(f"No significance matrix: {' '.join(str(error).splitlines())}")
        return
    if untested := next((test.untested for test in tests.values() if test.untested), None):
        board.notes.append(f"No significance matrix: {untested}.")
        return
    adjust(list(tests.values()))
    section.matrices[board] = tests


def _add_errors(
    task: Task, section: Section, rows: Sequence[Row], finder: GoldFinder, limit: int, shown: bool
) -> list[str]:
    """Returns what went wrong in full. The page, which may be passed on, gets it without this machine's paths."""
    runs = {row.label: section.runs_of(row.label) for row in rows}
    section.errors = ErrorBrowser(task, finder, limit, shown, shares=sum(map(len, runs.values())))
    for row in rows:
        if row.is_mean:
            latest = row.entries[-1].short_id
            section.notes.append(f"The errors of {row.label} are those of its latest seed, the run {latest}.")
    problems = []
    for label, own in runs.items():
        try:
            section.errors.add(label, own)
        except SharedTaskError as error:
            problems.append(f"No errors are shown for {label}: {error}")
            missing = "gold is" if isinstance(error, GoldNotFound) else "predictions are"
            section.notes.append(f"No errors are shown for {label}, whose {missing} not at hand.")
    return problems


def _add_overview(task: Task, section: Section, request: ReportRequest, finder: GoldFinder, shown: bool) -> list[str]:
    """Of the ranked runs whose errors are shown. Returns what went wrong."""
    at_hand = {(panel.label, panel.subset) for panel in section.errors.panels} if section.errors else set()
    ranked = ranked_field(section.boards)
    runs = {
        subset: {label: entry for label, entry in own.items() if (label, subset) in at_hand}
        for subset, own in ranked.items()
    }
    try:
        section.overview = overview_views(task, runs, finder, request.limit, examples=shown)
    except SharedTaskError as error:
        return [f"The systems are not shown together: {error}"]
    if runs != ranked:
        section.overview_notes.append("These are the ranked runs whose errors are shown below; --detailed adds more.")
    return []
