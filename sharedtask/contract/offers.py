"""What the installed plugins offer for one task. It is looked up once, with the task, and travels with it."""

from __future__ import annotations

from dataclasses import dataclass, field

from sharedtask.base.errors import unknown
from sharedtask.contract.metric import Metric
from sharedtask.contract.rules import Dataset, Declaration


@dataclass(frozen=True)
class Offers:
    declaration: Declaration
    metrics_by_name: dict[str, Metric] = field(default_factory=dict)
    datasets: dict[str, Dataset] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    """Of the plugins' packages."""
    installed_lineage: tuple[str, ...] = ()
    """Those of the task and its ancestors that their names alone find."""

    @property
    def is_installed(self) -> bool:
        return self.declaration.rules.name in self.installed_lineage

    @property
    def metrics(self) -> list[Metric]:
        """The task's own metrics, then every other one that is installed for it."""
        own, offered = self.declaration.rules.metrics, self.metrics_by_name
        for name in own:
            if name not in offered:
                raise unknown("metric", name, offered, f"It is named in {self.declaration.path}.")
        return [offered[name] for name in dict.fromkeys([*own, *offered])]
