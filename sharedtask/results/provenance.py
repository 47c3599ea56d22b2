"""How a run was made, so that it can be made again."""

from __future__ import annotations

from typing import Any

from msgspec import Struct


class Provenance(Struct, kw_only=True):
    keywords: dict[str, Any] = {}
    """Those of `run` that were not at their defaults."""

    def shareable(self) -> Provenance:
        """Without the parameters, which the record has in a form that may leave this machine."""
        return Provenance(keywords={name: value for name, value in self.keywords.items() if name != "params"})
