"""A run's record: first what is evaluated, and then what came of its fits."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sharedtask.base.files import atomic
from sharedtask.base.redaction import redact
from sharedtask.contract.task import Split
from sharedtask.data import overlap
from sharedtask.data.protocol import Evaluation, EvaluationProtocol
from sharedtask.data.store import Data, how_to_get
from sharedtask.discovery.system_files import loose_file
from sharedtask.results.provenance import Provenance
from sharedtask.results.record import Run
from sharedtask.results.run_folder import RunFolder
from sharedtask.results.scores import Counts, add_notes, new_run, score_subset, summarize
from sharedtask.running.planning import Plan
from sharedtask.running.resolving import Setup
from sharedtask.running.runner import Outcome, output_file
from sharedtask.text.columns import digest_of


def blank_record(
    setup: Setup, protocol: EvaluationProtocol, track: str, evaluations: Mapping[str, Evaluation], *, in_process: bool
) -> Run:
    """What is evaluated and what the system learns from, without scores."""
    record = new_run(setup.task, protocol.data, setup.info, track, protocol.split, evaluations.values())
    record.limit, record.in_process = protocol.limit, in_process
    if setup.model:
        manifest = setup.model.manifest
        record.train_on, record.seed = manifest.train_on, manifest.seed
        record.train_size = manifest.train_size
        record.train_subsets = [setup.model_part] if setup.model_part else manifest.train_subsets
        for subset, result in record.results.items():
            if fitted := manifest.subsets.get(setup.part_for(subset)):
                result.train_digest = fitted.train_digest
    elif setup.training:
        record.train_on, record.seed = setup.training.train_on, setup.seed
        record.train_size, record.train_subsets = setup.training.size, list(setup.training.subsets)
        for subset, result in record.results.items():
            result.train_digest = setup.training.digest(subset)
            add_notes(record, (note for part in setup.training.parts(subset) for note in part.notes))
    add_notes(record, _notes_on_settings(record, setup))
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
    _enter_tallies(record, outcomes)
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
    if record.provenance:
        params = plan.setup.configured.summary()
        record.provenance.files = {redact(name, params): digest for name, digest in folder.plan().files.items()}
    return counts


def _keep_predictions(plan: Plan, subset: str, outcomes: Sequence[Outcome], folder: RunFolder, split: str) -> Any:
    """Join the folds' predictions, if there are several, in the subset's file."""
    task, parts = plan.setup.task.for_own_files(), [outcome.predictions[subset] for outcome in outcomes]
    with atomic(folder.predictions(task, subset, split)) as draft:
        if len(parts) == 1:
            shutil.copyfile(output_file(folder, outcomes[0].fit, subset), draft)
            return parts[0]
        joined = type(parts[0]).concat(parts)
        task.for_subset(subset).write_predictions(draft, plan.evaluations[subset].examples.inputs, joined)
        return joined


def _overlap(setup: Setup, data: Data, evaluation: Evaluation) -> int:
    subset, inputs = evaluation.subset, evaluation.examples.inputs
    learned = setup.learned_from(subset)
    if setup.model:
        parts = list(setup.model.manifest.subsets) if setup.system.joint else [setup.part_for(subset)]
        return overlap.excess(data, evaluation, learned, setup.model.count_seen(inputs, parts))
    assert setup.training
    by_source: dict[str, list[Split]] = {}
    for each in setup.subsets if setup.system.joint and not setup.training.subsets else [subset]:
        by_source |= setup.training.by_source(each, {})
    if evaluation.folds:  # they are cut from the subset's own training set, and held out of it
        if not setup.training.subsets:
            return 0
        by_source.pop(subset, None)
    trained_on = overlap.labelled_sentences(part for parts in by_source.values() for part in parts)
    return overlap.excess(data, evaluation, learned, overlap.count_among(inputs, trained_on))


def _notes_on_settings(record: Run, setup: Setup) -> Iterator[str]:
    if record.limit is not None:
        yield f"A trial on the first {record.limit:,} sentences of each subset, so it has no rank."
    if record.in_process:
        yield "A trial in one process, whose fits are not kept apart, so it has no rank."
    if record.train_subsets:
        yield f"Trained on {', '.join(record.train_subsets)}."
    if record.train_size is not None:
        yield f"Trained on a sample of {record.train_size:,} sentences, drawn with the run's seed."
    if setup.training and not setup.model and (size := record.train_size) is not None:
        sizes = {subset: sum(len(part.inputs) for part in setup.training.parts(subset)) for subset in record.results}
        if fewer := [f"{subset} ({count:,})" for subset, count in sizes.items() if count < size]:
            yield f"There are fewer than {size:,} training sentences for {', '.join(fewer)}, so all were used."


def _enter_tallies(record: Run, outcomes: Sequence[Outcome]) -> None:
    """What the fits counted, noted, replaced and imported."""
    for done in (outcome.done for outcome in outcomes):
        add_notes(record, done.notes)
        for name, amount in done.counters.items():
            record.counters[name] = record.counters.get(name, 0) + amount
        for subset in done.replaced.keys() & record.results.keys():
            record.results[subset].replaced += done.replaced[subset]
    if record.provenance:
        _enter_libraries(record, record.provenance, outcomes)
    if record.counters:
        counted = ", ".join(f"{name} {amount:,.12g}" for name, amount in record.counters.items())
        add_notes(record, [f"Counted: {counted}."])
    shares = [f"{r.replaced:,} of {r.sentences:,} in {subset}" for subset, r in record.results.items() if r.replaced]
    if shares:
        add_notes(record, [f"Bad predictions were replaced by the task's neutral one: {', '.join(shares)}."])
        if record.provenance:  # the command that resumed it may have left the option out
            record.provenance.keywords["replace_bad"] = True


def _enter_libraries(record: Run, provenance: Provenance, outcomes: Sequence[Outcome]) -> None:
    """A library may have been upgraded before a resume, or differ between a cluster's workers."""
    used = dict.fromkeys(library for outcome in outcomes for library in outcome.done.libraries.items())
    for name in sorted({name for name, _ in used}, key=str.lower):
        versions = [version for other, version in used if other == name]
        provenance.libraries[name] = " and ".join(versions)
        if len(versions) > 1:
            add_notes(record, [f"Its fits used different versions of {name}: {provenance.libraries[name]}."])


def _code_digest(setup: Setup, folder: RunFolder) -> str:
    """With the modules that a system in a loose file imported only while it ran."""
    if not any(map(loose_file, setup.configured.classes)):
        return setup.info.code_digest
    known = setup.configured.files()
    late = [value for name, value in sorted(folder.plan().files.items()) if name.endswith(".py") and name not in known]
    return digest_of(setup.info.code_digest, *late) if late else setup.info.code_digest
