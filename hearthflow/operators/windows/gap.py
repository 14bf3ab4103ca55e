"""The operator `gap_window`."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Literal

import numpy as np

from hearthflow.arrays import Array, grown, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.changes import CHANGE, by_machine, observe
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.sensors import IS_ACTIVITY, IS_TWO_STATE, Sensors
from hearthflow.engine.times import SECOND, micros
from hearthflow.operators.shared.merging import Placed
from hearthflow.operators.shared.origins import SNAPSHOT
from hearthflow.operators.shared.pending import Pending
from hearthflow.operators.shared.summaries import DURATION, HOWS, How, combined, figure
from hearthflow.operators.windows.window import Window

_SESSION = np.dtype([("start", "i8"), ("end", "i8"), ("count", "i8"), ("total", "f8")])


class GapWindow(Window):
    """Emit `SENSOR/gap_HOW` for each spell of activity, once nothing has changed for a while.

    Only changes are activity, and only they are in the window: no repeat, snapshot or return from an outage,
    and nothing that an automation or hearthflow did. By default it acts on lights, motion, doors, windows and
    other binary sensors.

    - `gap`: the quiet time that closes a window.
    - `how`: the figure. "duration" is the seconds from the first change to the last.

    >>> from hearthflow.testing import feed
    >>> motion = [("09:00", "pir", "off"), ("10:00", "pir", "on"), ("10:02", "pir", "off"), ("10:04", "pir", "off")]
    >>> feed(GapWindow(gap="5m", how="duration"), motion, until="11:00")
    [('10:07:00', 'pir/gap_duration', 120.0)]
    """

    SHAPE = "gap"

    gap: PositiveDuration = timedelta(minutes=5)
    how: Literal[How, "duration"] = "count"  # type: ignore[assignment]

    def setup(self) -> None:
        super().setup()
        self._states, self._readings = np.zeros(0, np.uint8), np.zeros(0)
        self._sessions = np.zeros(0, _SESSION)
        self._pending = Pending()

    def by_default(self, sensors: Sensors, code: int) -> bool:
        return bool(sensors.roles[code] & IS_ACTIVITY)

    def counted(self, batch: Batch, chosen: Array, ctx: Context) -> Array:
        sensors = ctx.home.sensors
        self._states, self._readings = grown(self._states, len(sensors)), grown(self._readings, len(sensors), np.nan)
        changes = _changes(batch.sensor, batch.value, batch.origin, sensors.roles, self._states, self._readings)
        return np.logical_and(chosen, changes, out=changes)

    def closed(self, readings: Batch, places: Array, ctx: Context) -> Iterator[Placed]:
        self._sessions, gap = grown(self._sessions, len(ctx.home.sensors)), micros(self.gap)
        so_far = _so_far(readings.time, readings.sensor, readings.value, gap, HOWS.index(self.how), self._sessions)
        if_last = Batch(readings.time, readings.sensor, sealed(so_far), origin=readings.origin)
        output = self._pending.release(if_last, readings.time + gap, ctx)
        yield output, output.time

    def close(self, ctx: Context) -> Batch:
        return self._pending.release_all(ctx)


@kernel
def _changes(sensor: Array, value: Array, origin: Array, roles: Array, states: Array, readings: Array) -> Array:
    changed = np.empty(len(sensor), np.bool_)
    for row in range(len(sensor)):
        code = sensor[row]
        switched = observe(states, code, value[row], origin[row]) == CHANGE
        moved = (abs(value[row] - readings[code]) > 0) & (origin[row] != SNAPSHOT)  # Not to or from NaN.
        changed[row] = (switched if roles[code] & IS_TWO_STATE else moved) & (not by_machine(origin[row]))
        readings[code] = value[row]
    return changed


@kernel
def _so_far(time: Array, sensor: Array, value: Array, gap: int, how: int, sessions: Array) -> Array:
    """After each change, its window's figure."""
    results = np.empty(len(time))
    for row in range(len(time)):
        own, now = sessions[sensor[row]], time[row]
        if own["count"] == 0 or now >= own["end"]:
            own["start"], own["count"], own["total"] = now, 1, value[row]
        else:
            own["count"], own["total"] = own["count"] + 1, combined(how, own["total"], value[row])
        own["end"] = now + gap
        seconds = (now - own["start"]) / SECOND
        results[row] = seconds if how == DURATION else figure(how, own["total"], own["count"], value[row])
    return results
