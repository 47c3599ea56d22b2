"""The geometry of the charts. The templates draw them, as SVG."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sharedtask.display.tables import Table

_LEAST_SPAN = 1e-6
_ROUNDING = 1e-9
_LEAST_GAP = 14
"""Between the labels under a plot, in percent of its width."""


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


class Dot(NamedTuple):
    x: float
    y: float
    spread: float | None = None
    """How far a whisker reaches on either side."""


@dataclass(frozen=True)
class Plot:
    """Lines through dots. It is drawn in percentages of its width, so that its text keeps its size on any screen."""

    x_label: str
    x_ticks: dict[float, str]
    """From left to right. They span all the dots."""
    series: dict[str, list[Dot]]

    @classmethod
    def of(cls, table: Table) -> Plot:
        """The table's other columns against its first."""
        rows = [row for row in table.cells() if row[0].is_number]
        series = {}
        for column, heading in enumerate(table.headings[1:], 1):
            dots = (Dot(row[0].value, row[column].value) for row in rows if row[column].is_number)
            series[heading] = [dot for dot in dots if math.isfinite(dot.y)]
        ticks = Axis.spanning(row[0].value for row in rows).ticks
        return cls(table.headings[0], {tick: f"{tick:g}" for tick in ticks}, series)

    @property
    def across(self) -> Axis:
        first, last = min(self.x_ticks), max(self.x_ticks)
        return Axis((first, last) if first < last else (first - 1, last + 1))

    @property
    def up(self) -> Axis:
        dots = [dot for own in self.series.values() for dot in own]
        return Axis.spanning(dot.y + side * (dot.spread or 0) for dot in dots for side in (-1, 1))

    def labels(self) -> list[tuple[float, str]]:
        """The places and texts of the ticks that have room."""
        kept: list[tuple[float, str]] = []
        for tick, text in self.x_ticks.items():
            if not kept or self.across.at(tick) - kept[-1][0] >= _LEAST_GAP:
                kept.append((self.across.at(tick), text))
        return kept
