"""The operator `resample`."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Literal, get_args

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import BATCH_ROWS, EMPTY, Batch, Origin
from hearthflow.engine.context import Context
from hearthflow.engine.messages import NUMBER, UNAVAILABLE
from hearthflow.engine.operator import Operator
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.times import FIRST_MONDAY, NEVER, WEEK, micros
from hearthflow.engine.zone import period_of
from hearthflow.errors import LogError

How = Literal["last", "mean", "min", "max", "sum", "count"]
_LAST, _MEAN, _MIN, _MAX, _SUM, _COUNT = range(6)
_SNAPSHOT = int(Origin.SNAPSHOT)
MAX_FILLED_WINDOWS = 10_000_000

_WINDOW = np.dtype([("end", "i8"), ("members", "i8")])
_TOTALS = np.dtype(
    [
        ("last", "f8"),
        ("min", "f8"),
        ("max", "f8"),
        ("sum", "f8"),
        ("count", "i8"),
        ("listed", "?"),
        ("origin", "u1"),
        ("last_origin", "u1"),
    ],
    align=True,
)


class Resample(Operator):
    """One value for each sensor and window, stamped with the window's end.

    Windows follow the local clock. Messages without a number are left out of the figure, and a window that
    has only those is unavailable. `fill` adds the windows in which a known sensor said nothing: they hold
    its last reading, or 0 for `sum` and `count`. A figure has the least telling origin of its messages, and
    after an outage is a snapshot, so that resampling makes no turn-on of what was none.

    >>> from hearthflow.testing import feed
    >>> readings = [("10:00:10", "co2", 600), ("10:00:40", "co2", 620), ("10:02:05", "co2", 700)]
    >>> feed(Resample(every="1m", how="mean", fill=True), readings)
    [('10:01:00', 'co2', 610.0), ('10:02:00', 'co2', 620.0), ('10:03:00', 'co2', 700.0)]
    """

    every: PositiveDuration = timedelta(minutes=1)
    how: How = "last"
    fill: bool = False

    def setup(self) -> None:
        self._window = np.array([(NEVER, 0)], _WINDOW)
        self._totals = np.zeros(0, _TOTALS)
        self._members = np.zeros(0, np.int32)  # The sensors that the open window emits, by first appearance.

    def on_batch(self, batch: Batch, ctx: Context) -> Iterator[Batch]:
        if self.fill:
            self._refuse_endless_gaps(batch, ctx)
        while True:
            output, consumed = self._advance(batch, ctx.clock, ctx)
            yield output
            if consumed == len(batch) and self._window["end"][0] > ctx.clock:
                return
            batch = batch.take(slice(consumed, None))

    def on_finish(self, ctx: Context) -> Batch:
        end = int(self._window["end"][0])
        return EMPTY if end == NEVER else self._advance(EMPTY, end, ctx)[0]

    def _advance(self, batch: Batch, clock: int, ctx: Context) -> tuple[Batch, int]:
        sensors, zone = len(ctx.home.sensors), ctx.home.zone
        self._totals, self._members = grown(self._totals, sensors), grown(self._members, sensors + 1)
        room = sensors + (BATCH_ROWS if self.fill else len(batch))
        out = (
            np.empty(room, np.int64),
            np.empty(room, np.int32),
            np.empty(room),
            np.empty(room, np.int32),
            np.empty(room, np.uint8),
        )
        consumed, emitted = _resample(
            (batch.time, batch.sensor, batch.value, batch.origin),
            clock,
            (micros(self.every), zone.starts, zone.offsets, zone.name is not None),
            get_args(How).index(self.how),
            self.fill,
            self._window,
            self._totals,
            self._members,
            out,
        )
        return Batch(*(column[:emitted] for column in out)), consumed

    def _refuse_endless_gaps(self, batch: Batch, ctx: Context) -> None:
        times = np.r_[self._window["end"], batch.time, ctx.clock]
        gaps = np.diff(times)
        if gaps.max() // micros(self.every) > MAX_FILLED_WINDOWS:
            start, end = (ctx.home.zone.to_datetime(int(times[gaps.argmax() + side])) for side in (0, 1))
            raise LogError(
                f"filling the gap from {start} to {end} takes more than {MAX_FILLED_WINDOWS:,} windows, which is "
                "the limit. If one of those dates is wrong, leave it out with --from or --until"
            )


Grid = tuple[int, Array, Array, bool]


@kernel
def _window_end(time: int, grid: Grid) -> int:
    every, starts, offsets, changes_known_ahead = grid
    period = period_of(starts, time)
    local = time + offsets[period] - (FIRST_MONDAY if every % WEEK == 0 else 0)
    end = time + every - local % every
    if changes_known_ahead and period + 1 < len(starts) and starts[period + 1] <= end:
        shift = offsets[period + 1] - offsets[period]
        if shift % every:  # A day with a clock change has 23 or 25 hours.
            end = max(end - shift, starts[period + 1])
    return int(end)


@inlined
def _figure(own: np.void, how: int) -> float:
    count = own["count"]
    if how == _COUNT:
        return float(count)
    if count == 0:
        return 0.0 if how == _SUM and not np.isnan(own["last"]) else float(own["last"])
    if how == _MEAN:
        return float(own["sum"] / count)
    return float(
        own["min"] if how == _MIN else own["max"] if how == _MAX else own["sum"] if how == _SUM else own["last"]
    )


@kernel
def _resample(
    events: tuple[Array, Array, Array, Array],
    clock: int,
    grid: Grid,
    how: int,
    fill: bool,
    window: Array,
    totals: Array,
    members: Array,
    out: tuple[Array, Array, Array, Array, Array],
) -> tuple[int, int]:
    """Work until the events or the room in `out` are used up; return the rows consumed and emitted."""
    time, sensor, value, origin = events
    out_time, out_sensor, out_value, out_message, out_origin = out
    end, listed = window[0]["end"], window[0]["members"]
    row = emitted = 0
    while True:
        if end <= (time[row] if row < len(time) else clock):
            if emitted + listed > len(out_time):
                break
            for member in range(listed):
                own = totals[members[member]]
                figure = _figure(own, how)
                out_time[emitted], out_sensor[emitted], out_value[emitted] = end, members[member], figure
                out_message[emitted] = UNAVAILABLE if np.isnan(figure) else NUMBER
                # A last reading that this figure does not show may make the next one change.
                out_origin[emitted], own["origin"] = own["origin"], own["last_origin"] * (figure != own["last"])
                own["count"], own["sum"], own["listed"] = 0, 0.0, fill
                emitted += 1
            end, listed = (_window_end(end, grid), listed) if fill else (NEVER, 0)
            continue
        if row == len(time):
            break
        if end == NEVER:
            end = _window_end(time[row], grid)
        own, reading = totals[sensor[row]], value[row]
        members[listed] = sensor[row]
        listed += not own["listed"]
        own["listed"], own["last"] = True, reading
        own["last_origin"] = origin[row] if reading == reading else _SNAPSHOT
        own["origin"] = max(own["origin"], own["last_origin"])
        if reading == reading:
            first = own["count"] == 0
            own["min"] = reading if first else min(own["min"], reading)
            own["max"] = reading if first else max(own["max"], reading)
            own["sum"] += reading
            own["count"] += 1
        row += 1
    window[0]["end"], window[0]["members"] = end, listed
    return row, emitted
