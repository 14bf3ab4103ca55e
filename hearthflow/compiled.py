"""How hearthflow compiles its kernels, and the array helpers that they all need."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A step of a kernel's inner loop. It counts no references, so it must not make or return an array."""
    return cast(Function, numba.njit(**_OPTIONS, forceinline=True, _nrt=False)(function))


def vectorised(function: Function) -> Function:
    """A kernel whose sums may be regrouped for SIMD. NaN keeps its meaning."""
    return cast(Function, numba.njit(**_OPTIONS, fastmath={"reassoc", "contract", "arcp", "nsz"})(function))


def grown(array: Array, rows: int, fill: float = 0) -> Array:
    """The array with at least `rows` rows. It doubles, so that growing one row at a time stays cheap."""
    if len(array) >= rows:
        return array
    larger = np.full((max(rows, 2 * len(array)), *array.shape[1:]), fill, array.dtype)
    larger[: len(array)] = array
    return larger


def on_first_compilation(notify: Callable[[], None]) -> None:
    """Call `notify` once, if a kernel has to be compiled because the cache lacks it."""
    waiting = [notify]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            while waiting:
                waiting.pop()()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Listener())
