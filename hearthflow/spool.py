"""Columns that stay in memory up to a budget, and go to a temporary file past it."""

import tempfile
from collections.abc import Sequence
from typing import IO, NamedTuple, Self

import numpy as np

from hearthflow.arrays import Array
from hearthflow.errors import OutputError

MEMORY_BUDGET = 16 << 20


class _Stored(NamedTuple):
    offset: int
    dtype: np.dtype


class _Constant(NamedTuple):
    """Plain Python objects: a small array for each block would fragment the heap."""

    value: float
    dtype: np.dtype


class Spool:
    """Numbered blocks of equally long columns. Write all of them first, then read in any order."""

    def __init__(self) -> None:
        self._blocks: list[list[Array | _Stored | _Constant]] = []
        self.rows: list[int] = []
        self._bytes = 0
        self._file: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._blocks.clear()
        if self._file is not None:
            self._file.close()

    def write(self, columns: Sequence[Array]) -> int:
        """Store a block and return its number. A column that is one value, broadcast, takes no room."""
        self._blocks.append([self._store(column) for column in columns])
        self.rows.append(len(columns[0]))
        return len(self.rows) - 1

    def read(self, block: int, start: int = 0, stop: int | None = None) -> list[Array]:
        stop = self.rows[block] if stop is None else stop
        return [self._load(column, start, stop) for column in self._blocks[block]]

    def _store(self, column: Array) -> Array | _Stored | _Constant:
        if column.strides == (0,) and len(column):
            return _Constant(column.item(0), column.dtype)
        self._bytes += column.nbytes
        # Copied, as a view would keep a larger array alive.
        return column.copy() if self._bytes <= MEMORY_BUDGET else self._spill(column)

    def _spill(self, column: Array) -> _Stored:
        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            stored = _Stored(self._file.tell(), column.dtype)
            self._file.write(column.data)
            self._file.flush()
        except OSError as error:
            raise OutputError(
                f"Cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from error
        return stored

    def _load(self, column: Array | _Stored | _Constant, start: int, stop: int) -> Array:
        if isinstance(column, _Constant):
            return np.full(stop - start, column.value, column.dtype)
        if not isinstance(column, _Stored):
            return column[start:stop]
        assert self._file is not None
        values = np.empty(stop - start, column.dtype)
        self._file.seek(column.offset + start * column.dtype.itemsize)
        self._file.readinto(values.data)  # type: ignore[attr-defined]
        return values
