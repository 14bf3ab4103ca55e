"""The operator `impute`."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Literal

import numpy as np

from hearthflow.arrays import Array, grown, sealed
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import BATCH_ROWS, EMPTY, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.kinds import MEASURES
from hearthflow.engine.messages import NUMBER
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.sensors import Sensors
from hearthflow.engine.times import HOUR, micros
from hearthflow.engine.zone import offset_at
from hearthflow.operators.selection import Selective
from hearthflow.operators.shared.filling import refuse_endless_span
from hearthflow.operators.shared.merging import figures, merged
from hearthflow.operators.shared.origins import SNAPSHOT, is_fresh

# Sensors with a value stand in a ring, in the order in which they fall due. Entry 0 joins its ends, so a sensor's
# entry is its code plus one.
_ENTRY = np.dtype(
    [
        *[(name, "i8") for name in ("due", "expires", "hour", "count")],
        *[(name, "f8") for name in ("last", "sum")],
        *[(name, "i4") for name in ("before", "after")],
        *[(name, "?") for name in ("in_ring", "bridged")],
    ],
    align=True,
)


class Impute(Selective):
    """Fill a sensor's silences and unavailable readings, up to a longest gap.

    Past that gap the sensor is unavailable, from the next step until it has a reading again. What is filled in
    has the origin SNAPSHOT, and so has the return from an outage. By default it acts on measures.

    - `every`: a reading is added whenever this long has gone by without one.
    - `longest`: how long after the last real reading it goes on.
    - `how`: "last" repeats that reading; "mean" gives the mean of the readings in its hour of the clock.

    >>> from hearthflow.testing import feed
    >>> feed(Impute(every="1m", longest="2m"), [("10:00", "co2", 600), ("10:01", "co2", None)], until="11:00")
    [('10:00:00', 'co2', 600.0), ('10:01:00', 'co2', 600.0), ('10:02:00', 'co2', 600.0), ('10:03:00', 'co2', None)]
    """

    every: PositiveDuration = timedelta(minutes=5)
    longest: PositiveDuration = timedelta(hours=1)
    how: Literal["last", "mean"] = "last"

    def setup(self) -> None:
        super().setup()
        refuse_endless_span("longest", self.longest, self.every)
        self._ring = np.zeros(1, _ENTRY)

    def by_default(self, sensors: Sensors, code: int) -> bool:
        return sensors.kinds[code] in MEASURES

    def on_batch(self, batch: Batch, ctx: Context) -> Iterator[Batch]:
        return self._pieces(batch, ctx.clock, ctx)

    def on_finish(self, ctx: Context) -> Batch:
        return Batch.concat(list(self._pieces(EMPTY, ctx.clock + 1, ctx)))

    def _pieces(self, batch: Batch, clock: int, ctx: Context) -> Iterator[Batch]:
        self._ring, zone = grown(self._ring, len(ctx.home.sensors) + 1), ctx.home.zone
        settings = micros(self.every), micros(self.longest), self.how == "mean", zone.starts, zone.offsets
        while True:
            value, message, origin = batch.value.copy(), batch.message.copy(), batch.origin.copy()
            events = batch.time, batch.sensor, value, message, origin
            done, time, sensor, filled = _impute(events, self.chosen(ctx), clock, settings, self._ring)
            mended = batch.replace(value=sealed(value), message=sealed(message), origin=sealed(origin))
            added, passed = figures(time, sensor, filled, SNAPSHOT), mended.take(slice(done))
            yield merged(added, passed, (time + 1, passed.time))
            if len(added) < BATCH_ROWS:
                return
            batch = batch.take(slice(done, None))


@inlined
def _move(ring: Array, entry: np.intp, due: int, stays: bool) -> None:
    """Take an entry out of the ring and, if it `stays`, put it back at the end."""
    own = ring[entry]
    if own["in_ring"]:
        ring[own["before"]]["after"], ring[own["after"]]["before"] = own["after"], own["before"]
    own["due"], own["in_ring"] = due, stays
    if stays:
        own["before"], own["after"] = ring[0]["before"], 0
        ring[own["before"]]["after"] = ring[0]["before"] = entry


@inlined
def _stand_in(own: np.void, time: int, by_mean: bool) -> float:
    if own["count"] == 0 or time > own["expires"]:
        return np.nan
    return float(own["sum"] / own["count"] if by_mean else own["last"])


@kernel
def _impute(
    events: tuple[Array, ...], chosen: Array, clock: int, settings: tuple[int, int, bool, Array, Array], ring: Array
) -> tuple[int, Array, Array, Array]:
    """Mend `events` in place. Returns the rows done, and the readings to add, which end it if they fill a batch."""
    time, sensor, value, message, origin = events
    every, longest, by_mean, starts, offsets = settings
    out_time, out_sensor = np.empty(BATCH_ROWS, np.int64), np.empty(BATCH_ROWS, np.int32)
    out_value = np.empty(BATCH_ROWS)
    row = added = 0
    while added < BATCH_ROWS:
        entry = np.intp(ring[0]["after"])
        due = ring[entry]["due"]
        # Only once its instant is over, so that a sensor that reports exactly on time gets nothing added.
        if entry and due < (time[row] if row < len(time) else clock):
            reading = _stand_in(ring[entry], due, by_mean)
            out_time[added], out_sensor[added], out_value[added] = due, entry - 1, reading
            added += chosen[entry - 1]
            _move(ring, entry, due + every, chosen[entry - 1] and reading == reading)
            continue
        if row == len(time):
            break
        if chosen[sensor[row]]:
            own, reading = ring[sensor[row] + 1], value[row]
            if is_fresh(reading, origin[row], own["last"] if own["count"] else np.nan):
                hour = (time[row] + offset_at(starts, offsets, time[row])) // HOUR if by_mean else 0
                if hour != own["hour"]:
                    own["hour"], own["sum"], own["count"] = hour, 0.0, 0
                own["sum"], own["count"] = own["sum"] + reading, own["count"] + 1
                own["last"], own["expires"] = reading, time[row] + longest
            elif reading != reading:
                value[row] = _stand_in(own, time[row], by_mean)
            bridged = reading != reading and value[row] == value[row]
            if bridged:
                message[row] = NUMBER
            if bridged or own["bridged"]:
                origin[row] = SNAPSHOT
            own["bridged"] = bridged
            _move(ring, np.intp(sensor[row] + 1), time[row] + every, value[row] == value[row])
        row += 1
    return row, out_time[:added], out_sensor[:added], out_value[:added]
