"""`task.toml`: what organizers decide about a task."""

from __future__ import annotations

import tomllib
from collections.abc import Callable, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from sharedtask.base.errors import InputError, UsageError
from sharedtask.base.names import check_name
from sharedtask.text.text_file import TextFile

SplitName = Literal["train", "dev", "test"]
SPLITS: tuple[SplitName, ...] = ("train", "dev", "test")
OWN_SCORE = "score"
"""The name of each subset's own ranking score, where they differ."""


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of `task.toml`. An unknown key is an error, since it is usually a misspelt one."""


class Ranking(Section, frozen=True, kw_only=True):
    score: str
    otherwise: str = ""
    """Where some subsets have a ranking score of their own: that of the others. `score` then names each one's own."""
    by: Literal["average", "subset"] = "average"
    winner: Literal["best", "open-source"] = "best"
    weights: dict[str, Annotated[float, Meta(gt=0)]] = {}
    """The weight of each group's mean in the average; without weights every subset counts the same."""


class SubsetRules(Section, frozen=True, kw_only=True):
    """What differs for one subset, or for a group and its members."""

    score: str = ""
    options: dict[str, Any] = {}


class OutsideScore(Section, frozen=True, kw_only=True):
    """A score that no metric computes, such as a human judgement. `attach` adds it to runs."""

    label: str = ""
    lower_is_better: bool = False
    decimals: Annotated[int, Meta(ge=0, le=10)] = 2


class Track(Section, frozen=True, kw_only=True):
    outside_resources: bool = True


class Download(Section, frozen=True, kw_only=True):
    """One file that `data fetch` gets."""

    url: str
    path: str
    """Where the file goes in the folder that is then imported."""
    subset: str
    sha256: str | None = None


class Files(Section, frozen=True, kw_only=True):
    """Where one split lies in a dataset's folder. A name may hold `{subset}`, `*` and `**`."""

    split: SplitName
    input: str | list[str] = []
    gold: str | list[str] = []
    """Without `input`, it holds the text too."""
    subset: str = ""
    """By default each of the task's `subsets`, if a name holds `{subset}`."""


class Dataset(Section, frozen=True, kw_only=True):
    """Subsets × splits, and where they come from."""

    name: str = ""
    task: str = ""
    title: str = ""
    path: Path | None = None
    """A folder in the task's plain layout; without one, the data is fetched or imported."""
    files: list[Files] = []
    """In place of the plain layout: the files in `path` as the organizers ship them."""
    parts: dict[str, list[SplitName]] = {}
    """The splits that each subset has when all of the data is there."""
    downloads: list[Download] = []
    digests: dict[str, str] = {}
    """The digest of the official inputs, by `subset/split`."""


class Phase(Section, frozen=True, kw_only=True):
    """A period in which predictions for one split are handed in."""

    title: str = ""
    dataset: str = ""
    """By default the main dataset."""
    split: Literal["dev", "test"] = "test"
    start: Any = None
    end: Any = None
    """Both are dates or times; without an offset they are in UTC."""
    max_submissions: Annotated[int, Meta(ge=1)] | None = None
    select: Literal["last", "best", "primary"] = "last"
    """Which of a team's submissions ranks."""
    late: Literal["refuse", "mark"] = "refuse"
    """What becomes of a submission after the end."""
    hide_scores: bool = False
    """Teams learn their scores only once the phase has ended."""
    sentences: Annotated[int, Meta(ge=1)] | None = None
    """In all subsets together."""
    inputs: dict[str, Annotated[str, Meta(pattern="^[0-9a-f]{8,}$")]] = {}
    """The digest of each subset's inputs."""


class Submission(Section, frozen=True, kw_only=True):
    """What the archive that is handed in holds."""

    format: str = "files"
    folder: str = ""


class Rules(Section, frozen=True, kw_only=True):
    name: str
    kind: str
    ranking: Ranking
    extends: str = ""
    title: str = ""
    version: int | str = 1
    metrics: list[str] = []
    main_scores: list[str] = []
    """Those that a run's table in a terminal shows beside the ranking score."""
    subsets: list[str] = []
    """The subsets that the official average covers."""
    groups: dict[str, list[str]] = {}
    pooled: list[str] = []
    """The groups whose members are scored as one text. Each then counts once in the average."""
    per_subset: dict[str, SubsetRules] = {}
    outside: dict[str, OutsideScore] = {}
    folds: Annotated[int, Meta(ge=2, le=1000)] = 10
    tracks: Annotated[dict[str, Track], Meta(min_length=1)] = msgspec.field(default_factory=lambda: {"open": Track()})
    options: dict[str, Any] = {}
    dataset: str = ""
    """The main dataset."""
    datasets: dict[str, Dataset] = {}
    phases: dict[str, Phase] = {}
    submission: Submission = Submission()

    def rules_of(self, subset: str) -> SubsetRules:
        """A subset's own rules, over those of its groups."""
        names = [*(group for group, members in self.groups.items() if subset in members), subset]
        score, options = "", {}
        for own in filter(None, map(self.per_subset.get, names)):
            score = own.score or score
            options.update(own.options)
        return SubsetRules(score=score, options=options)

    def ranking_score_of(self, subset: str) -> str:
        return self.rules_of(subset).score or self.ranking.otherwise or self.ranking.score

    def dataset_of(self, phase: Phase) -> str:
        return phase.dataset or self.dataset or next((name for name in self.datasets if name != "sample"), "")

    def pins(self, dataset: str) -> dict[str, str]:
        """The digests of a dataset's inputs that the phases pin, by `subset/split`."""
        phases = [phase for phase in self.phases.values() if self.dataset_of(phase) == dataset]
        return {f"{subset}/{phase.split}": digest for phase in phases for subset, digest in phase.inputs.items()}


class Declaration(Struct, frozen=True):
    """A task's rules with the file that gave them, and the names of the task and of those that it extends."""

    rules: Rules
    path: Path
    lineage: tuple[str, ...]


def read_table(path: Path | TextFile) -> dict[str, Any]:
    file = path if isinstance(path, TextFile) else TextFile(path)
    try:
        return tomllib.loads(file.read())
    except tomllib.TOMLDecodeError as error:
        raise file.error(None, f"{error}.", 'This is TOML: text takes straight quotes, as in name = "mine".') from None
    except RecursionError:
        raise file.error(None, "its values are nested too deeply.", "Flatten them.") from None


def read_declaration(path: Path, find_parent: Callable[[str], Declaration]) -> Declaration:
    table, lineage = read_table(path), ()
    if isinstance(table.get("extends"), str):
        parent = find_parent(table["extends"])
        table, lineage = _inherit(parent.rules, table), parent.lineage  # type: ignore[assignment]
    try:
        rules = msgspec.convert(table, Rules, dec_hook=lambda kind, value: path.absolute().parent / value)
        _check(rules)
    except (msgspec.ValidationError, UsageError) as error:
        remedy = "docs/tasks.md describes every key of task.toml."
        raise InputError(f"{path}: {str(error).replace('`$.', '`').rstrip('.')}.\n{remedy}") from None
    if any(own.score for own in rules.per_subset.values()) and not rules.ranking.otherwise:
        ranking = msgspec.structs.replace(rules.ranking, score=OWN_SCORE, otherwise=rules.ranking.score)
        rules = msgspec.structs.replace(rules, ranking=ranking)
    return Declaration(rules, path.absolute(), (rules.name, *lineage))


def _inherit(parent: Rules, table: Mapping[str, Any]) -> dict[str, Any]:
    """An edition takes over how to score. What it scores (data, subsets and their weights) is its own."""
    taken_over = ("kind", "metrics", "folds", "tracks", "submission", "outside")
    inherited = {key: msgspec.to_builtins(getattr(parent, key)) for key in taken_over}
    if "metrics" not in table:
        inherited["main_scores"] = parent.main_scores
    merged = inherited | dict(table)
    ranking = msgspec.to_builtins(parent.ranking) | {"weights": {}, "otherwise": ""}
    ranking["score"] = parent.ranking.otherwise or parent.ranking.score
    for key, base in (("ranking", ranking), ("options", parent.options)):
        own = table.get(key, {})
        merged[key] = base | own if isinstance(own, dict) else own
    return merged


def _check(rules: Rules) -> None:
    check_name("task", rules.name)
    named = {"subset": rules.subsets, "group": rules.groups, "track": rules.tracks, "dataset": rules.datasets}
    for kind, names in named.items():
        for name in names:
            check_name(kind, name)
    for group, members in rules.groups.items():
        if strays := [member for member in members if rules.subsets and member not in rules.subsets]:
            raise UsageError(f"the group {group} lists {strays[0]}, which is not in `subsets`")
    if strays := [group for group in rules.ranking.weights if not rules.groups.get(group)]:
        raise UsageError(f"`ranking.weights` weighs {strays[0]}, which is not in `groups`")
    pooled = [member for group in rules.pooled for member in rules.groups.get(group, ())]
    if strays := [group for group in rules.pooled if not rules.groups.get(group) or group in (*rules.subsets, *pooled)]:
        raise UsageError(f"`pooled` lists {strays[0]}, which must be in `groups` and not be a subset's name")
    if len(set(pooled)) < len(pooled):
        raise UsageError("a subset can be in only one of the `pooled` groups")
    if strays := [name for name in rules.per_subset if rules.subsets and name not in (*rules.subsets, *rules.groups)]:
        raise UsageError(f"`per_subset` names {strays[0]}, which is not in `subsets` or `groups`")
    for name in rules.outside:
        check_name("score", name)
    if rules.submission.folder:
        check_name("submission folder", rules.submission.folder)
    for name, phase in rules.phases.items():
        check_name("phase", name)
        if not all(isinstance(moment, date | datetime | None) for moment in (phase.start, phase.end)):
            raise UsageError(f"the phase {name} needs dates without quotes, as in start = 2030-01-31")
        if strays := [subset for subset in phase.inputs if rules.subsets and subset not in rules.subsets]:
            raise UsageError(f"the phase {name} pins {strays[0]}, which is not in `subsets`")
