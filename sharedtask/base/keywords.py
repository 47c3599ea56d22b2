"""A command's keywords are declared once, in the signature of its function. The command line derives its options."""

from __future__ import annotations

import functools
import inspect
import numbers
import os
import types
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar

from sharedtask.base.errors import UsageError, quote, unknown

Keywords = ParamSpec("Keywords")
Request = TypeVar("Request")
Result = TypeVar("Result")

# What Python's users pass for each type, and what a message calls it.
_ACCEPTED: dict[Any, tuple[Any, str]] = {
    Path: (os.PathLike, "a path"),
    str: (str, "text"),
    bool: (bool, "True or False"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    type: (type, "a class"),
    type(None): (type(None), "None"),
    Sequence: (Collection, "a list"),
    Mapping: (Mapping, "a dict"),
    typing.BinaryIO: (object, "a binary stream"),
}


@dataclass(frozen=True)
class Keyword:
    """Marks a keyword that the command line offers too, as in `Annotated[int, Keyword("The random seed.", "N")]`."""

    help: str
    metavar: str = ""
    flags: str = ""
    """Separated by spaces; by default the keyword's name. A switch for a keyword that is true turns it off."""
    positional: bool = False
    least: int | None = None


def command(function: Callable[Keywords, Result]) -> Callable[Keywords, Result]:
    """Make a public function answer a wrong keyword, or a value of the wrong type, with a `UsageError`."""

    @functools.wraps(function)
    def checked(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Result:
        _check(function, arguments, keywords)
        return function(*arguments, **keywords)

    return checked


def command_taking(
    request: Callable[Keywords, Request],
) -> Callable[[Callable[[Request], Result]], Callable[Keywords, Result]]:
    """`command` for a function that hands its keywords on as one value. Callers see the fields of that dataclass."""

    def decorate(function: Callable[[Request], Result]) -> Callable[Keywords, Result]:
        @functools.wraps(function)
        def with_keywords(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Result:
            return function(request(*arguments, **keywords))

        returned = inspect.signature(function).return_annotation
        signature = inspect.signature(request).replace(return_annotation=returned)
        vars(with_keywords).update(__signature__=signature, request_type=request)
        return command(with_keywords)

    return decorate


@functools.cache
def keywords_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """A command's parameters, with their annotations as objects."""
    request = getattr(function, "request_type", None)  # set by `command_taking`
    hints = typing.get_type_hints(request or function, include_extras=True)
    parameters = inspect.signature(function).parameters
    return {name: parameter.replace(annotation=hints[name]) for name, parameter in parameters.items()}


def keyword_in(annotation: Any) -> Keyword | None:
    return next((mark for mark in getattr(annotation, "__metadata__", ()) if isinstance(mark, Keyword)), None)


def alternatives(annotation: Any) -> list[Any]:
    """The members of a union, or else the one type."""
    origin = typing.get_origin(annotation)
    if origin is Annotated:
        return alternatives(typing.get_args(annotation)[0])
    if origin in (typing.Union, types.UnionType):
        return [each for member in typing.get_args(annotation) for each in alternatives(member)]
    return [annotation]


def _check(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> None:
    declared = keywords_of(function)
    for name in keywords:
        if name not in declared:
            raise unknown("keyword", name, declared, f"The function is {function.__name__}.")
    try:
        given = inspect.signature(function).bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise UsageError(f"{function.__name__}: {error}.") from None
    for name, value in given.items():
        is_starred = declared[name].kind is inspect.Parameter.VAR_POSITIONAL
        for each in value if is_starred else [value]:
            _check_value(name, each, declared[name].annotation)


def _check_value(name: str, value: Any, annotation: Any) -> None:
    if not _fits(value, annotation):
        # Not the value itself, which may be a secret.
        raise UsageError(f"{name} takes {_describe(annotation)}, not this {type(value).__name__}.")
    keyword = keyword_in(annotation)
    if keyword and keyword.least is not None and value is not None and not value >= keyword.least:
        raise UsageError(f"{name} must be at least {keyword.least}, not {quote(str(value))}.")


def _fits(value: Any, annotation: Any) -> bool:
    return any(_is_a(value, kind) for kind in alternatives(annotation))


def _is_a(value: Any, kind: Any) -> bool:
    origin = typing.get_origin(kind) or kind
    if origin is Any:
        return True
    if origin is typing.Literal:
        return value in typing.get_args(kind)
    if origin is typing.BinaryIO:
        return hasattr(value, "write")
    if isinstance(value, bool) and origin in (int, float):
        return False
    if not isinstance(value, _ACCEPTED.get(origin, (origin,))[0]):
        return False
    if origin is Sequence:
        return not isinstance(value, str | bytes | Mapping) and all(_fits(x, typing.get_args(kind)[0]) for x in value)
    if origin is Mapping:
        return all(isinstance(key, str) and _fits(item, typing.get_args(kind)[1]) for key, item in value.items())
    return True


def _describe(annotation: Any) -> str:
    names: list[str] = []
    for kind in alternatives(annotation):
        origin = typing.get_origin(kind) or kind
        if origin is typing.Literal:
            names += map(repr, typing.get_args(kind))
        elif origin is Sequence:
            names.append(f"a list of such items as {_describe(typing.get_args(kind)[0])}")
        else:
            names.append(_ACCEPTED[origin][1] if origin in _ACCEPTED else f"a {origin.__name__}")
    return " or ".join(names)
