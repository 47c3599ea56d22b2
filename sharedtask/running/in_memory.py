"""A model in this process, for notebooks and data frames. `predict` works through one too."""

from __future__ import annotations

import os
import random
import re
import shutil
import sys
import tempfile
import threading
import traceback
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from sharedtask.base.errors import InputError, SharedTaskError, UsageError, unknown
from sharedtask.base.files import writing
from sharedtask.base.keywords import command
from sharedtask.base.redaction import redact
from sharedtask.contract.parts import OwnText, RawBatch, own_text
from sharedtask.contract.system import Context, System, can_save
from sharedtask.contract.task import Task
from sharedtask.data import keywords as k
from sharedtask.discovery.registry import get_task
from sharedtask.discovery.system_files import load_beside_others, load_system_file, loose_file
from sharedtask.running import models
from sharedtask.running.planning import Fit, make_job
from sharedtask.running.resolving import Setup, find_system, set_up
from sharedtask.running.workers import bases
from sharedtask.running.workers import job as jobs
from sharedtask.running.workers.pool import cores
from sharedtask.text.columns import Column, Sentences
from sharedtask.text.table_files import is_missing

_MAIN = ""
"""Among the names of the systems that a model builds on: its own."""
_SURROGATE = re.compile("[\ud800-\udfff]")
Strings = str | Iterable[str | None] | None


class Model:
    """A fitted system, as `load` and `train` return it.

    It can be pickled, with all that it learned, and shared between threads. `subset` is needed where it has several.
    """

    def __init__(self, task: Task, system: type[System], params: dict[str, dict[str, Any]], seed: int) -> None:
        self.task, self.system, self.params, self.seed = task, system, params, seed
        self.manifest: models.Manifest | None = None
        self.path: Path | None = None
        self.threads: int | None = None
        self._bases: dict[str, type[System]] = {}
        self._saved: Path | None = None
        """Holds a folder for each fit, with what the system's `save` wrote."""
        self._fitted: dict[str, System] = {}
        self._joint_context: Context | None = None
        self._readers: dict[str, OwnText[Any, Any]] = {}
        self._lock = threading.RLock()

    @property
    def subsets(self) -> list[str]:
        return list(self.params)

    def __repr__(self) -> str:
        return f"<Model of {self.system.name} for {self.task.name}: {', '.join(self.subsets)}>"

    def predict(self, inputs: Iterable[Any], subset: str | None = None) -> list[Any]:
        """A prediction for each input. Both are as in `System.predict`, such as a list of tokens for each sentence."""
        subset = self._choose(subset)
        if isinstance(inputs, str):
            raise UsageError("predict takes a list of inputs, such as lists of tokens.\nGive a string to predict_text.")
        if not isinstance(inputs, Iterable):
            raise UsageError(f"predict takes a list of inputs, not {type(inputs).__name__}.\nGive one per sentence.")
        column = inputs if isinstance(inputs, Column) else self._reader(subset).inputs_of(inputs)
        if isinstance(column, Sentences) and _SURROGATE.search("".join(column.words)):
            _refuse_surrogates(map("".join, column))
        return list(self._predict(subset, column))

    def predict_text(self, *text: Strings, subset: str | None = None) -> Any:
        """The result for a raw string as text, or a list of results for a list of strings.

        Where an item has two sides, such as a source and a target, give both. A missing value gives `None`.
        """
        return self._answer(text, subset, lambda raw, predictions: raw.texts(predictions))

    def annotate(self, *text: Strings, subset: str | None = None) -> Any:
        """Like `predict_text`, with a list of `Span` for each string: its tokens' places, results and confidences."""
        return self._answer(text, subset, lambda raw, predictions: raw.spans(predictions))

    def save(self, folder: str | Path) -> None:
        """Write the model for `load` and `--model`, into a new folder or over an earlier model."""
        assert self.manifest
        path = Path(folder).absolute()
        models.check_destination(path, self.system, [], None)
        fits = self._saved_fits()
        subsets = {name: fit for name, fit in self.manifest.subsets.items() if self._fit_name(name) in fits}
        models.publish(path, msgspec.structs.replace(self.manifest, subsets=subsets), fits)
        self.path = path

    def _answer(
        self, text: tuple[Strings, ...], subset: str | None, show: Callable[[RawBatch[Any, Any], Any], list[Any]]
    ) -> Any:
        subset = self._choose(subset)
        reader = self._reader(subset)
        sides, is_single = _as_lists(text, reader.sides)
        raw = reader.read_strings(*([string or "" for string in side] for side in sides))
        results = unless_missing(show(raw, self._predict(subset, raw.inputs)), sides)
        return results[0] if is_single else results

    def _predict(self, subset: str, inputs: Any) -> Any:
        with nullcontext() if self._fit_name(subset) in self._fitted else callers_randomness():
            return predict_column(self, subset, inputs)

    def _choose(self, subset: str | None) -> str:
        if subset is None and len(self.params) > 1:
            raise UsageError(f"say which subset the text is in.\nGive subset= one of: {', '.join(self.params)}.")
        if subset is not None and subset not in self.params and not (self.system.joint or self._serves_any):
            raise unknown("subset", subset, self.params, "The model has only these.")
        return subset or self.subsets[0]

    def _reader(self, subset: str) -> OwnText[Any, Any]:
        if subset not in self._readers:
            self._readers[subset] = own_text(self.task, subset)
        return self._readers[subset]

    def _fit_name(self, subset: str) -> str:
        if self.system.joint:
            return jobs.JOINT
        if self.manifest and self._serves_any and subset not in self.manifest.subsets:
            return next(iter(self.manifest.subsets))
        return subset

    @property
    def _serves_any(self) -> bool:
        """It was trained with `train_subsets`, and so is the same for every subset."""
        return bool(self.manifest and self.manifest.train_subsets)

    def _system(self, subset: str, inputs: Any, report: jobs.Report) -> System:
        """The system for a subset, which is loaded when it is first needed."""
        if (name := self._fit_name(subset)) not in self._fitted:
            assert self._saved
            job = jobs.Job(
                name=name,
                task=self.task.for_own_files(),
                system=self.system,
                params=self.params.get(subset, self.params[self.subsets[0]]),
                train={},
                inputs={subset: inputs},
                folder=self._scratch / "jobs" / name,
                seed=self.seed,
                load_from=self._saved / name,
                systems=dict(self._bases),
            )
            self._prepare(job, report)
        return self._fitted[name]

    def _prepare(self, job: jobs.Job, report: jobs.Report) -> None:
        self._fitted[job.name] = jobs.prepare(job, self.threads or cores(), report)
        if self.system.joint:
            self._joint_context = self._fitted[job.name].context

    @cached_property
    def _scratch(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="sharedtask-"))
        weakref.finalize(self, _remove_own, folder, os.getpid())
        return folder

    def _saved_fits(self) -> dict[str, Path]:
        with self._lock:
            if self._saved is None:
                folder = Path(tempfile.mkdtemp(dir=self._scratch))
                for name, system in self._fitted.items():
                    if self._joint_context:  # predicting has turned it to one subset
                        bases.set_context(system, self._joint_context)
                    bases.save(system, folder / name)
                self._saved = folder
        return {name: self._saved / name for name in map(self._fit_name, self.subsets)}

    def __reduce__(self) -> tuple[Any, ...]:
        """Its content and no path, so that it opens on any machine, and a cache of results notices a new model."""
        import cloudpickle

        state: dict[str, Any] = {name: vars(self)[name] for name in ("task", "params", "seed", "manifest", "threads")}
        files: dict[str, bytes] = {}
        systems: dict[str, type[System] | str] = {}
        for number, (name, system) in enumerate({**self._bases, _MAIN: self.system}.items()):
            systems[name] = system
            if loose := loose_file(system):
                systems[name] = f"code/{number}/{loose.path.name}:{loose.class_name}"
                files |= {f"code/{number}/{own}": path.read_bytes() for own, path in sorted(loose.neighbours().items())}
        if can_save(self.system):
            for name, folder in self._saved_fits().items():
                paths = sorted(filter(Path.is_file, folder.rglob("*")))
                files |= {f"model/{name}/{path.relative_to(folder).as_posix()}": path.read_bytes() for path in paths}
        else:
            state["_fitted"] = self._fitted
        return type(self)._unpickle, (cloudpickle.dumps(systems), cloudpickle.dumps(state), files)

    @classmethod
    def _unpickle(cls, pickled_systems: bytes, pickled_state: bytes, files: Mapping[str, bytes]) -> Self:
        import cloudpickle

        model = cls.__new__(cls)
        with writing(folder := model._scratch):
            for name, content in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
        systems = cloudpickle.loads(pickled_systems)
        if isinstance(system := systems.pop(_MAIN), str):
            system = load_system_file(str(folder / system))
        for name, base in systems.items():
            systems[name] = load_beside_others(str(folder / base)) if isinstance(base, str) else base
        state = cloudpickle.loads(pickled_state)
        cls.__init__(model, state["task"], system, state["params"], state["seed"])
        vars(model).update(state, _saved=folder / "model", _bases=systems)
        for subset in model.subsets:
            (folder / "model" / model._fit_name(subset)).mkdir(parents=True, exist_ok=True)
        return model


@command
def load(
    folder: str | Path,
    *,
    subset: str | None = None,
    task: k.AnyTask = None,
    system: str | type | None = None,
    params: Mapping[str, Any] | None = None,
    options: k.Options = None,
    threads: int | None = None,
) -> Model:
    """A saved model, in memory: all its subsets, each loaded when first used, or the one named.

    The model knows its `task` and `system`; give them only where their files have moved.
    """
    found = get_task(task or models.task_of(folder), options)
    system_class, saved = find_system(found, system, folder)
    assert saved
    subsets = [subset] if subset else list(saved.manifest.subsets)
    setup = set_up(found, system_class, subsets, params, saved.manifest.seed, model=saved)
    setup.configured.check()
    model = own_copy(opened(setup, threads))
    if len(subsets) == 1:
        model.predict([])  # which loads it
    return model


def _unfitted(setup: Setup, threads: int | None) -> Model:
    model = Model(setup.task, setup.system, setup.configured.params, setup.seed)
    model.threads, model._bases = threads, dict(setup.configured.named)
    return model


def opened(setup: Setup, threads: int | None) -> Model:
    """The setup's saved model, of which nothing is loaded yet."""
    assert setup.model
    model = _unfitted(setup, threads)
    model.manifest = setup.model.manifest
    model.path = model._saved = setup.model.path
    return model


def own_copy(model: Model) -> Model:
    """Make the model independent of its folder, which may be trained anew or deleted while it is in use."""
    copy = model._scratch / "model"
    with writing(copy):
        for name, folder in model._saved_fits().items():
            if not folder.is_dir():  # version control keeps no empty folder
                (copy / name).mkdir(parents=True)
                continue
            shutil.copytree(folder, copy / name)
    model._saved = copy
    return model


def _ignore(event: tuple[Any, ...]) -> None:
    pass


def fitted(setup: Setup, inputs: Mapping[str, Any], threads: int | None, report: jobs.Report = _ignore) -> Model:
    """Fit in this process. `inputs` are those that the system may learn from, by subset, if there are any."""
    model = _unfitted(setup, threads)
    groups = {jobs.JOINT: setup.subsets} if setup.system.joint else {subset: [subset] for subset in setup.subsets}
    for name, subsets in groups.items():
        job = make_job(setup, Fit(name, tuple(subsets)), inputs, model._scratch / "jobs" / name, {})
        model._prepare(replace(job, system=setup.system), report)  # the class is loaded here already
    return model


def predict_column(model: Model, subset: str, inputs: Any, report: jobs.Report = _ignore) -> Any:
    """The checked predictions, as the task's own column."""
    with model._lock:
        system = model._system(subset, inputs, report)
        return jobs.predict(system, system.context.task or model.task, subset, inputs)


def failure(system: type[System], params: Mapping[str, Any], error: BaseException) -> SharedTaskError:
    """A system's exception as a command reports it."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = f"{system.name} failed at {frame.filename}:{frame.lineno}: {type(error).__name__}: {error}"
    return SharedTaskError(redact(message, params))


@contextmanager
def callers_randomness() -> Iterator[None]:
    """Preparing a system seeds the global generators, which in this process are also the caller's."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    torch = sys.modules.get("torch")
    torch_state = torch.get_rng_state() if torch else None
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        if torch:
            torch.set_rng_state(torch_state)


def unless_missing(results: list[Any], sides: list[list[str | None]]) -> list[Any]:
    """The results, with `None` for an item that lacks a value."""
    for side in sides:
        if None in side:
            results = [None if string is None else result for string, result in zip(side, results, strict=True)]
    return results


def _as_lists(text: tuple[Any, ...], names: tuple[str, ...]) -> tuple[list[list[str | None]], bool]:
    """A list of strings for each side, and whether each was a single one."""
    if any(isinstance(side, Mapping) or getattr(side, "ndim", 1) > 1 for side in text):
        # Its items would be the names of its columns.
        raise UsageError('this is a whole table or record.\nGive the column with the text, as in table["text"].')
    singles = {isinstance(side, str | bytes) or not isinstance(side, Iterable) for side in text}
    if len(text) != len(names) or len(singles) > 1:
        raise UsageError(f"give a string, or a list of strings, for each of: {', '.join(names)}.")
    [is_single] = singles
    sides = [[side] if is_single else list(side) for side in text]
    if len(set(map(len, sides))) > 1:
        counts = " and ".join(f"{len(side):,} for the {name}" for name, side in zip(names, sides, strict=True))
        raise InputError(f"there are {counts}.\nGive equally many strings.")
    for side in sides:
        for index, string in enumerate(side):
            if isinstance(string, str):
                continue
            if not is_missing(string):
                cause = f"item {index + 1} is of type {type(string).__name__}, and not a string."
                raise InputError(f"{cause}\nGive raw strings here; lists of tokens go to predict.")
            side[index] = None
        _refuse_surrogates(side)
    return sides, is_single


def _refuse_surrogates(strings: Iterable[str | None]) -> None:
    for number, string in enumerate(strings, 1):
        if string and not string.isascii() and (found := _SURROGATE.search(string)):
            cause = f"item {number} holds a lone surrogate (U+{ord(found[0]):04X}), such as half of an emoji."
            raise InputError(f'{cause}\nLeave it out, or mend it with text.encode(errors="replace").decode().')


def _remove_own(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked process shares the folder
        shutil.rmtree(folder, ignore_errors=True)
