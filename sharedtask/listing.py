"""`list`, `data list` and `data stats`: what is installed, as rows of plain values."""

from __future__ import annotations

import importlib.util
from typing import Any

from sharedtask.base.keywords import command
from sharedtask.base.redaction import public_params
from sharedtask.contract.binding import binding_of
from sharedtask.contract.parameters import REQUIRED, parameters
from sharedtask.contract.parts import Inspecting, task_part
from sharedtask.contract.system import System
from sharedtask.contract.task import Task
from sharedtask.data import keywords
from sharedtask.data.store import datasets, open_data
from sharedtask.discovery.registry import NOUNS, get_system, get_task, registry

Row = dict[str, Any]


def register(plugin: object, name: str = "inline") -> None:
    """Add a plugin without installing it: a module or an object with hook implementations."""
    registry().register(plugin, name)


@command
def list_plugins() -> list[Row]:
    """The installed plugins, with what each offers or why it failed to load."""
    return [
        {
            "name": plugin.name,
            "package": plugin.package,
            "version": plugin.version,
            "offers": [noun for noun in NOUNS if plugin.offers.get(noun)],
            "problem": plugin.problem,
        }
        for plugin in registry().plugins
    ]


@command
def list_tasks() -> list[Row]:
    """The installed tasks."""
    return [
        {
            "name": task.name,
            "kind": task.kind,
            "title": task.rules.title,
            "ranked_by": task.rules.ranking.score,
            "tracks": list(task.rules.tracks),
        }
        for task in registry().tasks()
    ]


@command
def list_systems(task: keywords.AnyTask = None) -> list[Row]:
    """The systems of one task, or of all."""
    systems = dict.fromkeys(system for each in _tasks(task) for system in registry().systems(each).values())
    return [
        {
            "name": system.name,
            **binding_of(system)._asdict(),
            "description": _summary(system),
            "resources": _resources(system),
            "parameters": list(parameters(system)),
            "licence": system.licence,
            "source": system.source,
            "missing": [module for module in system.requires if importlib.util.find_spec(module) is None],
        }
        for system in systems
    ]


@command
def list_metrics(task: keywords.AnyTask = None) -> list[Row]:
    """The metrics of one task, or of all."""
    metrics = dict.fromkeys(metric for each in _tasks(task) for metric in each.offers.metrics)
    return [
        {"name": metric.name, **binding_of(metric)._asdict(), "description": _summary(type(metric))}
        for metric in metrics
    ]


@command
def list_datasets(task: keywords.AnyTask = None) -> list[Row]:
    """The datasets of one task, or of all, with what each still lacks."""
    return [
        {
            "name": name,
            "task": each.name,
            "title": data.dataset.title,
            "subsets": data.subsets,
            "installed": data.parts,
            "missing": data.missing(),
            "folder": str(data.folder),
        }
        for each in _tasks(task)
        for name, data in datasets(each).items()
    ]


@command
def list_parameters(task: keywords.Task, system: str | type) -> list[Row]:
    """A system's parameters, with their bounds and defaults."""
    return _settings(get_system(get_task(task), system))


@command
def list_options(task: keywords.Task) -> list[Row]:
    """A task's options, with their bounds and defaults."""
    return _settings(get_task(task).Options)


@command
def data_stats(
    task: keywords.Task,
    *,
    dataset: keywords.Dataset = None,
    data: keywords.Data = None,
    subsets: keywords.Subsets = None,
    options: keywords.Options = None,
) -> dict[str, Row]:
    """The task's own figures for each subset, by column heading."""
    chosen = get_task(task, options)
    opened = open_data(chosen, dataset, data)
    rows = {}
    for subset in opened.select(subsets):
        splits = {split: opened.read(subset, split) for split in opened.parts[subset]}
        rows[subset] = task_part(chosen, Inspecting).statistics(splits)
    return rows


def _tasks(task: keywords.AnyTask) -> list[Task]:
    return [get_task(task)] if task else registry().tasks()


def _summary(owner: type) -> str:
    return (vars(owner).get("__doc__") or "").strip().partition("\n")[0]


def _resources(system: type[System]) -> list[str]:
    defaults = {name: parameter.default for name, parameter in parameters(system).items()}
    resources = system.resources_for({name: "" if value is REQUIRED else value for name, value in defaults.items()})
    return [resources] if isinstance(resources, str) else list(resources)


def _settings(owner: type) -> list[Row]:
    rows = []
    for name, parameter in parameters(owner).items():
        default = "(required)" if parameter.default is REQUIRED else public_params({name: parameter.default})[name]
        rows.append({"name": name, "takes": parameter.expected, "help": parameter.help, "default": default})
    return rows
