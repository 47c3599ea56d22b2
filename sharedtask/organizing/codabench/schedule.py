"""The phases of a competition, with the dates that Codabench insists on."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from typing import Any

from sharedtask.base.errors import UsageError, quote, unknown
from sharedtask.contract.rules import Phase
from sharedtask.data.phases import in_utc

_SECOND = timedelta(seconds=1)
_FORMAT = "%Y-%m-%d %H:%M:%S"


def schedule(phases: Mapping[str, Phase], given: Mapping[str, str | date]) -> dict[str, dict[str, str]]:
    """Each phase's `start` and `end`. The first starts today unless told, and each ends as the next one starts."""
    if strays := [name for name in given if name not in phases]:
        raise unknown("phase", strays[0], phases, "It is named in --start.")
    starts: dict[str, datetime] = {}
    for name, phase in phases.items():
        start = given.get(name) or phase.start
        is_first = not starts
        if not start and not is_first:
            remedy = f"Set `start` in task.toml, give --start {name}=YYYY-MM-DD, or export one phase with --phase."
            raise UsageError(f"Codabench needs to know when the {name} phase starts.\n{remedy}")
        starts[name] = _moment(start or datetime.now(UTC).date(), time.min)
    ends = {name: _moment(phase.end, time(23, 59, 59)) for name, phase in phases.items() if phase.end}
    for name, following in pairwise(phases):
        if name not in ends or ends[name] == starts[following]:
            ends[name] = starts[following] - _SECOND
        if ends[name] > starts[following] or starts[following] <= starts[name]:
            raise UsageError(f"the {following} phase starts before the {name} phase is over.\nCorrect their dates.")
    if early := [name for name, end in ends.items() if end <= starts[name]]:
        raise UsageError(f"the {early[0]} phase ends before it starts.\nCorrect its dates.")
    dates = {name: {"start": start.strftime(_FORMAT)} for name, start in starts.items()}
    for name, end in ends.items():
        dates[name]["end"] = end.strftime(_FORMAT)
    return dates


def _moment(value: Any, time_of_day: time) -> datetime:
    try:
        moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        raise UsageError(f"{quote(value)} is not a date.\nWrite it as 2030-01-31, or 2030-01-31T12:00+01:00.") from None
    return in_utc(moment, time_of_day)
