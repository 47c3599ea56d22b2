"""What a task gives to show a system's errors. The core only arranges and renders it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from sharedtask.base.errors import printable
from sharedtask.display.tables import Table

if TYPE_CHECKING:
    from rich.console import Console

CONTEXT_TOKENS = 4
_CONTEXT_TOKEN_LENGTH = 40
_ROOM_FOR_LABELS = 16


@dataclass(frozen=True)
class View:
    """One table about a run's errors."""

    name: str
    """What `errors --view` calls it. Several views may share one."""
    table: Table
    reveals_gold: bool = True
    """It shows examples, which reports leave out for a test split."""
    plot: bool = False
    """Reports also draw the other columns against the first."""
    grid_of: Callable[[int], Grid | None] | None = None
    """The grid of the table's row at a position, which a report draws when that row is chosen."""


class Mark(NamedTuple):
    """A symbol in a `Grid`, with its entry in the legend."""

    symbol: str
    """One character."""
    meaning: str
    colour: str
    """`blue`, `cyan`, `red`, `magenta` or `grey`."""


@dataclass
class Grid(Table):
    """A table of marks: `headings[1:]` label its columns, and each row starts with its own label."""

    marks: list[Mark] = field(default_factory=list)

    def show(self, console: Console) -> None:
        """Columns are numbered, and labels follow the marks, so a script of uncertain width cannot shift any."""
        from rich.text import Text

        styles = {mark.symbol: mark.colour.replace("grey", "bright_black") for mark in self.marks}
        columns = range(1, len(self.headings))
        gap = " " if 2 * len(columns) + _ROOM_FOR_LABELS <= console.width else ""
        console.print(Text(printable(self.title), "bold"))
        if len(columns) >= 10:
            tens = [str(n // 10 % 10) if n >= 10 else " " for n in columns]
            console.print(Text(gap.join(tens), "dim"), soft_wrap=True)
        console.print(Text(gap.join(str(n % 10) for n in columns), "dim"), soft_wrap=True)
        for label, *cells in self.rows:
            marks = [(f"{cell or '·'}{gap}", styles.get(cell, "dim")) for cell in cells]
            console.print(Text.assemble(*marks, " ", printable(label)), soft_wrap=True)
        console.print(Text(" ").join(Text.assemble((f"{n}:", "dim"), printable(self.headings[n])) for n in columns))
        for caption in self.captions:
            console.print(Text(printable(caption), "dim"))


def in_context(tokens: Sequence[str], position: int) -> str:
    """A token, in brackets, among its neighbours."""
    start = max(position - CONTEXT_TOKENS, 0)
    end = position + CONTEXT_TOKENS + 1
    words = [shortened(token, _CONTEXT_TOKEN_LENGTH) for token in tokens[start:end]]
    words[position - start] = f"[{words[position - start]}]"
    if start > 0:
        words.insert(0, "…")
    if end < len(tokens):
        words.append("…")
    return " ".join(words)


def shortened(text: str, limit: int = 200) -> str:
    """The text, cut to `limit` characters and then ending in an ellipsis."""
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
