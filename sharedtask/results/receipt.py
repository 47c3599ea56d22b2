"""What the organizer notes of a team's submission."""

from __future__ import annotations

from msgspec import Struct


class Receipt(Struct, kw_only=True):
    team: str
    name: str = ""
    """What tells it from the other result sets that the team handed in."""
    phase: str = ""
    received: str
    """In ISO format and UTC, as the organizer's side tells. Sets that were handed in together have the same time."""
    digest: str
    primary: bool = False
    late: bool = False
