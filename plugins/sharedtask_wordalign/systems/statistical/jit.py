"""How kernels are compiled, and where their machine code is kept."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from llvmlite import binding
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Offsets = NDArray[np.int64]
# Unsigned indices spare a kernel the test for negative ones.
f32: Any = np.float32
u32: Any = np.uint32
u64: Any = np.uint64
i64: Any = np.int64

F = TypeVar("F", bound=Callable[..., object])
# Kernels allocate nothing, so they need no reference counts (`_nrt`), which would cost more than short loops do.
_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _cache_folder() -> Path | None:
    """The first writable place. Numba would not notice a change in another file, so the name covers all of them."""
    package = Path(__file__).parent
    digest = hashlib.sha256(f"{package} {sys.version} {numba.__version__} {binding.get_host_cpu_name()}".encode())
    for source in sorted(package.glob("*.py")):
        digest.update(source.read_bytes() + str(source.stat().st_mtime).encode())
    places = [os.environ.get("NUMBA_CACHE_DIR"), str(package / "__pycache__")]
    places += [platformdirs.user_cache_dir("sharedtask"), os.environ.get("SHAREDTASK_HOME")]
    for place in filter(None, places):
        folder = Path(place, f"aligner-{digest.hexdigest()[:16]}").absolute()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None


CACHE_FOLDER = _cache_folder()


def kernel(function: F) -> F:
    """Compile a function that Python calls, and keep the machine code on disk."""
    if CACHE_FOLDER is None:
        return cast(F, numba.njit(**_OPTIONS)(function))
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(CACHE_FOLDER)
    try:
        dispatcher: Any = numba.njit(cache=True, **_OPTIONS)(function)
    finally:
        config.CACHE_DIR = usual
    # Before reading its cache Numba imports its whole compiler, and SciPy: half a second that kernels do not need.
    with suppress(AttributeError):
        dispatcher._cache.load_overload = dispatcher._cache._load_overload
    return cast(F, dispatcher)


def subkernel(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))
