"""`errors`: what one run gets wrong, or several together; and a run's output, for one's own analysis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from sharedtask.analysis.comparable import common_subsets
from sharedtask.analysis.keywords import RUN_HELP, Examples, Limit, Phase
from sharedtask.analysis.overview import Field, overview_views, ranked_field
from sharedtask.analysis.ranking import BoardRequest, rank_runs
from sharedtask.analysis.run_views import views_of
from sharedtask.base.errors import InputError, UsageError, unknown
from sharedtask.base.keywords import Keyword, command
from sharedtask.data import keywords
from sharedtask.data.store import split_names
from sharedtask.discovery.registry import get_task
from sharedtask.display.tables import Table
from sharedtask.display.views import View
from sharedtask.results.labels import labels_of
from sharedtask.results.record import Run
from sharedtask.tracking import keywords as stored
from sharedtask.tracking.gold import GoldFinder
from sharedtask.tracking.lookup import LoggedRuns, RunReference, choose_subsets
from sharedtask.tracking.withholding import gold_may_be_withheld

EXAMPLES = 10


@dataclass(frozen=True)
class ErrorAnalysis:
    """Views of one run's errors, or of several runs' together."""

    runs: list[Run]
    subsets: list[str]
    views: list[View]
    notes: list[str] = field(default_factory=list)

    @property
    def run(self) -> Run:
        """The first."""
        return self.runs[0]

    def describe(self) -> str:
        run = self.run
        labels = labels_of(self.runs, self.subsets)
        which = ", ".join(labels) if len(labels) > 1 else f"{labels[0]} ({run.run_id or run.run_dir})"
        return f"{which} on dataset {run.dataset}, {run.split}"

    def tables(self) -> list[Table]:
        return [view.table for view in self.views]

    def as_json(self) -> dict[str, Any]:
        return {
            "task": self.run.task,
            "system": self.run.system.name,
            "run_id": self.run.run_id,
            "runs": [{"system": run.system.name, "run_id": run.run_id} for run in self.runs],
            "dataset": self.run.dataset,
            "split": self.run.split,
            "subsets": self.subsets,
            "views": [{"name": view.name} | view.table.as_json() for view in self.views],
            "notes": self.notes,
        }


class Item(NamedTuple):
    """One sentence of a run's output."""

    subset: str
    row: int
    """Its position in the subset, from 0."""
    input: Any
    gold: Any
    prediction: Any


@command
def error_analysis(
    task: keywords.Task,
    run: Annotated[
        RunReference | Sequence[RunReference],
        Keyword(f"Each {RUN_HELP} By default all that rank.", "[RUN]...", positional=True),
    ] = (),
    *,
    subsets: keywords.Subsets = None,
    views: Annotated[str | Sequence[str] | None, Keyword("Only these of the task's views.", "A,B", "--view")] = None,
    limit: Limit = EXAMPLES,
    examples: Examples = None,
    split: stored.Split = None,
    dataset: stored.Dataset = None,
    track: stored.Track = None,
    phase: Phase = None,
    data: stored.Data = None,
    gold: stored.Gold = None,
    inputs: keywords.Inputs = (),
    options: keywords.Options = None,
    encoding: keywords.Encoding = "utf-8",
) -> ErrorAnalysis:
    """Break down a run's errors, with up to `limit` examples in each list. This needs the gold, and reveals it.

    Several runs, or with none named the ranked ones, are looked at together. Their examples from a test split are shown
    only if `examples` is true.
    """
    task = get_task(task)
    finder = GoldFinder(data=data, gold=gold, inputs=inputs, options=options, encoding=encoding)
    logged = LoggedRuns(task, split, dataset, track, phase)
    references = list(run) if isinstance(run, Sequence) and not isinstance(run, str) else [run]
    runs, notes = (_named(logged, references, subsets), []) if references else _ranked(logged, subsets, finder)
    entries = list(dict.fromkeys(entry for own in runs.values() for entry in own.values()))
    if examples is None:
        is_one_named = len(references) == 1
        examples = is_one_named or not any(gold_may_be_withheld(entry.run, task) for entry in entries)
        if not examples:
            notes.append("Examples would reveal test gold: --examples shows them.")
    if len(entries) == 1:
        found = views_of(task, entries[0], finder, [finder.output(task, entries[0], name) for name in runs], limit)
        found = [view for view in found if examples or not view.reveals_gold]
    elif not (found := overview_views(task, runs, finder, limit, examples=examples)):
        raise UsageError("no subset has two ranked runs to look at together.\nName one run.")
    offered = {view.name for view in found}
    wanted = split_names(views) or offered
    if strays := [name for name in wanted if name not in offered]:
        raise unknown("view", strays[0], offered, "" if examples else "Those with examples need --examples.")
    shown = [view for view in found if view.name in wanted]
    return ErrorAnalysis([entry.run for entry in entries], list(runs), shown, notes)


def _named(logged: LoggedRuns, references: Sequence[RunReference], subsets: str | Sequence[str] | None) -> Field:
    entries = list({entry.run.id: entry for entry in map(logged.find, references)}.values())
    runs = [entry.run for entry in entries]
    names = common_subsets(logged.task, runs, subsets)
    return {name: dict(zip(labels_of(runs, names), entries, strict=True)) for name in names}


def _ranked(logged: LoggedRuns, subsets: str | Sequence[str] | None, finder: GoldFinder) -> tuple[Field, list[str]]:
    """The ranked runs of the leaderboard's first setting, and a note on which that is."""
    task = logged.task
    request = BoardRequest(
        task,
        subsets=subsets,
        split=logged.split,
        dataset=logged.dataset,
        track=logged.track,
        phase=logged.phase,
        tested=0,
    )
    boards = [board for board in rank_runs(task, request, finder).boards if any(row.rank for row in board.rows)]
    if not boards:
        raise InputError("no logged run has a rank.\nName the runs, or with --subset the subsets that they have.")
    settings = list(dict.fromkeys(board.setting for board in boards))
    note = f"These are the ranked runs of {settings[0]}."
    if len(settings) > 1:
        note += " --split, --dataset, --phase and --track choose another board."
    # Of two boards of one setting with a subset in common, the first counts.
    runs = ranked_field([board for board in reversed(boards) if board.setting == settings[0]])
    return dict(sorted(runs.items())), [note]


@command
def side_by_side(
    task: keywords.Task,
    run: RunReference,
    *,
    subsets: keywords.Subsets = None,
    split: stored.Split = None,
    dataset: stored.Dataset = None,
    data: stored.Data = None,
    gold: stored.Gold = None,
    inputs: keywords.Inputs = (),
    options: keywords.Options = None,
    encoding: keywords.Encoding = "utf-8",
) -> list[Item]:
    """Each sentence's input, gold and prediction, as plain values. `pandas.DataFrame` takes the list as it is."""
    task = get_task(task)
    finder = GoldFinder(data=data, gold=gold, inputs=inputs, options=options, encoding=encoding)
    entry = LoggedRuns(task, split, dataset).find(run)
    outputs = [finder.output(task, entry, name) for name in choose_subsets(task, subsets, list(entry.run.subsets))]
    return [
        Item(output.subset, row, *values)
        for output in outputs
        for row, values in enumerate(zip(output.inputs, output.gold, output.predictions, strict=True))
    ]
