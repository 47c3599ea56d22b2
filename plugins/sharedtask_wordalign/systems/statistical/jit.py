"""The types and decorators that this engine's kernels are written with."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sharedtask.toolkit import Compiler, machine_code_folder

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Offsets = NDArray[np.int64]
# Unsigned indices spare a kernel the test for negative ones.
f32: Any = np.float32
u32: Any = np.uint32
u64: Any = np.uint64
i64: Any = np.int64

_compiler = Compiler(fastmath=True)
kernel, subkernel = _compiler.kernel, _compiler.subkernel
CACHE_FOLDER = machine_code_folder(Path(__file__).parent)
