"""The operator `throttle`."""

from datetime import timedelta

import numpy as np

from hearthflow.arrays import Array, grown, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.times import BEFORE_ALL, micros
from hearthflow.operators.shared.origins import least_telling
from hearthflow.operators.shared.pending import CANCELS, Delaying


class Throttle(Delaying):
    """Pass on at most one message of each sensor in a period, and never lose its final state.

    A message after a pause passes at once. Of those that follow too soon, the latest goes out when the period
    ends, with the least telling origin of those that it stands for.

    - `every`: the shortest time between two of a sensor's messages.

    >>> from hearthflow.testing import feed
    >>> feed(Throttle(every="1m"), [("10:00:00", "power", 5), ("10:00:10", "power", 90), ("10:00:20", "power", 60)])
    [('10:00:00', 'power', 5.0), ('10:01:00', 'power', 60.0)]
    """

    every: PositiveDuration = timedelta(minutes=1)

    def setup(self) -> None:
        super().setup()
        self._latest_output = np.zeros(0, np.int64)  # It lies ahead while a message waits.
        self._origins = np.zeros(0, np.uint8)

    def schedule(self, batch: Batch, ctx: Context) -> tuple[Batch, Array]:
        sensors = len(ctx.home.sensors)
        self._latest_output = grown(self._latest_output, sensors, BEFORE_ALL)
        self._origins = grown(self._origins, sensors)
        events = batch.time, batch.sensor, batch.value, batch.origin
        due, origin = _throttle(events, self.chosen(ctx), micros(self.every), self._latest_output, self._origins)
        return batch.replace(origin=sealed(origin)), due


@kernel
def _throttle(
    events: tuple[Array, ...], chosen: Array, every: int, latest_output: Array, origins: Array
) -> tuple[Array, Array]:
    time, sensor, value, origin = events
    due, marked = np.empty(len(time), np.int64), origin.copy()
    for row in range(len(time)):
        code = sensor[row]
        if not chosen[code] or time[row] >= latest_output[code] + every:
            due[row], latest_output[code] = CANCELS, time[row]
            continue
        if latest_output[code] <= time[row]:
            latest_output[code], origins[code] = latest_output[code] + every, 0
        due[row] = latest_output[code]
        marked[row] = origins[code] = least_telling(origins[code], value[row], origin[row])
    return due, marked
