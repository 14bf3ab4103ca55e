"""The operators `rolling_max`, `rolling_min` and `rolling_quantile`."""

from typing import Annotated

from pydantic import Field

from hearthflow.arrays import Array
from hearthflow.engine.context import Context
from hearthflow.operators.rolling.quantiles import Quantiles
from hearthflow.operators.rolling.totals import Totals
from hearthflow.operators.rolling.window import Rolling
from hearthflow.operators.shared.transform import Readings


class _RollingExtreme(Rolling):
    def setup(self) -> None:
        super().setup()
        self._totals = Totals(self.SUFFIX, self.extent)

    def figures(self, readings: Readings, ctx: Context) -> Array:
        return self._totals.add(readings.time, readings.sensor, readings.value, readings.sensors)


class RollingMax(_RollingExtreme):
    """Emit `SENSOR/max`, the highest of the latest readings.

    `window` is a duration, by default 10m, or `readings` a count.

    >>> from hearthflow.testing import feed
    >>> feed(RollingMax(window="5m"), [("10:00", "noise", 70), ("10:03", "noise", 50), ("10:06", "noise", 30)])[-1]
    ('10:06:00', 'noise/max', 50.0)
    """

    SUFFIX = "max"


class RollingMin(_RollingExtreme):
    """Emit `SENSOR/min`, the lowest of the latest readings.

    `window` is a duration, by default 10m, or `readings` a count.

    >>> from hearthflow.testing import feed
    >>> feed(RollingMin(readings=2), [("10:00", "co2", 400), ("10:03", "co2", 500), ("10:06", "co2", 600)])[-1]
    ('10:06:00', 'co2/min', 500.0)
    """

    SUFFIX = "min"


class RollingQuantile(Rolling):
    """Emit a quantile of the latest readings, named by its percentile: `SENSOR/p50` for the median.

    `quantile` is from 0 to 1, and interpolates between readings. `window` is a duration, by default 10m, or
    `readings` a count.

    >>> from hearthflow.testing import feed
    >>> feed(RollingQuantile(quantile=0.75), [("10:00", "co2", 400), ("10:01", "co2", 800), ("10:02", "co2", 600)])[-1]
    ('10:02:00', 'co2/p75', 700.0)
    """

    quantile: Annotated[float, Field(ge=0, le=1)] = 0.5

    def setup(self) -> None:
        super().setup()
        self._quantiles = Quantiles(self.extent, [self.quantile])

    def default_suffix(self) -> str:
        return f"p{100 * self.quantile:g}"

    def figures(self, readings: Readings, ctx: Context) -> Array:
        figures: Array = self._quantiles.add(readings, readings.value)[0]
        return figures
