"""`train` and `predict`: using a system on one's own text."""

from __future__ import annotations

import itertools
import logging
import shutil
import tempfile
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from sharedtask.base.errors import SharedTaskError, UsageError
from sharedtask.base.files import atomic, refuse_overlap
from sharedtask.base.progress import Observer
from sharedtask.base.redaction import redact
from sharedtask.base.streams import stdout_to_stderr
from sharedtask.contract.system import System
from sharedtask.contract.task import Task
from sharedtask.data.protocol import Protocol, as_training
from sharedtask.data.store import SAMPLE, Data, open_data
from sharedtask.discovery.registry import registry
from sharedtask.results.run_folder import Plan, open_folder
from sharedtask.running import models
from sharedtask.running.configuration import configure
from sharedtask.running.experiment import Experiment, Settings
from sharedtask.running.workers import job as jobs
from sharedtask.running.workers.pool import cores
from sharedtask.running.workers.sharing import Sharing
from sharedtask.scoring.scoring import Paths, as_paths, loose_data
from sharedtask.text.text_file import TextFile


def train(
    task: str | Path | Task, system: str | type, out: str | Path, *, inputs: Paths = (), **settings: Any
) -> models.Model:
    """Fit a system on a dataset, or on the files in `inputs`, and save the model.

    The other keywords are those of `Settings` that concern training.
    """
    chosen = Settings(**settings, save_model=out, split="test")
    found = registry().task(task, chosen.options)
    data = _training_data(found, inputs, chosen.dataset, chosen.data, chosen.subsets, chosen.encoding)
    experiment = Experiment(found, system, chosen, data)
    refuse_overlap(Path(out), as_paths(inputs))
    for subset in experiment.subsets:
        if not experiment.protocol.training_parts(subset):
            raise UsageError(f"{subset} of {data.name} has no training set.\nLeave it out with --subset.")
    planned = Plan(label=f"train {experiment.info.name}", folders=[], depends_on=experiment.training_dependencies())
    planned.files = experiment.configured.files()
    with closing(experiment.start_pool()) as pool:
        folder = open_folder(found, planned, None, resume=chosen.resume)
        with folder.locked():
            notes = experiment.fit_and_save(pool, folder, Sharing(), Path(out))
    for note in notes:
        logging.getLogger("sharedtask").warning(note)
    if not notes:
        shutil.rmtree(folder.path)
    return models.open_model(found, out)


def predict(
    task: str | Path | Task,
    inputs: Paths,
    out: str | Path | BinaryIO,
    *,
    system: str | type | None = None,
    model: str | Path | None = None,
    training: Paths = (),
    dataset: str | None = None,
    data: str | Path | None = None,
    subset: str | None = None,
    params: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    encoding: str = "utf-8",
    seed: int = 0,
    threads: int | None = None,
    observer: Observer | None = None,
) -> int:
    """Apply a saved model, or a system that is first fitted on `training` files or a dataset, to the text in `inputs`.

    Returns the number of sentences. The system runs in this process, so that text can stream through it.
    """
    found, observer = registry().task(task, options), observer or Observer()
    saved = models.open_model(found, model) if model else None
    if not (system or saved):
        raise UsageError("give --system or --model.")
    if saved and (training or dataset or data):
        raise UsageError("a saved model is not trained again.\nLeave out --train, --dataset and --data.")
    chosen = saved.system(found, system) if saved else registry().system(found, system or "")
    source = None
    if not saved and (training or dataset or data or not (found.learns_from_inputs or chosen.fit is System.fit)):
        source = _training_data(found, training, dataset, data, subset, encoding)
    known = list(saved.manifest.subsets) if saved else source.select(subset) if source else [found.default_subset]
    if len(known) > 1 and (source or not subset):
        raise UsageError(f"say which subset the text is in.\nAdd --subset with one of: {', '.join(known)}.")
    subset = known[0] if source or not subset else subset
    configured = configure(chosen, saved.params(params or {}) if saved else params or {}, [subset], known)
    load_from = saved.folder(chosen, subset) if saved else None
    if isinstance(out, str | Path):
        refuse_overlap(Path(out), [*as_paths(inputs), *as_paths(training)])
        for folder in (source and source.folder, saved and saved.path):
            if folder and Path(out).exists() and Path(out).resolve().is_relative_to(folder.resolve()):
                raise UsageError(f"writing {out} would overwrite a part of {folder}.\nChoose another --out.")
    configured.check()
    batches = found.read_text([TextFile(path, encoding) for path in as_paths(inputs)], streaming=bool(saved))
    count = 0
    with _output(out) as stream, tempfile.TemporaryDirectory(prefix="sharedtask-") as scratch:
        if (first := next(batches, None)) is None:
            return 0
        parts = Protocol(source).training_parts(subset) if source else []
        job = jobs.Job(
            name=subset,
            task=found.for_own_files(),
            system=chosen,
            params=configured.params[subset],
            train={subset: as_training(found, parts, first.inputs)},
            inputs={subset: first.inputs},
            folder=Path(scratch),
            seed=seed,
            load_from=load_from,
        )
        observer.started(chosen.name, 1)
        with _system_at_work(chosen, configured.summary()):
            fitted = jobs.prepare(job, threads or cores(), lambda event: _show(observer, subset, event))
        for batch in itertools.chain([first], batches):
            with _system_at_work(chosen, configured.summary()):
                predictions = jobs.predict(fitted, found, subset, batch.inputs)
            batch.write(stream, predictions)
            stream.flush()
            count += len(batch.inputs)
        observer.finished(subset)
    return count


def _training_data(
    task: Task,
    files: Paths,
    dataset: str | None,
    folder: str | Path | None,
    subsets: str | Sequence[str] | None,
    encoding: str,
) -> Data:
    if not files:
        try:
            return open_data(task, dataset, folder, encoding=encoding)
        except SharedTaskError as error:
            hint = f" Or give your own training files, or --dataset {SAMPLE} to try it out." * (
                not dataset and not folder
            )
            raise type(error)(f"{error}{hint}") from None
    if dataset or folder:
        raise UsageError("give either training files, or --dataset or --data.")
    data = loose_data(task, None, files, subsets, "train", encoding)
    if data.read(next(iter(data.parts)), "train").gold is None and not task.learns_from_inputs:
        raise UsageError(f"{as_paths(files)[0]} is unlabelled, so there is nothing to learn from it.")
    return data


def _show(observer: Observer, subset: str, event: tuple[Any, ...]) -> None:
    if event[0] == "progress":
        observer.progress(subset, *event[1:])


@contextmanager
def _output(out: str | Path | BinaryIO) -> Iterator[BinaryIO]:
    if not isinstance(out, str | Path):
        yield out
        return
    path = Path(out)
    if path.is_dir():
        raise UsageError(f"{path} is a folder.\nGive --out a file's name.")
    with ExitStack() as stack:
        # A device or a pipe, such as /dev/stdout, is written to and never replaced.
        is_special = path.exists() and (not path.is_file() or path.absolute().parent == Path("/dev"))
        target = path if is_special else stack.enter_context(atomic(path.resolve()))
        yield stack.enter_context(target.open("ab"))


@contextmanager
def _system_at_work(system: type[System], params: Mapping[str, Any]) -> Iterator[None]:
    try:
        with stdout_to_stderr():
            yield
    except SharedTaskError:
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        message = f"{system.name} failed at {frame.filename}:{frame.lineno}: {type(error).__name__}: {error}"
        raise SharedTaskError(redact(message, params)) from error
