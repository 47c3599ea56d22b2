"""From a user's class or file to a system, and from a system to its source code."""

from __future__ import annotations

import hashlib
import inspect
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from sharedtask.base.errors import InputError, UsageError, unknown
from sharedtask.base.names import check_name
from sharedtask.base.streams import stdout_to_stderr
from sharedtask.contract.system import System


class LooseFile(NamedTuple):
    """Where a system given as `file.py:Class` came from."""

    path: Path
    class_name: str
    imported: list[Path]
    """It and the modules beside it that importing it brought in."""

    def __str__(self) -> str:
        return f"{self.path}:{self.class_name}"

    def neighbours(self) -> dict[str, Path]:
        """All the modules and packages that it could import from beside it."""
        folder = self.path.parent
        packages = [file for marker in folder.glob("*/__init__.py") for file in marker.parent.rglob("*.py")]
        files = filter(Path.is_file, {*folder.glob("*.py"), *packages, *self.imported})
        return {path.relative_to(folder).as_posix(): path for path in files}


_loose_systems: dict[type[System], LooseFile] = {}
_file_modules: dict[str, Path] = {}


def as_system(given: Any) -> type[System]:
    """Any class with a `predict` method will do. One without a name of its own is named after the class."""
    if not isinstance(given, type) or getattr(given, "predict", System.predict) is System.predict:
        raise UsageError(f"{getattr(given, '__name__', given)} is not a class with a predict method.")
    system: Any = given
    if not issubclass(given, System) or not vars(given).get("name"):
        bases = (given,) if issubclass(given, System) else (given, System)
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", given.__name__).lower().strip("_")
        namespace = {"name": vars(given).get("name") or name, "__module__": given.__module__, "__doc__": given.__doc__}
        system = type(given.__name__, bases, namespace | {"keeps_state": vars(given).get("keeps_state", False)})
    check_name("system", system.name)
    return system  # type: ignore[no-any-return]


def load_system_file(reference: str) -> type[System]:
    """`file.py:Class`, or `file.py` if it defines only one system."""
    location, class_name = file_of(reference), reference.rpartition(":")[2] if ".py:" in reference else ""
    path = location.resolve()
    module = _import_file(path)
    classes = {name: value for name, value in vars(module).items() if isinstance(value, type)}
    own = [name for name, value in classes.items() if value.__module__ == module.__name__ and hasattr(value, "predict")]
    if not class_name and len(own) == 1:
        class_name = own[0]
    if class_name not in classes:
        raise unknown("class", class_name, own, f"Give it as {location}:Class.")
    system = as_system(classes[class_name])
    _loose_systems[system] = LooseFile(path, class_name, sorted(filter(Path.is_file, {*_file_modules.values()})))
    return system


def load_beside_others(reference: str) -> type[System]:
    """`load_system_file` for a system that another builds on. That one's modules stay, and do not stand in."""
    modules = {name: sys.modules[name] for name in _file_modules if name in sys.modules}
    own = dict(_file_modules)
    try:
        return load_system_file(reference)
    finally:
        sys.modules.update(modules)
        _file_modules.update(own)


def is_file_reference(name: str) -> bool:
    return name.endswith(".py") or ".py:" in name


def file_of(reference: str) -> Path:
    return Path(reference.rpartition(":")[0] if ".py:" in reference else reference)


def _import_file(path: Path) -> ModuleType:
    """Import a file as `python file.py` would find its neighbours, without letting them hide modules afterwards."""
    if not path.is_file():
        raise UsageError(f"there is no file {path}.\nGive --system a name or file.py:Class.")
    while _file_modules:  # another system's helper of the same name must not stand in for this one's
        sys.modules.pop(_file_modules.popitem()[0], None)
    before, folder = set(sys.modules), str(path.parent)
    # Under its own name where that is free, so that processes which the system spawns can import it too.
    name = path.stem if path.stem not in before | sys.stdlib_module_names else f"{path.stem}_system"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    sys.path.insert(0, folder)
    try:
        with stdout_to_stderr():
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        raise InputError(f"{path}:{line}: {type(error).__name__}: {error}\nThe file cannot be imported.") from error
    finally:
        sys.path.remove(folder)
        sys.path.append(folder)
        _file_modules[name] = path
        for new in sys.modules.keys() - before:
            top, file = new.partition(".")[0], Path(getattr(sys.modules[new], "__dict__", {}).get("__file__") or "")
            if top not in before and (file == path.with_name(f"{top}.py") or file.is_relative_to(path.parent / top)):
                _file_modules[new] = file
    return module


def loose_file(system: type[System]) -> LooseFile | None:
    return _loose_systems.get(system)


def source_files(system: type[System]) -> dict[str, Path]:
    """The files of a system's package or, for one in a loose file, those that it imported from beside it."""
    if loose := loose_file(system):
        return {path.relative_to(loose.path.parent).as_posix(): path for path in loose.imported}
    top = sys.modules.get(system.__module__.partition(".")[0])
    if not (file := Path(getattr(top, "__file__", None) or "")).is_file():
        return {}
    paths = sorted(file.parent.rglob("*.py")) if hasattr(top, "__path__") else [file]
    return {path.relative_to(file.parent).as_posix(): path for path in paths}


def code_digest(system: type[System]) -> str:
    hashed = hashlib.sha256()
    sources = source_files(system)
    for name, path in sources.items():
        hashed.update(name.encode() + path.read_bytes())
    if not sources:  # a notebook's class has no file
        for _, method in inspect.getmembers(system, inspect.isfunction):
            constants = [value for value in method.__code__.co_consts if not inspect.iscode(value)]
            hashed.update(method.__code__.co_code + repr(constants).encode())
    return hashed.hexdigest()[:32]
