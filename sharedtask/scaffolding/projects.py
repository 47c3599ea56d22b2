"""Filling in the templates. A project does not depend on `sharedtask` by name, since pip could not find it."""

from __future__ import annotations

import importlib.util
import json
import keyword
import re
import shlex
import shutil
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import tomli_w

from sharedtask.base.errors import UsageError, quote, unknown
from sharedtask.base.files import writing
from sharedtask.base.keywords import Keyword, command
from sharedtask.contract.task import Task
from sharedtask.data import keywords
from sharedtask.data.store import SAMPLE, datasets
from sharedtask.discovery.registry import get_task, registry

TEMPLATES = Path(__file__).with_name("templates")
NOUNS = ("system", "metric", "task")
PACKAGED_KIND = "tags"
"""Of a new task that names neither a kind nor a task to extend."""
_NAME = re.compile(r"[A-Za-z](?:[_-]?[A-Za-z0-9]){0,39}")
_STARTER = re.compile(r"(?P<imports>.*)^class Starter\((?P<base>[^\n]*)\):\n(?P<members>.*)", re.DOTALL | re.MULTILINE)
_NAMES_IN_TEMPLATES = (
    "Annotated Any Counter Mapping Meta ParallelText Path SentencePair Sentences Training Values".split()
)


@dataclass(frozen=True)
class Project:
    """What `new` wrote."""

    folder: Path
    files: list[Path]
    try_it: str
    """A command that uses the project, once it is installed."""
    is_package: bool = True
    """Otherwise it is a `task.toml` with a sample, and needs no install."""


class _Starter(NamedTuple):
    """The part of a new system that depends on the kind of task."""

    imports: str
    base: str
    members: str


@command
def new(
    noun: Annotated[str, Keyword("system, metric or task.", "WHAT", positional=True)],
    name: Annotated[str, Keyword("What it is called.", "NAME", positional=True)],
    task: keywords.AnyTask = None,
    out: Annotated[str | Path | None, Keyword("The project's folder; by default NAME.", "DIR")] = None,
    *,
    kind: Annotated[str | None, Keyword("Of a new task: labels, numbers, tags or texts.", "KIND")] = None,
) -> Project:
    """Write a project to the folder `out`, by default `name`.

    A new task with a `kind` is a `task.toml` and a sample. With a `task` it is an edition of that one.
    """
    if noun not in NOUNS:
        raise unknown("kind of project", noun, NOUNS)
    if not task and noun != "task":
        raise UsageError(f"say which task the {noun} is for.\nAdd --task; `sharedtask list tasks` shows them.")
    if kind and (task or noun != "task"):
        raise UsageError("--kind is for a new task that extends no other.\nGive either --kind or --task.")
    parent = get_task(task) if task else None
    folder = Path(out or name)
    values = _names(name)
    _check_free(noun, name, values["module"], parent, folder)
    values |= _about(parent) if parent else {"has_sample": True}
    with tempfile.TemporaryDirectory() as scratch, writing(folder):
        draft = Path(scratch, "project")
        task_folder = draft if kind else draft / values["module"]
        if not kind:
            _render(TEMPLATES / "package", draft, values | {"noun": noun})
            _render(TEMPLATES / noun, draft, values)
        if parent is None:
            _render(_template_of(kind or PACKAGED_KIND), task_folder, values)
            values["first_system"] = next(iter(registry().systems(get_task(task_folder))))
        elif noun == "task":
            _render(TEMPLATES / "edition", task_folder, values)
            if sample := _sample(parent):
                shutil.copytree(sample, task_folder / SAMPLE, copy_function=shutil.copyfile)
        files = sorted(path.relative_to(draft) for path in draft.rglob("*") if path.is_file())
        shutil.copytree(draft, folder, dirs_exist_ok=True)
    where = name if noun == "task" else values["reference"]
    if kind:
        where = str(folder)
    system = name if noun == "system" else values["first_system"]
    return Project(folder, files, f"sharedtask run --task {shlex.quote(where)} --system {system}", not kind)


def _template_of(kind: str) -> Path:
    offers = [offer for plugin in registry().plugins for offer in plugin.offers.get("tasks", [])]
    templates = {offer.kind: offer.template for offer in offers if not isinstance(offer, Path) and offer.template}
    if kind not in templates:
        raise unknown("kind", kind, templates, "For an edition of an installed task, use --task.")
    return Path(templates[kind])


def _names(name: str) -> dict[str, Any]:
    if not _NAME.fullmatch(name):
        remedy = "Start with a letter, and go on with up to 39 ASCII letters and digits, and dashes between them."
        raise UsageError(f"{quote(name)} cannot name a project.\n{remedy}")
    words = re.split("[_-]", name.lower())
    class_name = "".join(map(str.capitalize, words))
    if keyword.iskeyword(class_name) or class_name in _NAMES_IN_TEMPLATES:
        class_name = f"My{class_name}"
    key = "_".join(words)
    return {"name": name, "key": key, "module": f"sharedtask_{key}", "class_name": class_name}


def _check_free(noun: str, name: str, module: str, task: Task | None, folder: Path) -> None:
    if task is None or noun == "task":
        taken = [other for each in registry().tasks() for other in (each.name, each.kind)]
        if task:
            taken.append(task.name)
    elif noun == "system":
        taken = list(registry().systems(task))
    else:
        taken = [metric.name for metric in task.offers.metrics]
    if name in taken:
        raise UsageError(f"there is a {noun} called {name} already.\nChoose another name.")
    if importlib.util.find_spec(module):
        raise UsageError(f"the project's module would be {module}, which is installed already.\nChoose another name.")
    if folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise UsageError(f"{folder} already holds other files.\nGive --out a new or empty folder.")


def _about(task: Task) -> dict[str, Any]:
    return {
        "task": task.name,
        "kind": task.kind,
        "reference": task.name if task.offers.is_installed else str(task.declaration.path),
        "score": task.rules.ranking_score_of(next(iter(sorted(task.rules.subsets)), "")),
        "sample_files": _sample_files(task),
        "starter": _starter(task),
        "first_system": next(iter(registry().systems(task))),
        "has_sample": bool(_sample(task)),
        "test_data": "" if _sample(task) else str(_test_data(task)),
    }


def _starter(task: Task) -> _Starter:
    text = (task.starter or TEMPLATES / "starter.txt").read_text(encoding="utf-8").rstrip()
    if match := _STARTER.fullmatch(text):
        return _Starter(match["imports"].strip(), match["base"], match["members"])
    return _Starter("", "sharedtask.System", text)


def _test_data(task: Task) -> Path:
    """For a task without a sample: that of a task that it extends, or else where its own data is to be."""
    samples = {each.name: _sample(each) for each in registry().tasks()}
    folders = [*map(samples.get, task.declaration.lineage), *(data.folder for data in datasets(task).values())]
    return next(filter(None, folders), Path("data"))


def _sample(task: Task) -> Path | None:
    sample = task.offers.datasets.get(SAMPLE)
    return sample.path if sample else None


def _sample_files(task: Task) -> str:
    """The names of the sample's files, as TOML, if it is not in the plain layout."""
    sample = task.offers.datasets.get(SAMPLE)
    if sample is None or not sample.files:
        return ""
    tables = (f"\n[[datasets.sample.files]]\n{tomli_w.dumps(msgspec.to_builtins(entry))}" for entry in sample.files)
    return "".join(tables).rstrip()


def _render(templates: Path, target: Path, values: dict[str, Any]) -> None:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(undefined=StrictUndefined, keep_trailing_newline=True, trim_blocks=True)
    environment.filters["literal"] = partial(json.dumps, ensure_ascii=False)
    if (templates / SAMPLE).is_dir():
        shutil.copytree(templates / SAMPLE, target / SAMPLE, copy_function=shutil.copyfile)
    for source in templates.rglob("*.jinja"):
        path = target / str(source.relative_to(templates).with_suffix("")).replace("MODULE", values["module"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(environment.from_string(source.read_text("utf-8")).render(values), encoding="utf-8")
