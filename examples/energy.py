"""A custom operator with a compiled loop: hearthflow replay LOG --pipeline examples/energy.py:Energy --out -"""

from datetime import timedelta

import numba
import numpy as np

import hearthflow as hf
from hearthflow.operators import Selective
from hearthflow.operators.selection import Derived

HOUR = 3_600_000_000  # Times are in microseconds.
WATTS, SINCE, TOTAL = range(3)


class Energy(Selective):
    """Replace each power reading, in watts, by `SENSOR/energy`: the kilowatt-hours so far.

    - `longest`: a reading is taken to hold for this long at most. Nothing is added during an outage.
    """

    longest: timedelta = timedelta(hours=1)

    def setup(self) -> None:
        super().setup()
        self.meters = np.zeros((0, 3))  # A row for each sensor's code.
        self.outputs = Derived()

    def by_default(self, sensors, code: int) -> bool:
        return sensors.kinds[code] == "power" and sensors.units[code] in (None, "W")

    def on_batch(self, batch: hf.Batch, ctx: hf.Context) -> hf.Batch:
        sensors = ctx.home.sensors
        if len(self.meters) < len(sensors):
            self.meters = np.pad(self.meters, [(0, len(sensors)), (0, 0)])

        def register(code: int) -> int:
            return ctx.claim(f"{sensors.names[code]}/energy", "feature", sensors.rooms[code], "kWh")

        rows = self.chosen(ctx)[batch.sensor].nonzero()[0]
        power = batch.take(rows)
        sensor, value, message = batch.sensor.copy(), batch.value.copy(), batch.message.copy()
        sensor[rows] = self.outputs.codes(power, ctx, register)
        value[rows] = add_up(power.time, power.sensor, power.value, self.longest / timedelta(hours=1), self.meters)
        message[rows] = 0  # The code of a plain number.
        return batch.replace(sensor=sensor, value=value, message=message)


@numba.njit
def add_up(time, sensor, watts, longest_hours, meters):
    totals = np.empty(len(time))
    for row in range(len(time)):
        meter = meters[sensor[row]]
        if not np.isnan(meter[WATTS]):
            meter[TOTAL] += meter[WATTS] / 1000 * min((time[row] - meter[SINCE]) / HOUR, longest_hours)
        meter[WATTS], meter[SINCE], totals[row] = watts[row], time[row], meter[TOTAL]
    return totals
