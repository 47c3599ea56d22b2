"""Small dense matrices in flat scratch arrays, with rows padded to whole vectors."""

from typing import Any

import numpy as np

from .jit import Floats, subkernel, u64
from .simd import LANES, load, splat, splat_at, store

_CACHE_LINE = 64


def aligned_zeros(size: int) -> Floats:
    """Floats that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + _CACHE_LINE // 4, np.float32)
    skip = -spare.ctypes.data % _CACHE_LINE // 4
    return spare[skip : skip + size]


@subkernel
def padded(length: int) -> int:
    """The row length for a sentence: its words, a boundary state, and padding."""
    return (length + LANES) // LANES * LANES


@subkernel
def clear(values: Floats, size: int) -> None:
    for start in range(0, size, LANES):
        store(values, start, splat(0.0))


@subkernel
def transpose(matrix: Floats, stride: int, rows: int, columns: int, out: Floats, out_stride: int) -> None:
    for row in range(rows):
        for column in range(columns):
            out[u64(column * out_stride + row)] = matrix[u64(row * stride + column)]


@subkernel
def weighted_rows(weights: Floats, first: int, step: int, count: int, matrix: Floats, start: int, stride: int) -> Any:
    """The sum over r < count of weights[first + r * step] times the vector at matrix[start + r * stride]."""
    # Four sums, since each addition would otherwise wait for the one before.
    a = b = c = d = splat(0.0)
    for _ in range(count >> 2):
        a = a + splat_at(weights, first) * load(matrix, start)
        b = b + splat_at(weights, first + step) * load(matrix, start + stride)
        c = c + splat_at(weights, first + 2 * step) * load(matrix, start + 2 * stride)
        d = d + splat_at(weights, first + 3 * step) * load(matrix, start + 3 * stride)
        first += 4 * step
        start += 4 * stride
    for _ in range(count & 3):
        a = a + splat_at(weights, first) * load(matrix, start)
        first += step
        start += stride
    return (a + b) + (c + d)
