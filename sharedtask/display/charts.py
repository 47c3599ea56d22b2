"""The geometry of the charts. The templates draw them, as SVG."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

_LEAST_SPAN = 1e-6
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Axis:
    """A linear scale that starts and ends at round numbers."""

    ticks: tuple[float, ...]

    @classmethod
    def spanning(cls, values: Iterable[float | None], ticks: int = 5) -> Axis:
        finite = [value for value in values if value is not None and math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        span = high - low if high - low > _LEAST_SPAN else 1
        rough = span / ticks
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.floor(low / step + _ROUNDING)
        last = max(math.ceil(high / step - _ROUNDING), first + 1)
        return cls(tuple(round(number * step, 10) for number in range(first, last + 1)))

    def at(self, value: float, start: float = 0, end: float = 100) -> float:
        """Where a value falls when the axis is drawn from `start` to `end`."""
        return round(start + (end - start) * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)
