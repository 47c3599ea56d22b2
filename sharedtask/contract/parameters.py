"""Typed settings from text: a system's parameters and a task's options are both a constructor's arguments."""

from __future__ import annotations

import dataclasses
import inspect
import math
import re
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from sharedtask.base.errors import UsageError, quote, unknown
from sharedtask.base.names import check_name
from sharedtask.base.redaction import Secret, public_params

REQUIRED = inspect.Parameter.empty
_WORDS = {"yes": "true", "on": "true", "no": "false", "off": "false"}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Any
    default: Any
    help: str = ""

    @property
    def expected(self) -> str:
        return _describe(self.type)

    def convert(self, value: Any) -> Any:
        if self.type is Any or isinstance(value, Secret):
            return value
        if isinstance(value, str):
            value = _split(value, self.type)
        elif isinstance(value, Path):
            value = str(value)
        converted = msgspec.convert(value, self.type, strict=False, dec_hook=lambda kind, raw: kind(raw))
        if isinstance(converted, float) and math.isnan(converted):
            raise ValueError
        return converted

    def reads_back(self, stored: Any, value: Any) -> bool:
        """Whether `stored`, after a trip through JSON, converts to `value`."""
        try:
            return bool(self.convert(msgspec.json.decode(msgspec.json.encode(stored))) == value)
        except (msgspec.ValidationError, TypeError, ValueError):
            return False


def parameters(owner: type) -> dict[str, Parameter]:
    """A class's parameters; `Annotated[float, "…"]` gives one its help text."""
    factories = {}
    if dataclasses.is_dataclass(owner):
        factories = {f.name: f.default_factory for f in dataclasses.fields(owner) if callable(f.default_factory)}
    found = {}
    for name, parameter in inspect.signature(owner).parameters.items():
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        default = factories[name]() if name in factories else parameter.default
        kind, help_text = _annotation(owner, parameter, default), ""
        if typing.get_origin(kind) is Annotated:
            kind, help_text = typing.get_args(kind)[:2]
        found[name] = Parameter(name, kind, default, str(help_text))
    return found


def bind(owner: type, given: Mapping[str, Any], noun: str) -> dict[str, Any]:
    """Every parameter's value: the given ones converted to their types, the rest at their defaults."""
    declared = parameters(owner)
    values = {check_name(noun, name): parameter.default for name, parameter in declared.items()}
    for name, value in given.items():
        if name not in declared:
            raise unknown(noun, name, declared, f"The system is {owner.name}." if hasattr(owner, "name") else "")
        try:
            values[name] = declared[name].convert(value)
        except (msgspec.ValidationError, TypeError, ValueError):
            shown = quote(str(public_params({name: value})[name]))
            raise UsageError(f"the {noun} {name} takes {declared[name].expected}, not {shown}.") from None
    for name, parameter in declared.items():
        if isinstance(values[name], str) and Secret in (parameter.type, *typing.get_args(parameter.type)):
            values[name] = Secret(values[name])  # a default, too
    if missing := [name for name, value in values.items() if value is REQUIRED]:
        raise UsageError(f"the {noun} {missing[0]} has no default.\nGive it a value, as in --param {missing[0]}=VALUE.")
    return values


def _annotation(owner: type, parameter: inspect.Parameter, default: Any) -> Any:
    if not isinstance(parameter.annotation, str) and parameter.annotation is not REQUIRED:
        return parameter.annotation
    if parameter.annotation is not REQUIRED:
        # Resolved one at a time, since a name imported only for type checking must not spoil the others.
        holder = type("Holder", (), {"__annotations__": {"value": parameter.annotation}})
        for base in owner.__mro__:
            try:
                return typing.get_type_hints(holder, vars(inspect.getmodule(base)), include_extras=True)["value"]
            except (NameError, TypeError):
                continue
    return Any if default is None or default is REQUIRED else type(default)


def _split(text: str, kind: Any) -> Any:
    kinds = [typing.get_origin(part) or part for part in (kind, *typing.get_args(kind))]
    if type(None) in kinds and text.lower() == "none":
        return None
    if bool in kinds:
        return _WORDS.get(text.lower(), text)
    if {list, tuple} & {part for part in kinds if isinstance(part, type)}:
        return [item.strip() for item in text.split(",") if item.strip()]
    if float in kinds and re.fullmatch(r"\.\d+", text):
        return f"0{text}"
    return text


def _describe(kind: Any) -> str:
    origin = typing.get_origin(kind)
    if origin is Literal:
        return " or ".join(map(str, typing.get_args(kind)))
    if (origin or kind) in (list, tuple):
        return "values separated by commas"
    if origin is not None:
        return " or ".join(map(_describe, typing.get_args(kind)))
    names = {bool: "true or false", int: "a whole number", float: "a number", type(None): "none", Path: "a path"}
    return names.get(kind, "text")
