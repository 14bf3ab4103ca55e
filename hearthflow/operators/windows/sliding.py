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
from hearthflow.operators.rolling.history import Windows
from hearthflow.operators.rolling.totals import Totals
from hearthflow.operators.rolling.window import WHOLE_PAST, Span
from hearthflow.operators.shared.filling import refuse_endless_span
from hearthflow.operators.shared.grid import Grid, ended_steps, grid_of, open_step, step_end
from hearthflow.operators.shared.merging import Placed, figures
from hearthflow.operators.windows.contents import Contents
from hearthflow.operators.windows.window import Window

_END, _LISTED = range(2)


class SlidingWindow(Window):
    """Emit `SENSOR/sliding_HOW` at each step of the local clock, over the time just before it.

    Once a window has run empty it is emitted one more time, as 0 for "sum" and "count" and else as unavailable,
    so that no old figure lingers. The end of a log closes the step that is open.

    - `window`: how far back a window reaches.
    - `every`: the step, which is no longer than `window`.

    >>> from hearthflow.testing import feed
    >>> peak = SlidingWindow(window="2m", every="1m", how="max", suffix="peak")
    >>> feed(peak, [("10:00:30", "co2", 700), ("10:01:30", "co2", 600)], until="10:03")[:3]
    [('10:01:00', 'co2/peak', 700.0), ('10:02:00', 'co2/peak', 700.0), ('10:03:00', 'co2/peak', 600.0)]
    """

    SHAPE = "sliding"

    window: Span = timedelta(minutes=10)
    every: PositiveDuration = timedelta(minutes=1)

    def setup(self) -> None:
        super().setup()
        if self.window < self.every:
            raise SettingError(f"every ({self.every}) must be no longer than window ({self.window}).")
        refuse_endless_span("window", self.window, self.every)
        self._contents = Contents(reach=micros(self.window))
        self._totals = Totals(self.how, WHOLE_PAST)
        self._step = np.array([NEVER, 0])
        self._members = np.zeros(0, np.int32)  # The windows that hold something, in the order in which they began.
        self._sizes, self._origins = np.zeros(0, np.int64), np.zeros(0, np.uint8)

    def closed(self, readings: Batch, places: Array, ctx: Context) -> Iterator[Placed]:
        sensors = len(ctx.home.sensors)
        self._members, self._sizes, self._origins = (
            grown(own, sensors + 1) for own in (self._members, self._sizes, self._origins)
        )
        self._totals.history.add(readings.time, readings.sensor, readings.value, sensors)
        return ((piece, piece.time) for piece in ended_steps(self._advance, readings, ctx))

    def close(self, ctx: Context) -> Batch:
        return open_step(self._advance, self._step[_END], ctx)

    def _advance(self, readings: Batch, clock: int, ctx: Context) -> tuple[Batch, int, int]:
        history, grid = self._totals.history, grid_of(self.every, ctx)
        state = self._step, self._members, self._sizes, self._origins, history.segments, history.times
        events = readings.time, readings.sensor, readings.origin
        consumed, windows, ends, origins = _slide(events, clock, grid, micros(self.window), state)
        return figures(ends, windows.sensor, self._totals.of(windows), origins), consumed, self._step[_END]


@kernel
def _slide(
    events: tuple[Array, ...], clock: int, grid: Grid, length: int, state: tuple[Array, ...]
) -> tuple[int, Windows, Array, Array]:
    """Work until the events are used up or a batch is full. Return the rows consumed, and the windows that ended.

    The events are in the history already, so a window takes one in by growing.
    """
    time, sensor, origin = events
    step, members, sizes, origins, segments, times = state
    room = BATCH_ROWS + len(members)
    keys, result_origins = np.empty(room, np.int32), np.empty(room, np.uint8)
    ends, gone = np.empty(room, np.int64), np.empty(room, np.int64)
    firsts, lasts = np.empty(room, np.int64), np.empty(room, np.int64)
    end, listed = step[_END], step[_LISTED]
    row = count = 0
    while count < BATCH_ROWS:
        if end <= (time[row] if row < len(time) else clock):
            staying = 0
            for member in range(listed):
                key = np.uint32(members[member])
                gone[count] = first = segments[key]["first"]
                stop = first + sizes[key]
                while first < stop and times[np.uint64(first)] < end - length:
                    first += 1
                segments[key]["first"], sizes[key], members[staying] = first, stop - first, key
                keys[count], ends[count], result_origins[count] = key, end, origins[key]
                firsts[count], lasts[count] = first, stop - 1
                staying += first < stop
                count += 1
            end, listed = step_end(end, grid) if staying else NEVER, staying
        elif row < len(time):
            members[listed] = key = np.uint32(sensor[row])
            if end == NEVER:
                end = step_end(time[row], grid)
            listed += sizes[key] == 0
            sizes[key], origins[key] = sizes[key] + 1, origin[row]
            row += 1
        else:
            break
    step[_END], step[_LISTED] = end, listed
    return row, Windows(keys[:count], gone[:count], firsts[:count], lasts[:count]), ends[:count], result_origins[:count]
