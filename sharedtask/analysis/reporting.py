"""`report`: boards, heat maps, significance and errors in one HTML file that needs nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from sharedtask.analysis.board_tests import BoardTests
from sharedtask.analysis.boards import Board, Leaderboard, Row
from sharedtask.analysis.inspecting import check_limit, views_of
from sharedtask.analysis.ranking import leaderboard
from sharedtask.base.errors import InputError, SharedTaskError, UsageError
from sharedtask.base.files import atomic
from sharedtask.contract.task import Task
from sharedtask.discovery.registry import get_task
from sharedtask.display.pages import render
from sharedtask.display.views import View
from sharedtask.results.significance import Difference, adjust
from sharedtask.tracking.gold import GoldFinder, GoldNotFound
from sharedtask.tracking.lookup import StoredRun
from sharedtask.tracking.withholding import gold_may_be_withheld

DETAILED_RUNS = 8
EXAMPLES = 20
ALL_SUBSETS = "all subsets"
_OWN_PAGE = b'<meta name="generator" content="sharedtask '
_FINDER_KEYWORDS = ("data", "gold", "inputs", "options", "encoding")


@dataclass(frozen=True)
class Report:
    path: Path
    leaderboard: Leaderboard
    notes: list[str]

    def as_json(self) -> dict[str, Any]:
        return {"path": str(self.path), "boards": len(self.leaderboard.boards), "notes": self.notes}


class Shade(NamedTuple):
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
        columns = []
        for board in self.boards:
            for subset in board.weights:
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
                columns.append((subset, shades))
        return columns


def report(
    task: str | Path | Task,
    out: str | Path,
    *,
    examples: bool | None = None,
    limit: int = EXAMPLES,
    detailed: int = DETAILED_RUNS,
    **keywords: Any,
) -> Report:
    """Write the report. The first `detailed` runs of each board are tested pair by pair, and have their errors shown.

    Examples reveal gold, so a test split has them only if `examples` is true. The other keywords are those of
    `leaderboard` and of `GoldFinder`.
    """
    check_limit(limit)
    chosen, path = get_task(task), Path(out).absolute()
    _check_destination(path)
    finder = GoldFinder(**{name: keywords.pop(name) for name in _FINDER_KEYWORDS if name in keywords})
    ranked = leaderboard(chosen, finder=finder, **keywords)
    if not ranked.boards:
        raise InputError("\n".join(["there is nothing to report.", *ranked.notes]))
    sections: dict[object, Section] = {}
    for board in ranked.boards:
        key = (board.setting, board.sample) if board.scope in board.weights else board
        sections.setdefault(key, Section([])).boards.append(board)
    notes = list(ranked.notes)
    for section in sections.values():
        runs = [entry.run for board in section.boards for row in board.rows for entry in row.entries]
        is_secret = any(gold_may_be_withheld(run, chosen) for run in runs)
        shown = not is_secret if examples is None else examples
        for board in section.boards:
            rows = [(row, row.entry) for row in board.rows if row.entry][: max(detailed, 0)]
            _add_matrix(section, BoardTests(chosen, board, finder), [row for row, _ in rows if row.rank])
            notes += _add_errors(chosen, section, rows, finder, limit * shown, shown)
        if not shown:
            section.notes.append("Examples are left out, since they reveal the gold. --examples adds them.")
    made = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    page = render("report.html", task=chosen, sections=list(sections.values()), notes=ranked.notes, made=made)
    with atomic(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return Report(path, ranked, list(dict.fromkeys(notes)))


def _check_destination(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as stream:
            start = stream.read(1000)
        if not start or _OWN_PAGE in start:
            return
    if path.exists():
        raise UsageError(f"{path} exists, and is not an earlier report.\nGive --out a new file, such as report.html.")


def _add_matrix(section: Section, tester: BoardTests, rows: Sequence[Row]) -> None:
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
    task: Task, section: Section, rows: Sequence[tuple[Row, StoredRun]], finder: GoldFinder, limit: int, shown: bool
) -> list[str]:
    """Returns what went wrong in full. The page, which may be passed on, gets it without this machine's paths."""
    problems = []
    for row, entry in rows:
        if row.is_mean:
            section.notes.append(f"The errors of {row.label} are those of its latest seed, the run {entry.short_id}.")
        subsets, output = list(row.subsets), cache(partial(finder.output, task, entry))
        choices = ({ALL_SUBSETS: subsets} if len(subsets) > 1 else {}) | {subset: [subset] for subset in subsets}
        try:
            for name, members in choices.items():
                views = views_of(task, entry, finder, list(map(output, members)), limit)
                key = (row.label, name)
                key = (f"{row.label} ({entry.short_id})", name) if key in section.errors else key
                section.errors[key] = [view for view in views if shown or not view.reveals_gold]
        except SharedTaskError as error:
            problems.append(f"No errors are shown for {row.label}: {error}")
            missing = "gold is" if isinstance(error, GoldNotFound) else "predictions are"
            section.notes.append(f"No errors are shown for {row.label}, whose {missing} not at hand.")
    return problems
