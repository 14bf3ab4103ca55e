"""The operator `hold`."""

from datetime import timedelta

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.changes import CHANGE, REPEAT, observe
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.sensors import Sensors
from hearthflow.engine.times import BEFORE_ALL, micros
from hearthflow.operators.shared.origins import SNAPSHOT
from hearthflow.operators.shared.pending import CANCELS, IGNORED, Delaying


class Hold(Delaying):
    """Keep a sensor on for a time after it goes off.

    Going on again ends the wait. A repeat or a retained message extends nothing, and an outage shows when the
    time is up. By default it acts on motion sensors.

    - `duration`: how long the off is held back.

    >>> from hearthflow.testing import feed
    >>> feed(Hold(duration="5m"), [("23:00", "pir", "on"), ("23:01", "pir", "off")], until="23:30")
    [('23:00:00', 'pir', 1.0), ('23:06:00', 'pir', 0.0)]
    """

    duration: PositiveDuration = timedelta(minutes=5)

    def setup(self) -> None:
        super().setup()
        self._states = np.zeros(0, np.uint8)
        self._held_until = np.zeros(0, np.int64)

    def by_default(self, sensors: Sensors, code: int) -> bool:
        return sensors.kinds[code] == "motion"

    def schedule(self, batch: Batch, ctx: Context) -> tuple[Batch, Array]:
        sensors = len(ctx.home.sensors)
        self._states, self._held_until = grown(self._states, sensors), grown(self._held_until, sensors, BEFORE_ALL)
        events = batch.time, batch.sensor, batch.value, batch.origin
        return batch, _hold(events, self.chosen(ctx), micros(self.duration), self._states, self._held_until)


@kernel
def _hold(events: tuple[Array, ...], chosen: Array, duration: int, states: Array, held_until: Array) -> Array:
    time, sensor, value, origin = events
    due = np.empty(len(time), np.int64)
    for row in range(len(time)):
        code, due[row] = sensor[row], CANCELS
        if not chosen[code]:
            continue
        holding, on = held_until[code] > time[row], value[row] > 0
        if holding and on and origin[row] == SNAPSHOT:
            due[row] = IGNORED
            continue
        news = observe(states, code, value[row], origin[row])
        if on:
            held_until[code] = BEFORE_ALL
        elif holding:
            due[row] = IGNORED if news == REPEAT else held_until[code]
        elif news == CHANGE:
            due[row] = held_until[code] = time[row] + duration
    return due
