"""The baselines, which know the time and no sensor."""

from typing import Literal

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.home import Home
from hearthflow.engine.times import HOUR
from hearthflow.operators.adaptation.adaptive import Table
from hearthflow.operators.occupancy.columns import Moments
from hearthflow.operators.occupancy.learning import Room
from hearthflow.operators.occupancy.papers.clock import TimeOfWeek
from hearthflow.operators.occupancy.papers.rate import HourlyRate

BASELINE, RATE_BASELINE = "clock", "clock-rate"


class RateByClock(HourlyRate):
    """A forest on the hour that has passed, and on whether it lay in a weekend."""

    estimator: Literal["forest"] = "forest"
    cap: float = 0

    def findings(self, home: Home) -> dict[str, Table]:
        return {}

    def width(self) -> int:
        return 2

    def describe(self, room: Room, moments: Moments) -> Array:
        return TimeOfWeek().features(moments._replace(local=moments.local - HOUR // 2)).astype(np.float32)
