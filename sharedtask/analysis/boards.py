"""What a leaderboard holds, and how it is shown."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from sharedtask.display.tables import Cell, Table, interval_text, p_cell
from sharedtask.results.record import ScoreInfo, Scores
from sharedtask.results.resampling import ALPHA, Interval

if TYPE_CHECKING:
    from sharedtask.tracking.lookup import StoredRun

TIED = "†"
_DECIMALS_THAT_RANK = 9
_LAST_RESORTS = ("data:", "train:", "subsets:", "source:", "dataset:")


@dataclass(eq=False, kw_only=True)
class Row:
    system: str
    overall: Scores
    """Over the board's subsets, or those of them that the run has."""
    subsets: dict[str, Scores]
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
        spread = "" if self.deviation is None else f", sd {self.deviation:.2f}"
        remarks = {"winner": self.winner, "published": self.published, self.unranked: self.unranked}
        remarks[f"mean of {len(self.entries)} seeds{spread}"] = self.is_mean
        return [remark for remark, applies in remarks.items() if applies]

    def as_json(self) -> dict[str, Any]:
        names = ["rank", "system", "label", "overall", "subsets", "interval", "p_value_next", "tied_with_next"]
        value = {name: getattr(self, name) for name in [*names, "winner", "resources"]}
        value |= {"unranked": self.unranked or None, "published": bool(self.published), "run_id": None}
        if not self.entry:
            return value | {"source": self.published}
        run, system = self.entry.run, self.entry.run.system
        value |= {"run_id": run.run_id, "created": run.created, "complete": run.complete}
        value |= {"seed": None if self.is_mean else run.seed, "sd": self.deviation, "contaminated": self.contaminated}
        value["seeds"] = [entry.run.seed for entry in self.entries if entry.run.seed is not None]
        value["run_ids"] = [entry.run.run_id for entry in self.entries]
        declared = {"licence": system.licence, "source": system.source, "open_source": system.is_open_source}
        return value | {"train_on": run.train_on, "params": system.params} | declared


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
    scope: str = ""
    """The subset or group that it ranks, if not the whole dataset."""
    sample: bool = False
    train_digest: str | None = None
    """Set on a track without outside resources."""
    whole: bool = True
    """Whether any of its runs has every subset that a rank needs."""
    distinctions: list[str] = field(default_factory=list)
    """The parts of its signature that tell it from boards that would otherwise have its title."""
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.score_info[self.score].label

    @property
    def has_published_rows(self) -> bool:
        return any(row.published for row in self.rows)

    @property
    def setting(self) -> str:
        data = "SAMPLE DATA" if self.sample else f"dataset {self.dataset}"
        return ", ".join([data, self.split, f"{self.track} track", *self.distinctions])

    @property
    def full_signature(self) -> str:
        return self.signature + f"|train:{self.train_digest}" * bool(self.train_digest)

    @property
    def title(self) -> str:
        return f"{self.task} {self.scope}".strip() + f": {self.setting}"

    def merit(self, scores: Scores, name: str = "") -> float:
        """Higher is better, and an undefined score is worst. Rounding errors break no tie."""
        value = scores.get(name := name or self.score)
        sign = -1 if self.score_info[name].lower_is_better else 1
        return -math.inf if value is None else round(sign * value, _DECIMALS_THAT_RANK)

    def as_json(self) -> dict[str, Any]:
        value = {name: getattr(self, name) for name in ("signature", "track", "dataset", "split", "sample")}
        value |= {"subset": self.scope if self.scope in self.weights else None, "subsets": list(self.weights)}
        value |= {"ranked_by": self.score, "lower_is_better": self.score_info[self.score].lower_is_better}
        value |= {"train_digest": self.train_digest, "notes": self.notes}
        return value | {"rows": [row.as_json() for row in self.rows]}

    def table(self, wide: bool = False) -> Table:
        """A wide table is for a paper: it has each subset's score, or a lone subset's other scores, and no ids."""
        columns: dict[str, list[Any]] = {
            "Rank": [row.rank for row in self.rows],
            "System": [row.label or row.system for row in self.rows],
            self.label: self.score_cells(),
            "95% interval": [interval_text(row.interval) for row in self.rows],
        }
        listed = list(columns.items())
        if wide:
            listed += self.details()
        else:
            listed.append(("Resources", [None if r.resources is None else _listed(r.resources) for r in self.rows]))
            listed.append(("Run", [row.entry.short_id if row.entry else None for row in self.rows]))
        listed.append(("Note", ["; ".join(row.remarks) or None for row in self.rows]))
        listed = listed[:3] + [(name, cells) for name, cells in listed[3:] if any(cell is not None for cell in cells)]
        rows = [list(row) for row in zip(*(cells for _, cells in listed), strict=True)]
        return Table(self.title, [name for name, _ in listed], rows, captions=self.captions(wide), key_columns=2)

    def score_cells(self) -> list[Cell]:
        return self._scores([row.overall for row in self.rows], self.score, marked=True)

    def details(self) -> list[tuple[str, list[Cell]]]:
        """Columns of each subset's score or, on a board of one subset, of the other scores."""
        if len(self.weights) > 1:
            return [(s, self._scores([row.subsets.get(s, {}) for row in self.rows], self.score)) for s in self.weights]
        logged = [row.overall for row in self.rows if row.entry]
        names = [n for n in self.score_info if n != self.score and logged and all(n in scores for scores in logged)]
        return [(self.score_info[n].label, self._scores([row.overall for row in self.rows], n)) for n in names]

    def captions(self, with_resources: bool = False) -> list[str]:
        captions = [f"Lower {self.label} is better."] * self.score_info[self.score].lower_is_better
        if any(row.tied_with_next for row in self.rows):
            captions.append(f"{TIED} Tied with the next ranked run (paired randomization test, p ≥ {ALPHA}).")
        if any(row.is_mean for row in self.rows):
            captions.append("A mean's interval and test cover the choice of sentences; sd is the spread over seeds.")
        declared = {f"{row.system}: {_listed(row.resources)}": 0 for row in self.rows if row.resources}
        if with_resources and declared:
            captions.append(f"Outside resources of {'. Of '.join(declared)}.")
        return [*captions, *self.notes, f"Signature: {self.full_signature}"]

    def _scores(self, scores: list[Scores], name: str, marked: bool = False) -> list[Cell]:
        """The best among the ranked rows is bold."""
        best = max((self.merit(s, name) for s, row in zip(scores, self.rows, strict=True) if row.rank), default=None)
        return [
            Cell(
                math.nan if own.get(name, 0) is None else own.get(name),
                bold=bool(row.rank) and own.get(name) is not None and self.merit(own, name) == best,
                mark=TIED if marked and row.tied_with_next else "",
            )
            for own, row in zip(scores, self.rows, strict=True)
        ]


@dataclass
class Leaderboard:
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
        table = Table(self.task, [*headings, "Dataset", "Split", "Track", "Scope", "Signature", "Training data"])
        for board in self.boards:
            where = [board.dataset, board.split, board.track, board.scope, board.signature, board.train_digest]
            for row in board.rows:
                figures = [row.overall.get(board.score), *(row.interval or (None, None)), p_cell(row.p_value_next)]
                figures += [row.subsets.get(subset, {}).get(board.score) for subset in subsets]
                about = ["; ".join(row.remarks), "; ".join(row.resources or ()), row.entry and row.entry.run.run_id]
                table.rows.append([row.rank, row.label or row.system, *figures, *about, *where])
        return table


def tell_apart(boards: list[Board]) -> None:
    """Name the protocols and options that differ in a setting and then, where titles are still equal, the digests."""
    for name, by_digest in ((attrgetter("setting"), False), (attrgetter("title"), True)):
        alike: dict[str, dict[Board, list[str]]] = {}
        for board in boards:
            alike.setdefault(name(board), {})[board] = board.full_signature.split("|")
        for parts in alike.values():
            shared = set.intersection(*map(set, parts.values()))
            for board, own in parts.items():
                differing = (part for part in own if part not in shared)
                board.distinctions += [part for part in differing if part.startswith(_LAST_RESORTS) == by_digest]


def _listed(resources: list[str]) -> str:
    return "; ".join(resources) or "none"
