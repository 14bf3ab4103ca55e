"""Arrays that grow with the home."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def grown(array: Array, rows: int, fill: float = 0) -> Array:
    """The array with at least `rows` rows. It doubles, so that growing one row at a time stays cheap."""
    return array if len(array) >= rows else padded(array, (max(rows, 2 * len(array)), *array.shape[1:]), fill)


def padded(array: Array, shape: tuple[int, ...], fill: float = 0) -> Array:
    """The array in exactly this larger shape."""
    if array.shape == shape:
        return array
    # Started on a cache line, since SIMD loads that straddle two are slower.
    size = math.prod(shape) * array.itemsize
    memory = np.empty(size + 64, np.uint8)
    larger = memory[-memory.ctypes.data % 64 :][:size].view(array.dtype).reshape(shape)
    larger[...] = fill
    larger[tuple(map(slice, array.shape))] = array
    return larger


def sealed(array: Array) -> Array:
    """Make an array read-only. A batch then takes it without a copy."""
    array.setflags(write=False)
    return array
