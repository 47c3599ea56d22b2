"""Which tasks a system or a metric is for."""

from __future__ import annotations

import inspect
from typing import Any, NamedTuple

from sharedtask.contract.rules import Declaration


class Binding(NamedTuple):
    """A task with its editions, or else every task of a kind, or else every task."""

    task: str = ""
    kind: str = ""

    def __str__(self) -> str:
        return f"tasks of the kind {self.kind}" if self.kind else self.task


def binding_of(offer: Any) -> Binding:
    """Of a system's class, a metric or a dataset. A parameter that is called `kind` binds nothing."""
    if offer.task:
        return Binding(task=offer.task)
    owner = offer if isinstance(offer, type) else type(offer)
    kind = getattr(owner, "kind", None)
    if isinstance(kind, str) and "kind" not in inspect.signature(owner).parameters:
        return Binding(kind=kind)
    return Binding()


def bindings_for(declaration: Declaration) -> list[Binding]:
    """Those that take in a task, the most specific first."""
    return [*(Binding(task=name) for name in declaration.lineage), Binding(kind=declaration.rules.kind), Binding()]
