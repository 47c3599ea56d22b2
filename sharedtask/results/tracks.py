"""Which track a run is on."""

from sharedtask.base.errors import SharedTaskError, unknown
from sharedtask.contract.rules import Rules
from sharedtask.results.record import SystemInfo


def choose_track(rules: Rules, system: SystemInfo, track: str | None) -> str:
    """The given track if the system's resources allow it, or else the strictest one that they do."""
    if track and track not in rules.tracks:
        raise unknown("track", track, rules.tracks)
    by_strictness = sorted(rules.tracks, key=lambda name: rules.tracks[name].outside_resources)
    allowed = [name for name in by_strictness if rules.tracks[name].outside_resources or not system.resources]
    if not allowed or (track and track not in allowed):
        remedy = f"Use --track {allowed[0]}." if allowed else "Do without them."
        raise SharedTaskError(
            f"the {track or by_strictness[0]} track allows no outside resources, and {system.name} declares: "
            f"{'; '.join(system.resources)}.\n{remedy}"
        )
    return track or allowed[0]
