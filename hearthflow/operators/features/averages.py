"""The operators `moving_average` and `exponential_average`."""

from datetime import timedelta

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.times import micros
from hearthflow.operators.rolling.moments import Moments
from hearthflow.operators.rolling.window import Rolling
from hearthflow.operators.shared.transform import Readings, Transform

_AVERAGE = np.dtype([("time", "i8"), ("weight", "f8"), ("value", "f8")])


class MovingAverage(Rolling):
    """Replace each reading by the mean of the latest ones, itself included.

    `window` is a duration, by default 10m, or `readings` a count. `suffix` emits beside the source.

    >>> from hearthflow.testing import feed
    >>> feed(MovingAverage(readings=2), [("10:00", "co2", 400), ("10:01", "co2", 500), ("10:02", "co2", 700)])
    [('10:00:00', 'co2', 400.0), ('10:01:00', 'co2', 450.0), ('10:02:00', 'co2', 600.0)]
    """

    def setup(self) -> None:
        super().setup()
        self._moments = Moments(self.extent)

    def figures(self, readings: Readings, ctx: Context) -> Array:
        return self._moments.mean(readings)


class ExponentialAverage(Transform):
    """Replace each reading by a mean of all so far, in which older ones count for less.

    A reading's weight halves with each `half_life`. `suffix` emits beside the source.

    >>> from hearthflow.testing import feed
    >>> feed(ExponentialAverage(half_life="1m"), [("10:00", "co2", 400), ("10:01", "co2", 700)])
    [('10:00:00', 'co2', 400.0), ('10:01:00', 'co2', 600.0)]
    """

    half_life: PositiveDuration = timedelta(minutes=5)

    def setup(self) -> None:
        super().setup()
        self._averages = np.zeros(0, _AVERAGE)

    def figures(self, readings: Readings, ctx: Context) -> Array:
        self._averages = grown(self._averages, readings.sensors)
        return _averaged(readings.time, readings.sensor, readings.value, micros(self.half_life), self._averages)


@kernel
def _averaged(time: Array, sensor: Array, value: Array, half_life: int, averages: Array) -> Array:
    figures = np.empty(len(time))
    for row in range(len(time)):
        own = averages[sensor[row]]
        past = own["weight"] * np.exp2((own["time"] - time[row]) / half_life) if own["weight"] else 0.0
        figures[row] = value[row] + (own["value"] - value[row]) * (past / (past + 1))
        if np.isfinite(figures[row]):  # An overflow would never decay.
            own["time"], own["weight"], own["value"] = time[row], past + 1, figures[row]
    return figures
