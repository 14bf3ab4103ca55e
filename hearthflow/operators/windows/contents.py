"""Attaches a window's readings to its figure, as the event's vector."""

from collections.abc import Iterable, Iterator

import numpy as np

from hearthflow.arrays import Array, grown, padded, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.batch import PIECE_CELLS, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.state import Stateful
from hearthflow.operators.rolling.history import History
from hearthflow.operators.rolling.window import WHOLE_PAST
from hearthflow.operators.shared.merging import Placed

MAX_READINGS = 10_000


class Contents(Stateful):
    """The latest readings of each window: at most `most`, and none from more than `reach` before its end.

    A `reach` of 0 stands for windows that do not overlap. A reading with a vector counts as that vector.
    """

    def __init__(self, most: int = MAX_READINGS, reach: int = 0) -> None:
        self._most, self._reach = most, reach
        self._history = History(WHOLE_PAST, notes=1)  # A reading's notes are its cells, and its value their number.
        self._history.notes = self._history.notes.astype(np.float32)
        self._sizes = np.zeros(0, np.int64)

    def attached(self, pieces: Iterable[Placed], readings: Batch, places: Array, ctx: Context) -> Iterator[Placed]:
        """The figures, each with the readings that are placed before it."""
        history, sensors, (cells, widths) = self._history, len(ctx.home.sensors), _cells_of(readings)
        rows = history.add(readings.time, readings.sensor, widths.astype(np.float64), sensors).last
        history.notes = padded(history.notes, (len(history.notes), max(history.notes.shape[1], cells.shape[1])))
        history.notes[rows, : cells.shape[1]] = cells
        self._sizes = grown(self._sizes, sensors)
        state, row = (history.segments, history.times, self._sizes), 0
        for figures, own_places in pieces:
            asked = sealed(own_places), figures.time, figures.sensor
            row, firsts, sizes = _ranges(sealed(places), readings.sensor, row, asked, self._most, self._reach, state)
            done = 0
            while done < len(figures):
                vector, width = _vectors(firsts[done:], sizes[done:], history.values, history.notes)
                own = slice(done, done + len(width))
                yield figures.take(own).replace(vector=sealed(vector), width=sealed(width)), own_places[own]
                done = own.stop
        _take_in(readings.sensor[row:], self._most, history.segments, self._sizes)


def _cells_of(readings: Batch) -> tuple[Array, Array]:
    if readings.vector is None or readings.width is None or not readings.vector.shape[1]:
        return readings.value.astype(np.float32).reshape(-1, 1), np.ones(len(readings), np.int32)
    cells, plain = readings.vector.copy(), readings.width == 0
    cells[plain, 0] = readings.value[plain]
    return cells, np.maximum(readings.width, 1)


@kernel
def _take_in(sensor: Array, most: int, segments: Array, sizes: Array) -> None:
    for key in sensor:
        segments[key]["first"] += sizes[key] == most
        sizes[key] = min(sizes[key] + 1, most)


@kernel
def _ranges(
    places: Array, sensor: Array, row: int, asked: tuple[Array, ...], most: int, reach: int, state: tuple[Array, ...]
) -> tuple[int, Array, Array]:
    """Take in readings from `row` on. Return the next row, and the first entry and the size of each window."""
    (asked_places, ends, keys), (segments, times, held) = asked, state
    firsts, sizes = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    for index, key in enumerate(keys):
        start = row
        while row < len(places) and places[row] < asked_places[index]:
            row += 1
        _take_in(sensor[start:row], most, segments, held)
        first, stop = segments[key]["first"], segments[key]["first"] + held[key]
        while reach and first < stop and times[first] < ends[index] - reach:
            first += 1
        firsts[index], sizes[index] = first, stop - first
        segments[key]["first"], held[key] = (first, stop - first) if reach else (stop, 0)
    return row, firsts, sizes


@kernel
def _vectors(firsts: Array, sizes: Array, widths: Array, cells: Array) -> tuple[Array, Array]:
    """Those of the first windows, until a piece is full. A window's readings are padded to its widest."""
    strides, count, widest = np.ones(min(len(sizes), PIECE_CELLS), np.int64), 0, 0
    while count < len(strides):
        if cells.shape[1] > 1 and sizes[count]:  # An array's own `max` would make numba import SciPy.
            strides[count] = max(widths[firsts[count] : firsts[count] + sizes[count]])
        if count and (count + 1) * max(widest, sizes[count] * strides[count]) > PIECE_CELLS:
            break
        count, widest = count + 1, max(widest, sizes[count] * strides[count])
    vector = np.zeros((count, widest), np.float32)
    for row in range(count):
        first, stride = firsts[row], strides[row]
        for step in range(sizes[row]):
            entry = np.uint64(first + step)
            if stride == 1:
                vector[row, step] = cells[entry, 0]
                continue
            for cell in range(stride):
                vector[row, step * stride + cell] = cells[entry, cell] if cell < widths[entry] else np.nan
    return vector, (sizes[:count] * strides[:count]).astype(np.int32)
