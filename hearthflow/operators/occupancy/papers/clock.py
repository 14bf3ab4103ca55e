"""The operator `room_clock`."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.times import DAY, FIRST_MONDAY, HOUR, WEEK
from hearthflow.models.model import Model
from hearthflow.models.occupancy.papers.timetable import Timetable
from hearthflow.models.occupancy.samples import Samples
from hearthflow.operators.occupancy.columns import Moments
from hearthflow.operators.occupancy.learning import Room
from hearthflow.operators.occupancy.papers.base import Describer, OneModel
from hearthflow.operators.occupancy.papers.rule import UNLIKELY


class TimeOfWeek(Describer):
    def features(self, moments: Moments) -> Array:
        weekday, in_day = np.divmod((moments.local - FIRST_MONDAY) % WEEK, DAY)
        return np.stack([in_day / HOUR, weekday >= 5], axis=1)


class RoomClock(OneModel):
    """The baseline that reads no sensor: how often the room was occupied at this time, on weekdays or weekends.

    >>> from hearthflow.testing import feed
    >>> feed(RoomClock(), [("10:00", "office_co2", 900)])[0][1:]
    ('office/chance', 0.2)
    """

    NAME = "clock"
    RULE = "a fixed low chance"

    def model(self, is_refit: bool) -> Model[Samples]:
        return Timetable()

    def width(self) -> int:
        return 2

    def describer(self) -> Describer:
        return TimeOfWeek()

    def guess(self, room: Room, moments: Moments) -> Array:
        return np.full(len(moments.time), UNLIKELY)
