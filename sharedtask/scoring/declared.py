"""What is declared about the system behind some predictions: its resources, licence, source and track."""

from __future__ import annotations

from collections.abc import Sequence

from sharedtask.base.names import check_name
from sharedtask.base.redaction import redact
from sharedtask.contract.rules import Rules
from sharedtask.results.record import SystemInfo
from sharedtask.results.tracks import choose_track
from sharedtask.scoring.checking import Validation
from sharedtask.scoring.description import Description
from sharedtask.scoring.prediction_files import PredictionFiles

UNNAMED = "predictions"


def declared_system(
    files: PredictionFiles,
    name: str | None = None,
    resources: str | Sequence[str] = (),
    licence: str = "",
    source: str = "",
) -> SystemInfo:
    """The system as the user declares it, with what run folders and descriptions declare.

    Resources add up, so predictions cannot move to a stricter track.
    """
    listed = [resources] if isinstance(resources, str) else list(resources)
    declarations: list[Description | SystemInfo] = [*files.descriptions, *(run.system for run in files.runs.values())]
    for declaration in declarations:
        listed += declaration.resources
        licence = licence or declaration.licence
        source = source or declaration.source
    return SystemInfo(
        name=check_name("system", name or UNNAMED, spaces=True),
        resources=[redact(resource) for resource in dict.fromkeys(listed)],
        licence=licence,
        source=redact(source),
    )


def declared_track(
    rules: Rules, files: PredictionFiles, system: SystemInfo, given: str | None, validation: Validation
) -> str:
    """The strictest track that the declarations allow. Output that has none could have used anything."""
    if named := given or files.described_track:
        return choose_track(rules, system, named)
    strictest = choose_track(rules, system, None)
    candidates = [run.track for run in files.runs.values() if run.track in rules.tracks]
    candidates.append(strictest)
    is_declared = bool(files.descriptions) or all(item.origin for item in validation.checked)
    if not is_declared:
        candidates += rules.tracks
    track = max(candidates, key=lambda name: rules.tracks[name].outside_resources)
    if not is_declared and track != strictest:
        validation.notes.append(
            f"Nothing declares the resources behind this output, so it is on the {track} track. "
            f"If it used none from outside, say so with --track {strictest} or in a system.toml."
        )
    return track
