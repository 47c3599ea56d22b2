"""`--receipts`: the times at which a form or a platform received the entries, as it exports them."""

from __future__ import annotations

import csv
import logging
import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sharedtask.base.errors import UsageError, quote
from sharedtask.text.text_file import TextFile

log = logging.getLogger("sharedtask")

# The headings of each column, in order of preference.
HEADINGS = {
    "time": (
        *("received", "timestamp", "submission time", "submitted at", "submitted", "created when"),
        *("completion time", "last modified (submission)", "time", "date"),
    ),
    "team": ("team", "team name", "owner", "full name", "student", "name", "username"),
    "file": ("file", "file name", "filename", "path", "entry"),
    "id": ("submission id",),
}
_LAYOUT = "The first row names the columns: received, and team or file."
_MOST_TITLE_LINES = 10
# Beside ISO 8601. None of them leaves open which is the day and which the month.
_DATES = ("%Y/%m/%d", "%Y-%m-%d", "%A, %d %B %Y,")
_TIMES = ("%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M")
_OFFSET = re.compile(r" *(?:GMT|UTC)(?:([+-])(\d\d?)(?::(\d\d))?)?$")


class Row(NamedTuple):
    line: int
    time: datetime
    team: str
    file: str
    id: str


def read_receipts(file: TextFile, timezone: str | None) -> list[Row]:
    """A row without a time is of someone who handed in nothing."""
    zone = _zone(timezone)
    lines = list(file.lines())
    start, delimiter, headings = _heading(file, lines)
    reader = csv.reader((f"{line}\n" for line in lines[start:]), delimiter=delimiter, strict=True)
    try:
        table = [(start + reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise file.error(start + reader.line_num, f"this is not CSV ({error}).", "Export it again.") from None
    columns = _columns(headings)
    rows = []
    lacks_offset = False
    for line, cells in table:
        if len(cells) <= max(columns.values()) or any(cells[len(headings) :]):
            raise file.error(line, f"it has {len(cells)} cells, not {len(headings)}.", "Quote a cell that has a comma.")
        text, team, name, number = (cells[columns[key]] if key in columns else "" for key in HEADINGS)
        if text in ("", "-"):
            continue
        if (time := _time(text)) is None:
            remedy = "Write it with the year first and a time of day, as in 2031-03-08 17:30+01:00."
            raise file.error(line, f"{quote(text)} is not a time, or can be read in two ways.", remedy)
        lacks_offset |= time.tzinfo is None
        rows.append(Row(line, time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC), team, name, number))
    if lacks_offset and not timezone:
        log.warning("%s has times without an offset, taken as UTC. Say which zone they are in with --timezone.", file)
    return rows


def _heading(file: TextFile, lines: list[str]) -> tuple[int, str, list[str]]:
    """The number of the line that names the columns, its delimiter and its cells. A title may stand above it."""
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    for number, line in filled[:_MOST_TITLE_LINES]:
        delimiter = max(",;\t", key=line.count)
        with suppress(csv.Error):
            headings = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
            if "time" in (columns := _columns(headings)) and len(columns) > 1:
                return number, delimiter, headings
    number, line = filled[0] if filled else (1, "")
    raise file.error(number, f"its columns are {quote(line, 200)}.", _LAYOUT)


def _columns(headings: list[str]) -> dict[str, int]:
    plain = [heading.lower().replace("_", " ") for heading in headings]
    present = {key: [name for name in names if name in plain] for key, names in HEADINGS.items()}
    return {key: plain.index(names[0]) for key, names in present.items() if names}


def _zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"unknown time zone {quote(str(name))}.\nName it as in Europe/Amsterdam.") from None


def _time(text: str) -> datetime | None:
    text = _OFFSET.sub(lambda match: f" {match[1] or '+'}{match[2] or 0:0>2}{match[3] or '00'}", text)
    if ":" not in text or not re.search(r"\b(19|2\d)\d\d\b", text):
        return None
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    for pattern in (f"{date} {time}{offset}" for date in _DATES for time in _TIMES for offset in (" %z", "")):
        with suppress(ValueError):
            return datetime.strptime(text, pattern)
    return None
