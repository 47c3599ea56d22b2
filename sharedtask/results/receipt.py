"""What the organizer notes of a team's submission, and which of a team's submissions ranks."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from sharedtask.results.record import Run


class Receipt(Struct, kw_only=True):
    team: str
    name: str = ""
    """What tells it from the other result sets that the team handed in."""
    phase: str = ""
    received: str
    """In ISO format and UTC, as the organizer's side tells. Sets that were handed in together have the same time."""
    files_received: str = ""
    """When its predictions came, if only their description is new."""
    digest: str
    primary: bool = False
    late: bool = False
    barred: bool = False
    """Its run was withdrawn by `score-all` and not by hand: its phase does not take it, or its gold was corrected."""

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.received)

    @property
    def time_of_files(self) -> datetime:
        return datetime.fromisoformat(self.files_received or self.received)


def ranking_submission(
    runs: Iterable[Run], select: str, score: Callable[[Run], float | None] | None = None
) -> Run | None:
    """The one that ranks, among one team's submissions for one board. `select` is the phase's.

    A withdrawn one never ranks, and a late one only if none was in time. `score` gives the task's ranking score on
    that board, by default the average. With `best`, of equal scores the one that `last` would choose ranks.
    """
    standing = [(run.receipt, run) for run in runs if run.receipt and not run.withdrawn]
    standing = [(receipt, run) for receipt, run in standing if not receipt.late] or standing
    standing.sort(key=lambda pair: (-pair[0].time.timestamp(), not pair[0].primary, pair[0].name))
    if not standing:
        return None
    # A new description takes the place of the old one. It costs nothing, so it must not make its files the last.
    described: dict[tuple[str, str, datetime], tuple[Receipt, Run]] = {}
    for receipt, run in standing:
        files = receipt.digest, receipt.name, receipt.time_of_files
        described.setdefault(files, (receipt, run))
    standing = list(described.values())
    primary = next((run for receipt, run in standing if receipt.primary), None)
    standing.sort(key=lambda pair: (-pair[0].time_of_files.timestamp(), not pair[0].primary, pair[0].name))
    _, last = standing[0]
    if select == "primary":
        return primary or last
    if select == "best":
        values = [(score(run) if score else run.overall.get(run.ranked_by), run) for _, run in standing]
        defined = [(value, run) for value, run in values if value is not None]
        if defined:
            choose = min if last.score_info[last.ranked_by].lower_is_better else max
            return choose(defined, key=lambda pair: pair[0])[1]
    return last
