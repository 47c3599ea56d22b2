"""`score` and `validate`: checking and scoring output that was made elsewhere."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sharedtask.configuration import choose_track
from sharedtask.data.store import Data, open_data, split_names
from sharedtask.errors import InputError, UsageError
from sharedtask.files import atomic
from sharedtask.folders import Plan, open_folder
from sharedtask.names import check_name, is_name
from sharedtask.observer import Observer
from sharedtask.predictions import Checked, HandedIn, check, hand_in
from sharedtask.protocol import Protocol
from sharedtask.record import Run, SystemInfo
from sharedtask.redaction import redact
from sharedtask.registry import registry
from sharedtask.rules import SPLITS, Dataset
from sharedtask.scoring import add_notes, new_run, score_subset, summarize
from sharedtask.task import Task
from sharedtask.text import TextFile
from sharedtask.tracking.syncing import log_or_defer, mark_pending

Paths = str | Path | Sequence[str | Path]
UNNAMED = "predictions"


@dataclass(frozen=True, kw_only=True)
class Against:
    """What predictions are checked against: a dataset, a data folder, or gold and input files."""

    dataset: str | None = None
    data: str | Path | None = None
    gold: str | Path | None = None
    inputs: Paths = ()
    subsets: str | Sequence[str] | None = None
    split: str | None = None
    no_dev: str = "cv"
    options: Mapping[str, Any] = field(default_factory=dict)
    encoding: str = "utf-8"

    @property
    def names_data(self) -> bool:
        return bool(self.dataset or self.data or self.gold or self.inputs)


@dataclass(frozen=True)
class Validation:
    split: str
    checked: list[Checked]
    missing: list[str]
    """The dataset's subsets that have no predictions."""
    notes: list[str]
    split_is_assumed: bool = False


def validate(task: str | Path | Task, pred: Paths, **against: Any) -> Validation:
    """Check files, folders or archives against the inputs, and raise `InputError` at the first fault.

    The keywords are those of `Against`. No gold is needed.
    """
    reference = Against(**against)
    chosen = registry().task(task, reference.options)
    with hand_in(as_paths(pred), reference.encoding) as handed:
        return check_handed_in(chosen, handed, reference)[1]


def score(
    task: str | Path | Task,
    pred: Paths | HandedIn,
    *,
    system: str | None = None,
    track: str | None = None,
    resources: Sequence[str] = (),
    licence: str = "",
    source: str = "",
    out: str | Path | None = None,
    log: bool = True,
    observer: Observer | None = None,
    **against: Any,
) -> Run:
    """Score predictions; several paths with disjoint subsets are joined. With `system`, the run is saved and logged.

    The other keywords are those of `Against`.
    """
    started, reference = time.perf_counter(), Against(**against)
    chosen, paths = registry().task(task, reference.options), [] if isinstance(pred, HandedIn) else as_paths(pred)
    with hand_in(pred if isinstance(pred, HandedIn) else paths, reference.encoding) as handed:
        info = declared_system(handed, system or UNNAMED, resources, licence, source)
        track = choose_track(chosen.rules, info, track or handed.track)
        protocol, validation = check_handed_in(chosen, handed, reference)
    checked = [item for item in validation.checked if item.evaluation.examples.gold is not None]
    unlabelled = ", ".join(
        item.evaluation.subset for item in validation.checked if item.evaluation.examples.gold is None
    )
    if not checked:
        where = reference.gold or f"the {protocol.split} set of {unlabelled}"
        raise InputError(f"{where} is unlabelled, so nothing can be scored.\n`sharedtask validate` needs no gold.")
    run = new_run(chosen, protocol.data, info, track, protocol.split, (item.evaluation for item in checked))
    run.split_is_assumed = validation.split_is_assumed
    add_notes(run, [*validation.notes, *([f"Not scored, for lack of gold: {unlabelled}."] if unlabelled else [])])
    counts = {
        item.evaluation.subset: score_subset(
            chosen, run, item.evaluation.subset, item.evaluation.examples, item.predictions
        )
        for item in checked
    }
    summarize(chosen, run)
    run.seconds, log = time.perf_counter() - started, log and bool(system)
    if system or out:
        inputs = [*paths, *as_paths(reference.inputs), protocol.data.folder]
        folder = open_folder(chosen, Plan(id=run.id, label=info.name, folders=list(counts)), out, inputs)
        for item in checked:
            subset, earlier = item.evaluation.subset, handed.run_of(item.file)
            made = earlier and earlier.results.get(subset)
            run.results[subset].train_digest = made.train_digest if made else protocol.train_digest(subset)
            with atomic(folder.predictions(chosen, subset, run.split)) as draft:
                chosen.for_own_files().write_predictions(draft, item.evaluation.examples.inputs, item.predictions)
        if log:
            mark_pending(run.id, folder)
        folder.save(run, counts)
    (observer or Observer()).scored(run)
    if log:
        log_or_defer(run)
    return run


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


def declared_system(handed: HandedIn, name: str, resources: Sequence[str], licence: str, source: str) -> SystemInfo:
    """What a run folder or a description declares carries over, so predictions cannot move to a stricter track."""
    declared: list[Any] = [*handed.descriptions, *(run.system for run in handed.runs.values())]
    listed = [*([resources] if isinstance(resources, str) else resources), *(r for d in declared for r in d.resources)]
    return SystemInfo(
        name=check_name("system", name, spaces=True),
        resources=[redact(resource) for resource in dict.fromkeys(listed)],
        licence=licence or next((earlier.licence for earlier in declared if earlier.licence), ""),
        source=redact(source or next((earlier.source for earlier in declared if earlier.source), "")),
    )


def check_handed_in(task: Task, handed: HandedIn, against: Against) -> tuple[Protocol, Validation]:
    split, gold = against.split or handed.split(task), Path(against.gold) if against.gold else None
    if (gold or against.inputs) and (against.dataset or against.data):
        raise UsageError("give either --gold and --input, or --dataset or --data.")
    if against.inputs or (gold and not gold.is_dir()):
        named = against.split or (gold and _split_in_path(gold))
        split, is_assumed = named or split, not (named or handed.told_split(task))
        data, wanted = loose_data(task, gold, against.inputs, against.subsets, split, against.encoding), []
    else:
        data = open_data(task, against.dataset, gold or against.data, encoding=against.encoding)
        wanted = data.select(against.subsets) if against.subsets else []
        split, is_assumed = against.split or handed.split(task, data), False
    held_out = any(result.protocol == "holdout" for run in handed.runs.values() for result in run.results.values())
    protocol = Protocol(data, split, "holdout" if held_out else against.no_dev)
    notes: list[str] = []
    checked = check(task, handed, protocol, wanted, notes)
    missing = [subset for subset in data.subsets if subset not in {item.evaluation.subset for item in checked}]
    return protocol, Validation(split, checked, missing, notes, is_assumed)


def _split_in_path(gold: Path) -> str | None:
    """`test` or `dev` as a word in the file's name or, failing that, as its folder's name."""
    words = [*re.split(r"[\W_\d]+", gold.name.lower())], [gold.absolute().parent.name.lower()]
    return next((split for place in words for split in ("test", "dev") if split in place), None)


def loose_data(
    task: Task, gold: Path | None, text: Paths, named: str | Sequence[str] | None, split: str, encoding: str
) -> Data:
    """A dataset of the one subset that some files hold."""
    inputs = [TextFile(path, encoding) for path in as_paths(text)]
    path = (gold or inputs[0].path).absolute()
    if several := task.subsets_in(TextFile(gold, encoding) if gold else inputs[0]):
        data = Data(task, Dataset(name=path.name, task=task.name, parts={s: [] for s in task.rules.subsets}), path)
        for subset, part in several.items():
            data.preload(check_name("subset", subset), split, part)
        data.parts = {subset: [split] for subset in data.select(named)}
        return data
    examples = task.read_files(TextFile(gold, encoding) if gold else None, inputs)
    in_layout = any(path in task.split_files(path.parent, name) for name in SPLITS) and is_name(path.parent.name)
    subsets = split_names(named) or [path.parent.name if in_layout else task.default_subset]
    if len(subsets) > 1:
        raise UsageError(f"{path.name} holds one subset.\nGive --subset one name, or use a data folder.")
    subset = check_name("subset", subsets[0])
    # One language of a task that ranks an average over several is not a complete result.
    official = task.rules.subsets if subset in task.rules.subsets else []
    data = Data(task, Dataset(name=path.name, task=task.name, parts={name: [] for name in official}), path)
    data.preload(subset, split, examples)
    return data
