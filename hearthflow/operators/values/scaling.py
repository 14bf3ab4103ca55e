"""The operators `z_score` and `min_max`."""

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.context import Context
from hearthflow.operators.rolling.moments import Moments
from hearthflow.operators.rolling.totals import Totals
from hearthflow.operators.rolling.window import WHOLE_PAST, Rolling
from hearthflow.operators.shared.transform import Readings

_TOTALS = np.dtype([("count", "i8"), ("base", "f8"), ("mean", "f8"), ("squares", "f8")])


class ZScore(Rolling):
    """Emit `SENSOR/z_score`: how many standard deviations a reading is above the mean so far.

    `window` or `readings` limit the past, which is otherwise all of it. The reading itself is included.
    A first reading has no score, and one of a sensor that has not varied has 0.

    >>> from hearthflow.testing import feed
    >>> feed(ZScore(), [("10:00", "co2", 400), ("10:01", "co2", 500), ("10:02", "co2", 600)])[-1]
    ('10:02:00', 'co2/z_score', 1.0)
    """

    SUFFIX = "z_score"
    DEFAULT_EXTENT = WHOLE_PAST

    def setup(self) -> None:
        super().setup()
        self.require_readings(2, "for a standard deviation")
        self._moments = None if self.extent == WHOLE_PAST else Moments(self.extent)
        self._totals = np.zeros(0, _TOTALS)

    def figures(self, readings: Readings, ctx: Context) -> Array:
        if self._moments is None:
            self._totals = grown(self._totals, readings.sensors)
            deviation, variance = _welford(readings.sensor, readings.value, self._totals)
        else:
            deviation, variance = self._moments.deviation_and_variance(readings)
        return _ratio(deviation, np.sqrt(variance))


class MinMax(Rolling):
    """Emit `SENSOR/min_max`: where a reading lies between the lowest so far, 0, and the highest, 1.

    `window` or `readings` limit the past, which is otherwise all of it. A sensor that has not varied has 0.

    >>> from hearthflow.testing import feed
    >>> feed(MinMax(), [("10:00", "co2", 400), ("10:01", "co2", 800), ("10:02", "co2", 500)])[-1]
    ('10:02:00', 'co2/min_max', 0.25)
    """

    SUFFIX = "min_max"
    DEFAULT_EXTENT = WHOLE_PAST

    def setup(self) -> None:
        super().setup()
        self._windows = [Totals(how, self.extent) for how in ("min", "max")]
        self._lowest, self._highest = np.zeros(0), np.zeros(0)

    def figures(self, readings: Readings, ctx: Context) -> Array:
        sensor, value, sensors = readings.sensor, readings.value, readings.sensors
        if self.extent == WHOLE_PAST:
            self._lowest, self._highest = grown(self._lowest, sensors, np.inf), grown(self._highest, sensors, -np.inf)
            low, high = _extremes(sensor, value, self._lowest, self._highest)
        else:
            low, high = (own.add(readings.time, sensor, value, sensors) for own in self._windows)
        return _ratio(readings.value - low, high - low)


def _ratio(distance: Array, spread: Array) -> Array:
    """0 where there is no spread, and NaN where it has overflowed."""
    ratio: Array = distance / spread
    ratio[spread == 0], ratio[spread == np.inf] = 0, np.nan
    return ratio


@kernel
def _extremes(sensor: Array, value: Array, lowest: Array, highest: Array) -> tuple[Array, Array]:
    low, high = np.empty(len(sensor)), np.empty(len(sensor))
    for row, code in enumerate(sensor):
        lowest[code] = low[row] = min(lowest[code], value[row])
        highest[code] = high[row] = max(highest[code], value[row])
    return low, high


@kernel
def _welford(sensor: Array, value: Array, totals: Array) -> tuple[Array, Array]:
    """Deviations and variances over the whole past, measured from the first reading to save digits."""
    deviation, variance = np.empty(len(sensor)), np.empty(len(sensor))
    for row in range(len(sensor)):
        own = totals[sensor[row]]
        if not own["count"]:
            own["base"] = value[row]
        own["count"] += 1
        step = value[row] - own["base"] - own["mean"]
        own["mean"] += step / own["count"]
        deviation[row] = value[row] - own["base"] - own["mean"]
        own["squares"] += step * deviation[row]
        variance[row] = own["squares"] / (own["count"] - 1)
    return deviation, variance
