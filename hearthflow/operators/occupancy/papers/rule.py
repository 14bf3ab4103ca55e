"""What is said of a room while its model cannot say anything."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import DAY
from hearthflow.operators.occupancy.columns import MOTION, PRESENCE, SINCE, SLOTS, Moments
from hearthflow.operators.rolling.totals import Totals
from hearthflow.operators.rolling.window import Extent

LIKELY, UNLIKELY = 0.7, 0.2
_BREATH_PPM, _STILL_SECONDS = 100, 300


class RuleOfThumb(Stateful):
    """A room is occupied if something has just moved, or if its CO2 is well above the lowest of the past day."""

    def __init__(self) -> None:
        self._lowest = Totals("min", Extent(DAY))

    def chances(self, moments: Moments) -> Array:
        row = moments.row
        co2 = np.fmax.reduce(row[:, SLOTS["co2"].start : SLOTS["co2"].stop], axis=1).astype(np.float64)
        lowest = self._lowest.add(np.ascontiguousarray(moments.time), np.zeros(len(co2), np.int32), co2, 1)
        has_moved = (row[:, MOTION] == 1) | (row[:, PRESENCE] == 1) | (row[:, MOTION + SINCE] < _STILL_SECONDS)
        return np.where(has_moved | (co2 > lowest + _BREATH_PPM), LIKELY, UNLIKELY)
