"""Finding plugins, and looking up what they offer by name."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import msgspec

from sharedtask.base.errors import InputError, SharedTaskError, UsageError, unknown
from sharedtask.base.names import check_name
from sharedtask.base.streams import stdout_to_stderr
from sharedtask.contract.binding import Binding, binding_of, bindings_for
from sharedtask.contract.hooks import Commands
from sharedtask.contract.metric import Metric
from sharedtask.contract.offers import Offers
from sharedtask.contract.parts import Submitting, task_part
from sharedtask.contract.rules import Dataset, Declaration, read_declaration, read_table
from sharedtask.contract.system import System
from sharedtask.contract.task import Task
from sharedtask.discovery.entry_points import checked_commands, hooks_of, installed_plugins
from sharedtask.discovery.system_files import as_system, load_system_file

log = logging.getLogger("sharedtask")
NOUNS = ("tasks", "datasets", "systems", "metrics", "commands")


@dataclass
class Plugin:
    """One entry point, with what it offers by noun, or the `problem` that kept it from loading."""

    name: str
    package: str
    version: str
    offers: dict[str, list[Any]] = field(default_factory=dict)
    problem: str = ""


class Registry:
    """Everything that the installed plugins offer. A broken plugin is named and skipped."""

    def __init__(self) -> None:
        self.plugins: list[Plugin] = []
        for name, package, version, point in installed_plugins():
            self._add(Plugin(name, package, version), point.load)

    def register(self, plugin: object, name: str) -> None:
        """Add a plugin that is not installed: a module or object with hook implementations."""
        self._add(Plugin(name, name, ""), lambda: plugin)
        vars(self).pop("_task_files", None)

    def tasks(self) -> list[Task]:
        """The tasks that can be used; one with a broken `task.toml` is named and skipped."""
        tasks = []
        for name in sorted(self._task_files):
            try:
                tasks.append(self.task(name))
            except SharedTaskError as error:
                log.warning("skipped the task %s: %s", name, error)
        return tasks

    def task(self, name: str | Path | Task, options: Mapping[str, Any] | None = None) -> Task:
        """A task by its name or the path of its `task.toml`."""
        task = name.with_options(options or {}) if isinstance(name, Task) else self._new_task(str(name), options)
        task.offers = self._offers_for(task.declaration)
        return task

    def systems(self, task: Task) -> dict[str, type[System]]:
        return self._by_name("systems", bindings_for(task.declaration))

    def system(self, task: Task, name: str | type) -> type[System]:
        """A system by its name, as `file.py:Class`, or as a class."""
        if isinstance(name, type):
            system = as_system(name)
        elif name.endswith(".py") or ".py:" in name:
            system = load_system_file(name)
        elif (found := self.systems(task).get(name)) is None:
            raise unknown("system", name, self.systems(task), self._broken_hint())
        else:
            rivals = [
                plugin.package for plugin, offer in self._offered("systems") if _identity(offer) == _identity(found)
            ]
            if len(rivals) > 1 and rivals[0] != "sharedtask":
                raise UsageError(f"{' and '.join(rivals)} both offer the system {name}.\nUninstall or rename one.")
            system = found
        if binding_of(system) not in bindings_for(task.declaration):
            raise UsageError(f"{system.name} is a system for {binding_of(system)}, not for {task.name}.")
        return system

    def _new_task(self, name: str, options: Mapping[str, Any] | None) -> Task:
        declaration = self._declaration(name, ())
        rules, where = declaration.rules, f"It is named in {declaration.path}."
        kinds = {offer.kind: offer for _, offer in self._offered("tasks") if not isinstance(offer, Path)}
        if rules.kind not in kinds:
            raise unknown("kind of task", rules.kind, kinds, where)
        task: Task = kinds[rules.kind](declaration, options)
        if rules.submission.format not in (formats := task_part(task, Submitting).submission_formats):
            raise unknown("submission format", rules.submission.format, formats, where)
        return task

    def _offers_for(self, declaration: Declaration) -> Offers:
        rules, replace = declaration.rules, msgspec.structs.replace
        declared = {name: replace(dataset, name=name, task=rules.name) for name, dataset in rules.datasets.items()}
        datasets = self._by_name("datasets", [Binding(task=rules.name), Binding()]) | declared
        installed = [name for name in declaration.lineage if name in self._task_files]
        if rules.name in installed and self._task_files[rules.name].resolve() != declaration.path.resolve():
            installed.remove(rules.name)  # a file of the user's that has an installed task's name
        return Offers(
            declaration,
            metrics_by_name=self._by_name("metrics", bindings_for(declaration)),
            datasets={name: replace(each, digests=each.digests | rules.pins(name)) for name, each in datasets.items()},
            versions={plugin.package: plugin.version for plugin in self.plugins if plugin.version and plugin.offers},
            installed_lineage=tuple(installed),
        )

    def _add(self, plugin: Plugin, load: Any) -> None:
        self.plugins.append(plugin)
        try:
            with stdout_to_stderr():
                hooks = hooks_of(load(), plugin.name)
                results = {noun: getattr(hooks, f"sharedtask_{noun}")() for noun in NOUNS}
                offers = {noun: [_checked(noun, o) for result in results[noun] for o in result] for noun in NOUNS}
            if not any(results.values()):
                raise UsageError("it implements no hook. Is @sharedtask.hookimpl or a return missing?")
        except (Exception, SystemExit) as error:
            plugin.problem = str(error) if isinstance(error, SharedTaskError) else f"{type(error).__name__}: {error}"
            log.warning("skipped the plugin %s of the package %s: %s", plugin.name, plugin.package, plugin.problem)
            return
        for noun, offered in offers.items():
            taken = {_identity(offer): other for other, offer in self._offered(noun)}
            for identity in map(_identity, offered):
                if other := taken.get(identity):
                    log.warning("%s offers %s again, after %s. Rename one.", plugin.package, identity[0], other.package)
        plugin.offers = offers

    def _offered(self, noun: str) -> list[tuple[Plugin, Any]]:
        return [(plugin, offer) for plugin in self.plugins for offer in plugin.offers.get(noun, [])]

    def _by_name(self, noun: str, bindings: list[Binding]) -> dict[str, Any]:
        """The offers with one of these bindings. Of two with the same name, the earlier binding wins."""
        found: dict[str, Any] = {}
        for binding in bindings:
            for _, offer in self._offered(noun):
                if binding_of(offer) == binding:
                    found.setdefault(offer.name, offer)
        return found

    @cached_property
    def _task_files(self) -> dict[str, Path]:
        paths = [offer for _, offer in self._offered("tasks") if isinstance(offer, Path)]
        return {read_table(path)["name"]: path for path in reversed(paths)}

    def _declaration(self, name: str, children: tuple[Path, ...]) -> Declaration:
        path = self._task_files.get(name)
        if path is None:
            path = children[-1].parent / name if children else Path(name)
            path = path / "task.toml" if path.is_dir() else path
            if not path.is_file():
                raise unknown("task", name, self._task_files, f"Or give the path of a task.toml. {self._broken_hint()}")
        if path.resolve() in children:
            raise InputError(f"{path}: the task extends itself.\nName another task in `extends`.")
        declaration = read_declaration(path, lambda parent: self._declaration(parent, (*children, path.resolve())))
        if declaration.rules.name in declaration.lineage[1:]:
            raise InputError(f"{path}: it has the name of the task that it extends.\nGive it a name of its own.")
        return declaration

    def _broken_hint(self) -> str:
        broken = ", ".join(plugin.name for plugin in self.plugins if plugin.problem)
        return f"It may be in a plugin that failed to load: {broken}." if broken else ""


@cache
def registry() -> Registry:
    """The plugins of this process, loaded on first use."""
    return Registry()


def get_task(task: str | Path | Task, options: Mapping[str, Any] | None = None) -> Task:
    """A task by its name or the path of its `task.toml`, with what the installed plugins offer for it."""
    return registry().task(task, options)


def get_system(task: Task, system: str | type) -> type[System]:
    """One of the task's systems by its name, as `file.py:Class`, or as a class."""
    return registry().system(task, system)


def _checked(noun: str, offer: Any) -> Any:
    """What a hook returned, in the form that the core uses, if it is what that hook may return."""
    if noun == "commands":
        return checked_commands(offer)
    if noun == "systems":
        offer = as_system(offer)
    elif noun == "metrics" and isinstance(offer, type):
        offer = offer()
    if noun == "tasks":
        valid = isinstance(offer, Path) or (isinstance(offer, type) and issubclass(offer, Task))
    else:
        valid = isinstance(offer, {"datasets": Dataset, "systems": type, "metrics": Metric}[noun])
    if not valid:
        raise UsageError(f"sharedtask_{noun} returned {offer!r}, which is not one of the {noun} that it can offer.")
    check_name(noun[:-1], _identity(offer)[0])
    return offer


def _identity(offer: Any) -> tuple[str, str | Binding]:
    """An offer's name, and the scope in which that must be unique."""
    if isinstance(offer, Path):
        return read_table(offer).get("name", ""), "task.toml"
    if isinstance(offer, type) and issubclass(offer, Task):
        return offer.kind, "kind"
    if isinstance(offer, Commands):
        return offer.name, "commands"
    return offer.name, binding_of(offer)
