"""`report`: boards, heat maps, significance and errors in one HTML file that needs nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from sharedtask.analysis.board_significance import BoardSignificance
from sharedtask.analysis.boards import Board, Leaderboard, Row
from sharedtask.analysis.keywords import Examples, Limit
from sharedtask.analysis.ranking import BoardRequest, rank_runs
from sharedtask.analysis.run_views import views_of
from sharedtask.base.errors import InputError, SharedTaskError, UsageError
from sharedtask.base.files import atomic
from sharedtask.base.keywords import Keyword, command_taking
from sharedtask.contract.task import Task
from sharedtask.data import keywords
from sharedtask.discovery.registry import get_task
from sharedtask.display.pages import render
from sharedtask.display.views import View
from sharedtask.results.significance import Difference, adjust
from sharedtask.tracking import keywords as stored
from sharedtask.tracking.gold import GoldFinder, GoldNotFound
from sharedtask.tracking.withholding import gold_may_be_withheld

DETAILED_RUNS = 8
EXAMPLES = 20
ALL_SUBSETS = "all subsets"
_OWN_PAGE = b'<meta name="generator" content="sharedtask '


@dataclass(frozen=True)
class Report:
    """A report that was written, and the boards in it."""

    path: Path
    leaderboard: Leaderboard
    notes: list[str]

    def as_json(self) -> dict[str, Any]:
        return {"path": str(self.path), "boards": len(self.leaderboard.boards), "notes": self.notes}


class Shade(NamedTuple):
    """A cell of a heat map."""

    value: float
    heat: float
    """From 0 for a column's worst score to 1 for its best, by rank, so that one outlier cannot flatten the rest."""


@dataclass
class Section:
    """Boards that share a heat map: one that ranks an average, or those that each rank one subset of a dataset."""

    boards: list[Board]
    errors: dict[tuple[str, str], list[View]] = field(default_factory=dict)
    """By run and subset."""
    matrices: dict[Board, dict[tuple[Row, Row], Difference]] = field(default_factory=dict)
    """The first run's score less the second's, for each pair of a board's leading runs."""
    notes: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.boards[0].setting

    def heat_map(self) -> list[tuple[str, dict[str, Shade]]]:
        """For each subset, the shade of each run's label."""
        return [(subset, _shades(board, subset)) for board in self.boards for subset in board.weights]


def _shades(board: Board, subset: str) -> dict[str, Shade]:
    rows = [row for row in board.rows if row.subsets.get(subset, {}).get(board.score) is not None]
    merits = sorted({board.merit(row.subsets[subset]) for row in rows if subset not in row.contaminated})
    shades = {}
    for row in rows:
        if subset in row.contaminated:
            heat = 0.0
        elif len(merits) > 1:
            heat = merits.index(board.merit(row.subsets[subset])) / (len(merits) - 1)
        else:
            heat = 0.5
        shades[row.label] = Shade(row.subsets[subset][board.score] or 0.0, heat)
    return shades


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
    finder = GoldFinder(
        data=request.data, gold=request.gold, inputs=request.inputs, options=request.options, encoding=request.encoding
    )
    ranked = rank_runs(task, request, finder, public=True)
    if not ranked.boards:
        raise InputError("\n".join(["there is nothing to report.", *ranked.notes]))
    sections = _sections(ranked.boards)
    notes = list(ranked.notes)
    for section in sections:
        notes += _add_details(task, section, request, finder)
    made = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    page = render("report.html", task=task, sections=sections, notes=ranked.notes, made=made)
    with atomic(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return Report(path, ranked, list(dict.fromkeys(notes)))


def _sections(boards: Sequence[Board]) -> list[Section]:
    sections: dict[object, Section] = {}
    for board in boards:
        ranks_one_subset = board.scope in board.weights
        key = (board.setting, board.sample) if ranks_one_subset else board
        sections.setdefault(key, Section([])).boards.append(board)
    return list(sections.values())


def _add_details(task: Task, section: Section, request: ReportRequest, finder: GoldFinder) -> list[str]:
    """Add the significance matrices and the errors. Returns what went wrong."""
    shown = request.examples
    if shown is None:
        runs = [entry.run for board in section.boards for row in board.rows for entry in row.entries]
        shown = not any(gold_may_be_withheld(run, task) for run in runs)
    problems = []
    for board in section.boards:
        leading = [row for row in board.rows if row.entries][: request.detailed]
        _add_matrix(section, BoardSignificance(task, board, finder), [row for row in leading if row.rank])
        problems += _add_errors(task, section, leading, finder, request.limit if shown else 0, shown)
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
    try:
        tests = {(a, b): tester.difference(b, a) for a, b in combinations(rows, 2)}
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
    problems = []
    for row in rows:
        entry = row.entries[-1]
        if row.is_mean:
            section.notes.append(f"The errors of {row.label} are those of its latest seed, the run {entry.short_id}.")
        output = cache(partial(finder.output, task, entry))
        choices = {subset: [subset] for subset in row.subsets}
        if len(choices) > 1:
            choices = {ALL_SUBSETS: list(row.subsets)} | choices
        try:
            for name, members in choices.items():
                views = views_of(task, entry, finder, list(map(output, members)), limit)
                key = (row.label, name)
                if key in section.errors:
                    key = (f"{row.label} ({entry.short_id})", name)
                section.errors[key] = [view for view in views if shown or not view.reveals_gold]
        except SharedTaskError as error:
            problems.append(f"No errors are shown for {row.label}: {error}")
            missing = "gold is" if isinstance(error, GoldNotFound) else "predictions are"
            section.notes.append(f"No errors are shown for {row.label}, whose {missing} not at hand.")
    return problems
