"""How hearthflow compiles its kernels."""

import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_INLINE = {"forceinline": True, "_nrt": False}
_OWN_IMPORT = re.compile(r"^from hearthflow\.([\w.]+) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    return _compiled(function)


def inlined(function: Function) -> Function:
    """A step of a kernel's inner loop. It counts no references, so it must not make or return an array."""
    return _compiled(function, **_INLINE)


def vectorised(function: Function) -> Function:
    """An `inlined` step whose sums may be regrouped for SIMD. NaN keeps its meaning."""
    return _compiled(function, **_INLINE, fastmath={"reassoc", "contract", "arcp", "nsz"})


def _compiled(function: Function, **options: object) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache with two changes. They use its internals, which is why pyproject.toml caps its version."""

    def _index_key(self, signature: object, codegen: object) -> object:
        # numba watches only a kernel's own file, so after an upgrade it would run stale code from the others.
        return super()._index_key(signature, codegen), _checksum(self._py_func.__module__.partition(".")[2])

    def load_overload(self, signature: object, context: object) -> object:
        # numba would first import its whole compiler and SciPy, which takes as long as the rest of a short run.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@cache
def _checksum(module: str) -> int:
    """Of a module's source and that of all the modules of this package that it imports."""
    path = Path(__file__).parent.joinpath(*module.split("."))
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text(encoding="utf-8")
    return zlib.crc32(f"{source}{[_checksum(name) for name in _OWN_IMPORT.findall(source)]}".encode())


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
