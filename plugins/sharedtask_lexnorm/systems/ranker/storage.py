"""Saved models: a JSON file of the structure, and the arrays beside it. Loading runs no code from them."""

import dataclasses
import json
import zipfile
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from sharedtask import SharedTaskError

from .arrays import Array

FORMAT = 1
STRUCTURE, ARRAYS = "ranker.json", "ranker.npz"
Stored = TypeVar("Stored")


def _fields(kind: Any) -> dict[str, Any] | None:
    """The types of a dataclass's or a named tuple's fields."""
    return get_type_hints(kind) if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields") else None


def save(model: Any, folder: Path) -> None:
    arrays: dict[str, Any] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = value
            return name
        if fields := _fields(type(value)):
            return {name: encode(getattr(value, name)) for name in fields}
        return [encode(item) for item in value] if isinstance(value, list) else value

    (folder / STRUCTURE).write_text(json.dumps({"format": FORMAT, "model": encode(model)}), encoding="utf-8")
    np.savez(folder / ARRAYS, **arrays)


def load(kind: type[Stored], folder: Path) -> Stored:
    def decode(kind: Any, value: Any) -> Any:
        if value is None:
            return None
        if kind == Array:
            return arrays[value]
        if isinstance(kind, UnionType):
            return decode(get_args(kind)[0], value)
        if fields := _fields(kind):
            return kind(**{name: decode(field, value[name]) for name, field in fields.items()})
        if get_origin(kind) is list and _fields(get_args(kind)[0]):
            return [decode(get_args(kind)[0], item) for item in value]
        return value

    try:
        stored = json.loads((folder / STRUCTURE).read_bytes())
        if stored["format"] != FORMAT:
            raise SharedTaskError(
                f"{folder}: the model has format {stored['format']}, and this version reads {FORMAT}.\nTrain it again."
            )
        with np.load(folder / ARRAYS, allow_pickle=False) as arrays:
            model: Stored = decode(kind, stored["model"])
    except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise SharedTaskError(f"{folder}: the model is incomplete or damaged ({error}).\nTrain it again.") from error
    return model
