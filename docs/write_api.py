"""Write api.md, beside this file, from the public names' signatures, docstrings and keywords' helps."""

import ast
import dataclasses
import inspect
import textwrap
import typing
from collections import defaultdict
from pathlib import Path

import sharedtask
import sharedtask.testing
import sharedtask.toolkit
from sharedtask.base.keywords import alternatives, keyword_in, keywords_of

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# The Python API

Every public name. Anything else may change. `python docs/write_api.py` writes this page from the code.
[Writing a plugin](plugins.md) explains the classes that a plugin extends."""
CONTRACT = ("System", "Context", "Metric", "Task", "Importing", "Submitting", "OwnText", "Inspecting")
"""The classes whose methods get a line each."""


def page():
    sections = [INTRODUCTION]
    shown = set()
    for module in (sharedtask, sharedtask.toolkit, sharedtask.testing):
        members = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
        sections += [f"## `{module.__name__}`", *describe_module(members, shown)]
        shown |= members.keys()
    return "\n\n".join([*sections, "## Keywords", keyword_table()]) + "\n"


def describe_module(members, shown):
    """Paragraphs: the functions, the classes, and then the names that have no docstring of ours or are `shown`."""
    own = {name: value for name, value in members.items() if is_ours(value) and name not in shown}
    functions = [describe_function(name, value) for name, value in own.items() if inspect.isfunction(value)]
    classes = [describe_class(name, value) for name, value in own.items() if inspect.isclass(value)]
    others = [f"`{name}`" for name, value in members.items() if name not in own and not inspect.ismodule(value)]
    paragraphs = ["\n".join(functions), "\n".join(classes), f"Also: {', '.join(others)}." if others else ""]
    return [paragraph for paragraph in paragraphs if paragraph]


def is_ours(value):
    return (inspect.isfunction(value) or inspect.isclass(value)) and value.__module__.startswith("sharedtask.")


def is_command(function):
    return function.__code__.co_filename == keywords_of.__wrapped__.__code__.co_filename


def summary(value):
    """The docstring's first paragraph. A dataclass without one gets its signature there, which is left out."""
    text = value.__doc__ or ""
    if text.startswith(f"{value.__name__}("):
        return ""
    return " ".join(text.split("\n\n")[0].split())


def describe_function(name, function):
    return f"- `{name}{signature(function)}` {summary(function)}".rstrip()


def signature(function):
    """As the source has it. A command's types are in the table of keywords instead."""
    if is_command(function):
        declared = inspect.signature(function)
        untyped = [each.replace(annotation=each.empty) for each in declared.parameters.values()]
        return f"{inspect.Signature(untyped)} -> {declared.return_annotation}"
    definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    definition.args.args = [each for each in definition.args.args if each.arg not in ("self", "cls")]
    return f"({ast.unparse(definition.args).replace('=', ' = ')}) -> {ast.unparse(definition.returns)}"


def describe_class(name, owner):
    public = [member for member in vars(owner) if not member.startswith("_")]
    attributes = [each for each in inspect.get_annotations(owner) if not each.startswith("_")]
    if dataclasses.is_dataclass(owner):
        attributes = [field.name for field in dataclasses.fields(owner) if not field.name.startswith("_")]
    methods = [member for member in public if member not in attributes and inspect.isroutine(getattr(owner, member))]
    attributes += [member for member in public if member not in methods]
    listed = list(dict.fromkeys(attributes))
    if name not in CONTRACT:
        listed += [f"{method}()" for method in methods]
    line = f"- **`{name}`** {summary(owner)}".rstrip()
    if listed:
        line += f" Members: {', '.join(f'`{member}`' for member in listed)}."
    if name in CONTRACT:
        return "\n  ".join([line, *(describe_function(method, getattr(owner, method)) for method in methods)])
    return line


def keyword_table():
    """One row for each keyword, however many functions share it."""
    functions_by_row = defaultdict(list)
    for name in sorted(sharedtask.__all__):
        function = getattr(sharedtask, name)
        if not (inspect.isfunction(function) and is_command(function)):
            continue
        for parameter in keywords_of(function).values():
            functions_by_row[parameter.name, type_name(parameter.annotation), meaning(parameter)].append(name)
    lines = ["| Keyword | Type | Meaning | Of |", "|---|---|---|---|"]
    for (keyword, kind, help_text), functions in sorted(functions_by_row.items()):
        cells = f"`{keyword}`", kind, help_text, ", ".join(functions)
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines)


def meaning(parameter):
    keyword = keyword_in(parameter.annotation)
    if keyword is None:
        return ""
    # The help of a switch such as --no-log says what happens when the keyword is false.
    is_turned_off = parameter.default is True and "/" not in keyword.flags
    return f"If false: {keyword.help}" if is_turned_off else keyword.help


def type_name(annotation):
    names = []
    for kind in alternatives(annotation):
        origin = typing.get_origin(kind) or kind
        if origin is typing.Literal:
            names += map(repr, typing.get_args(kind))
        elif origin is not type(None):
            names.append({"Sequence": "list", "Mapping": "dict"}.get(origin.__name__, origin.__name__))
    return ", ".join(dict.fromkeys(names))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
