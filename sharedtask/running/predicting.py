"""`predict`: applying a system to one's own text. It runs in this process, so that text can stream through it."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

from sharedtask.base.errors import SharedTaskError, UsageError
from sharedtask.base.files import Paths, as_paths
from sharedtask.base.keywords import Keyword, command_taking
from sharedtask.base.progress import Progress
from sharedtask.base.streams import stdout_to_stderr
from sharedtask.contract.parts import Batch, own_text
from sharedtask.contract.system import System, may_learn
from sharedtask.data import keywords as k
from sharedtask.data.training import TrainingData
from sharedtask.discovery.registry import get_task
from sharedtask.running import in_memory, models
from sharedtask.running.drafts import Draft, InputMarks, open_draft
from sharedtask.running.own_input import OwnInput, TextRequest, text_to_train_on
from sharedtask.running.requests import OWN_TRAINING, AnySystem, Model, SystemRequest
from sharedtask.running.resolving import Setup, find_system, find_training_data, set_up
from sharedtask.running.resuming import plan_of_training
from sharedtask.text.columns import digest_of
from sharedtask.text.compression import check_output, is_compressed, is_device, open_output
from sharedtask.text.table_files import format_by_name
from sharedtask.text.text_file import MAX_FILE_BYTES

if TYPE_CHECKING:
    from sharedtask.running.workers.cluster import ClusterPool

log = logging.getLogger("sharedtask")
Marked = tuple[Batch, str]
"""A batch, and what identifies the input up to its end."""


@dataclass(frozen=True)
class PredictRequest(TextRequest, SystemRequest):
    task: k.AnyTask
    inputs: Paths
    out: str | Path | BinaryIO
    _: KW_ONLY
    system: AnySystem = None
    model: Model = None
    training: Annotated[Paths, Keyword(OWN_TRAINING, "FILE", "--train")] = ()
    subset: Annotated[str | None, Keyword("The text's language or pair.", "NAME")] = None
    result_column: Annotated[str | None, Keyword("The name of the column that a table gains.", "NAME")] = None
    seed: k.Seed = 0
    threads: Annotated[int | None, Keyword("By default all cores.", "N", "--threads --jobs", least=1)] = None
    cluster: Annotated[str | None, Keyword("Spread the batches over this Dask scheduler's workers.", "ADDRESS")] = None
    resume: Annotated[bool, Keyword("Go on with the --out of an interrupted command.")] = False

    @property
    def out_file(self) -> Path | None:
        """`None` for a stream or a device, which gets each batch at once."""
        return Path(self.out) if isinstance(self.out, str | Path) and not is_device(Path(self.out)) else None


@command_taking(PredictRequest)
def predict(request: PredictRequest) -> int:
    """Apply a saved model, or a system that is first fitted on `training` files or a dataset, to the text in `inputs`.

    With a model, `task` may be `None`. Returns the number of sentences.
    """
    setup = _resolve(request)
    text = OwnInput.of(own_text(setup.task, setup.subsets[0]), request.inputs, request.encoding, request)
    text = replace(text, result_column=request.result_column)
    _check_output(request, setup, text)
    with ExitStack() as stack:
        prediction = _Prediction(request, setup, request.observer or Progress())
        if request.cluster:
            from sharedtask.running.workers.cluster import ClusterPool

            models.check_can_save(setup.system)
            setup.configured.check_bases_can_save()
            cluster = ClusterPool(request.cluster, setup.system, None, keeps_state=True)
            prediction.cluster = stack.enter_context(closing(cluster))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sharedtask-")))
        if request.out_file:
            draft = stack.enter_context(open_draft(request.out_file, resume=request.resume))
            return prediction.into_file(text, draft, scratch)
        return prediction.into_stream(text, stack.enter_context(open_output(request.out)), scratch)


@dataclass
class _Prediction:
    request: PredictRequest
    setup: Setup
    progress: Progress
    cluster: ClusterPool | None = None
    sample: Any = None
    """What the system learns from, where that is not the first and only batch."""

    def into_stream(self, text: OwnInput, stream: BinaryIO, scratch: Path) -> int:
        count = 0
        for (batch, _), predictions in self._predicted(self._batches(text.with_files(is_live=True), scratch)):
            batch.write(stream, predictions)
            stream.flush()
            count += len(batch.inputs)
        return count

    def into_file(self, text: OwnInput, draft: Draft, scratch: Path) -> int:
        batches = self._batches(text, scratch)
        draft.check(self._dependencies(text))
        draft.skip_done(batches)
        if draft.done.batches:
            log.warning("resuming %s after %s sentences.", draft.out, f"{draft.done.sentences:,}")
        try:
            for (batch, mark), predictions in self._predicted(batches):
                draft.add(batch, predictions, mark)
        except BaseException:
            if draft.done.batches:
                done = f"{draft.done.sentences:,}"
                log.warning("the output for %s sentences is kept in %s; --resume goes on there.", done, draft.folder)
            raise
        draft.finish(as_parquet=_table_format(text) == "Parquet")
        return draft.done.sentences

    def _batches(self, text: OwnInput, scratch: Path) -> Iterator[Marked]:
        """A system that is fitted here may learn from the input, and so must first see it, or a sample of it."""
        setup, learns_from_inputs = self.setup, self.setup.task.learns_from_inputs
        # Without `load`, a system may do its learning in `predict`, as a wrapped program does.
        takes_batches = setup.system.load is not System.load or bool(self.cluster)
        if setup.model:
            streaming = True
        elif not may_learn(setup.system):
            streaming = takes_batches or not learns_from_inputs
        elif not takes_batches:
            streaming = False
        else:
            text = text.rereadable(scratch)
            read = InputMarks(text.files)
            sample = text.with_files(on_read=read.add).sample(_text_request(self.request).budget)
            # Asked about the very column that it learned from, a system can reuse its work.
            is_one_batch = learns_from_inputs and sample.is_whole and read.size <= MAX_FILE_BYTES // 2
            streaming = not is_one_batch or bool(text.columns or self.cluster)
            self.sample = sample.inputs if streaming else None
        marks = InputMarks(text.files)
        watched = text.with_files(on_read=marks.add)
        return ((batch, marks.mark()) for batch in watched.batches(streaming=streaming))

    def _predicted(self, batches: Iterator[Marked]) -> Iterator[tuple[Marked, Any]]:
        setup, [subset] = self.setup, self.setup.subsets
        if (first := next(batches, None)) is None:
            return
        self.progress.started(setup.system.name, 1)
        with self._system_at_work():
            if setup.model:
                model = in_memory.opened(setup, self.request.threads)
            else:
                inputs = first[0].inputs if self.sample is None else self.sample
                model = in_memory.fitted(setup, {subset: inputs}, self.request.threads, self._show)
                self.sample = inputs = None
        count = 0
        for number, (marked, predictions) in enumerate(self._answers(model, subset, chain([first], batches))):
            yield marked, predictions
            count += len(marked[0].inputs)
            if number:
                self.progress.progress(subset, count, None, "")
        self.progress.finished(subset)

    def _answers(self, model: in_memory.Model, subset: str, batches: Iterator[Marked]) -> Iterator[tuple[Marked, Any]]:
        if self.cluster:
            from sharedtask.running.spreading import spread

            yield from spread(self.cluster, model, subset, ((each, each[0].inputs) for each in batches), self.progress)
            return
        for marked in batches:
            with self._system_at_work():
                predictions = in_memory.predict_column(model, subset, marked[0].inputs, self._show)
            yield marked, predictions

    def _dependencies(self, text: OwnInput) -> dict[str, str]:
        """By the name that a refusal to resume uses for each."""
        task, plan = self.setup.task, plan_of_training(self.setup)
        depends_on = plan.depends_on | plan.files
        depends_on["the task or its options"] = digest_of(repr([task.name, type(task).__name__, task.options]))
        depends_on["how the input is read"] = repr(
            [text.columns, text.header, text.result_column, self.request.encoding]
        )
        if self.sample is not None and task.learns_from_inputs:
            depends_on["the text that the system learns from"] = self.sample.digest()
        return depends_on

    def _show(self, event: tuple[Any, ...]) -> None:
        if event[0] == "progress":
            self.progress.progress(self.setup.subsets[0], *event[1:])

    @contextmanager
    def _system_at_work(self) -> Iterator[None]:
        try:
            with stdout_to_stderr():
                yield
        except SharedTaskError:
            raise
        except (Exception, SystemExit) as error:
            raise in_memory.failure(self.setup.system, self.setup.configured.summary(), error) from error


def _resolve(request: PredictRequest) -> Setup:
    if not request.task and not request.model:
        raise UsageError("give --model, or --task and --system.")
    task = get_task(request.task or models.task_of(request.model or ""), request.options)
    system, model = find_system(task, request.system, request.model)
    names_data = bool(request.training or request.dataset or request.data)
    needs_data = not task.learns_from_inputs and may_learn(system)
    if model and names_data:
        raise UsageError("a saved model is not trained again.\nLeave out --train, --dataset and --data.")
    training = None
    if not model and (names_data or needs_data):
        files = request.training
        if files and own_text(task, task.default_subset).trains_on_text and not (request.dataset or request.data):
            reading = _text_request(request)
            if not format_by_name(as_paths(files)[0]):  # only the input is a table
                reading = TextRequest(memory=reading.memory)
            training = TrainingData(text_to_train_on(task, files, request.subset, request.encoding, reading))
        else:
            training = TrainingData(find_training_data(task, request, files, request.subset))
        choices = training.data.select(request.subset)
    elif request.subset:
        choices = [request.subset]
    else:
        choices = list(model.manifest.subsets) if model else [task.default_subset]
    if len(choices) > 1:
        raise UsageError(f"say which subset the text is in.\nAdd --subset with one of: {', '.join(choices)}.")
    setup = set_up(task, system, choices, request.params, request.seed, training=training, model=model)
    setup.configured.check()
    return setup


def _text_request(request: PredictRequest) -> TextRequest:
    """The input and any training files get half of the memory each."""
    memory = request.memory / 2 if request.training else request.memory
    return TextRequest(column=request.column, header=request.header, memory=memory)


def _check_output(request: PredictRequest, setup: Setup, text: OwnInput) -> None:
    if request.result_column and not text.columns:
        raise UsageError("--result-column is for a table.\nAdd --column with the name of the text's column.")
    if request.resume and not request.out_file:
        raise UsageError("only a file can be resumed.\nGive --out FILE.")
    if isinstance(request.out, str | Path):
        out = Path(request.out)
        check_output(out, [*as_paths(request.inputs), *as_paths(request.training)])
        for path in setup.input_paths:
            if out.exists() and out.resolve().is_relative_to(path.resolve()):
                raise UsageError(f"writing {out} would overwrite a part of {path}.\nChoose another --out.")
    read, named = _table_format(text), request.out_file and format_by_name(request.out_file)
    if read == "Parquet" and (not request.out_file or is_compressed(request.out_file)):
        raise UsageError("Parquet is written to a file, which is compressed inside.\nGive --out FILE.parquet.")
    if (read and named and read != named) or (named == "Parquet" and not read):
        raise UsageError(f"the output has the input's format, which is not {named}.\nGive --out the input's suffix.")


def _table_format(text: OwnInput) -> str | None:
    return format_by_name(text.files[0].path) if text.columns else None
