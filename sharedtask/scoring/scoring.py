"""`score` and `validate`: checking and scoring output that was made elsewhere."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sharedtask.base.errors import InputError, UsageError
from sharedtask.base.files import Paths, as_paths, atomic
from sharedtask.base.names import check_name
from sharedtask.base.redaction import redact
from sharedtask.contract.rules import Rules
from sharedtask.contract.task import Task
from sharedtask.data.copies import reference_files
from sharedtask.data.loose import loose_data
from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.data.splits import EVALUATED, split_in_name
from sharedtask.data.store import open_data
from sharedtask.data.training import TrainingData
from sharedtask.discovery.registry import get_task
from sharedtask.results.observer import Observer
from sharedtask.results.record import Run, SystemInfo
from sharedtask.results.run_folder import RunPlan, open_folder
from sharedtask.results.scores import add_notes, new_run, score_subset, summarize
from sharedtask.results.tracks import choose_track
from sharedtask.scoring.handed_in import Checked, HandedIn, check, hand_in
from sharedtask.tracking.syncing import log_or_defer, mark_pending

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
    chosen = get_task(task, reference.options)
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
    chosen, paths = get_task(task, reference.options), [] if isinstance(pred, HandedIn) else as_paths(pred)
    with hand_in(pred if isinstance(pred, HandedIn) else paths, reference.encoding) as handed:
        info = declared_system(handed, system or UNNAMED, resources, licence, source)
        protocol, validation = check_handed_in(chosen, handed, reference)
        track = declared_track(chosen.rules, handed, info, track, validation)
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
    _carry_over(run, handed, checked)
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
        folder = open_folder(chosen, RunPlan(id=run.id, label=info.name, folders=list(counts)), out, inputs)
        for item in checked:
            subset, earlier = item.evaluation.subset, handed.run_of(item.file)
            made = earlier and earlier.results.get(subset)
            run.results[subset].train_digest = made.train_digest if made else TrainingData(protocol.data).digest(subset)
            with atomic(folder.predictions(chosen, subset, run.split)) as draft:
                chosen.for_own_files().write_predictions(draft, item.evaluation.examples.inputs, item.predictions)
        if log:
            mark_pending(run.id, folder)
        folder.save(run, counts)
    (observer or Observer()).scored(run)
    if log:
        log_or_defer(run)
    return run


def _carry_over(run: Run, handed: HandedIn, checked: Sequence[Checked]) -> None:
    """What a run folder says against its predictions stays true when they are scored anew."""
    for item in checked:
        subset, earlier = item.evaluation.subset, handed.run_of(item.file)
        if earlier is None or subset not in earlier.results:
            continue
        result, made = run.results[subset], earlier.results[subset]
        # Predictions for the training set have the form of a cross-validation, with nothing held out.
        is_own_training_set = made.protocol == "train" and bool(item.evaluation.folds)
        result.overlap = result.sentences if is_own_training_set else made.overlap
        if result.overlap:
            add_notes(run, [f"The system was trained on the gold of {result.overlap:,} of the {subset} sentences."])
        run.sample = run.sample or earlier.sample
        if earlier.train_on not in (None, "train"):
            run.train_on = earlier.train_on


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


def declared_track(
    rules: Rules, handed: HandedIn, system: SystemInfo, given: str | None, validation: Validation
) -> str:
    """The strictest track that the declarations allow. Output that has none could have used anything."""
    if given := given or handed.track:
        return choose_track(rules, system, given)
    tracks = [run.track for run in handed.runs.values() if run.track in rules.tracks]
    tracks.append(strictest := choose_track(rules, system, None))
    is_declared = bool(handed.descriptions) or all(handed.run_of(item.file) for item in validation.checked)
    if not is_declared:
        tracks += rules.tracks
    track = max(tracks, key=lambda name: rules.tracks[name].outside_resources)
    if not is_declared and track != strictest:
        validation.notes.append(
            f"Nothing declares the resources behind this output, so it is on the {track} track. "
            f"If it used none from outside, say so with --track {strictest} or in a system.toml."
        )
    return track


def check_handed_in(
    task: Task, handed: HandedIn, against: Against, preferred: Sequence[str] = ()
) -> tuple[EvaluationProtocol, Validation]:
    """`preferred` are the splits to take where the files are for several, or do not tell."""
    gold = Path(against.gold) if against.gold else None
    if (gold or against.inputs) and (against.dataset or against.data):
        raise UsageError("give either --gold and --input, or --dataset or --data.")
    if against.inputs or (gold and not gold.is_dir()):
        reference = reference_files(None, [*as_paths(gold or ()), *as_paths(against.inputs)])
        handed = handed.without_data(task, None, reference)
        told = against.split or _loose_split(task, handed, gold)
        split, is_assumed = told or "dev", not told
        data, wanted = loose_data(task, gold, against.inputs, against.subsets, split, against.encoding), []
    else:
        data = open_data(task, against.dataset, gold or against.data, encoding=against.encoding)
        wanted = data.select(against.subsets) if against.subsets else []
        reference, handed = reference_files(data), handed.without_data(task, data)
        split, is_assumed = against.split or handed.split(task, data, preferred), False
    held_out = any(result.protocol == "holdout" for run in handed.runs.values() for result in run.results.values())
    protocol = EvaluationProtocol(data, split, "holdout" if held_out else against.no_dev)
    notes: list[str] = []
    checked = check(task, handed, protocol, wanted, notes)
    for item in checked:
        notes += item.evaluation.examples.notes
        if item.file.path.is_file() and any(map(item.file.path.samefile, reference)):
            notes.append(f"{item.file} is given both as the predictions and as what they are checked against.")
    missing = [subset for subset in data.subsets if subset not in {item.evaluation.subset for item in checked}]
    return protocol, Validation(split, checked, missing, list(dict.fromkeys(notes)), is_assumed)


def _loose_split(task: Task, handed: HandedIn, gold: Path | None) -> str | None:
    """The split that the name of a gold file tells, or else those of the predictions."""
    if gold and (split := split_in_name(gold.absolute())) in EVALUATED:
        return split
    if any(run.split_is_assumed for run in handed.runs.values()):
        return None  # their files' names repeat a guess
    if named := handed.named_splits(task):
        return named[0]
    return "test" if handed.mentions_test else None
