"""A figure for each sensor and step of the clock: the work of `resample` and `tumbling_window`."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import BATCH_ROWS, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import BEFORE_ALL, NEVER, micros
from hearthflow.operators.shared.filling import refuse_endless_gaps
from hearthflow.operators.shared.grid import Grid, ended_steps, grid_of, open_step, step_end, step_start
from hearthflow.operators.shared.merging import figures
from hearthflow.operators.shared.origins import least_telling
from hearthflow.operators.shared.summaries import HOWS, TIME_MEAN, combined, figure

_START, _END, _LISTED = range(3)
_TOTALS = np.dtype(
    [
        *[(name, "f8") for name in ("last", "total")],
        *[(name, "i8") for name in ("count", "counted_until")],
        *[(name, "?") for name in ("listed", "has_value")],
        *[(name, "u1") for name in ("origin", "last_origin")],
    ],
    align=True,
)


class Steps(Stateful):
    """The open step, and each sensor's totals in it. With `fill`, a sensor stays in every later step."""

    def __init__(self, every: timedelta, how: str, fill: bool) -> None:
        self._every, self._how, self._fill = every, HOWS.index(how), fill
        self._step = np.array([BEFORE_ALL, NEVER, 0])
        self._totals = np.zeros(0, _TOTALS)
        self._members = np.zeros(0, np.int32)  # The sensors that the open step emits, by first appearance.

    def closed(self, batch: Batch, ctx: Context) -> Iterator[Batch]:
        """Take in some readings, and give the figures of the steps that end by the clock."""
        if self._fill:
            refuse_endless_gaps(int(self._step[_END]), batch.time, micros(self._every), ctx)
        return ended_steps(self._advance, batch, ctx)

    def close(self, ctx: Context) -> Batch:
        """The figures of the open step."""
        return open_step(self._advance, self._step[_END], ctx)

    def keep_only(self, wanted: Array) -> None:
        """Forget the sensors that a mask does not mark."""
        members = self._members[: self._step[_LISTED]]
        stays = wanted.take(members)
        if not stays.all():
            self._totals[members[~stays]] = 0
            self._step[_LISTED] = count = stays.sum()
            members[:count] = members[stays]

    def _advance(self, batch: Batch, clock: int, ctx: Context) -> tuple[Batch, int, int]:
        sensors = len(ctx.home.sensors)
        self._totals, self._members = grown(self._totals, sensors), grown(self._members, sensors + 1)
        consumed, columns = _advance(
            (batch.time, batch.sensor, batch.value, batch.origin),
            clock,
            grid_of(self._every, ctx),
            self._how,
            self._fill,
            self._step,
            self._totals,
            self._members,
            sensors + (BATCH_ROWS if self._fill else len(batch)),
        )
        return figures(*columns), consumed, self._step[_END]


@inlined
def _weigh(own: np.void, start: int, now: int) -> None:
    """For the time-weighted mean, the last reading counts once for each microsecond that it held in this step."""
    if own["has_value"]:
        held = now - max(start, own["counted_until"])
        own["total"] += own["last"] * held
        own["count"] += held
    own["counted_until"] = now


@kernel
def _advance(
    events: tuple[Array, ...],
    clock: int,
    grid: Grid,
    how: int,
    fill: bool,
    step: Array,
    totals: Array,
    members: Array,
    room: int,
) -> tuple[int, tuple[Array, Array, Array, Array]]:
    """Work until the events or the room for figures are used up; return the rows consumed, and the figures."""
    time, sensor, value, origin = events
    out_time, out_sensor = np.empty(room, np.int64), np.empty(room, np.int32)
    out_value, out_origin = np.empty(room), np.empty(room, np.uint8)
    start, end, listed = step[_START], step[_END], step[_LISTED]
    row = emitted = 0
    while True:
        if end <= (time[row] if row < len(time) else clock):
            if emitted + listed > room:
                break
            for member in range(listed):
                own = totals[members[member]]
                if how == TIME_MEAN and own["counted_until"] > start:  # Or the last reading held throughout.
                    _weigh(own, start, end)
                result = figure(how, own["total"], own["count"], own["last"])
                out_time[emitted], out_sensor[emitted], out_value[emitted] = end, members[member], result
                # A last reading that this figure does not show may make the next one change.
                out_origin[emitted], own["origin"] = own["origin"], own["last_origin"] * (result != own["last"])
                own["count"], own["total"], own["listed"] = 0, 0.0, fill
                emitted += 1
            start, end, listed = (end, step_end(end, grid), listed) if fill and listed else (end, NEVER, 0)
            continue
        if row == len(time):
            break
        if end == NEVER:
            end = step_end(time[row], grid)
            if how == TIME_MEAN:
                start = max(start, step_start(time[row], grid))
        own, reading = totals[sensor[row]], value[row]
        members[listed] = sensor[row]
        listed += not own["listed"]
        if how == TIME_MEAN:
            _weigh(own, start, time[row])
            own["has_value"] = reading == reading
        elif reading == reading:
            own["total"] = reading if own["count"] == 0 else combined(how, own["total"], reading)
            own["count"] += 1
        own["listed"], own["last"], own["last_origin"] = True, reading, least_telling(0, reading, origin[row])
        own["origin"] = max(own["origin"], own["last_origin"])
        row += 1
    step[_START], step[_END], step[_LISTED] = start, end, listed
    return row, (out_time[:emitted], out_sensor[:emitted], out_value[:emitted], out_origin[:emitted])
