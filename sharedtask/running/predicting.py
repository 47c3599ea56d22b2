"""`predict`: applying a system to one's own text. It runs in this process, so that text can stream through it."""

from __future__ import annotations

import itertools
import tempfile
import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, BinaryIO

from sharedtask.base.errors import SharedTaskError, UsageError
from sharedtask.base.files import Paths, as_paths, atomic, refuse_overlap
from sharedtask.base.keywords import Keyword, command_taking
from sharedtask.base.progress import Progress
from sharedtask.base.redaction import redact
from sharedtask.base.streams import stdout_to_stderr
from sharedtask.contract.parts import own_text
from sharedtask.contract.system import System
from sharedtask.data import keywords as k
from sharedtask.data.training import TrainingData
from sharedtask.discovery.registry import get_task
from sharedtask.running.planning import Fit, make_job
from sharedtask.running.requests import OWN_TRAINING, AnySystem, Model, SystemRequest
from sharedtask.running.resolving import Setup, find_system, find_training_data, set_up
from sharedtask.running.workers import job as jobs
from sharedtask.running.workers.pool import cores
from sharedtask.text.text_file import TextFile


@dataclass(frozen=True)
class PredictRequest(SystemRequest):
    task: k.Task
    inputs: Paths
    out: str | Path | BinaryIO
    _: KW_ONLY
    system: AnySystem = None
    model: Model = None
    training: Annotated[Paths, Keyword(OWN_TRAINING, "FILE", "--train")] = ()
    subset: Annotated[str | None, Keyword("The text's language or pair.", "NAME")] = None
    seed: k.Seed = 0
    threads: Annotated[int | None, Keyword("By default all cores.", "N", "--threads --jobs", least=1)] = None


@command_taking(PredictRequest)
def predict(request: PredictRequest) -> int:
    """Apply a saved model, or a system that is first fitted on `training` files or a dataset, to the text in `inputs`.

    Returns the number of sentences.
    """
    setup, progress = _resolve(request), request.observer or Progress()
    [subset], params = setup.subsets, setup.configured.summary()
    files = [TextFile(path, request.encoding) for path in as_paths(request.inputs)]
    batches = own_text(setup.task, subset).read_text(files, streaming=bool(setup.model))
    count = 0
    with _output(request.out) as stream, tempfile.TemporaryDirectory(prefix="sharedtask-") as scratch:
        if (first := next(batches, None)) is None:
            return 0
        job = make_job(setup, Fit(subset, (subset,)), {subset: first.inputs}, Path(scratch), {})
        job = replace(job, system=setup.system)  # it is loaded here already
        progress.started(setup.system.name, 1)
        with _system_at_work(setup.system, params):
            fitted = jobs.prepare(job, request.threads or cores(), lambda event: _show(progress, subset, event))
        for batch in itertools.chain([first], batches):
            with _system_at_work(setup.system, params):
                predictions = jobs.predict(fitted, setup.task, subset, batch.inputs)
            batch.write(stream, predictions)
            stream.flush()
            count += len(batch.inputs)
        progress.finished(subset)
    return count


def _resolve(request: PredictRequest) -> Setup:
    task = get_task(request.task, request.options)
    system, model = find_system(task, request.system, request.model)
    names_data = bool(request.training or request.dataset or request.data)
    needs_data = not task.learns_from_inputs and system.fit is not System.fit
    if model and names_data:
        raise UsageError("a saved model is not trained again.\nLeave out --train, --dataset and --data.")
    training = None
    if not model and (names_data or needs_data):
        training = TrainingData(find_training_data(task, request, request.training, request.subset))
        choices = training.data.select(request.subset)
    elif request.subset:
        choices = [request.subset]
    else:
        choices = list(model.manifest.subsets) if model else [task.default_subset]
    if len(choices) > 1:
        raise UsageError(f"say which subset the text is in.\nAdd --subset with one of: {', '.join(choices)}.")
    setup = set_up(task, system, choices, request.params, request.seed, training=training, model=model)
    if isinstance(request.out, str | Path):
        _check_output(Path(request.out), [*as_paths(request.inputs), *as_paths(request.training)], setup)
    setup.configured.check()
    return setup


def _check_output(out: Path, inputs: list[Path], setup: Setup) -> None:
    refuse_overlap(out, inputs)
    for path in setup.input_paths:
        if out.exists() and out.resolve().is_relative_to(path.resolve()):
            raise UsageError(f"writing {out} would overwrite a part of {path}.\nChoose another --out.")


def _show(progress: Progress, subset: str, event: tuple[Any, ...]) -> None:
    if event[0] == "progress":
        progress.progress(subset, *event[1:])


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
