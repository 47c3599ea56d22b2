"""Which libraries a fit imported. It lists the modules, and a process that lasts looks up their versions once."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path


def imported_libraries() -> dict[str, str]:
    """This process's top-level modules outside the standard library, each with its file."""
    names = {name for name in list(sys.modules) if "." not in name and not name.startswith("_")}
    # Looked up in `__dict__`, since asking a lazy module for an attribute would load it.
    files = {name: getattr(sys.modules.get(name), "__dict__", {}).get("__file__") for name in names}
    return {name: file for name, file in files.items() if isinstance(file, str) and name not in sys.stdlib_module_names}


def versions_of(modules: Mapping[str, str]) -> dict[str, str]:
    """The installed packages that the modules came from, with their versions."""
    packages = filter(None, (package_of(name, file) for name, file in modules.items()))
    return dict(sorted(packages, key=lambda package: package[0].lower()))


@cache
def package_of(module: str, file: str) -> tuple[str, str] | None:
    """The name and version of the package that holds a top-level module."""
    from importlib.metadata import distributions

    path = Path(file)
    folder = path.parent.parent if path.stem == "__init__" else path.parent
    found = next(iter(distributions(name=module, path=[str(folder), *sys.path])), None)
    if found is None:  # such as sklearn; `packages_distributions` would take a second to tell
        listed = f"\n{path.relative_to(folder).as_posix()},"
        owners = (each for each in distributions(path=[str(folder)]) if listed in f"\n{each.read_text('RECORD')}")
        found = next(owners, None)
    if found is None:
        return None
    metadata = found.metadata
    return metadata["Name"], metadata["Version"]
