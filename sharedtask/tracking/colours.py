"""A colour for each system in MLflow's charts. Left to itself, MLflow colours runs at random from a small palette."""

from __future__ import annotations

import colorsys
from typing import Any

from sharedtask.results.record import Run
from sharedtask.text.columns import digest_of

COLOUR_TAG = "mlflow.runColor"
_SYSTEM_TAG = "mlflow.sharedtask.colour."
_GOLDEN_ANGLE = 0.381966
"""As a share of the circle. Each new hue falls in the widest gap between the earlier ones."""
_FIRST_HUE = 0.58
_LIGHTNESSES = (0.45, 0.33, 0.58)
_SATURATION = 0.7


def colour_of(client: Any, experiment: Any, run: Run) -> str:
    """The experiment's tags remember each system's or team's colour, in the order of their first runs."""
    key = _SYSTEM_TAG + digest_of(f"team:{run.receipt.team}" if run.receipt else run.system.name)[:12]
    if key not in experiment.tags:
        number = sum(name.startswith(_SYSTEM_TAG) for name in experiment.tags)
        hue, lightness = (_FIRST_HUE + number * _GOLDEN_ANGLE) % 1, _LIGHTNESSES[number // 5 % len(_LIGHTNESSES)]
        channels = colorsys.hls_to_rgb(hue, lightness, _SATURATION)
        experiment.tags[key] = "#" + bytes(round(255 * channel) for channel in channels).hex()
        client.set_experiment_tag(experiment.experiment_id, key, experiment.tags[key])
    return str(experiment.tags[key])
