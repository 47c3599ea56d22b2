"""How kernels are compiled."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from sharedtask import compile_and_keep, machine_code_folder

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
CACHE_FOLDER = machine_code_folder(Path(__file__).parent)


def kernel(function: F) -> F:
    """Compile a function that Python calls."""
    return compile_and_keep(function, **_OPTIONS)


def subkernel(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))
