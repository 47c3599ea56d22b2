"""Numba for systems' engines: machine code is kept on disk, also where the package's folder is read-only."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from llvmlite import binding

from sharedtask.base.files import home

Function = TypeVar("Function", bound=Callable[..., object])


@dataclass(frozen=True)
class Compiler:
    """Decorators for an engine's kernels: compiled functions that release the GIL and divide by zero as NumPy does.

    With NUMBA_BOUNDSCHECK=1 in the environment, an index out of bounds raises an `IndexError`.
    """

    fastmath: bool = False
    """Whether floating-point operations may be reordered, which is faster and changes their last digits."""

    def kernel(self, function: Function) -> Function:
        """For a function that Python calls, and that creates no array."""
        return compile_and_keep(function, **self._options(allocates=False))

    def allocating_kernel(self, function: Function) -> Function:
        """For a function that Python calls, and that creates arrays."""
        return compile_and_keep(function, **self._options(allocates=True))

    def subkernel(self, function: Function) -> Function:
        """For a function that only kernels call, and that creates no array."""
        return cast(Function, numba.njit(function, no_cpython_wrapper=True, **self._options(allocates=False)))

    def inlined(self, function: Function) -> Function:
        """For a subkernel so small that it is best copied into its callers."""
        options = self._options(allocates=False)
        return cast(Function, numba.njit(function, no_cpython_wrapper=True, forceinline=True, **options))

    def _options(self, *, allocates: bool) -> dict[str, Any]:
        options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": self.fastmath}
        if not allocates:
            # Counting the references to arrays would cost more than short loops do.
            options["_nrt"] = False
        return options


@cache
def machine_code_folder(package: Path) -> Path | None:
    """Where the machine code of a package's kernels is kept: the first writable place, or None.

    Numba notices a change only in a kernel's own file. So the folder's name covers the package's other files, this one,
    and whether bounds are checked.
    """
    config: Any = numba.config
    target = f"{sys.version} {numba.__version__} {binding.get_host_cpu_name()} boundscheck={config.BOUNDSCHECK}"
    digest = hashlib.sha256(f"{package} {target}".encode())
    digest.update(Path(__file__).read_bytes())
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
