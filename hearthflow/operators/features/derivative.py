"""The operator `derivative`."""

from datetime import timedelta
from typing import Annotated

import numpy as np
from pydantic import Field

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.times import micros
from hearthflow.operators.shared.transform import Readings, Transform

DERIVATIVE_NAMES = {1: "derivative", 2: "second_derivative"}

# A sensor's three latest instants, newest first, and the rate from the third to the second.
_RECENT = np.dtype(
    [(name, "i8") for name in ("instants", "time", "time_before", "time_earlier")]
    + [(name, "f8") for name in ("value", "value_before", "rate_before")]
)


class Derivative(Transform):
    """Emit `SENSOR/derivative`, the rate of change since the reading before.

    With `order` 2 it emits `SENSOR/second_derivative`, of the parabola through the last three readings. `per` is the
    unit of time. Of the readings of one instant, the latest stands for it. Noisy readings want `slope` instead.

    >>> from hearthflow.testing import feed
    >>> feed(Derivative(per="1m"), [("10:00", "co2", 400), ("10:02", "co2", 430)])[1::2]
    [('10:00:00', 'co2/derivative', None), ('10:02:00', 'co2/derivative', 15.0)]
    """

    order: Annotated[int, Field(ge=1, le=2)] = 1
    per: PositiveDuration = timedelta(seconds=1)

    def setup(self) -> None:
        super().setup()
        self._recent = np.zeros(0, _RECENT)

    def default_suffix(self) -> str:
        return DERIVATIVE_NAMES[self.order]

    def figures(self, readings: Readings, ctx: Context) -> Array:
        self._recent = grown(self._recent, readings.sensors)
        return _derivatives(readings.time, readings.sensor, readings.value, self.order, micros(self.per), self._recent)


@kernel
def _derivatives(time: Array, sensor: Array, value: Array, order: int, per: int, recent: Array) -> Array:
    figures = np.empty(len(time))
    for row in range(len(time)):
        own = recent[sensor[row]]
        if time[row] != own["time"] or not own["instants"]:
            if order == 2:
                own["rate_before"] = (own["value"] - own["value_before"]) * per / (own["time"] - own["time_before"])
            own["time_earlier"], own["time_before"], own["time"] = own["time_before"], own["time"], time[row]
            own["value_before"] = own["value"]
            own["instants"] += 1
        own["value"] = value[row]
        figure = (own["value"] - own["value_before"]) * per / (own["time"] - own["time_before"])
        if order == 2:
            figure = 2 * (figure - own["rate_before"]) * per / (own["time"] - own["time_earlier"])
        figures[row] = figure if own["instants"] > order else np.nan
    return figures
