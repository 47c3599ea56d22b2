"""A run's record: first what is evaluated, and then what came of its fits."""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from typing import Any

from sharedtask.base.files import atomic
from sharedtask.base.redaction import redact
from sharedtask.data import overlap
from sharedtask.data.protocol import Evaluation, EvaluationProtocol
from sharedtask.data.store import Data, how_to_get
from sharedtask.discovery.system_files import loose_file
from sharedtask.results.record import Run
from sharedtask.results.run_folder import RunFolder
from sharedtask.results.scores import Counts, add_notes, new_run, score_subset, summarize
from sharedtask.running.planning import Plan
from sharedtask.running.resolving import Setup
from sharedtask.running.runner import Outcome, output_file
from sharedtask.text.columns import digest_of


def blank_record(setup: Setup, protocol: EvaluationProtocol, track: str, evaluations: Mapping[str, Evaluation]) -> Run:
    """What is evaluated and what the system learns from, without scores."""
    record = new_run(setup.task, protocol.data, setup.info, track, protocol.split, evaluations.values())
    if setup.model:
        manifest = setup.model.manifest
        record.train_on, record.seed = manifest.train_on, manifest.seed
        for subset in record.results.keys() & manifest.subsets.keys():
            record.results[subset].train_digest = manifest.subsets[subset].train_digest
    elif setup.training:
        record.train_on, record.seed = setup.training.train_on, setup.seed
        for subset, result in record.results.items():
            result.train_digest = setup.training.digest(subset)
            add_notes(record, (note for part in setup.training.parts(subset) for note in part.notes))
    for subset, result in record.results.items():
        result.overlap = _overlap(setup, protocol.data, evaluations[subset])
        if result.overlap:
            sentences = f"{result.overlap:,} of the {result.sentences:,} sentences of {subset}"
            add_notes(record, [f"Contaminated, so it has no rank: it was trained on the gold of {sentences}."])
    return record


def enter_outcomes(record: Run, plan: Plan, outcomes: Sequence[Outcome], folder: RunFolder) -> dict[str, Counts]:
    """Enter the failures and scores, and put each subset's predictions in the folder. Returns the counts."""
    task = plan.setup.task
    for outcome in outcomes:
        fit_name = outcome.fit.name.replace("+", "/")
        record.curves |= {f"{fit_name}/{name}": points for name, points in outcome.done.curves.items()}
        if outcome.failure:
            for subset in outcome.fit.subsets:
                record.failed.setdefault(subset, redact(outcome.failure, plan.setup.configured.summary()))
                record.failure_types.setdefault(subset, outcome.failure_type)
                record.results.pop(subset, None)
    counts = {}
    for subset, result in record.results.items():
        own = [outcome for outcome in outcomes if subset in outcome.fit.predicts]
        result.seconds = sum(outcome.done.seconds / len(outcome.fit.predicts) for outcome in own)
        examples = plan.evaluations[subset].examples
        predictions = _keep_predictions(plan, subset, own, folder, record.split)
        if examples.gold is not None:
            counts[subset] = score_subset(task, record, subset, examples, predictions)
    summarize(task, record, counts)
    if unscored := sorted(record.results.keys() - counts.keys()):
        where = f"{record.split} set of {', '.join(unscored)}"
        add_notes(record, [f"The {where} has no gold: the predictions are written, but cannot be scored."])
    if record.sample:
        main = task.offers.datasets.get(task.rules.dataset)
        add_notes(record, [f"This is the small bundled sample, not the real data. {how_to_get(task, main)}"])
    record.system.code_digest = _code_digest(plan.setup, folder)
    return counts


def _keep_predictions(plan: Plan, subset: str, outcomes: Sequence[Outcome], folder: RunFolder, split: str) -> Any:
    """Join the folds' predictions, if there are several, in the subset's file."""
    task, parts = plan.setup.task.for_own_files(), [outcome.predictions[subset] for outcome in outcomes]
    with atomic(folder.predictions(task, subset, split)) as draft:
        if len(parts) == 1:
            shutil.copyfile(output_file(folder, outcomes[0].fit, subset), draft)
            return parts[0]
        joined = type(parts[0]).concat(parts)
        task.write_predictions(draft, plan.evaluations[subset].examples.inputs, joined)
        return joined


def _overlap(setup: Setup, data: Data, evaluation: Evaluation) -> int:
    if evaluation.folds and not setup.model:  # they are cut from the dataset's own training set
        return 0
    inputs, learned = evaluation.examples.inputs, [evaluation.subset]
    if setup.model:
        learned = list(setup.model.manifest.subsets) if setup.system.joint else learned
        return overlap.excess(data, evaluation, learned, setup.model.count_seen(inputs, learned))
    assert setup.training
    learned = setup.subsets if setup.system.joint else learned
    trained_on = overlap.labelled_sentences(part for subset in learned for part in setup.training.parts(subset))
    return overlap.excess(data, evaluation, learned, overlap.count_among(inputs, trained_on))


def _code_digest(setup: Setup, folder: RunFolder) -> str:
    """With the modules that a system in a loose file imported only while it ran."""
    if not loose_file(setup.system):
        return setup.info.code_digest
    known = setup.configured.files()
    late = [value for name, value in sorted(folder.plan().files.items()) if name.endswith(".py") and name not in known]
    return digest_of(setup.info.code_digest, *late) if late else setup.info.code_digest
