"""Finding plugins, and looking up what they offer by name."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import msgspec
import pluggy

from sharedtask.base.errors import InputError, SharedTaskError, UsageError, unknown
from sharedtask.base.names import check_name
from sharedtask.base.streams import stdout_to_stderr
from sharedtask.contract import hooks as hookspecs
from sharedtask.contract.metric import Metric
from sharedtask.contract.rules import Dataset, Declaration, read_declaration, read_table
from sharedtask.contract.system import System
from sharedtask.contract.task import Task
from sharedtask.discovery.system_files import as_system, load_system_file

log = logging.getLogger("sharedtask")
NOUNS = ("tasks", "datasets", "systems", "metrics")


@dataclass
class Plugin:
    name: str
    package: str
    version: str
    offers: dict[str, list[Any]] = field(default_factory=dict)
    problem: str = ""


class Registry:
    """Everything that the installed plugins offer. A broken plugin is named and skipped."""

    def __init__(self) -> None:
        self.plugins: list[Plugin] = []
        # Not pluggy's own loader: it stops at the first broken plugin and drops a second one of the same name.
        points = [(point.dist.metadata, point) for point in entry_points(group="sharedtask") if point.dist]
        for package, point in sorted(points, key=lambda pair: (pair[0]["Name"] != "sharedtask", pair[1].value)):
            self._add(Plugin(point.name, package["Name"], package["Version"]), point.load)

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
        if isinstance(name, Task):
            return type(name)(name.declaration, vars(name.options) | dict(options)) if options else name
        declaration = self._declaration(str(name), ())
        kinds = {offer.kind: offer for _, offer in self._offered("tasks") if not isinstance(offer, Path)}
        if declaration.rules.kind not in kinds:
            raise unknown("kind of task", declaration.rules.kind, kinds, f"It is named in {declaration.path}.")
        task: Task = kinds[declaration.rules.kind](declaration, options)
        return task

    def is_installed(self, task: Task) -> bool:
        """Whether its name alone finds the task."""
        path = self._task_files.get(task.name)
        return path is not None and path.resolve() == task.declaration.path.resolve()

    def systems(self, task: Task) -> dict[str, type[System]]:
        return self._by_name("systems", task.declaration.lineage)

    def system(self, task: Task, name: str | type) -> type[System]:
        """A system by its name, as `file.py:Class`, or as a class."""
        if isinstance(name, type):
            system = as_system(name)
        elif name.endswith(".py") or ".py:" in name:
            system = load_system_file(name)
        elif (found := self.systems(task).get(name)) is None:
            raise unknown("system", name, self.systems(task), self._broken_hint())
        else:
            rivals = [p.package for p, s in self._offered("systems") if (s.name, s.task) == (name, found.task)]
            if len(rivals) > 1 and rivals[0] != "sharedtask":
                raise UsageError(f"{' and '.join(rivals)} both offer the system {name}.\nUninstall or rename one.")
            system = found
        if system.task and system.task not in task.declaration.lineage:
            raise UsageError(f"{system.name} is a system for {system.task}, not for {task.name}.")
        return system

    def metrics(self, task: Task) -> list[Metric]:
        """The task's own metrics, then every other one that is installed for it."""
        offered = self._by_name("metrics", task.declaration.lineage)
        for name in task.rules.metrics:
            if name not in offered:
                raise unknown("metric", name, offered, f"It is named in {task.declaration.path}.")
        return [offered[name] for name in dict.fromkeys([*task.rules.metrics, *offered])]

    def datasets(self, task: Task) -> dict[str, Dataset]:
        declared = task.rules.datasets.items()
        own = {name: msgspec.structs.replace(dataset, name=name, task=task.name) for name, dataset in declared}
        known = self._by_name("datasets", (task.name,)) | own
        return {n: msgspec.structs.replace(d, digests=d.digests | task.rules.pins(n)) for n, d in known.items()}

    def _add(self, plugin: Plugin, load: Any) -> None:
        self.plugins.append(plugin)
        # A manager each, so that a failure in one plugin's hook cannot stop the call for the others.
        manager = pluggy.PluginManager("sharedtask")
        manager.add_hookspecs(hookspecs)
        try:
            with stdout_to_stderr():
                manager.register(load(), plugin.name)
                manager.check_pending()
                results = {noun: getattr(manager.hook, f"sharedtask_{noun}")() for noun in NOUNS}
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

    def _by_name(self, noun: str, tasks: tuple[str, ...]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for task in (*tasks, ""):
            for _, offer in self._offered(noun):
                if offer.task == task:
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


def _checked(noun: str, offer: Any) -> Any:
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


def _identity(offer: Any) -> tuple[str, str]:
    if isinstance(offer, Path):
        return read_table(offer).get("name", ""), "task.toml"
    return (offer.kind, "kind") if isinstance(offer, type) and issubclass(offer, Task) else (offer.name, offer.task)
