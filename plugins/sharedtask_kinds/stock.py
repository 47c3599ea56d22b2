"""What all four kinds share."""

from __future__ import annotations

import importlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import msgspec

from sharedtask import Found, Importing, Inspecting, OwnText, TextFile, reading_description, write_description
from sharedtask.toolkit import quote

TEMPLATES = Path(__file__).with_name("templates")
MODEL_FORMAT = 1
_MOST_SHOWN = 20


class BadValue(Exception):
    """A value that the task cannot take. Whoever reads it adds the place."""

    def __init__(self, cause: str, remedy: str) -> None:
        self.cause, self.remedy = cause, remedy


def lazy_options(name: str) -> Any:
    """A task's `Options`, imported on first use: every command loads this plugin, and dataclasses are slow to make."""
    return property(lambda task: getattr(importlib.import_module("sharedtask_kinds.options"), name))


class StockTask(Importing[Any, Any], OwnText[Any, Any], Inspecting[Any, Any]):
    fit_tells_split = True
    other_suffixes: tuple[str, ...] = ()
    """Those that a split's file may have in the plain layout, beside the one that is written."""

    def for_own_files(self) -> Self:
        """Its own files are told by their form, so the options stay: they also say how predictions are read."""
        return self

    def split_files(self, folder: Path, split: str) -> list[Path]:
        paths = (folder / f"{split}{suffix}" for suffix in (self.suffix, *self.other_suffixes))
        return [path for path in paths if path.is_file()][:1]

    def recognize(self, files: Sequence[TextFile]) -> Iterator[Found]:
        for file in files:
            if file.plain_path.name.lower().endswith((self.suffix, *self.other_suffixes)):
                yield Found(str(file), partial(self.read, file))

    def prediction_names(self, split: str) -> list[str]:
        suffixes = (self.suffix, *self.other_suffixes, ".txt")
        return [f"{split}{suffix}" for suffix in (".pred", *suffixes, *(f"{each}.pred" for each in suffixes))]


def save_learned(folder: Path, learned: Any) -> None:
    """Save a baseline's model, which is a value that JSON can hold."""
    write_description(folder / "model.json", MODEL_FORMAT, learned=learned)


def load_learned(folder: Path, type: Any) -> Any:
    with reading_description(folder / "model.json", MODEL_FORMAT) as description:
        return msgspec.convert(description["learned"], type)


def listing(names: Iterable[str]) -> str:
    listed = list(names)
    shown = ", ".join(map(quote, listed[:_MOST_SHOWN]))
    return f"{shown}, …" if len(listed) > _MOST_SHOWN else shown


def doubt_labels(file: TextFile, first_lines: dict[str, int], in_gold: Collection[str]) -> None:
    """Where `task.toml` lists no labels, one that the gold lacks may be a rare one, or a misspelt one."""
    strays = [label for label in first_lines if label not in in_gold]
    if not strays or not in_gold:
        return
    line = first_lines[strays[0]]
    if len(strays) == len(first_lines):
        remedy = "Spell labels as the data does. If these are right, list them all in task.toml, as `labels`."
        raise file.error(max(line, 0), f"the gold has none of its labels, such as {quote(strays[0])}.", remedy)
    where = f", first on line {line}" if line > 0 else ""
    file.note(f"it has labels that the gold lacks, which count as wrong: {listing(strays)}{where}.")
