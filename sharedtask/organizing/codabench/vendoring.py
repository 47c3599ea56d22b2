"""Copying this package and the task's plugins into the scoring program, so that it installs none of them."""

from __future__ import annotations

import importlib.util
import re
import shutil
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from sharedtask.base.errors import UsageError
from sharedtask.contract.metric import Metric
from sharedtask.contract.rules import read_table
from sharedtask.contract.task import Task
from sharedtask.discovery.registry import Plugin, registry

OWN = "sharedtask"
SCORING_REQUIREMENTS = (
    "lazy-loader",
    "msgspec",
    "numpy",
    "packaging",
    "pluggy",
    "pyarrow",
    "typing-extensions",
    "webencodings",
)
"""All that reading and scoring import. MLflow and the systems' engines are not among them."""


def vendor(task: Task, metrics: list[Metric], target: Path) -> list[str]:
    """Lay the code out as if pip had installed it in `target`, and return the requirements that it still has."""
    requirements = [f"{name}=={metadata.version(name)}" for name in SCORING_REQUIREMENTS]
    requirements += [pin for metric in metrics for pin in _pins(task, metric)]
    packages: dict[str, list[metadata.EntryPoint]] = {OWN: []}
    for plugin in _plugins(task, metrics):
        if not plugin.version:
            raise UsageError(
                f"the plugin {plugin.name} is not installed, so it cannot be bundled.\nInstall it with pip."
            )
        points = metadata.distribution(plugin.package).entry_points
        packages.setdefault(plugin.package, []).extend(points.select(group=OWN, name=plugin.name))
    for package, own in packages.items():
        distribution = metadata.distribution(package)
        modules = {point.module.partition(".")[0] for point in own}
        modules |= {OWN} if package == OWN else _modules(distribution)
        for module in sorted(modules):
            _copy(module, target)
        (info := target / f"{re.sub(r'[-_.]+', '_', package)}-{distribution.version}.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: {distribution.version}\n")
        (info / "entry_points.txt").write_text("".join([f"[{OWN}]\n", *(f"{p.name} = {p.value}\n" for p in own)]))
        if package != OWN:
            requirements += [line for line in distribution.requires or () if "extra" not in line.partition(";")[2]]
    bundled = {_normalized(package) for package in packages}
    return [line for line in dict.fromkeys(requirements) if _normalized(re.split(r"[^\w.-]", line)[0]) not in bundled]


def _pins(task: Task, metric: Metric) -> Iterator[str]:
    """What the metric imports, in the versions that score here. An extra metric that lacks one is skipped there too."""
    for line in metric.requires:
        required = Requirement(line)
        try:
            required.specifier = SpecifierSet(f"=={metadata.version(required.name).partition('+')[0]}")
        except metadata.PackageNotFoundError:
            if metric.name in task.rules.metrics:
                raise UsageError(f"the metric {metric.name} needs {line}.\nInstall it with pip.") from None
        else:
            yield str(required)


def _plugins(task: Task, metrics: list[Metric]) -> Iterator[Plugin]:
    """Those that offer the task's kind, its `task.toml` or an ancestor's, or one of its metrics."""
    for plugin in registry().plugins:
        offered = plugin.offers.get("tasks", [])
        names = {read_table(offer).get("name") for offer in offered if isinstance(offer, Path)}
        has_metric = any(metric in plugin.offers.get("metrics", []) for metric in metrics)
        if type(task) in offered or has_metric or names & set(task.declaration.lineage):
            yield plugin


def _modules(distribution: metadata.Distribution) -> set[str]:
    tops = {file.parts[0].removesuffix(".py") for file in distribution.files or () if file.suffix == ".py"}
    return {top for top in tops if top.isidentifier() and not top.startswith("_")}


def _copy(module: str, target: Path) -> None:
    if not (spec := importlib.util.find_spec(module)):
        return
    target.mkdir(parents=True, exist_ok=True)
    for folder in spec.submodule_search_locations or ():
        ignored = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(folder, target / module, ignore=ignored, dirs_exist_ok=True, copy_function=shutil.copyfile)
    if spec.origin and not spec.submodule_search_locations:
        shutil.copyfile(spec.origin, target / Path(spec.origin).name)


def _normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
