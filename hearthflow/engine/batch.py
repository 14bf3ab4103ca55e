"""Events as columns."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hearthflow.arrays import Array, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.messages import NUMBER
from hearthflow.engine.state import Stateful

# Small enough to stay in the processor's cache, large enough to hide the cost of a call.
BATCH_ROWS = 32_768
PIECE_CELLS = 1 << 20  # A piece of output holds about this many numbers of vectors.

Columns = tuple[Array, Array, Array, Array, Array]


class Origin(IntEnum):
    """Who caused an event. The higher the number, the less it says of what people do."""

    DEVICE = 0
    PERSON = 1
    AUTOMATION = 2
    HEARTHFLOW = 3
    SNAPSHOT = 4  # A retained or start-up message: the state is known, but not since when.


class Batch(Stateful):
    """Events in time order, as read-only NumPy columns. A column that could still be written to is copied.

    `time` is in microseconds. `sensor` and `message` are codes of the home's registries. `value` is NaN
    where there is no number. `vector`, if there is one, has a row for each event, of which the first `width`
    entries are that event's and the rest zero. A single number in place of a column stands for every row.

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
        width: ArrayLike | None = None,
    ) -> None:
        rows = np.size(time)
        self.time = _column(time, np.int64, rows)
        self.sensor = _column(sensor, np.int32, rows)
        self.value = _column(value, np.float64, rows)
        self.message = _column(message, np.int32, rows)
        self.origin = _column(origin, np.uint8, rows)
        self.vector = self.width = None
        if vector is not None:
            self.vector = _column(vector, np.float32, rows)
            self.width = _column(self.vector.shape[1] if width is None else width, np.int32, rows)

    def __len__(self) -> int:
        return len(self.time)

    @property
    def columns(self) -> Columns:
        """Those that every batch has."""
        return self.time, self.sensor, self.value, self.message, self.origin

    @property
    def has_vectors(self) -> bool:
        return self.width is not None and bool(self.width.any())

    def take(self, rows: slice | ArrayLike) -> "Batch":
        """The rows that a slice, a mask or some indices select."""
        if isinstance(rows, slice):
            return Batch(*(column[rows] for column in vars(self).values() if column is not None))
        rows = np.asarray(rows)
        indices = rows.nonzero()[0] if rows.dtype == bool else np.ascontiguousarray(rows, np.intp)
        vectors = () if self.vector is None or self.width is None else (self.vector, self.width)
        return Batch(*map(sealed, (*_gathered(self.columns, indices), *(own.take(indices, 0) for own in vectors))))

    def replace(self, **columns: Any) -> "Batch":
        """The same events with some columns changed."""
        if "vector" in columns:
            columns.setdefault("width", None)
        return Batch(**vars(self) | columns)

    @staticmethod
    def concat(batches: Sequence["Batch"]) -> "Batch":
        batches = [batch for batch in batches if len(batch)]
        if len(batches) <= 1:
            return batches[0] if batches else EMPTY
        plain = (sealed(np.concatenate(column)) for column in zip(*(b.columns for b in batches), strict=True))
        starts = accumulate(map(len, batches), initial=0)
        blocks = [
            (start, batch.vector, batch.width)
            for start, batch in zip(starts, batches, strict=False)
            if batch.vector is not None and batch.width is not None
        ]
        return with_vectors(Batch(*plain), blocks)


class Piece(NamedTuple):
    """Some events, and the promise that none before `clock` will follow. The `last` ends a finished log."""

    batch: Batch
    clock: int
    last: bool = False


def with_vectors(batch: Batch, blocks: Sequence[tuple[int, Array, Array | int]]) -> Batch:
    """Attach blocks of (first row, vectors, widths). Rows that no block covers have no vector."""
    if not blocks:
        return batch
    vector = np.zeros((len(batch), max(vectors.shape[1] for _, vectors, _ in blocks)), np.float32)
    width = np.zeros(len(batch), np.int32)
    for start, vectors, widths in blocks:
        rows = slice(start, start + len(vectors))
        vector[rows, : vectors.shape[1]], width[rows] = vectors, widths
    return batch.replace(vector=sealed(vector), width=width)


def in_pieces(batches: Sequence[Batch], places: Sequence[Array]) -> Iterator[Batch]:
    """The batches' events in order of their sorted `places`, and at a tie in that of the batches.

    In a batch every row is as wide as the widest vector, so among wide ones only a few rows go at a time.
    """
    widest = max(0 if batch.vector is None else batch.vector.shape[1] for batch in batches)
    order = np.concatenate(places).argsort(kind="stable")
    if len(order) * widest <= 2 * PIECE_CELLS:
        yield Batch.concat(batches).take(order)
        return
    sources, most = np.arange(len(batches)).repeat([*map(len, batches)])[order], PIECE_CELLS // widest + 1
    done = np.zeros(len(batches), np.intp)
    for start in range(0, len(order), most):
        stops = done + np.bincount(sources[start : start + most], minlength=len(batches))
        parts = [batch.take(slice(first, stop)) for batch, first, stop in zip(batches, done, stops, strict=True)]
        yield Batch.concat(parts).take(order[start : start + most].argsort().argsort())
        done = stops


@kernel
def in_order(times: Array, earliest: int, latest: int) -> bool:
    backwards = len(times) > 0 and (times[0] < earliest or times[-1] > latest)
    for row in range(1, len(times)):
        backwards |= times[row] < times[row - 1]
    return not backwards


@kernel
def looked_up(table: Array, codes: Array) -> Array:
    """As `table.take(codes)`, which would first widen and check every code."""
    found = np.empty(len(codes), table.dtype)
    for row in range(len(codes)):
        found[row] = table[codes[row]]
    return found


@kernel
def _gathered(columns: Columns, rows: Array) -> Columns:
    """One pass for all columns, which takes half as long as NumPy's five."""
    count, size = len(rows), len(columns[0])
    time, sensor, value = np.empty(count, np.int64), np.empty(count, np.int32), np.empty(count)
    message, origin = np.empty(count, np.int32), np.empty(count, np.uint8)
    for place in range(count):
        row = np.uint64(rows[place] + size * (rows[place] < 0))
        if row >= np.uint64(size):
            raise IndexError("a row is outside the batch")
        time[place], sensor[place], value[place] = columns[0][row], columns[1][row], columns[2][row]
        message[place], origin[place] = columns[3][row], columns[4][row]
    return time, sensor, value, message, origin


def _column(values: ArrayLike, dtype: type, rows: int) -> Array:
    column: Array = np.asarray(values, dtype, order="C")
    if column.ndim == 0:
        return sealed(column.repeat(rows))
    if len(column) != rows:
        raise ValueError(f"a batch with {rows} times was given a column of {len(column)} rows")
    # Branches, sinks and the scorer keep columns, so an operator's buffer must not show through.
    return sealed(column.copy()) if column.flags.writeable else column


EMPTY = Batch([], [], [])
