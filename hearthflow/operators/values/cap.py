"""The operator `cap`."""

from typing import Annotated

import numpy as np
from pydantic import Field

from hearthflow.arrays import Array
from hearthflow.engine.context import Context
from hearthflow.errors import SettingError
from hearthflow.operators.rolling.quantiles import Quantiles
from hearthflow.operators.rolling.window import Count, Extent, Rolling
from hearthflow.operators.shared.transform import Readings

Percentile = Annotated[float, Field(ge=0, le=100)]


class Cap(Rolling):
    """Hold each reading between two percentiles of the readings before it.

    `lower` and `upper` are the percentiles, from 0 to 100. They are of the last 10,000 readings as they came in,
    unless `window` or `readings` say otherwise. With fewer than `warm_up` of those a reading passes as it is; the
    default is 100, or `readings` if that is less. `suffix` emits beside the source.

    >>> from hearthflow.testing import feed
    >>> co2 = [(second, "co2", ppm) for second, ppm in enumerate([400, 420, 440, 9000])]
    >>> feed(Cap(lower=25, upper=75, readings=3), co2)[-1]
    ('00:00:03', 'co2', 430.0)
    """

    DEFAULT_EXTENT = Extent(readings=10_000)

    lower: Percentile = 1
    upper: Percentile = 99
    warm_up: Count | None = None

    def setup(self) -> None:
        super().setup()
        if self.lower >= self.upper:
            raise SettingError(f"lower ({self.lower:g}) must be less than upper ({self.upper:g}).")
        if self.upper <= 1:
            raise SettingError(f"lower and upper are percentiles, from 0 to 100; did you mean {100 * self.upper:g}?")
        self._warm_up = self.warm_up or min(100, self.extent.readings)
        self.require_readings(self._warm_up, "to get past warm_up")
        self._limits = Quantiles(self.extent, [self.lower / 100, self.upper / 100], past_only=True)

    def figures(self, readings: Readings, ctx: Context) -> Array:
        low, high = self._limits.add(readings, readings.value, self._warm_up)
        capped: Array = np.fmin(np.fmax(readings.value, low), high)
        return capped
