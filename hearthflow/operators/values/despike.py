"""The operator `despike`."""

from typing import Annotated

import numpy as np
from pydantic import Field, FiniteFloat

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.context import Context
from hearthflow.operators.rolling.quantiles import Quantiles
from hearthflow.operators.rolling.window import Count, Extent, Rolling
from hearthflow.operators.shared.transform import Readings

_SIGMAS_PER_MEDIAN_DEVIATION = 1.4826  # Of normal noise.
_LEAST_READINGS = 3
_STEP_OF_A_FLAT_SENSOR = 0.05  # Of its level. Its readings show no spread, so any step would be a spike.


class Despike(Rolling):
    """Replace a short spike by the median of the readings before it, and let a lasting shift through.

    A spike is further from that median than `threshold` standard deviations, and than `tolerance` in the sensor's
    unit. The standard deviation comes from the median of the earlier readings' own distances. Both medians are of
    the last 15 readings, unless `window` or `readings` say otherwise, and need three. After `in_a_row` spikes
    on one side, the level has shifted and readings pass again. `suffix` emits beside the source.
    Where the readings have not varied, a spike is further than 5% of their level.

    >>> from hearthflow.testing import feed
    >>> co2 = [(second, "co2", ppm) for second, ppm in enumerate([400, 404, 402, 5000, 403, 900, 901, 902])]
    >>> [value for _, _, value in feed(Despike(in_a_row=1), co2)]
    [400.0, 404.0, 402.0, 402.0, 403.0, 403.0, 901.0, 902.0]
    >>> [value for _, _, value in feed(Despike(), [(n, "temp", own) for n, own in enumerate([20, 20, 20, 20.5, 85])])]
    [20.0, 20.0, 20.0, 20.5, 20.0]
    """

    DEFAULT_EXTENT = Extent(readings=15)

    threshold: Annotated[FiniteFloat, Field(gt=0)] = 3
    tolerance: Annotated[FiniteFloat, Field(ge=0)] = 0
    in_a_row: Count = 2

    def setup(self) -> None:
        super().setup()
        self.require_readings(_LEAST_READINGS, "to tell a spike")
        self._levels = Quantiles(self.extent, [0.5], past_only=True)
        self._distances = Quantiles(self.extent, [0.5], past_only=True)
        self._runs = np.zeros(0, np.int64)  # Spikes in a row, negative if they are downwards.

    def figures(self, readings: Readings, ctx: Context) -> Array:
        self._runs = grown(self._runs, readings.sensors)
        (level,) = self._levels.add(readings, readings.value)
        # Without a median there is no distance. It counts as 0, which the window's other readings outvote.
        (usual,) = self._distances.add(readings, np.fmax(np.abs(readings.value - level), 0), _LEAST_READINGS)
        spread = self.threshold * _SIGMAS_PER_MEDIAN_DEVIATION * usual
        limit = np.maximum(np.where(usual == 0, _STEP_OF_A_FLAT_SENSOR * np.abs(level), spread), self.tolerance)
        return _despiked(readings.sensor, readings.value, level, limit, self.in_a_row, self._runs)


@kernel
def _despiked(sensor: Array, value: Array, level: Array, limit: Array, in_a_row: int, runs: Array) -> Array:
    despiked = np.empty(len(sensor))
    for row in range(len(sensor)):
        code, distance = sensor[row], value[row] - level[row]
        side = int(distance > limit[row]) - int(distance < -limit[row])
        runs[code] = runs[code] + side if runs[code] * side > 0 else side
        despiked[row] = level[row] if 0 < abs(runs[code]) <= in_a_row else value[row]
    return despiked
