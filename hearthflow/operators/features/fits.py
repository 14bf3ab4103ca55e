"""The operators `slope` and `savitzky_golay`."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from hearthflow.arrays import Array
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.times import MINUTE
from hearthflow.errors import SettingError
from hearthflow.operators.features.derivative import DERIVATIVE_NAMES
from hearthflow.operators.rolling.moments import Moments
from hearthflow.operators.rolling.window import Extent, Rolling
from hearthflow.operators.shared.transform import Readings


class Slope(Rolling):
    """Emit `SENSOR/slope`, of the least-squares line through the latest readings.

    `window` is a duration, by default 15m, or `readings` a count. The slope is the change in each `per`.
    It is unavailable unless the window has two different times.

    >>> from hearthflow.testing import feed
    >>> feed(Slope(per="1h"), [("10:00", "co2", 400), ("10:01", "co2", 415), ("10:02", "co2", 430)])[-1]
    ('10:02:00', 'co2/slope', 900.0)
    """

    SUFFIX = "slope"
    DEFAULT_EXTENT = Extent(15 * MINUTE)

    per: PositiveDuration = timedelta(seconds=1)

    def setup(self) -> None:
        super().setup()
        self.require_readings(2, "for a line")
        self._moments = Moments(self.extent, degree=1)

    def figures(self, readings: Readings, ctx: Context) -> Array:
        return self._moments.fitted(readings, derivative=1) * self.per.total_seconds()


class SavitzkyGolay(Rolling):
    """Replace each reading by the end of a polynomial fitted to the latest ones, which smooths with little lag.

    `window` is a duration, by default 30m, or `readings` a count. `degree` is the polynomial's, and is lowered while
    the window has too few different times. With `deriv` of 1 or 2 it emits `SENSOR/smooth_derivative` or
    `SENSOR/smooth_second_derivative`, by the time unit `per`. The fit is to the real times, so they may be uneven.

    >>> from hearthflow.testing import feed
    >>> co2 = [(second, "co2", ppm) for second, ppm in enumerate([400, 410, 400, 410])]
    >>> feed(SavitzkyGolay(readings=4, degree=1), co2)[-1]
    ('00:00:03', 'co2', 408.0)
    """

    DEFAULT_EXTENT = Extent(30 * MINUTE)

    degree: Annotated[int, Field(ge=0, le=4)] = 2
    deriv: Annotated[int, Field(ge=0, le=2)] = 0
    per: PositiveDuration = timedelta(seconds=1)

    def setup(self) -> None:
        super().setup()
        if self.deriv > self.degree:
            raise SettingError(f"deriv ({self.deriv}) must not exceed degree ({self.degree}).")
        self.require_readings(self.degree + 1, f"for degree {self.degree}")
        self._moments = Moments(self.extent, self.degree)

    def default_suffix(self) -> str:
        return f"smooth_{DERIVATIVE_NAMES[self.deriv]}" if self.deriv else ""

    def figures(self, readings: Readings, ctx: Context) -> Array:
        return self._moments.fitted(readings, self.deriv) * self.per.total_seconds() ** self.deriv
