"""The operator `sliding_window`."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.batch import BATCH_ROWS, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.times import NEVER, micros
from hearthflow.errors import SettingError
from hearthflow.operators.cleaning.filling import refuse_endless_span
from hearthflow.operators.cleaning.merging import Placed, figures
from hearthflow.operators.windows.contents import Contents
from hearthflow.operators.windows.figures import HOWS
from hearthflow.operators.windows.grid import Grid, ended_steps, grid_of, open_step, step_end
from hearthflow.operators.windows.queues import Pool, Queues, expire, push, queue_figure
from hearthflow.operators.windows.window import Window

_END, _LISTED = range(2)


class SlidingWindow(Window):
    """Emit `SENSOR/sliding_HOW` at each step of the local clock, over the time just before it.

    Once a window has run empty it is emitted one more time, as 0 for "sum" and "count" and else as unavailable,
    so that no old figure lingers. The end of a log closes the step that is open.

    - `length`: how far back a window reaches.
    - `every`: the step, which is no longer than `length`.

    >>> from hearthflow.testing import feed
    >>> window = SlidingWindow(length="2m", every="1m", how="max", name="peak")
    >>> feed(window, [("10:00:30", "co2", 700), ("10:01:30", "co2", 600)], until="10:03")[:3]
    [('10:01:00', 'co2/peak', 700.0), ('10:02:00', 'co2/peak', 700.0), ('10:03:00', 'co2/peak', 600.0)]
    """

    SHAPE = "sliding"

    length: PositiveDuration = timedelta(minutes=10)
    every: PositiveDuration = timedelta(minutes=1)

    def setup(self) -> None:
        super().setup()
        if self.length < self.every:
            raise SettingError(f"every ({self.every}) must be no longer than length ({self.length}).")
        refuse_endless_span("length", self.length, self.every)
        self._contents = Contents(reach=micros(self.length))
        self._queues = Queues()
        self._step = np.array([NEVER, 0])
        self._members = np.zeros(0, np.int32)  # The windows that hold something, in the order in which they began.
        self._origins = np.zeros(0, np.uint8)

    def closed(self, readings: Batch, places: Array, ctx: Context) -> Iterator[Placed]:
        return ((piece, piece.time) for piece in ended_steps(self._advance, readings, ctx))

    def close(self, ctx: Context) -> Batch:
        return open_step(self._advance, self._step[_END], ctx)

    def _advance(self, readings: Batch, clock: int, ctx: Context) -> tuple[Batch, int, int]:
        sensors = len(ctx.home.sensors)
        self._members, self._origins = grown(self._members, sensors), grown(self._origins, sensors)
        consumed, columns = _slide(
            (readings.time, readings.sensor, readings.value, readings.origin),
            clock,
            grid_of(self.every, ctx),
            micros(self.length),
            HOWS.index(self.how),
            (self._step, self._members, self._origins),
            self._queues.with_room(sensors, len(readings)),
        )
        return figures(*columns), consumed, self._step[_END]


@kernel
def _slide(
    events: tuple[Array, ...], clock: int, grid: Grid, length: int, how: int, state: tuple[Array, ...], pool: Pool
) -> tuple[int, tuple[Array, Array, Array, Array]]:
    """Work until the events are used up or a batch is full; return the rows consumed, and the figures."""
    time, sensor, value, origin = events
    step, members, origins = state
    queues, room = pool[1], BATCH_ROWS + len(members)
    ends, keys = np.empty(room, np.int64), np.empty(room, np.int32)
    results, result_origins = np.empty(room), np.empty(room, np.uint8)
    row = count = 0
    while count < BATCH_ROWS:
        if step[_END] <= (time[row] if row < len(time) else clock):
            end, staying = step[_END], 0
            for key in members[: step[_LISTED]]:
                expire(pool, key, end - length, how)
                ends[count], keys[count], result_origins[count] = end, key, origins[key]
                results[count], members[staying] = queue_figure(pool, key, how), key
                staying += queues[key]["size"] > 0
                count += 1
            step[_END], step[_LISTED] = step_end(end, grid) if staying else NEVER, staying
        elif row < len(time):
            key = sensor[row]
            if step[_END] == NEVER:
                step[_END] = step_end(time[row], grid)
            if queues[key]["size"] == 0:
                members[step[_LISTED]] = key
                step[_LISTED] += 1
            push(pool, key, time[row], value[row], how)
            origins[key] = origin[row]
            row += 1
        else:
            break
    return row, (ends[:count], keys[:count], results[:count], result_origins[:count])
