"""The buffer that holds every sensor's window."""

from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array, grown, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import NEVER
from hearthflow.operators.rolling.window import Extent

# A sensor owns the pool's rows from `start` up to `stop`, and its window is those from `first` up to `end`.
_SEGMENT = np.dtype([(name, "i8") for name in ("start", "stop", "first", "end", "incoming", "indexed")])
_SPARE_ROWS = 4
_FULL = -1
_Pool = tuple[Array, Array, Array, Array]


class Windows(NamedTuple):
    """For each new reading, rows of the pool: its own is `last`, and its window starts at `first`.

    The window of the sensor's reading before started at `gone`, so the rows from there up to `first` have just left.
    """

    sensor: Array
    gone: Array
    first: Array
    last: Array


class History(Stateful):
    """Each sensor's latest readings, in a segment of one pool. Beside a reading is a row of `notes` for a statistic.

    A segment works like a ring buffer, except that it does not wrap: at its end the window is moved back to the
    start, or to a larger segment. That costs a constant time for each reading, and leaves every window a plain range.
    A statistic may also keep rows of `index` at the start of a segment: `indexed` of them, and one a reading at most.
    """

    def __init__(self, extent: Extent, notes: int, index: int = 0) -> None:
        self._extent = extent[:]
        self._used = 0
        self.segments = np.zeros(0, _SEGMENT)
        self.times, self.values = np.zeros(0, np.int64), np.zeros(0)
        self.notes, self.index = np.zeros((0, notes)), np.zeros((0, index))

    def add(self, time: Array, sensor: Array, values: Array, sensors: int) -> Windows:
        """Append the values. The windows stay valid until the next call.

        With no extent, it is for the caller to move a segment's `first` on.
        """
        time, sensor, values = (sealed(own.view()) for own in (time, sensor, values))  # One compiled version.
        self.segments = grown(self.segments, sensors)
        self._used = _make_room(sensor, self.segments, self._pool, self._used)
        if self._used == _FULL:
            self._move_to_new_pool()
        bounds = np.empty((3, len(values)), np.int64)
        _append(time, sensor, values, self._extent, self.segments, self.times, self.values, bounds)
        return Windows(sensor, *bounds)

    @property
    def _pool(self) -> _Pool:
        return self.times, self.values, self.notes, self.index

    def _move_to_new_pool(self) -> None:
        """Every segment gets room for what it needs now, so the pool can also shrink."""
        needed = self.segments["end"] - self.segments["first"] + self.segments["incoming"]
        micros, readings = self._extent
        # A window of so many readings is sure to fill, so it takes longer strides and moves less often.
        sure = np.minimum(4 * needed, readings) if micros == NEVER != readings else 0
        sizes = (2 * np.maximum(needed, sure) + _SPARE_ROWS) * (needed > 0)
        self._used = int(sizes.sum())
        rows = self._used * 3 // 2
        notes = np.zeros((rows, self.notes.shape[1]), self.notes.dtype)
        pool = np.zeros(rows, np.int64), np.zeros(rows), notes, np.zeros((rows, self.index.shape[1]))
        _move_all(self.segments, sizes, self._pool, pool)
        self.times, self.values, self.notes, self.index = pool


@kernel
def _move(own: np.void, start: int, size: int, old: _Pool, new: _Pool) -> None:
    first, held = own["first"], own["end"] - own["first"]
    for step in range(held):
        source, target = np.uint64(first + step), np.uint64(start + step)
        new[0][target], new[1][target] = old[0][source], old[1][source]
        for column in range(old[2].shape[1]):
            new[2][target, column] = old[2][source, column]
    for step in range(own["indexed"]):
        for column in range(old[3].shape[1]):
            new[3][start + step, column] = old[3][own["start"] + step, column]
    own["start"], own["stop"], own["first"], own["end"] = start, start + size, start, start + held


@kernel
def _move_all(segments: Array, sizes: Array, old: _Pool, new: _Pool) -> None:
    start = 0
    for code in range(len(segments)):
        _move(segments[code], start, sizes[code], old, new)
        start += sizes[code]


@kernel
def _make_room(sensor: Array, segments: Array, pool: _Pool, used: int) -> int:
    """Return the number of rows that are then handed out, or _FULL."""
    for row in range(len(sensor)):
        segments[np.uint32(sensor[row])]["incoming"] += 1
    for row in range(len(sensor)):
        own = segments[np.uint32(sensor[row])]
        if own["end"] + own["incoming"] <= own["stop"]:
            continue
        needed, start, size = own["end"] - own["first"] + own["incoming"], own["start"], own["stop"] - own["start"]
        if 3 * needed > 2 * size:  # With less room to spare, the next move would come too soon.
            start, size = used, 2 * needed + _SPARE_ROWS
            used += size
            if used > len(pool[0]):
                return _FULL
        _move(own, start, size, pool, pool)
    return used


@kernel
def _append(
    time: Array,
    sensor: Array,
    value: Array,
    extent: tuple[int, int],
    segments: Array,
    times: Array,
    values: Array,
    bounds: Array,
) -> None:
    micros, readings = extent
    for row in range(len(sensor)):
        own = segments[np.uint32(sensor[row])]
        gone, last = own["first"], own["end"]
        times[np.uint64(last)], values[np.uint64(last)] = time[row], value[row]
        first = max(gone, last + 1 - readings)
        while time[row] - times[np.uint64(first)] >= micros:
            first += 1
        own["first"], own["end"], own["incoming"] = first, last + 1, 0
        bounds[0, row], bounds[1, row], bounds[2, row] = gone, first, last
