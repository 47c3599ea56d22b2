"""What a system is, and what it gets."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, SupportsIndex, overload

import numpy as np

from sharedtask.base.errors import UsageError
from sharedtask.base.files import home
from sharedtask.base.names import check_name
from sharedtask.contract.variables import Gold_co, Input, Inputs, Inputs_co, Prediction, Train

if TYPE_CHECKING:
    from sharedtask.contract.task import Task

BuildsOn = Sequence[str | type] | Mapping[str, str | type | tuple[str | type, Mapping[str, Any]]]
"""Systems by name, as `file.py:Class` or as classes; or, under labels of one's own, each with its parameters."""


@dataclass(frozen=True)
class BadPrediction:
    """What `predict` gives for an input that it could not answer. The job fails, unless `--replace-bad` is given."""

    reason: str


class Example(NamedTuple, Generic[Input, Prediction]):
    """One sentence of the training data."""

    input: Input
    gold: Prediction


@dataclass(frozen=True)
class Training(Generic[Inputs_co, Gold_co]):
    """The training data. Iterating gives `(input, gold)` pairs, with gold `None` where there is none.

    `inputs` is a column of all the inputs. The last `len(gold)` of them have gold, and are also in `labelled`.
    `train[:100]`, `train[[3, 5]]`, `train.filter(test)` and `train + more` are each a `Training` too.
    """

    inputs: Inputs_co
    labelled: Inputs_co
    gold: Gold_co

    def __len__(self) -> int:
        return len(self.inputs)

    def __iter__(self: Training[Sequence[Input], Sequence[Prediction]]) -> Iterator[Example[Input, Prediction]]:
        no_gold: Iterable[Any] = repeat(None, len(self.inputs) - len(self.gold))
        return map(Example, self.inputs, chain(no_gold, self.gold))

    @overload
    def __getitem__(self, rows: SupportsIndex) -> Example[Any, Any]: ...
    @overload
    def __getitem__(self, rows: slice | Sequence[int]) -> Self: ...
    def __getitem__(self: Training[Any, Any], rows: Any) -> Any:
        """One example, or those at a slice, a list of positions or a mask. The unlabelled ones still come first."""
        unlabelled = len(self.inputs) - len(self.gold)
        if isinstance(rows, int | np.integer):
            row = range(len(self))[rows]
            return Example(self.inputs[row], self.gold[row - unlabelled] if row >= unlabelled else None)
        chosen = np.arange(len(self))[rows if isinstance(rows, slice | np.ndarray) else list(rows)]
        without_gold, with_gold = chosen[chosen < unlabelled], chosen[chosen >= unlabelled]
        labelled = self.inputs.take(with_gold)
        inputs = self.inputs.take(np.r_[without_gold, with_gold]) if len(without_gold) else labelled
        return type(self)(inputs, labelled, self.gold.take(with_gold - unlabelled))

    def filter(self, test: Callable[[Example[Any, Any]], object]) -> Self:
        """The examples for which `test(example)` is true."""
        examples: Any = self
        return self[[row for row, example in enumerate(examples) if test(example)]]

    def __add__(self: Training[Any, Any], other: Training[Any, Any]) -> Training[Inputs_co, Gold_co]:
        if not isinstance(other, Training):
            return NotImplemented
        join = type(self.inputs).concat
        labelled = join([self.labelled, other.labelled])
        unlabelled = [part.inputs[: len(part) - len(part.gold)] for part in (self, other) if len(part) > len(part.gold)]
        inputs = join([*unlabelled, labelled]) if unlabelled else labelled
        return Training(inputs, labelled, type(self.gold).concat([self.gold, other.gold]))


@dataclass
class Context:
    """Where a system finds itself; it is `self.context` from `fit` or `load` onwards."""

    subset: str
    languages: tuple[str, ...]
    inputs: Any
    """The unlabelled inputs that `predict` will be asked about; for a `joint` system, a dict by subset."""
    work_dir: Path
    """A folder of this job's own, which survives `--resume`."""
    seed: int = 0
    threads: int = 1
    task: Task | None = None
    """The task's readers and writers, for a system that passes files to a program."""
    report: Callable[[tuple[Any, ...]], None] = field(default=lambda event: None, repr=False)
    get_base: Callable[[Context, str, Any, int | None], System] | None = field(default=None, repr=False)

    @property
    def cache_dir(self) -> Path:
        """A folder that all fits and runs share, for files that hold no labels, such as downloads."""
        (folder := home() / "cache").mkdir(parents=True, exist_ok=True)
        return folder

    def progress(self, done: float, total: float | None = None, label: str = "") -> None:
        """Move this job's progress bar."""
        self.report(("progress", float(done), None if total is None else float(total), str(label)))

    def log_metric(self, name: str, value: float, step: int = 0) -> None:
        """Add a point to a training curve in MLflow."""
        self.report(("metric", check_name("curve", name, spaces=True), float(value), int(step)))

    def count(self, name: str, amount: float = 1) -> None:
        """Add to one of the run's counters, such as its requests."""
        self.report(("count", check_name("counter", name, spaces=True), float(amount)))

    def note(self, text: str) -> None:
        """Add a note to the run, which is shown under its scores."""
        self.report(("note", str(text)))

    def system(self, name: str, train: Any = None, *, seed: int | None = None) -> System:
        """One of the systems in `builds_on`, ready to predict: fitted on this job's training data, or loaded.

        With `train` or `seed` it is fitted anew. The one fitted last is what its name means afterwards, and is saved.
        """
        if self.get_base is None:
            raise UsageError(f"{name} is not among the systems that this one builds on.\nName it in `builds_on`.")
        return self.get_base(self, name, train, seed)


class System(Generic[Inputs, Prediction, Train]):
    """A way to solve a task. Only `predict` is required; the constructor's typed arguments are its parameters.

    `System[Sentences, list[str]]` types the column that `predict` gets, and each prediction that it returns.
    A third type, such as `Training[Sentences, Sentences]`, is what `fit` gets.
    """

    name: ClassVar[str] = ""
    task: ClassVar[str] = ""
    """The task that it solves, and with it every task that extends that one."""
    # Without a value, which a dataclass would take for the default of a parameter called `kind`.
    kind: ClassVar[str]
    """In place of `task`: it solves every task of this kind."""
    resources: ClassVar[tuple[str, ...]] = ()
    """Everything it uses beyond the task's own data."""
    builds_on: ClassVar[BuildsOn] = ()
    """The systems that it gets from `context.system`. Their resources count as its own."""
    licence: ClassVar[str] = ""
    source: ClassVar[str] = ""
    """The address of its source code."""
    joint: ClassVar[bool] = False
    """Fit once on all subsets: `fit` then gets a dict of each subset's `Training`."""
    serial: ClassVar[bool] = False
    """Run one job at a time, as when each needs the whole GPU."""
    keeps_state: ClassVar[bool] = False
    """Let fits share a process, since all that it keeps there is label-free, such as a loaded encoder.

    A subclass must say so again, since it may keep more.
    """
    trained_on_task_data: ClassVar[bool] = False
    """It has seen the training set already, so no part of that can evaluate it."""
    requires: ClassVar[tuple[str, ...]] = ()
    """Modules that it needs and that may be missing; `extra` names the optional extra that installs them."""
    extra: ClassVar[str] = ""

    context: Context

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.keeps_state = vars(cls).get("keeps_state", False)

    @classmethod
    def resources_for(cls, params: Mapping[str, Any]) -> tuple[str, ...]:
        """Override where the resources depend on the parameters, which come with their defaults filled in."""
        return cls.resources

    @classmethod
    def systems_for(cls, params: Mapping[str, Any]) -> BuildsOn:
        """Override where the systems that it builds on, or their parameters, depend on its own parameters."""
        return cls.builds_on

    @classmethod
    def identity_for(cls, params: Mapping[str, Any]) -> tuple[str, str, str]:
        """The name, licence and source that a run is logged with. A wrapper takes them from its parameters."""
        return cls.name, cls.licence, cls.source

    @classmethod
    def code_for(cls, params: Mapping[str, Any]) -> list[Path]:
        """Its code outside Python, such as a program that it wraps. `--resume` refuses if these files have changed."""
        return []

    @classmethod
    def check(cls, params: Mapping[str, Any]) -> None:
        """Raise `SharedTaskError`, before any work starts, if these parameters cannot work."""

    def fit(self, train: Train) -> None:
        """Learn from a `Training` or, if the system is `joint`, from a dict of them by subset."""

    def predict(self, inputs: Inputs) -> Iterable[Prediction | BadPrediction]:
        """Return one prediction per input, in order. If it yields them, each is checked and saved as it comes."""
        raise NotImplementedError(f"{type(self).__name__} has no predict method")

    def save(self, folder: Path) -> None:
        """Write what `fit` learned into an existing, empty folder."""

    def load(self, folder: Path) -> None:
        """Read what `save` wrote, in place of `fit`."""


def may_learn(system: type[System]) -> bool:
    """Whether it can need training data, for itself or for a system that it builds on."""
    declares_bases = bool(system.builds_on) or any("systems_for" in vars(c) for c in system.__mro__ if c is not System)
    return system.fit is not System.fit or declares_bases


def can_save(system: type[System]) -> bool:
    return system.fit is System.fit or (system.save is not System.save and system.load is not System.load)
