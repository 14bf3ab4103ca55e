"""Events as columns."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hearthflow.compiled import Array
from hearthflow.engine.messages import NUMBER
from hearthflow.engine.state import Stateful

# Small enough to stay in the processor's cache, large enough to hide the cost of a call.
BATCH_ROWS = 32_768


class Origin(IntEnum):
    """Who caused an event."""

    DEVICE = 0
    PERSON = 1
    AUTOMATION = 2
    HEARTHFLOW = 3
    SNAPSHOT = 4  # A retained or start-up message: the state is known, but not since when.


class Batch(Stateful):
    """Events in time order, as read-only NumPy columns.

    `time` is in microseconds. `sensor` and `message` are codes of the home's registries. `value` is NaN
    where there is no number. `vector`, if there is one, has a row for each event. A single number in place
    of a column stands for every row.

    >>> batch = Batch(time=[1, 2, 3], sensor=0, value=[20.5, 21.0, 19.0])
    >>> batch.take(batch.value > 20).time
    array([1, 2])
    """

    def __init__(
        self,
        time: ArrayLike,
        sensor: ArrayLike,
        value: ArrayLike,
        message: ArrayLike = NUMBER,
        origin: ArrayLike = Origin.DEVICE,
        vector: Array | None = None,
    ) -> None:
        rows = np.size(time)
        self.time = _column(time, np.int64, rows)
        self.sensor = _column(sensor, np.int32, rows)
        self.value = _column(value, np.float64, rows)
        self.message = _column(message, np.int32, rows)
        self.origin = _column(origin, np.uint8, rows)
        self.vector = None if vector is None else _column(vector, np.float32, rows)

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: slice | Array, vector: Array | None = None) -> "Batch":
        """The rows that a slice, a mask or an array of indices selects, with new vectors if given."""
        if not isinstance(rows, slice) and rows.dtype == bool:
            rows = rows.nonzero()[0]  # Found once, not once a column.
        if vector is None and self.vector is not None:
            vector = self.vector[rows]
        return Batch(
            self.time[rows], self.sensor[rows], self.value[rows], self.message[rows], self.origin[rows], vector
        )

    def replace(self, **columns: Any) -> "Batch":
        """The same events with some columns changed."""
        return Batch(**vars(self) | columns)

    @staticmethod
    def concat(batches: Sequence["Batch"]) -> "Batch":
        batches = [batch for batch in batches if len(batch)]
        if len(batches) <= 1:
            return batches[0] if batches else EMPTY
        names = ("time", "sensor", "value", "message", "origin")
        columns = {name: np.concatenate([getattr(batch, name) for batch in batches]) for name in names}
        return Batch(**columns, vector=stack_vectors([(len(batch), batch.vector) for batch in batches]))


def stack_vectors(blocks: Sequence[tuple[int, Array | None]]) -> Array | None:
    """Stack blocks of (rows, vectors). Vectors widen as sensors appear, so shorter ones end in zeros."""
    widths = [vectors.shape[-1] for _, vectors in blocks if vectors is not None]
    if not widths:
        return None
    stacked = np.zeros((sum(rows for rows, _ in blocks), max(widths)), np.float32)
    start = 0
    for rows, vectors in blocks:
        if vectors is not None:
            stacked[start : start + rows, : vectors.shape[-1]] = vectors
        start += rows
    return stacked


def _column(values: ArrayLike, dtype: type, rows: int) -> Array:
    column: Array = np.asarray(values, dtype, order="C")
    if column.ndim == 0:
        column = column.repeat(rows)
    elif len(column) != rows:
        raise ValueError(f"a batch with {rows} times was given a column of {len(column)} rows")
    elif column.flags.writeable:
        column = column.view()
    # Branches and the scorer share columns, so no operator may write to them.
    column.setflags(write=False)
    return column


EMPTY = Batch([], [], [])
