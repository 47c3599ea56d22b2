"""Finding the gold of a run on this machine, by its digest, and reading the run's predictions beside it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from sharedtask.base.errors import InputError, SharedTaskError, UsageError
from sharedtask.base.files import Paths
from sharedtask.contract.metric import ListMetric
from sharedtask.contract.parts import Fold, Output
from sharedtask.contract.task import Split, Task
from sharedtask.data.loose import loose_data
from sharedtask.data.protocol import Evaluation, EvaluationProtocol
from sharedtask.data.store import Data, datasets, open_data
from sharedtask.data.training import TrainingData
from sharedtask.results.measures import Measure
from sharedtask.results.record import Run
from sharedtask.results.resampling import Counted
from sharedtask.results.scores import Counts, blank_result, count, score_subset
from sharedtask.text.text_file import TextFile
from sharedtask.tracking.lookup import StoredRun, Withheld
from sharedtask.tracking.moved_home import places


class GoldNotFound(InputError):
    """No data at hand has the digests of the run's."""


@dataclass(kw_only=True)
class GoldFinder:
    """Looks in `data` or `gold` if one is given, and otherwise where the run found it and in the installed datasets."""

    data: str | Path | None = None
    gold: str | Path | None = None
    inputs: Paths = ()
    options: Mapping[str, Any] | None = None
    """The task's options that say how those files are read."""
    encoding: str = "utf-8"
    _opened: dict[tuple[object, ...], Data] = field(default_factory=dict, init=False, repr=False)
    _found: dict[tuple[object, ...], tuple[Split, Any]] = field(default_factory=dict, init=False, repr=False)
    _counted: dict[tuple[StoredRun, str], Counts] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.data and self.gold:
            raise UsageError("give --data or --gold, not both.")

    @property
    def was_told(self) -> bool:
        return bool(self.data or self.gold)

    def task_of(self, task: Task, run: Run) -> Task:
        """The task with the options that the run was scored under."""
        return task.with_options({**(self.options or {}), **run.options})

    def output(self, task: Task, entry: StoredRun, subset: str) -> Output:
        """A subset's inputs, its gold and the run's checked predictions."""
        run = entry.run
        task = self.task_of(task, run)
        sample = (run.train_size, run.seed) if run.train_size else ()
        key = (run.signature_of([subset]), run.results[subset].train_digest, run.train_on, *sample)
        if key not in self._found:
            protocol, evaluation = self._evaluation(task, run, subset)
            self._found[key] = evaluation.examples, cache(partial(_folds, run, protocol, evaluation))
        examples, folds = self._found[key]
        with entry.predictions(task, subset) as path:
            predictions = (
                task.for_own_files().for_subset(subset).checked_predictions(TextFile(path), examples, own=True)
            )
        return Output(subset, examples.inputs, examples.gold, predictions, folds)

    def counts(self, task: Task, entry: StoredRun, subset: str, measure: Measure) -> Counted:
        """A run's stored counts or, where none are stored, new ones from its predictions and the gold here."""
        if subset in entry.counts and not isinstance(measure.metric, ListMetric):
            return measure.counts(entry.run, entry.counts, subset)
        if (entry, subset) not in self._counted:
            try:
                output = self.output(task, entry, subset)
            except GoldNotFound:
                if self.was_told or isinstance(measure.metric, ListMetric):
                    raise
                raise Withheld(
                    f"the per-sentence counts of {entry.run.system.name} ({entry.short_id}) would reveal withheld "
                    "gold, so they are not in MLflow, and neither its run folder nor that gold is here.\n"
                    "Import the gold, or give its place to `compare` or `report` with --data DIR."
                ) from None
            task = self.task_of(task, entry.run)
            examples = Split(output.inputs, output.gold)
            self._counted[entry, subset] = score_subset(task, deepcopy(entry.run), subset, examples, output.predictions)
        return measure.counts(entry.run, {subset: self._counted[entry, subset]}, subset)

    def with_items(self, task: Task, entry: StoredRun) -> dict[str, Counts]:
        """All of a run's counts, with the items of the metrics that score whole lists if the gold is here."""
        counts = {subset: dict(tables) for subset, tables in entry.counts.items()}
        used = {info.metric for info in entry.run.score_info.values()}
        metrics = [m for m in task.offers.metrics if isinstance(m, ListMetric) and m.resamples and m.name in used]
        with suppress(SharedTaskError):
            for subset in entry.run.subsets if metrics else ():
                output = self.output(task, entry, subset)
                for metric in (metric.on(self.task_of(task, entry.run), subset) for metric in metrics):
                    items = count(metric, Split(output.inputs, output.gold), output.predictions, metric.options)
                    counts.setdefault(subset, {})[metric.name] = items
        return counts

    def _evaluation(self, task: Task, run: Run, subset: str) -> tuple[EvaluationProtocol, Evaluation]:
        wanted = run.results[subset]
        tried = []
        no_dev = "holdout" if wanted.protocol == "holdout" else "cv"
        for data in self._candidates(task, run, subset):
            if subset in data.parts:
                tried.append(str(data.folder))
                with nullcontext() if self.was_told else suppress(SharedTaskError):
                    protocol = EvaluationProtocol(data, run.split, no_dev, run.limit)
                    evaluation = protocol.evaluations([subset])[0][0]
                    found = blank_result(task, evaluation)
                    if (found.inputs_digest, found.gold_digest) == (wanted.inputs_digest, wanted.gold_digest):
                        return protocol, evaluation
        others = f" What {' and '.join(dict.fromkeys(tried))} holds differs from it." if tried else ""
        raise GoldNotFound(
            f"found no copy of the gold that {run.system.name} was scored on ({run.dataset}, {subset}, {run.split})."
            f"{others}\nGive its place with --data DIR or --gold FILE, and any --input or --option that it needs."
        )

    def _candidates(self, task: Task, run: Run, subset: str) -> Iterator[Data]:
        if given := self.data or self.gold:
            yield self._open(task, run, subset, Path(given), is_folder=bool(self.data) or Path(given).is_dir())
            return
        for place in places(run.data_dir) if run.data_dir else ():
            with suppress(SharedTaskError, OSError):
                if place.is_dir() or place.is_file():
                    yield self._open(task, run, subset, place, is_folder=place.is_dir())
        for name, data in sorted(datasets(task).items(), key=lambda item: item[0] != run.dataset):
            yield self._opened.setdefault((name, repr(task.options)), data)

    def _open(self, task: Task, run: Run, subset: str, place: Path, is_folder: bool) -> Data:
        key: tuple[object, ...] = (place, repr(task.options))
        if not is_folder:  # a loose file is read as one subset's split
            key += (subset, run.split)
        if key in self._opened:
            return self._opened[key]
        if is_folder:
            self._opened[key] = open_data(task, folder=place, encoding=self.encoding)
        else:
            self._opened[key] = loose_data(task, place, self.inputs, subset, run.split, self.encoding)
        return self._opened[key]


def _folds(run: Run, protocol: EvaluationProtocol, evaluation: Evaluation) -> Sequence[Fold]:
    """What the run was trained on for each part of the subset. Empty if the training data here is not the run's."""
    subset = evaluation.subset
    inputs = evaluation.examples.inputs
    digest = run.results[subset].train_digest
    if not all(protocol.data.has(source, "train") for source in run.train_subsets):
        return []
    source = TrainingData(
        protocol.data, run.train_on or "train", tuple(run.train_subsets), run.train_size, run.seed or 0
    )
    if digest is None or digest != source.digest(subset):
        return []
    if len(evaluation.folds) > 1:
        return [
            Fold(range(rows.start, min(rows.stop, len(inputs))), source.training(subset, inputs, rows))
            for rows in evaluation.folds
        ]
    return [Fold(range(len(inputs)), source.training(subset, inputs, evaluation.held_out(0)))]
