"""Array types, and the allocation that kernels rely on."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Record = NDArray[Any]

Z_95 = 1.959964  # half the width of a normal 95% interval, in standard errors
_CACHE_LINE = 64


def buffer(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Allocate zeros on their own cache lines, so vectors are aligned and threads share none."""
    size = (math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 2 * _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def record(**fields: DTypeLike) -> Record:
    """Allocate named numbers that a kernel may change, as `record[0]["name"]`."""
    return buffer(1, np.dtype(list(fields.items()), align=True))


def frozen(array: Floats) -> Floats:
    array.flags.writeable = False
    return array
