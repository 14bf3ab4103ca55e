"""The operator `binarise`."""

from typing import Literal

import numpy as np
from pydantic import FiniteFloat

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.context import Context
from hearthflow.engine.kinds import TWO_STATE
from hearthflow.errors import SettingError
from hearthflow.operators.shared.transform import Readings, Transform


class Binarise(Transform):
    """Emit `SENSOR/on`, a two-state sensor that says whether a reading is high.

    It turns on at a reading over `above`, and off at one of `below` or less, which defaults to `above`. Between the
    two it stays as it was, and at first is off. `invert` swaps on and off, and `kind` is the new sensor's. It is
    unavailable when its source is, so a return from an outage is no turn-on.

    >>> from hearthflow.testing import feed
    >>> watts = [("10:00", "power", 2), ("10:01", "power", 60), ("10:02", "power", 20), ("10:03", "power", 4)]
    >>> [value for _, sensor, value in feed(Binarise(above=50, below=5), watts) if sensor == "power/on"]
    [0.0, 1.0, 1.0, 0.0]
    """

    SUFFIX = "on"
    TAKES_LABELS = True

    above: FiniteFloat
    below: FiniteFloat | None = None
    invert: bool = False
    kind: Literal[(*TWO_STATE, "feature")] = "binary"  # type: ignore[valid-type]

    def setup(self) -> None:
        super().setup()
        if self.below is not None and self.below > self.above:
            raise SettingError(f"below ({self.below:g}) must not exceed above ({self.above:g}); see also invert.")
        self._high = np.zeros(0, np.bool_)

    def derived_kind(self, kind: str) -> str:
        return str(self.kind)

    def figures(self, readings: Readings, ctx: Context) -> Array:
        self._high = grown(self._high, readings.sensors)
        below = self.above if self.below is None else self.below
        return _states(readings.sensor, readings.value, self.above, below, self.invert, self._high)


@kernel
def _states(sensor: Array, value: Array, above: float, below: float, invert: bool, high: Array) -> Array:
    states = np.empty(len(sensor))
    for row in range(len(sensor)):
        code = np.uint32(sensor[row])
        high[code] = (value[row] > above) | (high[code] & (value[row] > below))
        states[row] = high[code] != invert
    return states
