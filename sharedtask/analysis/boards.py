"""What a leaderboard holds, and how it is shown."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC
from operator import attrgetter
from typing import Any

from sharedtask.analysis.score_columns import column_heading, common_score, interval_cell
from sharedtask.display.tables import Cell, Table, p_cell
from sharedtask.results.labels import as_word, replacements, unanswered
from sharedtask.results.receipt import Receipt
from sharedtask.results.record import ScoreInfo, Scores
from sharedtask.results.resampling import ALPHA, Interval
from sharedtask.results.summaries import shown_score
from sharedtask.tracking.lookup import StoredRun

TIED = "†"
_DECIMALS_THAT_RANK = 9
_LAST_RESORTS = ("data:", "train:", "subsets:", "source:", "dataset:")
"""The parts of a signature that stand in a title only if nothing else tells two boards apart."""
_ALWAYS_SHOWN = 3
"""Rank, system and score. Any other column is left out if it is empty."""


@dataclass(eq=False, kw_only=True)
class Row:
    """One line of a board: a run, the mean of several seeds, or a published result."""

    system: str
    overall: Scores
    """Over the board's subsets, or those of them that the run has."""
    subsets: dict[str, Scores]
    pooled: dict[str, Scores] = field(default_factory=dict)
    """Of the pooled groups among the board's subsets."""
    label: str = ""
    """The system, with whatever tells this run from its others."""
    entries: list[StoredRun] = field(default_factory=list, repr=False)
    """Its run or, oldest first, the seeds whose mean it is."""
    deviation: float | None = None
    """The sample standard deviation of those seeds' scores."""
    contaminated: list[str] = field(default_factory=list)
    """Those of its subsets whose gold it was trained on."""
    published: str | None = None
    """Where a published result is from. It has no entry."""
    unranked: str = ""
    """Why it has no rank."""
    is_organizers: bool = False
    """It is no submission, and stands beside teams."""
    decimals: int = 2
    rank: int | None = None
    winner: bool = False
    interval: Interval | None = None
    is_resampled: bool = False
    """Whether its interval was sought from counts, and not from those that were logged."""
    p_value_next: float | None = None
    """Of the paired test against the next ranked run."""

    @property
    def entry(self) -> StoredRun | None:
        """Its latest run."""
        return self.entries[-1] if self.entries else None

    @property
    def receipt(self) -> Receipt | None:
        return self.entry.run.receipt if self.entry else None

    @property
    def team(self) -> str | None:
        return self.receipt.team if self.receipt else None

    @property
    def received(self) -> str | None:
        """For a table."""
        return f"{self.receipt.time.astimezone(UTC):%Y-%m-%d %H:%M}" if self.receipt else None

    @property
    def is_mean(self) -> bool:
        return len(self.entries) > 1

    @property
    def tied_with_next(self) -> bool | None:
        return None if self.p_value_next is None else self.p_value_next >= ALPHA

    @property
    def resources(self) -> list[str] | None:
        return self.entry.run.system.resources if self.entry else None

    @property
    def remarks(self) -> list[str]:
        remarks = []
        if self.winner:
            remarks.append("winner")
        if self.published:
            remarks.append("published")
        if self.is_organizers:
            remarks.append("organizer's")
        if self.unranked:
            remarks.append(self.unranked)
        if self.is_mean:
            spread = "" if self.deviation is None else f", sd {self.deviation:.{self.decimals}f}"
            remarks.append(f"mean of {len(self.entries)} seeds{spread}")
        if replaced := replacements([entry.run for entry in self.entries], self.subsets):
            remarks.append(replaced)
        if missing := unanswered(entry.run for entry in self.entries):
            remarks.append(missing)
        return remarks

    def as_json(self) -> dict[str, Any]:
        value = {
            "rank": self.rank,
            "system": self.system,
            "label": self.label,
            "overall": self.overall,
            "subsets": self.subsets,
            "pooled": self.pooled,
            "interval": self.interval,
            "p_value_next": self.p_value_next,
            "tied_with_next": self.tied_with_next,
            "winner": self.winner,
            "resources": self.resources,
            "unranked": self.unranked or None,
            "published": bool(self.published),
        }
        if not self.entry:
            return {**value, "run_id": None, "source": self.published}
        run = self.entry.run
        return {
            **value,
            "run_id": run.run_id,
            "created": run.created,
            "complete": run.complete,
            "seed": None if self.is_mean else run.seed,
            "sd": self.deviation,
            "contaminated": self.contaminated,
            "seeds": [entry.run.seed for entry in self.entries if entry.run.seed is not None],
            "run_ids": [entry.run.run_id for entry in self.entries],
            "train_on": run.train_on,
            "train_size": run.train_size,
            "train_subsets": run.train_subsets,
            "replaced": sum(entry.run.results[subset].replaced for entry in self.entries for subset in self.subsets),
            "trial": run.is_trial,
            "withdrawn": run.withdrawn,
            "team": self.team,
            "received": run.receipt.received if run.receipt else None,
            "late": bool(run.receipt and run.receipt.late),
            "params": run.system.params,
            "licence": run.system.licence,
            "source": run.system.source,
            "open_source": run.system.is_open_source,
        }


@dataclass(eq=False, kw_only=True)
class Board:
    """Runs whose scores are comparable."""

    task: str
    signature: str
    track: str
    dataset: str
    split: str
    score: str
    score_info: dict[str, ScoreInfo]
    weights: dict[str, float]
    """The board's subsets, with each one's share of the score."""
    columns: dict[str, ScoreInfo]
    """What the score is on each subset and pooled group."""
    phase: str | None = None
    """Set if it has teams' submissions, and empty if those name no phase."""
    scope: str = ""
    """The subset or group that it ranks, if not the whole dataset."""
    sample: bool = False
    train_digest: str | None = None
    """Set on a track without outside resources."""
    training: dict[str, Any] = field(default_factory=dict)
    """On such a track, the size and subsets that its runs were trained on, if they are not the usual ones."""
    whole: bool = True
    """Whether any of its runs has every subset that a rank needs."""
    distinctions: list[str] = field(default_factory=list)
    """The parts of its signature that tell it from boards that would otherwise have its title."""
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def info(self) -> ScoreInfo:
        """Of the score that ranks."""
        return common_score(self.columns, self.score_info[self.score])

    @property
    def label(self) -> str:
        return self.info.label

    @property
    def has_published_rows(self) -> bool:
        return any(row.published for row in self.rows)

    @property
    def setting(self) -> str:
        data = "SAMPLE DATA" if self.sample else f"dataset {self.dataset}"
        phase = [f"phase {self.phase}"] if self.phase else []
        training = [as_word(name, value) for name, value in self.training.items()]
        return ", ".join([data, self.split, *phase, f"{self.track} track", *training, *self.distinctions])

    @property
    def full_signature(self) -> str:
        return f"{self.signature}|train:{self.train_digest}" if self.train_digest else self.signature

    @property
    def title(self) -> str:
        return f"{self.task} {self.scope}".strip() + f": {self.setting}"

    def merit(self, scores: Scores, name: str = "") -> float:
        """Higher is better, and an undefined score is worst. Rounding errors break no tie."""
        name = name or self.score
        value = scores.get(name)
        sign = -1 if self.score_info[name].lower_is_better else 1
        return -math.inf if value is None else round(sign * value, _DECIMALS_THAT_RANK)

    def as_json(self) -> dict[str, Any]:
        return {
            "signature": self.signature,
            "track": self.track,
            "phase": self.phase or None,
            "dataset": self.dataset,
            "split": self.split,
            "sample": self.sample,
            "subset": self.scope if self.scope in self.weights else None,
            "subsets": list(self.weights),
            "ranked_by": self.score,
            "lower_is_better": self.score_info[self.score].lower_is_better,
            "train_digest": self.train_digest,
            "training": self.training,
            "notes": self.notes,
            "rows": [row.as_json() for row in self.rows],
        }

    def table(self, wide: bool = False) -> Table:
        """A wide table is for a paper: it has each subset's score, or a lone subset's other scores, and no ids."""
        columns: list[tuple[str, list[Any]]] = [
            ("Rank", [row.rank for row in self.rows]),
            ("System", [row.label or row.system for row in self.rows]),
            (self.label, self.score_cells()),
            ("95% interval", [interval_cell(row.interval, self.info.decimals) for row in self.rows]),
        ]
        if wide:
            columns += self.details()
        else:
            columns.append(("Resources", [_listed(row.resources) for row in self.rows]))
            columns.append(("Received (UTC)", [row.received for row in self.rows]))
            columns.append(("Run", [row.entry.short_id if row.entry else None for row in self.rows]))
        columns.append(("Note", ["; ".join(row.remarks) or None for row in self.rows]))
        columns[_ALWAYS_SHOWN:] = [
            (heading, cells) for heading, cells in columns[_ALWAYS_SHOWN:] if any(cell is not None for cell in cells)
        ]
        headings = [heading for heading, _ in columns]
        rows = [list(row) for row in zip(*(cells for _, cells in columns), strict=True)]
        return Table(self.title, headings, rows, captions=self.captions(wide), key_columns=2)

    def score_cells(self) -> list[Cell]:
        return self._cells([row.overall for row in self.rows], self.score, self.info.decimals, marked=True)

    def details(self) -> list[tuple[str, list[Cell]]]:
        """Columns of each subset's score or, on a board of one subset, of the other scores."""
        if len(self.weights) > 1:
            details = []
            for part, info in self.columns.items():
                scores = [(row.subsets | row.pooled).get(part, {}) for row in self.rows]
                heading = column_heading(part, self.columns, self.weights)
                details.append((heading, self._cells(scores, self.score, info.decimals)))
            return details
        logged = [row.overall for row in self.rows if row.entry]
        return [
            (info.label, self._cells([row.overall for row in self.rows], name, info.decimals))
            for name, info in self.score_info.items()
            if name != self.score and info != self.info and logged and all(name in scores for scores in logged)
        ]

    def captions(self, with_resources: bool = False) -> list[str]:
        captions = []
        if self.score_info[self.score].lower_is_better:
            captions.append(f"Lower {self.label} is better.")
        if any(row.tied_with_next for row in self.rows):
            captions.append(f"{TIED} Tied with the next ranked run (paired randomization test, p ≥ {ALPHA}).")
        if any(row.is_mean and row.interval for row in self.rows):
            captions.append("A mean's interval and test cover the choice of sentences; sd is the spread over seeds.")
        declared = dict.fromkeys(
            f"{row.team or row.system}: {_listed(row.resources)}" for row in self.rows if row.resources
        )
        if with_resources and declared:
            captions.append(f"Outside resources of {'. Of '.join(declared)}.")
        return [*captions, *self.notes, f"Signature: {self.full_signature}"]

    def _cells(self, scores: list[Scores], name: str, decimals: int, marked: bool = False) -> list[Cell]:
        """A column of one score, from each row's `scores`. The best among the ranked rows is bold."""
        rows = list(zip(self.rows, scores, strict=True))
        best = max((self.merit(own, name) for row, own in rows if row.rank), default=None)
        cells = []
        for row, own in rows:
            is_best = bool(row.rank) and own.get(name) is not None and self.merit(own, name) == best
            mark = TIED if marked and row.tied_with_next else ""
            cells.append(Cell(shown_score(own, name), bold=is_best, mark=mark, digits=decimals))
        return cells


@dataclass
class Leaderboard:
    """All the boards of a task."""

    task: str
    boards: list[Board]
    notes: list[str]

    def as_json(self) -> dict[str, Any]:
        return {"task": self.task, "boards": [board.as_json() for board in self.boards], "notes": self.notes}

    def tables(self, wide: bool = False) -> list[Table]:
        return [board.table(wide) for board in self.boards]

    def flat_table(self) -> Table:
        """Every board in one table, with one value in each cell, for a spreadsheet."""
        subsets = sorted({subset for board in self.boards if len(board.weights) > 1 for subset in board.weights})
        label = self.boards[0].label if self.boards else "Score"
        headings = ["Rank", "System", label, "Low", "High", "p against next", *subsets, "Note", "Resources", "Run"]
        headings += [
            "Dataset",
            "Split",
            "Track",
            "Scope",
            "Signature",
            "Training data",
            "Team",
            "Phase",
            "Received (UTC)",
        ]
        table = Table(self.task, headings)
        for board in self.boards:
            where = [board.dataset, board.split, board.track, board.scope, board.signature, board.train_digest]
            for row in board.rows:
                scores = [row.overall.get(board.score), *(row.interval or (None, None))]
                figures = [*(Cell(value, digits=board.info.decimals) for value in scores), p_cell(row.p_value_next)]
                for subset in subsets:
                    decimals = board.columns.get(subset, board.info).decimals
                    figures.append(Cell(row.subsets.get(subset, {}).get(board.score), digits=decimals))
                about = ["; ".join(row.remarks), "; ".join(row.resources or ()), row.entry and row.entry.run.run_id]
                handed_in = [row.team, board.phase, row.received]
                table.rows.append([row.rank, row.label or row.system, *figures, *about, *where, *handed_in])
        return table


def tell_apart(boards: list[Board]) -> None:
    """Name the protocols and options that differ in a setting and then, where titles are still equal, the digests."""
    _add_distinctions(boards, attrgetter("setting"), last_resorts=False)
    _add_distinctions(boards, attrgetter("title"), last_resorts=True)


def _add_distinctions(boards: list[Board], name_of: Callable[[Board], str], last_resorts: bool) -> None:
    namesakes: dict[str, list[Board]] = {}
    for board in boards:
        namesakes.setdefault(name_of(board), []).append(board)
    for alike in namesakes.values():
        parts = {board: board.full_signature.split("|") for board in alike}
        shared = set.intersection(*map(set, parts.values()))
        for board in alike:
            differing = [part for part in parts[board] if part not in shared]
            board.distinctions += [part for part in differing if part.startswith(_LAST_RESORTS) == last_resorts]


def _listed(resources: list[str] | None) -> str | None:
    if resources is None:
        return None
    return "; ".join(resources) or "none"
