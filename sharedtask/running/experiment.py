"""One system on one dataset: its checks, its jobs and its scores."""

from __future__ import annotations

import json
import logging
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from sharedtask.base.errors import SharedTaskError, UsageError
from sharedtask.base.files import atomic
from sharedtask.base.progress import Observer
from sharedtask.base.redaction import redact
from sharedtask.contract.task import Task
from sharedtask.data import overlap
from sharedtask.data.protocol import Evaluation, Protocol
from sharedtask.data.store import Data, how_to_get, open_data
from sharedtask.discovery.registry import registry
from sharedtask.discovery.system_files import loose_file
from sharedtask.results.record import Run
from sharedtask.results.run_folder import RECORD, Plan, RunFolder, open_folder
from sharedtask.results.scores import Counts, add_notes, new_run, score_subset, summarize
from sharedtask.running import models
from sharedtask.running.configuration import choose_track, configure
from sharedtask.running.planning import Step, plan
from sharedtask.running.runner import MODEL, Outcome, Runner
from sharedtask.running.workers.job import Job
from sharedtask.running.workers.pool import LocalPool, Pool, cores
from sharedtask.running.workers.sharing import Sharing
from sharedtask.text.columns import digest_of
from sharedtask.tracking.client import warming_up
from sharedtask.tracking.syncing import log_or_defer, mark_pending

log = logging.getLogger("sharedtask")

DEFAULT_MOST_JOBS = 8


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `sharedtask run`, which the Python API takes as keywords."""

    dataset: str | None = None
    data: str | Path | None = None
    subsets: str | Sequence[str] | None = None
    split: str = "dev"
    no_dev: str = "cv"
    train_on: str = "train"
    track: str | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    encoding: str = "utf-8"
    seed: int = 0
    model: str | Path | None = None
    save_model: str | Path | None = None
    out: str | Path | None = None
    resume: bool = False
    log: bool = True
    jobs: int | None = None
    timeout: float | None = None
    cluster: str | None = None
    observer: Observer = field(default_factory=Observer)


class Experiment:
    """One system with one set of parameters. All that can be refused without reading data is refused on creation."""

    def __init__(
        self, task: str | Path | Task, system: str | type | None, settings: Settings, data: Data | None = None
    ) -> None:
        self.settings = settings
        self.task = registry().task(task, settings.options)
        self.model = models.open_model(self.task, settings.model) if settings.model else None
        if not (system or self.model):
            raise UsageError("give --system or --model.")
        if settings.split == "train":
            raise UsageError("a system cannot be evaluated on its training set.\nUse --split dev or --split test.")
        if any(limit is not None and not 0 < limit < 1e9 for limit in (settings.jobs, settings.timeout)):
            raise UsageError("--jobs and --timeout must be above 0.")
        self.system = self.model.system(self.task, system) if self.model else registry().system(self.task, system or "")
        self.data = data or open_data(
            self.task, settings.dataset, settings.data, or_sample=True, encoding=settings.encoding
        )
        self.protocol = Protocol(self.data, settings.split, settings.no_dev, settings.train_on)
        self.subsets = self.data.select(settings.subsets)
        params, known = settings.params, self.data.subsets
        if self.model:
            params, known = self.model.params(params), [*known, *self.model.manifest.subsets]
            if not settings.subsets and not self.system.joint:
                self.subsets = [
                    subset for subset in self.subsets if subset in self.model.manifest.subsets
                ] or self.subsets
            for subset in self.subsets:
                self.model.folder(self.system, subset)
        self.configured = configure(self.system, params, self.subsets, known)
        self.info = self.configured.info()
        if self.model:
            self.info.resources = list(dict.fromkeys(self.model.manifest.system.resources + self.info.resources))
        self.track = choose_track(self.task.rules, self.info, settings.track)
        loose = loose_file(self.system)
        self.input_paths = [self.data.folder, self.model.path if self.model else None, loose.path if loose else None]
        if settings.save_model:
            if self.model:
                raise UsageError("give --model or --save-model, not both.")
            out = Path(settings.out) if settings.out else None
            models.check_destination(Path(settings.save_model), self.system, self.input_paths, out)
        self.configured.check()

    def start_pool(self) -> Pool:
        """Start the workers before the data is read, so that they start up meanwhile."""
        jobs = 1 if self.system.serial else self.settings.jobs
        if self.settings.cluster:
            from sharedtask.running.workers.cluster import ClusterPool

            return ClusterPool(self.settings.cluster, self.system, jobs)
        may_fold = self.settings.split == "dev" and self.settings.no_dev == "cv"
        fits = [self.task.rules.folds if may_fold and not self.data.has(s, "dev") else 1 for s in self.subsets]
        size = min(jobs or min(cores(), DEFAULT_MOST_JOBS), max(fits) if self.system.joint else sum(fits))
        return LocalPool(size, keeps_state=self.system.keeps_state)

    @cached_property
    def evaluated(self) -> tuple[dict[str, Evaluation], dict[str, str]]:
        evaluations, skipped = self.protocol.evaluations(self.subsets, self._has_seen)
        return {evaluation.subset: evaluation for evaluation in evaluations}, skipped

    @cached_property
    def blank_record(self) -> Run:
        evaluations, skipped = self.evaluated
        record = new_run(self.task, self.data, self.info, self.track, self.settings.split, evaluations.values())
        record.skipped, record.seed, record.train_on = skipped, self.settings.seed, self.settings.train_on
        for subset, result in record.results.items():
            if self.model:
                fitted = self.model.manifest.subsets.get(subset)
                result.train_digest = fitted.train_digest if fitted else None
                record.train_on, record.seed = self.model.manifest.train_on, self.model.manifest.seed
            else:
                result.train_digest = self.protocol.train_digest(subset)
                add_notes(record, (note for part in self.protocol.training_parts(subset) for note in part.notes))
            if not evaluations[subset].folds:
                result.overlap = self._overlap(evaluations[subset])
            if result.overlap:
                sentences = f"{result.overlap:,} of the {result.sentences:,} sentences of {subset}"
                add_notes(record, [f"Contaminated, so it has no rank: it was trained on the gold of {sentences}."])
        return record

    def _overlap(self, evaluation: Evaluation) -> int:
        inputs, learned = evaluation.examples.inputs, [evaluation.subset]
        if self.system.joint:
            learned = list(self.model.manifest.subsets) if self.model else self.subsets
        if self.model:
            seen = self.model.count_seen(inputs, learned)
        else:
            splits = self.settings.train_on.split("+")
            seen = overlap.count_among(inputs, overlap.labelled_sentences(self.data, learned, splits))
        return overlap.excess(self.data, evaluation, learned, seen)

    def training_dependencies(self) -> dict[str, str]:
        """A digest of each thing that must be unchanged for `--resume`."""
        settings = self.settings
        training = [] if self.model else [part for s in self.subsets for part in self.protocol.training_parts(s)]
        columns = [column for part in training for column in (part.inputs, part.gold) if column is not None]
        model_files = sorted(filter(Path.is_file, self.model.path.rglob("*"))) if self.model else []
        parts = {
            "the training data": [column.digest() for column in columns],
            "the seed": [settings.seed],
            "the system's code": [self.info.name, self.info.code_digest],
            "the options": [self.subsets, self.track, settings.train_on],
            "the model": [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in model_files],
        }
        parts |= {f"the parameter {name}": [value] for name, value in self.info.params.items()}
        return {name: digest_of(json.dumps(part)) for name, part in parts.items()}

    def dependencies(self) -> dict[str, str]:
        return self.training_dependencies() | {"the evaluation data or protocol": self.blank_record.signature}

    def open_folder(self, out: str | Path | None) -> RunFolder:
        files = self.configured.files()
        planned = Plan(label=self.info.name, folders=self.subsets, depends_on=self.dependencies(), files=files)
        return open_folder(self.task, planned, out, self.input_paths, resume=self.settings.resume)

    def carry_out(self, pool: Pool, folder: RunFolder, sharing: Sharing, sweep: str | None = None) -> Run:
        """Do what the folder still lacks, then score and save."""
        with folder.locked(), warming_up(self.settings.log):
            if (folder.path / RECORD).exists() and folder.succeeded:
                self._finish_saving(pool, folder, sharing)
                return folder.record()
            started, evaluations, record = time.perf_counter(), self.evaluated[0], self.blank_record
            record.id, record.sweep = folder.plan().id, sweep
            runner = self.runner(pool, folder, sharing)
            save = bool(self.settings.save_model)
            steps = plan(list(evaluations.values()), self.subsets, joint=self.system.joint, save=save)
            outcomes = runner.run(steps, self.info.name)
            counts = self._score(runner, outcomes, record)
            add_notes(record, runner.notes(steps))
            record.system.code_digest = self._code_digest(folder)
            if self.settings.save_model and not record.failed:
                self.publish_model(Path(self.settings.save_model), folder, steps)
            record.seconds = time.perf_counter() - started
            if self.settings.log:
                mark_pending(record.id, folder)
            folder.save(record, counts)
            if not record.failed:
                runner.tidy(steps)
        return record

    def _finish_saving(self, pool: Pool, folder: RunFolder, sharing: Sharing) -> None:
        """A run that has ended can still lack its model."""
        if self.settings.save_model and not models.is_saved(Path(self.settings.save_model), folder.plan().id):
            self.fit_and_save(pool, folder, sharing, Path(self.settings.save_model))
        else:
            log.warning("nothing was left to do in %s.", folder.path)

    def fit_and_save(self, pool: Pool, folder: RunFolder, sharing: Sharing, path: Path) -> list[str]:
        steps, runner = plan([], self.subsets, joint=self.system.joint, save=True), self.runner(pool, folder, sharing)
        outcomes = runner.run(steps, self.info.name)
        if failures := [f"training on {each.step.name} failed: {each.failure}" for each in outcomes if each.failure]:
            raise SharedTaskError(redact("\n".join(failures), self.configured.summary()))
        self.publish_model(path, folder, steps)
        runner.tidy(steps)
        return runner.notes(steps)

    def _code_digest(self, folder: RunFolder) -> str:
        """With the modules that a loose file imported only while it ran."""
        files, known = folder.plan().files, self.configured.files()
        late = sorted(value for name, value in files.items() if name.endswith(".py") and name not in known)
        return digest_of(self.info.code_digest, *late) if late and loose_file(self.system) else self.info.code_digest

    def report(self, record: Run) -> None:
        self.settings.observer.scored(record)
        if self.settings.log:
            log_or_defer(record)

    def runner(self, pool: Pool, folder: RunFolder, sharing: Sharing) -> Runner:
        return Runner(
            self.task.for_own_files(),
            folder,
            pool,
            self.settings.observer,
            sharing,
            make_job=lambda step: self._job(step, folder),
            expected=lambda step, subset: self.evaluated[0][subset].part(step.fold),
        )

    def publish_model(self, path: Path, folder: RunFolder, steps: Sequence[Step]) -> None:
        fitted = {}
        for subset in self.subsets:
            seen = [part.inputs for part in self.protocol.training_parts(subset) if part.gold is not None]
            sentences = sorted({checksum for inputs in seen for checksum in models.checksums(inputs)})
            fitted[subset] = models.Fitted(self.protocol.train_digest(subset), [c.digest() for c in seen], sentences)
        parts = {step.name: folder.job(step.name) / MODEL for step in steps if step.saves}
        training = {"seed": self.settings.seed, "train_on": self.settings.train_on, "subsets": fitted}
        training["run"] = folder.plan().id
        models.publish(path.absolute(), self.task, self.configured, parts, **training)

    def _has_seen(self, part: tuple[str, str]) -> bool:
        if self.model and self.model.has_seen(self.data.read(*part).inputs):
            return True
        return self.system.trained_on_task_data and part[1] == "train"

    def _job(self, step: Step, folder: RunFolder) -> Job:
        evaluations = self.evaluated[0] if step.predicts else {}
        inputs = {subset: evaluations[subset].part(step.fold).inputs for subset in step.predicts}
        like = next(iter(inputs.values())) if inputs else self._any_inputs(step.learns[0])
        train = {}
        for subset in () if self.model else step.learns:
            held_out = evaluations[subset].held_out(step.fold) if subset in evaluations else None
            train[subset] = self.protocol.training(subset, like, held_out)
        loose = loose_file(self.system)
        return Job(
            name=step.name,
            task=self.task.for_own_files(),
            system=str(loose) if loose else self.system,
            params=self.configured.params[step.learns[0]],
            train=train,
            inputs=inputs or dict.fromkeys(step.learns, like[:0]),
            folder=folder.job(step.name),
            seed=self.settings.seed,
            load_from=self.model.folder(self.system, step.learns[0]) if self.model else None,
            save_to=folder.job(step.name) / MODEL if step.saves else None,
            timeout=self.settings.timeout,
        )

    def _any_inputs(self, subset: str) -> Any:
        return self.data.read(subset, self.data.parts[subset][0]).inputs

    def _score(self, runner: Runner, outcomes: Sequence[Outcome], record: Run) -> dict[str, Counts]:
        for outcome in outcomes:
            record.curves |= {
                f"{outcome.step.name.replace('+', '/')}/{name}": points for name, points in outcome.done.curves.items()
            }
            for subset in outcome.step.predicts or outcome.step.learns if outcome.failure else ():
                record.failed.setdefault(subset, redact(str(outcome.failure), self.configured.summary()))
                record.failure_types.setdefault(subset, outcome.failure_type)
                record.results.pop(subset, None)
        counts = {}
        for subset, result in record.results.items():
            own = [outcome for outcome in outcomes if subset in outcome.step.predicts]
            examples, parts = self.evaluated[0][subset].examples, [outcome.predictions[subset] for outcome in own]
            predictions = type(parts[0]).concat(parts) if len(parts) > 1 else parts[0]
            with atomic(runner.folder.predictions(self.task, subset, record.split)) as draft:
                if len(own) == 1:
                    shutil.copyfile(runner.part(own[0].step, subset), draft)
                else:
                    runner.task.write_predictions(draft, examples.inputs, predictions)
            result.seconds = sum(outcome.done.seconds / len(outcome.step.predicts) for outcome in own)
            if examples.gold is not None:
                counts[subset] = score_subset(self.task, record, subset, examples, predictions)
        summarize(self.task, record)
        if unscored := sorted(record.results.keys() - counts.keys()):
            where = f"{record.split} set of {', '.join(unscored)}"
            add_notes(record, [f"The {where} has no gold: the predictions are written, but cannot be scored."])
        if record.sample:
            main = registry().datasets(self.task).get(self.task.rules.dataset)
            add_notes(record, [f"This is the small bundled sample, not the real data. {how_to_get(self.task, main)}"])
        return counts
