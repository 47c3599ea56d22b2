"""The systems that a system builds on: finding them, and fitting, saving and loading them within its job."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sharedtask.base.errors import UsageError, unknown
from sharedtask.base.names import slug
from sharedtask.contract.parameters import bind
from sharedtask.contract.system import Context, System, Training, can_save, may_learn
from sharedtask.contract.task import Task
from sharedtask.discovery.system_files import as_system, file_of, is_file_reference, load_beside_others, loose_file

JOINT = "all"
BASES = "_systems"
"""In a model's folder and a work folder: those of the systems that are built on."""
_DEEPEST = 10


class Base(NamedTuple):
    system: type[System]
    params: dict[str, Any]


@dataclass
class Finder:
    """Looks up each name once. A job gets the `known` ones, so that its worker needs to look up none."""

    task: Task
    known: dict[str, type[System]] = field(default_factory=dict)
    model: Path | None = None
    """A saved model, which may come from elsewhere, and so must not bring the code that is run."""

    def bases_of(self, owner: type[System], params: Mapping[str, Any]) -> dict[str, Base]:
        declared = owner.systems_for(params)
        listed = [declared] if isinstance(declared, str | type) else declared
        labelled = listed if isinstance(listed, Mapping) else {_label(each): each for each in listed}
        bases = {}
        for label, entry in labelled.items():
            reference, given = entry if isinstance(entry, tuple) else (entry, {})
            system = as_system(reference) if isinstance(reference, type) else self._named(reference, owner)
            bases[label] = Base(system, bind(system, given, "parameter"))
        return bases

    def all_bases(self, owner: type[System], params: Mapping[str, Any], depth: int = 0) -> list[Base]:
        """With those that they build on in turn."""
        if depth > _DEEPEST:
            raise UsageError(f"{owner.name} builds on itself.\nName another system.")
        found = []
        for base in self.bases_of(owner, params).values():
            found += [base, *self.all_bases(base.system, base.params, depth + 1)]
        return found

    def _named(self, name: str, owner: type[System]) -> type[System]:
        if name not in self.known:
            from sharedtask.discovery.registry import get_system  # which a worker is spared

            self.known[name] = get_system(self.task, self._from_file(name, owner) if is_file_reference(name) else name)
        return self.known[name]

    def _from_file(self, reference: str, owner: type[System]) -> type[System]:
        """A file is looked for beside the owner's, and then in the working folder."""
        if (loose := loose_file(owner)) and (loose.path.parent / file_of(reference)).is_file():
            reference = str(loose.path.parent / reference)
        if self.model and file_of(reference).resolve().is_relative_to(self.model.resolve()):
            raise UsageError(f"{reference} lies in the model's folder, whose code is never run.\nName another system.")
        return load_beside_others(reference)


def build(base: Base, finder: Finder, context: Context, train: Mapping[str, Training], model: Path | None) -> System:
    """The system with its context, fitted on the training data of its subset or subsets, or loaded from `model`."""
    system = base.system(**base.params)
    declared = finder.bases_of(base.system, base.params)
    bases = _Bases(declared, finder, train, model, system.joint) if declared else None
    context.work_dir.mkdir(parents=True, exist_ok=True)
    set_context(system, replace(context, get_base=bases))
    if model:
        system.load(model)
    else:
        system.fit(train if system.joint else train[context.subset])
    return system


def save(system: System, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    system.save(folder)
    if isinstance(bases := system.context.get_base, _Bases):
        bases.save(system.context, folder)


def set_context(system: System, context: Context) -> None:
    object.__setattr__(system, "context", context)  # also on a frozen dataclass


def turn_to(system: System, subset: str, inputs: Any) -> None:
    """Tell a system, and those that it builds on, what they will be asked about next."""
    assert system.context.task
    languages = system.context.task.languages(subset)
    set_context(system, replace(system.context, subset=subset, languages=languages, inputs=inputs))
    if isinstance(bases := system.context.get_base, _Bases):
        for (_, fitted_for), base in bases.made.items():
            if fitted_for in (subset, JOINT):
                turn_to(base, subset, inputs)


def check_can_save(base: type[System]) -> None:
    if not can_save(base):
        raise UsageError(
            f"{base.name}, which is built on, cannot keep a model.\nIt needs save(folder) and load(folder)."
        )


@dataclass
class _Bases:
    """What stands behind one system's `context.system`. Each base is made when it is first asked for."""

    declared: dict[str, Base]
    finder: Finder
    train: Mapping[str, Training]
    model: Path | None
    owner_is_joint: bool
    made: dict[tuple[str, str], System] = field(default_factory=dict)
    """By label and subset: under a joint system, one that is not joint is fitted for each subset."""
    fits: Counter[Path] = field(default_factory=Counter)

    def __call__(self, context: Context, label: str, train: Any, seed: int | None) -> System:
        if label not in self.declared:
            raise unknown("system to build on", label, self.declared, "Name it in `builds_on`.")
        base = self.declared[label]
        subset = context.subset if self._is_per_subset(base) else JOINT
        is_anew = train is not None or seed is not None
        for key in ((label, subset), (label, JOINT)):  # a joint system may have fitted one for all its subsets
            if key in self.made and not is_anew:
                return self.made[key]
        place = self._folder(Path(), label, subset)
        self.fits[place] += 1
        own = replace(
            context,
            work_dir=context.work_dir / place / str(self.fits[place]),
            seed=context.seed if seed is None else seed,
            report=partial(_report_as, slug(label).replace("=", "-"), context.report),
        )
        is_about_one_subset = not isinstance(context.inputs, Mapping)
        if base.system.joint and is_about_one_subset:
            own = replace(own, subset=JOINT, inputs={context.subset: context.inputs})
        if self.model and train is None:
            check_can_save(base.system)
            if seed is not None and may_learn(base.system):  # or else every seed would get the same fit
                raise UsageError(
                    f"a saved model holds one fit of {label}, and cannot make another with seed {seed}.\n"
                    "Give each seed a label of its own in `builds_on`, and ask for those with their seeds in fit."
                )
            system = build(base, self.finder, own, {}, self._folder(self.model, label, subset))
        else:
            system = build(base, self.finder, own, self._training(base, context.subset, train), None)
        if is_about_one_subset:
            turn_to(system, context.subset, context.inputs)
        self.made[label, subset] = system
        return system

    def save(self, context: Context, folder: Path) -> None:
        """All of them, since `predict` may ask for one that `fit` did not."""
        for label, base in self.declared.items():
            check_can_save(base.system)
            if not self._is_per_subset(base):
                save(self(context, label, None, None), self._folder(folder, label, JOINT))
                continue
            assert context.task
            for subset in self.train:
                inputs = context.inputs.get(subset, self.train[subset].inputs[:0])
                own = replace(context, subset=subset, languages=context.task.languages(subset), inputs=inputs)
                save(self(own, label, None, None), self._folder(folder, label, subset))

    def _training(self, base: Base, subset: str, given: Any) -> Mapping[str, Training]:
        train = self.train if given is None else given
        if isinstance(train, Training):
            return {subset: train}
        if not base.system.joint and subset not in train:
            raise UsageError(
                f"{base.system.name} is fitted on one subset, and there is no training data for {subset} here.\n"
                "Ask for it in predict, or give context.system a Training."
            )
        return dict(train)

    def _folder(self, model: Path, label: str, subset: str) -> Path:
        return (
            model / BASES / f"{list(self.declared).index(label) + 1}-{slug(self.declared[label].system.name)}" / subset
        )

    def _is_per_subset(self, base: Base) -> bool:
        return self.owner_is_joint and not base.system.joint


def _label(reference: str | type) -> str:
    return reference if isinstance(reference, str) else as_system(reference).name


def _report_as(label: str, report: Callable[[tuple[Any, ...]], None], event: tuple[Any, ...]) -> None:
    """A base's training curves go under its label."""
    report(("metric", f"{label}/{event[1]}", *event[2:]) if event[0] == "metric" else event)
