"""`list`, `data list` and `data stats`: what is installed, as rows of plain values."""

from __future__ import annotations

import importlib.util
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sharedtask.base.redaction import public_params
from sharedtask.contract.parameters import REQUIRED, parameters
from sharedtask.contract.parts import Inspecting, task_part
from sharedtask.contract.system import System
from sharedtask.contract.task import Task
from sharedtask.data.store import datasets, open_data
from sharedtask.discovery.registry import NOUNS, get_system, get_task, registry

Row = dict[str, Any]
TaskName = str | Path | Task


def register(plugin: object, name: str = "inline") -> None:
    """Add a plugin without installing it: a module or an object with hook implementations."""
    registry().register(plugin, name)


def list_plugins() -> list[Row]:
    return [
        {"name": plugin.name, "package": plugin.package, "version": plugin.version}
        | {"offers": [noun for noun in NOUNS if plugin.offers.get(noun)], "problem": plugin.problem}
        for plugin in registry().plugins
    ]


def list_tasks() -> list[Row]:
    return [
        {"name": task.name, "title": task.rules.title, "ranked_by": task.rules.ranking.score}
        | {"tracks": list(task.rules.tracks)}
        for task in registry().tasks()
    ]


def list_systems(task: TaskName | None = None) -> list[Row]:
    systems = dict.fromkeys(system for each in _tasks(task) for system in registry().systems(each).values())
    return [
        {"name": system.name, "task": system.task, "description": _summary(system), "resources": _resources(system)}
        | {"parameters": list(parameters(system)), "licence": system.licence, "source": system.source}
        | {"missing": [module for module in system.requires if importlib.util.find_spec(module) is None]}
        for system in systems
    ]


def list_metrics(task: TaskName | None = None) -> list[Row]:
    metrics = dict.fromkeys(metric for each in _tasks(task) for metric in each.offers.metrics)
    return [{"name": metric.name, "task": metric.task, "description": _summary(type(metric))} for metric in metrics]


def list_datasets(task: TaskName | None = None) -> list[Row]:
    return [
        {"name": name, "task": each.name, "title": data.dataset.title, "subsets": data.subsets}
        | {"installed": data.parts, "missing": data.missing(), "folder": str(data.folder)}
        for each in _tasks(task)
        for name, data in datasets(each).items()
    ]


def list_parameters(task: TaskName, system: str | type) -> list[Row]:
    return _settings(get_system(get_task(task), system))


def list_options(task: TaskName) -> list[Row]:
    return _settings(get_task(task).Options)


def data_stats(
    task: TaskName,
    *,
    dataset: str | None = None,
    data: str | Path | None = None,
    subsets: str | Sequence[str] | None = None,
    options: Mapping[str, Any] | None = None,
) -> dict[str, Row]:
    """The task's own figures for each subset, by column heading."""
    chosen = get_task(task, options)
    opened = open_data(chosen, dataset, data)
    return {
        subset: task_part(chosen, Inspecting).statistics(
            {split: opened.read(subset, split) for split in opened.parts[subset]}
        )
        for subset in opened.select(subsets)
    }


def _tasks(task: TaskName | None) -> list[Task]:
    return [get_task(task)] if task else registry().tasks()


def _summary(owner: type) -> str:
    return (vars(owner).get("__doc__") or "").strip().partition("\n")[0]


def _resources(system: type[System]) -> list[str]:
    defaults = {name: parameter.default for name, parameter in parameters(system).items()}
    resources = system.resources_for({name: "" if value is REQUIRED else value for name, value in defaults.items()})
    return [resources] if isinstance(resources, str) else list(resources)


def _settings(owner: type) -> list[Row]:
    return [
        {"name": name, "takes": parameter.expected, "help": parameter.help}
        | {"default": "(required)" if parameter.default is REQUIRED else public_params({name: parameter.default})[name]}
        for name, parameter in parameters(owner).items()
    ]
