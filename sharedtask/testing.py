"""For plugin authors' tests: `check_system`, `check_metric` and `check_task` fail where the contract is broken.

They run in this process, on the task's sample unless given a `data` folder, and need neither MLflow nor an install.
"""

from __future__ import annotations

import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sharedtask.base.errors import SharedTaskError
from sharedtask.base.names import check_name
from sharedtask.contract.binding import Binding, binding_of
from sharedtask.contract.metric import ListMetric, Metric
from sharedtask.contract.parameters import REQUIRED, parameters
from sharedtask.contract.system import System
from sharedtask.contract.task import Split, Task
from sharedtask.data.protocol import EvaluationProtocol
from sharedtask.data.store import SAMPLE, Data, open_data
from sharedtask.data.training import TrainingData
from sharedtask.discovery.registry import get_system, get_task, registry
from sharedtask.discovery.system_files import as_system
from sharedtask.results.scores import count, scores_of
from sharedtask.running.configuration import configure
from sharedtask.running.workers import bases
from sharedtask.running.workers import job as jobs
from sharedtask.text.text_file import TextFile

__all__ = ["check_metric", "check_system", "check_task"]
TaskName = str | Path | Task | None


def check_system(
    system: type | str,
    task: TaskName = None,
    *,
    params: Mapping[str, Any] | None = None,
    data: str | Path | None = None,
    subset: str | None = None,
    deterministic: bool = True,
) -> dict[str, float | None]:
    """Check that a system's output is valid, repeatable and the same from a saved model. Returns its scores."""
    with _checking() as scratch:
        opened = _open(task or _task_of(as_system(system) if isinstance(system, type) else None), data)
        job, examples = _job(opened, system, params or {}, subset, scratch)
        [(name, inputs)] = job.inputs.items()
        given = [inputs, job.train[name].inputs, job.train[name].gold]
        digests = [column[:].digest() for column in given]  # of copies, since a column may remember its own
        fitted = jobs.prepare(job, 1, lambda event: None)
        predictions = _predictions(fitted, job)
        _require([column[:].digest() for column in given] == digests, "it changed the data that it was given.")
        jobs.predict(fitted, job.task, name, inputs[:1])
        jobs.predict(fitted, job.task, name, job.train[name].inputs[:50])
        if deterministic:
            again = _predictions(jobs.prepare(job, 1, lambda event: None), job)
            _require(list(again) == list(predictions), "the same seed gave other predictions. Use context.seed.")
        saves, loads = type(fitted).save is not System.save, type(fitted).load is not System.load
        _require(saves == loads, "it has only one of save and load.")
        if saves:
            (model := scratch / "model").mkdir()
            bases.save(fitted, model)
            moved = replace(job, train={}, folder=scratch / "later", load_from=model.rename(scratch / "moved"))
            loaded = _predictions(jobs.prepare(moved, 1, lambda event: None), job)
            _require(not deterministic or list(loaded) == list(predictions), "its saved model predicts otherwise.")
        scores: dict[str, float | None] = {}
        for metric in _own_metrics(job.task):
            bound = metric.on(job.task, name)
            scores |= scores_of(bound, count(bound, examples, predictions, bound.options))
        return scores


def check_metric(
    metric: Metric | type[Metric],
    task: TaskName = None,
    *,
    system: type | str | None = None,
    data: str | Path | None = None,
    subset: str | None = None,
    undirected: Collection[str] = (),
) -> dict[str, float | None]:
    """Check that a metric's counts add up and that its scores can be resampled. Returns its scores for `system`.

    That is by default the task's first. The gold must score no worse than it, except by the `undirected` scores.
    """
    with _checking() as scratch:
        chosen = metric() if isinstance(metric, type) else metric
        check_name("metric", chosen.name)
        opened = _open(task or _task_of(chosen), data)
        job, examples = _job(opened, system or _first_system(opened.task), {}, subset, scratch)
        [name] = job.inputs
        chosen = chosen.on(job.task, name)
        predictions, options = _predictions(jobs.prepare(job, 1, lambda event: None), job), chosen.options
        counts = count(chosen, examples, predictions, options)
        for row in range(0 if isinstance(chosen, ListMetric) else len(predictions)):
            one = slice(row, row + 1)
            alone = count(chosen, Split(examples.inputs[one], examples.gold[one]), predictions[one], options)
            is_same = all(np.allclose(alone.get(name, 0), values[one]) for name, values in counts.items())
            _require(is_same, f"the counts of sentence {row + 1} depend on the other sentences.")
        scores = scores_of(chosen, counts)
        _require(bool(scores), "it gives no score.")
        if not isinstance(chosen, ListMetric):
            _check_resampling(chosen, counts)
        strays = set(chosen.lower_is_better) - scores.keys() - chosen.labels.keys()
        _require(not strays, f"lower_is_better names {sorted(strays)}, which it does not give.")
        for other in [other.on(job.task, name) for other in job.task.offers.metrics]:
            theirs = {} if other.name == chosen.name else scores_of(other, count(other, examples, predictions, options))
            _require(not (clash := scores.keys() & theirs), f"the metric {other.name} already gives {sorted(clash)}.")
        for name, best in scores_of(chosen, count(chosen, examples, examples.gold, options)).items():
            if name not in undirected and best is not None and (score := scores.get(name)) is not None:
                gain = (score - best) * (-1 if name in chosen.lower_is_better else 1)
                _require(gain < 1e-9, f"by {name} a system beats the gold. Is lower_is_better right?")
        return scores


def check_task(task: str | Path | Task, *, data: str | Path | None = None) -> None:
    """Check that a task reads back what it writes, with gold and without, and then check its metrics."""
    with _checking() as scratch:
        opened = _open(task, data)
        own = opened.task.for_own_files()
        for subset, splits in opened.parts.items():
            for split in splits:
                examples = opened.read(subset, split)
                for kind, gold in (("labelled", examples.gold), ("unlabelled", None)):
                    (folder := scratch / split / kind / subset).mkdir(parents=True)
                    own.for_subset(subset).write_split(folder, split, Split(examples.inputs, gold))
                    back = own.for_subset(subset).read_split(folder, split)
                    is_same = back.inputs.digest() == examples.inputs.digest() and _listed(back.gold) == _listed(gold)
                    _require(is_same, f"{subset}/{split}, written {kind}, reads back as something else.")
        first = next(iter(opened.parts))
        labelled = [part for split in opened.parts[first] if (part := opened.read(first, split)).gold is not None]
        # A metric that task.toml does not name may give no score under the task's options.
        metrics = [m for m in _own_metrics(own) if own.rules.metrics or _gives_scores(m.on(own, first), labelled)]
        scores = {name for metric in metrics for name in check_metric(metric, own, data=data)}
        ranking = own.rules.ranking_score_of(first)
        _require(ranking in {*scores, *own.rules.outside}, f"no metric gives the ranking score {ranking}.")


def _gives_scores(metric: Metric, labelled: list[Split]) -> bool:
    return all(scores_of(metric, count(metric, part, part.gold, metric.options)) for part in labelled[:1])


@contextmanager
def _checking() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            yield Path(scratch)
        except SharedTaskError as error:
            raise AssertionError(str(error)) from error


def _require(holds: bool, fault: str) -> None:
    __tracebackhide__ = True
    if not holds:
        raise AssertionError(fault)


def _listed(column: Any) -> list[Any] | None:
    return None if column is None else list(column)


def _task_of(offer: type[System] | Metric | None) -> str:
    """The task that it names, or else the first installed one of its kind, preferring one with a sample."""
    binding = Binding() if offer is None else binding_of(offer)
    if binding.task:
        return binding.task
    _require(bool(binding.kind), "it names no task. Set `task` or `kind` on the class, or pass a task.")
    tasks = [task for task in registry().tasks() if task.kind == binding.kind]
    _require(bool(tasks), f"no installed task has the kind {binding.kind}. Pass a task.")
    return min(tasks, key=lambda task: SAMPLE not in task.offers.datasets).name


def _own_metrics(task: Task) -> list[Metric]:
    """Those that its `task.toml` names, or else all that are installed for it."""
    return task.offers.metrics[: len(task.rules.metrics) or None]


def _open(task: str | Path | Task, folder: str | Path | None) -> Data:
    return open_data(get_task(task), None if folder else SAMPLE, folder)


def _first_system(task: Task) -> type[System]:
    for system in registry().systems(task).values():
        if all(parameter.default is not REQUIRED for parameter in parameters(system).values()):
            return system
    raise AssertionError(f"{task.name} has no system to make predictions with. Pass one as `system`.")


def _job(
    data: Data, system: type | str, params: Mapping[str, Any], subset: str | None, folder: Path
) -> tuple[jobs.Job, Split]:
    """The job for one subset's dev set, or its stand-in, with the examples that it is scored on."""
    chosen, protocol = get_system(data.task, system), EvaluationProtocol(data, no_dev="holdout")
    evaluation = protocol.evaluations(data.select(subset))[0][0]
    name, inputs = evaluation.subset, evaluation.examples.inputs
    configured = configure(chosen, params, [name])
    _require(all(isinstance(resource, str) for resource in configured.resources), "its resources are not all text.")
    configured.info()
    configured.check()
    train = {name: TrainingData(data).training(name, inputs, evaluation.held_out(0))}
    job = jobs.Job(name, data.task.for_own_files(), chosen, configured.params[name], train, {name: inputs}, folder)
    return job, evaluation.examples


def _predictions(system: System, job: jobs.Job) -> Any:
    """As a run has them: written to a file, then read and checked."""
    [(subset, inputs)] = job.inputs.items()
    path = job.folder / "predictions"
    task = job.task.for_subset(subset)
    task.write_predictions(path, inputs, jobs.predict(system, task, subset, inputs))
    return task.checked_predictions(TextFile(path, label="its output"), Split(inputs), own=True)


def _check_resampling(metric: Metric, counts: Mapping[str, Any]) -> None:
    """Intervals and tests score many sums at once; here, those of the first 0, 1, 2, … sentences."""
    totals = {name: np.append(0.0, np.cumsum(values)) for name, values in counts.items()}
    try:
        with np.errstate(divide="ignore", invalid="ignore"):
            together = metric.scores(totals)
    except (TypeError, ValueError) as error:
        raise AssertionError(
            "scores fails on arrays of totals. Use arithmetic and percent, not if or float."
        ) from error
    size = len(next(iter(totals.values())))
    for end in range(size):
        for name, alone in scores_of(metric, {key: values[:end] for key, values in counts.items()}).items():
            values = np.asarray(together[name], float)
            is_same = values.shape == (size,) and (alone is None or bool(np.isclose(values[end], alone)))
            _require(is_same, f"{name} is not one score for each element of the totals.")
