"""Typed settings from text: a system's parameters and a task's options are both a constructor's arguments."""

from __future__ import annotations

import dataclasses
import inspect
import math
import operator
import re
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta as Meta

from sharedtask.base.errors import UsageError, quote, unknown
from sharedtask.base.keywords import alternatives
from sharedtask.base.names import check_name
from sharedtask.base.redaction import Secret, public_params

REQUIRED = inspect.Parameter.empty
_WORDS = {"yes": "true", "on": "true", "no": "false", "off": "false"}
_BOUNDS = {
    "ge": "at least {}",
    "gt": "above {}",
    "le": "at most {}",
    "lt": "below {}",
    "multiple_of": "a multiple of {}",
    "min_length": "of length {} or more",
    "max_length": "of length {} or less",
    "pattern": "matching {}",
}


@dataclass(frozen=True)
class Parameter:
    """One argument of a constructor."""

    name: str
    type: Any
    """With its bounds, and without its help text."""
    default: Any
    help: str = ""

    @property
    def expected(self) -> str:
        """What it takes, in words."""
        return _describe(self.type)

    def convert(self, value: Any) -> Any:
        if self.type is Any or isinstance(value, Secret):
            return value
        if isinstance(value, str):
            value = _from_text(value, self.type)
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
    """A class's parameters; `Annotated[float, "…"]` gives one its help text, and a `Meta` there its bounds."""
    factories = {}
    if dataclasses.is_dataclass(owner):
        factories = {f.name: f.default_factory for f in dataclasses.fields(owner) if callable(f.default_factory)}
    found = {}
    for name, parameter in inspect.signature(owner).parameters.items():
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        default = factories[name]() if name in factories else parameter.default
        annotation = _annotation(owner, parameter, default)
        texts = [mark for mark in getattr(annotation, "__metadata__", ()) if isinstance(mark, str)]
        found[name] = Parameter(name, _bounded(annotation), default, texts[-1] if texts else "")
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
        if isinstance(values[name], str) and Secret in alternatives(parameter.type):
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
                names = {"Annotated": Annotated, "Meta": Meta, "Secret": Secret} | vars(inspect.getmodule(base))
                return typing.get_type_hints(holder, names, include_extras=True)["value"]
            except (NameError, TypeError):
                continue
        if re.search(r"\bSecret\b", str(parameter.annotation)):  # as plain text, its value would be stored
            return Secret | None if default is None else Secret
    return Any if default is None or default is REQUIRED else type(default)


def _bounded(annotation: Any) -> Any:
    """The type with only its `Meta` marks. msgspec bounds no union, so each member but `None` gets them."""
    if typing.get_origin(annotation) is not Annotated:
        return annotation
    kind, *marks = typing.get_args(annotation)
    bounds = [mark for mark in marks if isinstance(mark, Meta)]
    if not bounds:
        return kind
    members = [each if each is type(None) else Annotated[each, *bounds] for each in alternatives(kind)]
    return reduce(operator.or_, members)


def _from_text(text: str, kind: Any) -> Any:
    """What a user typed, in the form that msgspec converts."""
    kinds = [typing.get_origin(member) or member for member in alternatives(kind)]
    if type(None) in kinds and text.lower() == "none":
        return None
    if bool in kinds:
        return _WORDS.get(text.lower(), text)
    if list in kinds or tuple in kinds:
        return [item.strip() for item in text.split(",") if item.strip()]
    if float in kinds and re.fullmatch(r"\.\d+", text):
        return f"0{text}"
    return text


def _describe(kind: Any) -> str:
    origin = typing.get_origin(kind)
    if origin is Annotated:
        base, *marks = typing.get_args(kind)
        bounds = " and ".join(words for mark in marks if isinstance(mark, Meta) for words in _in_words(mark))
        return f"{_describe(base)} ({bounds})" if bounds else _describe(base)
    if origin is Literal:
        return " or ".join(map(str, typing.get_args(kind)))
    if (origin or kind) in (list, tuple):
        bounded = [item for item in typing.get_args(kind) if typing.get_origin(item) is Annotated]
        return "values separated by commas" + (f", each {_describe(bounded[0])}" if bounded else "")
    if origin is not None:
        return " or ".join(map(_describe, typing.get_args(kind)))
    names = {bool: "true or false", int: "a whole number", float: "a number", type(None): "none", Path: "a path"}
    return names.get(kind, "text")


def _in_words(bounds: Meta) -> list[str]:
    limits = {name: getattr(bounds, name) for name in _BOUNDS}
    return [_BOUNDS[name].format(limit) for name, limit in limits.items() if limit is not None]
