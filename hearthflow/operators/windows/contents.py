"""Attaches a window's readings to its figure, as the event's vector."""

from collections.abc import Iterable, Iterator

import numpy as np

from hearthflow.arrays import Array, padded, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.engine.state import Stateful
from hearthflow.operators.cleaning.merging import Placed
from hearthflow.operators.windows.figures import LAST
from hearthflow.operators.windows.queues import Pool, Queues, expire, pop, push

MAX_READINGS = 10_000
PIECE_CELLS = 1 << 20  # A piece of output holds about this many numbers of vectors.


class Contents(Stateful):
    """The latest readings of each window: at most `most`, and none from more than `reach` before its end.

    A `reach` of 0 stands for windows that do not overlap. A reading with a vector counts as that vector.
    """

    def __init__(self, most: int = MAX_READINGS, reach: int = 0) -> None:
        self._most, self._reach = most, reach
        self._queues = Queues()
        self._cells = np.zeros((0, 1), np.float32)  # By node.

    def attached(self, pieces: Iterable[Placed], readings: Batch, places: Array, ctx: Context) -> Iterator[Placed]:
        """The figures, each with the readings that are placed before it."""
        pool = self._queues.with_room(len(ctx.home.sensors), len(readings), self._most)
        cells, widths = _cells_of(readings)
        self._cells = padded(self._cells, (len(pool[0]), max(self._cells.shape[1], cells.shape[1])))
        given, row = (places, readings.time, readings.sensor, cells, widths), 0
        for figures, own_places in pieces:
            done = 0
            while done < len(figures):
                asked = own_places[done:], figures.time[done:], figures.sensor[done:]
                row, vector, width = self._gather(given, row, asked, pool)
                rows = slice(done, done + len(width))
                yield figures.take(rows).replace(vector=sealed(vector), width=width), own_places[rows]
                done = rows.stop
        self._gather(given, row, (places[:0], readings.time[:0], readings.sensor[:0]), pool)

    def _gather(
        self, given: tuple[Array, ...], row: int, asked: tuple[Array, ...], pool: Pool
    ) -> tuple[int, Array, Array]:
        given, asked = tuple(map(sealed, given)), tuple(map(sealed, asked))  # One compiled version serves all.
        row, flat, width = _gather(given, row, asked, self._most, self._reach, pool, self._cells)
        return row, _as_rows(flat, width, int(width.max(initial=0))), width


def _cells_of(readings: Batch) -> tuple[Array, Array]:
    if readings.vector is None or readings.width is None or not readings.vector.shape[1]:
        return readings.value.astype(np.float32).reshape(-1, 1), np.ones(len(readings), np.int32)
    cells, plain = readings.vector.copy(), readings.width == 0
    cells[plain, 0] = readings.value[plain]
    return cells, np.maximum(readings.width, 1)


@kernel
def _gather(
    given: tuple[Array, ...], row: int, asked: tuple[Array, ...], most: int, reach: int, pool: Pool, stored: Array
) -> tuple[int, Array, Array]:
    """Take in readings from `row` on, and write out the windows `asked` for, end to end, until a piece is full.

    If none is asked for, it takes in all. The value of a node is the number of its cells.
    """
    places, time, sensor, cells, widths = given
    asked_places, ends, keys = asked
    nodes, queues, _ = pool
    flat = np.empty((PIECE_CELLS + most * stored.shape[1]) * (len(keys) > 0), np.float32)
    width = np.empty(len(keys), np.int32)
    done = filled = widest = 0
    while True:
        while row < len(time) and (len(keys) == 0 or places[row] < asked_places[done]):
            if queues[sensor[row]]["size"] == most:
                pop(pool, sensor[row], LAST)
            node = push(pool, sensor[row], time[row], float(widths[row]), LAST)
            for cell in range(widths[row]):
                stored[node, cell] = cells[row, cell]
            row += 1
        if len(keys) == 0:
            break
        key = keys[done]
        if reach:
            expire(pool, key, ends[done] - reach, LAST)
        size, node, stride = queues[key]["size"], queues[key]["oldest"], 1
        if stored.shape[1] > 1:
            for _ in range(size):
                stride, node = max(stride, int(nodes[node]["value"])), nodes[node]["newer"]
        widest = max(widest, size * stride)
        if done and (done + 1) * widest > PIECE_CELLS:
            break
        node = queues[key]["oldest"]
        for _ in range(size):
            for cell in range(stride):
                flat[filled + cell] = stored[node, cell] if cell < nodes[node]["value"] else np.nan
            filled, node = filled + stride, nodes[node]["newer"]
        if not reach:
            expire(pool, key, ends[done], LAST)
        width[done], done = size * stride, done + 1
        if done == len(keys):
            break
    return row, flat, width[:done]


@kernel
def _as_rows(flat: Array, width: Array, widest: int) -> Array:
    vector, start = np.zeros((len(width), widest), np.float32), 0
    for row in range(len(width)):
        source, target = flat[start:], vector[row]
        for cell in range(width[row]):
            target[cell] = source[cell]
        start += width[row]
    return vector
