"""A command's options are derived from the keywords of the function that it calls."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

import sharedtask
from sharedtask.base.keywords import Keyword, alternatives, keyword_in, keywords_of
from sharedtask.cli.options import pairs

Result = TypeVar("Result")
Call = Callable[..., Result]
"""A function of the Python API, with the user's options filled in."""


@dataclass(frozen=True)
class Command:
    """`handler` gets the API's function first, and then any options of its own, which replace those of their names."""

    function: str | Callable[..., Any]
    """A public name of this package, or a plugin's function."""
    handler: Callable[..., None]

    def for_typer(self) -> Callable[..., None]:
        """This imports the API's function, and so its layers: only the command that runs should be asked."""
        function = getattr(sharedtask, self.function) if isinstance(self.function, str) else self.function
        cli_only = dict(list(inspect.signature(self.handler).parameters.items())[1:])
        options = {
            name: _Option(parameter, keyword)
            for name, parameter in keywords_of(function).items()
            if (keyword := keyword_in(parameter.annotation)) and name not in cli_only
        }

        def invoke(**given: Any) -> None:
            keywords = {name: option.value(given[name]) for name, option in options.items()}
            self.handler(partial(function, **keywords), **{name: given[name] for name in cli_only})

        listed = {name: option.parameter() for name, option in options.items()} | cli_only
        order = dict.fromkeys(name for name in (*keywords_of(function), *cli_only) if name in listed)
        parameters = [listed[name].replace(kind=inspect.Parameter.KEYWORD_ONLY) for name in order]
        invoke.__doc__ = self.handler.__doc__
        invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        vars(invoke)["__signature__"] = inspect.Signature(parameters)
        return invoke

    def placeholder(self) -> Callable[[], None]:
        """Enough for the list of commands in `--help`."""

        def listed() -> None:
            pass

        listed.__doc__ = self.handler.__doc__
        return listed


def calls(function_name: str) -> Callable[[Callable[..., None]], Command]:
    """Make a command of a function that calls this public one, and shows its result."""
    return partial(Command, function_name)


@dataclass(frozen=True)
class _Option:
    """One keyword on the command line."""

    declared: inspect.Parameter
    keyword: Keyword

    @property
    def flags(self) -> list[str]:
        return self.keyword.flags.split() or [f"--{self.declared.name.replace('_', '-')}"]

    @property
    def kinds(self) -> list[Any]:
        return [typing.get_origin(kind) or kind for kind in alternatives(self.declared.annotation)]

    @property
    def turns_off(self) -> bool:
        return self.declared.default is True and "/" not in self.keyword.flags

    def parameter(self) -> inspect.Parameter:
        keyword, default = self.keyword, self.declared.default
        if Mapping in self.kinds or Sequence in self.kinds:
            kind: Any = list[str]
            default = default if default is inspect.Parameter.empty else None
        else:
            kind = next((kind for kind in (bool, float, int) if kind in self.kinds), str)
            default = str(default) if isinstance(default, Path) else default
        shown: dict[str, Any] = {"metavar": keyword.metavar or None, "help": keyword.help}
        if kind is bool or not (default or default == 0):
            shown["show_default"] = False
        mark = typer.Argument(**shown) if keyword.positional else typer.Option(*self.flags, **shown)
        annotation = Annotated[kind | None if default is None else kind, mark]  # type: ignore[valid-type]
        return self.declared.replace(annotation=annotation, default=False if self.turns_off else default)

    def value(self, given: Any) -> Any:
        """What the API's function gets."""
        if self.turns_off:
            return not given
        if given is None or given == []:
            return self.declared.default
        return pairs(given, self.flags[0]) if Mapping in self.kinds else given
