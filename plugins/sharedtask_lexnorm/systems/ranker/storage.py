"""Saved models: a JSON file of the structure, and the arrays beside it. Loading runs no code from them."""

import dataclasses
import hashlib
import io
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints
from zipfile import ZipFile

import msgspec
import numpy as np

from sharedtask import reading_description, write_description

from .arrays import Array
from .compact import COMPACT_FORMS
from .edits import Weights
from .spelling import Grams

FORMAT = 2
FIRST_FORMAT = 1
"""It holds the tables as they are in memory."""
STORED_NAMES = {
    "cascade": "chooser",
    "key_counts": "record",
    "first_pass": "screen",
    "reranker": "judge",
    "generator": "knowledge",
    "replacements": "memory",
}
"""What the format calls these fields. Any other is stored under its own name, so renaming it needs a line here."""
Stored = TypeVar("Stored")


def save(model: Any, stem: Path) -> None:
    """Write `stem` with the suffixes .json and .npz."""
    arrays: dict[str, Any] = {}
    structure = _encode(type(model), model, arrays)
    np.savez_compressed(stem.with_suffix(".npz"), **arrays)
    with ZipFile(stem.with_suffix(".npz")) as archive:
        write_description(stem.with_suffix(".json"), FORMAT, model=structure, digest=_digest(structure, archive))


def load(kind: type[Stored], stem: Path, check: Callable[[Stored], None]) -> Stored:
    """Read what `save` wrote. `check` raises a ValueError for a model that is unsafe to use."""
    with (
        reading_description(stem.with_suffix(".json"), FORMAT, FIRST_FORMAT) as stored,
        stem.with_suffix(".npz").open("rb") as file,
    ):
        try:
            archive = ZipFile(file)
            # Reading a member whole verifies its checksum.
            arrays = {name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name))) for name in archive.namelist()}
            model: Stored = _decode(kind, stored["model"], arrays, is_compact=stored["format"] != FIRST_FORMAT)
        except (RuntimeError, msgspec.ValidationError) as error:  # the former from a zip header that is damaged
            raise ValueError(error) from error
        # The first release wrote no digest.
        if "digest" in stored and stored["digest"] != _digest(stored["model"], archive):
            raise ValueError("its files have changed since they were saved")
        check(model)
    return model


def _digest(structure: Any, archive: ZipFile) -> str:
    checksums = {member.filename: member.CRC for member in archive.infolist()}
    return hashlib.sha256(json.dumps([structure, checksums]).encode()).hexdigest()


def _fields(kind: Any) -> dict[str, Any]:
    """The types of a dataclass's or a named tuple's fields; none for any other type."""
    return get_type_hints(kind) if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields") else {}


def _encode(kind: Any, value: Any, arrays: dict[str, Array]) -> Any:
    """The value as JSON. Its arrays go to `arrays`, and their names take their place."""
    if kind in COMPACT_FORMS:
        value = COMPACT_FORMS[kind].of(value)
    if isinstance(value, np.ndarray):
        name = str(len(arrays))
        arrays[name] = value
        return name
    if fields := _fields(type(value)):
        parts = {name: _encode(field, getattr(value, name), arrays) for name, field in fields.items()}
        return {STORED_NAMES.get(name, name): part for name, part in parts.items()}
    if isinstance(value, list):
        return [_encode(type(item), item, arrays) for item in value]
    return value


def _decode(kind: Any, value: Any, arrays: dict[str, Array], is_compact: bool) -> Any:
    decode = partial(_decode, arrays=arrays, is_compact=is_compact)
    if is_compact and kind in COMPACT_FORMS:
        return decode(COMPACT_FORMS[kind], value).restored()
    if kind in (Array, Grams, Weights):
        return arrays[value]
    if isinstance(kind, UnionType):  # X | None
        return None if value is None else decode(get_args(kind)[0], value)
    if fields := _fields(kind):
        # A field that is newer than the saved model takes its default.
        stored = {name: value[key] for name in fields if (key := STORED_NAMES.get(name, name)) in value}
        return kind(**{name: decode(fields[name], part) for name, part in stored.items()})
    if get_origin(kind) is list and _fields(item_kind := get_args(kind)[0]):
        return [decode(item_kind, item) for item in value]
    return msgspec.convert(value, kind)
