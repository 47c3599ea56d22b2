"""One table object, and its renderers. Whatever the format, a user's text stays text."""

from __future__ import annotations

import csv
import io
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from sharedtask.base.errors import printable

if TYPE_CHECKING:
    from rich.console import Console

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "†": r"\dag{}",
    "…": r"\dots{}",
    "≥": r"$\geq$",
    "●": r"$\bullet$",
    "◐": r"$\odot$",
    "□": r"$\diamond$",
    "◦": r"$\circ$",
}
# What pdfLaTeX can set with no package: these letters, and ASCII letters with one of these accents.
_LATEX_LETTERS = "ßæœøłıÆŒØŁ¿¡–—‘’“”·"
_LATEX_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_LATEX_OTHER_SCRIPTS = r"\providecommand{\unichar}[2]{\ifdefined\Umathcode#1\else{\tiny[U+#2]}\fi}"
_LATEX_NARROW = 8
"""The most columns that fit one column of a page."""
_LONGEST_UNBROKEN_WORD = 24


@dataclass(frozen=True)
class Cell:
    """A value with emphasis. `None` is left blank, and NaN is shown as undefined."""

    value: Any
    bold: bool = False
    mark: str = ""
    digits: int = 2

    @property
    def is_number(self) -> bool:
        return isinstance(self.value, int | float) and not isinstance(self.value, bool)

    def text(self, thousands: bool = True) -> str:
        if isinstance(self.value, bool):
            return "yes" if self.value else "no"
        if isinstance(self.value, int):
            return f"{self.value:,}" if thousands else str(self.value)
        if isinstance(self.value, float):
            return "undefined" if math.isnan(self.value) else f"{self.value:z.{self.digits}f}"
        return "" if self.value is None else printable(str(self.value))


@dataclass
class Table:
    """Rows under headings, for a terminal, JSON, CSV, Markdown or LaTeX."""

    title: str
    headings: list[str]
    rows: list[list[Any]] = field(default_factory=list)
    """Of `Cell`s or plain values."""
    footer: list[list[Any]] = field(default_factory=list)
    """Rows that sum up the others."""
    captions: list[str] = field(default_factory=list)
    key_columns: int = 1
    """The leading columns that name a row, repeated when a wide table is cut to fit the terminal."""

    def cells(self) -> list[list[Cell]]:
        return [[c if isinstance(c, Cell) else Cell(c) for c in row] for row in (*self.rows, *self.footer)]

    def is_numeric(self) -> list[bool]:
        cells = self.cells()
        return [any(row[column].is_number for row in cells) for column in range(len(self.headings))]

    def as_json(self) -> dict[str, Any]:
        """Values at full precision; one that is undefined is `None`."""
        rows = [[None if c.is_number and not math.isfinite(c.value) else c.value for c in row] for row in self.cells()]
        content = {"rows": rows[: len(self.rows)], "footer": rows[len(self.rows) :]}
        return {"title": self.title, "headings": self.headings} | content | {"captions": self.captions}

    def csv(self) -> str:
        out = io.StringIO()
        rows = [list(map(Cell, self.headings)), *self.cells()]
        csv.writer(out, lineterminator="\n").writerows([_spreadsheet_safe(cell) for cell in row] for row in rows)
        return out.getvalue()

    def markdown(self) -> str:
        def shown(cell: Cell) -> str:
            text = markdown_safe(cell.text())
            return (f"**{text}**" if cell.bold and text else text) + markdown_safe(cell.mark)

        rows = [list(map(markdown_safe, self.headings)), ["---:" if n else "---" for n in self.is_numeric()]]
        lines = [f"| {' | '.join(row)} |" for row in (*rows, *(list(map(shown, row)) for row in self.cells()))]
        paragraphs = [f"**{markdown_safe(self.title)}**", "\n".join(lines), *map(markdown_safe, self.captions)]
        return "\n\n".join(paragraphs) + "\n"

    def latex(self) -> str:
        """A `table` environment that needs the booktabs package. A wide table takes both columns of a page."""

        def shown(cell: Cell) -> str:
            text = re.sub("^-", "$-$", _latex_safe(cell.text())) if cell.is_number else _latex_safe(cell.text())
            mark = f"\\textsuperscript{{{_latex_safe(cell.mark)}}}" if cell.mark else ""
            return (f"\\textbf{{{text}}}" if cell.bold and text else text) + mark

        rows = [" & ".join(map(shown, row)) + r" \\" for row in self.cells()]
        if self.footer:
            rows.insert(len(self.rows), r"\midrule")
        columns = "".join("r" if numeric else "l" for numeric in self.is_numeric())
        caption = _latex_safe(" ".join([f"{self.title}.", *self.captions]))
        is_wide = len(columns) > _LATEX_NARROW
        environment = "table*" if is_wide else "table"
        lines = [f"\\begin{{{environment}}}", r"\centering"]
        if is_wide:
            lines.append(r"\scriptsize\setlength{\tabcolsep}{2.5pt}")
        lines += [
            f"\\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            " & ".join(map(_latex_safe, self.headings)) + r" \\",
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            f"\\caption{{{caption}}}",
            f"\\end{{{environment}}}",
        ]
        text = "\n".join(lines) + "\n"
        return f"{_LATEX_OTHER_SCRIPTS}\n{text}" if "\\unichar{" in text else text

    def width(self) -> int:
        """The columns of a terminal that it takes if nothing is wrapped."""
        from rich.cells import cell_len

        total = 0
        for heading, *cells in zip(self.headings, *self.cells(), strict=True):
            marks = max((len(cell.mark) for cell in cells), default=0)
            total += max([cell_len(heading), *(cell_len(cell.text()) + marks for cell in cells)]) + 2
        return total

    def show(self, console: Console) -> None:
        """Print to a terminal. Numbers are never cut short: columns that do not fit go in a table below."""
        from rich import box
        from rich.table import Table as RichTable
        from rich.text import Text

        cells = self.cells()
        numeric = self.is_numeric()
        by_column = [[row[column] for row in cells] for column in range(len(self.headings))]
        widths = [self._least_width(own, heading) for own, heading in zip(by_column, self.headings, strict=True)]
        mark_widths = [max((len(cell.mark) for cell in own), default=0) for own in by_column]

        def shown(cell: Cell, column: int) -> Text:
            text = cell.text()
            if numeric[column]:  # set right here, since Rich would drop the room for a mark and so shift the digits
                text = text.rjust(widths[column] - mark_widths[column])
            return Text(text + cell.mark, "bold" if cell.bold else "", justify="left")

        console.print(Text(printable(self.title), "bold"))
        lines = box.HORIZONTALS if self.footer else box.SIMPLE_HEAD
        for number, columns in enumerate(self._panels(widths, console.width)):
            table = RichTable(box=lines, pad_edge=False, show_edge=False, collapse_padding=True)
            for column in columns:
                table.add_column(
                    Text(printable(self.headings[column])),
                    justify="right" if numeric[column] else "left",
                    overflow="fold",
                    min_width=widths[column],
                    no_wrap=numeric[column],
                )
            for index, row in enumerate(cells, 1):
                table.add_row(*(shown(row[column], column) for column in columns), end_section=index == len(self.rows))
            if number:
                console.print()
            console.print(table)
        for caption in self.captions:
            console.print(Text(printable(caption), "dim"), soft_wrap=" " not in caption[20:])

    @staticmethod
    def _least_width(column: Sequence[Cell], heading: str) -> int:
        """Text may wrap between words, and within very long ones."""
        from rich.cells import cell_len

        if any(cell.is_number for cell in column):
            marks = max(len(cell.mark) for cell in column)
            return max(cell_len(heading), *(cell_len(cell.text()) + marks for cell in column))
        words = [*heading.split(), *(word for cell in column for word in (cell.text() + cell.mark).split())]
        return min(max(map(cell_len, words), default=1), _LONGEST_UNBROKEN_WORD)

    def _panels(self, widths: list[int], room: int) -> list[list[int]]:
        """The columns of each table that a wide one is cut into."""
        keys = list(range(self.key_columns))
        panels = [list(keys)]
        for column in range(self.key_columns, len(self.headings)):
            if panels[-1] != keys and sum(widths[c] + 2 for c in (*panels[-1], column)) > room:
                panels.append(list(keys))
            panels[-1].append(column)
        return panels


def _spreadsheet_safe(cell: Cell) -> str:
    text = cell.text(thousands=False)
    return f"'{text}" if not cell.is_number and text.lstrip().startswith(("=", "+", "-", "@")) else text


def markdown_safe(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]|~$#!]|(?<!\w)_+|_+(?!\w)", lambda m: "".join(f"\\{c}" for c in m[0]), printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _latex_safe(text: str) -> str:
    return "".join(map(_latex_character, unicodedata.normalize("NFC", printable(text))))


def _latex_character(char: str) -> str:
    """XeLaTeX and LuaLaTeX get any other character as it is; pdfLaTeX, which would stop at it, gets its number."""
    parts = unicodedata.normalize("NFD", char)
    is_accented = "À" <= char <= "ž" and len(parts) == 2 and parts[1] in _LATEX_ACCENTS
    if char in _LATEX or char.isascii() or char in _LATEX_LETTERS or is_accented:
        return _LATEX.get(char, char)
    return f"\\protect\\unichar{{{char}}}{{{ord(char):04X}}}"


def interval_text(interval: tuple[float, float] | None, decimals: int = 2) -> str | None:
    return None if interval is None else f"[{interval[0]:z.{decimals}f}, {interval[1]:z.{decimals}f}]"


def p_cell(p_value: float | None) -> Cell:
    """Four decimals, or as many as it takes not to print 0."""
    return Cell(p_value, digits=max(4, -math.floor(math.log10(p_value * 2))) if p_value else 4)
