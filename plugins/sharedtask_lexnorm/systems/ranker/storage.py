"""Saved models: a JSON file of the structure, and the arrays beside it. Loading runs no code from them."""

import dataclasses
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from sharedtask import reading_description, write_description

from .arrays import Array

FORMAT = 1
Stored = TypeVar("Stored")


def _fields(kind: Any) -> dict[str, Any] | None:
    """The types of a dataclass's or a named tuple's fields."""
    return get_type_hints(kind) if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields") else None


def save(model: Any, stem: Path) -> None:
    """Write `stem` with the suffixes .json and .npz."""
    arrays: dict[str, Any] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = value
            return name
        if fields := _fields(type(value)):
            return {name: encode(getattr(value, name)) for name in fields}
        return [encode(item) for item in value] if isinstance(value, list) else value

    write_description(stem.with_suffix(".json"), FORMAT, model=encode(model))
    np.savez(stem.with_suffix(".npz"), **arrays)


def load(kind: type[Stored], stem: Path) -> Stored:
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

    with (
        reading_description(stem.with_suffix(".json"), FORMAT) as stored,
        np.load(stem.with_suffix(".npz"), allow_pickle=False) as arrays,
    ):
        model: Stored = decode(kind, stored["model"])
    return model
