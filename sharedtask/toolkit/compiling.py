"""Numba for systems' engines: machine code is kept on disk, also where the package's folder is read-only."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from llvmlite import binding

from sharedtask.base.files import home

Function = TypeVar("Function", bound=Callable[..., object])


@cache
def machine_code_folder(package: Path) -> Path | None:
    """The first writable place. Numba would not notice a change in another file, so the name covers all of them."""
    digest = hashlib.sha256(f"{package} {sys.version} {numba.__version__} {binding.get_host_cpu_name()}".encode())
    for source in sorted(package.glob("*.py")):
        digest.update(source.read_bytes() + str(source.stat().st_mtime).encode())
    places: list[str | Path | None] = [os.environ.get("NUMBA_CACHE_DIR"), package / "__pycache__"]
    places += [platformdirs.user_cache_dir("sharedtask"), home()]
    for place in filter(None, places):
        folder = Path(place, f"{package.name}-{digest.hexdigest()[:16]}").absolute()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None


def compile_and_keep(function: Function, **options: Any) -> Function:
    """`numba.njit` for a function that Python calls. With nowhere to keep its code, each process compiles it."""
    if (folder := machine_code_folder(Path(function.__code__.co_filename).parent)) is None:
        return cast(Function, numba.njit(**options)(function))
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(folder)
    try:
        dispatcher: Any = numba.njit(cache=True, **options)(function)
    finally:
        config.CACHE_DIR = usual
    # Before reading its cache Numba imports its whole compiler, and SciPy: half a second that only allocation needs.
    if options.get("_nrt") is False:
        with suppress(AttributeError):
            dispatcher._cache.load_overload = dispatcher._cache._load_overload
    return cast(Function, dispatcher)
