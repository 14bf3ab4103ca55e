"""One event, as `on_event` sees it."""

import math
from datetime import datetime
from typing import NamedTuple

from hearthflow.arrays import Array
from hearthflow.engine.batch import Origin
from hearthflow.engine.times import MICROSECOND


class NoValue(float):
    """A NaN that is false, so that `if event.value:` never takes an unavailable door for an open one."""

    def __bool__(self) -> bool:
        return False


NO_VALUE = NoValue(math.nan)


class Event(NamedTuple):
    """A sensor's message. `value` is its number, 1 or 0 for a state, and NaN if it has none."""

    micros: int
    sensor: str
    value: float
    kind: str
    room: str | None
    unit: str | None
    word: str
    origin: Origin
    vector: Array | None
    epoch: datetime

    @property
    def time(self) -> datetime:
        """The time on the home's local clock."""
        return self.epoch + self.micros * MICROSECOND

    @property
    def message(self) -> str:
        """What the sensor said: its word, or its number as text."""
        return self.word or (f"{self.value:.15g}" if self.has_value else "")

    @property
    def has_value(self) -> bool:
        return self.value == self.value

    def __repr__(self) -> str:
        return f"Event({self.time.isoformat()} {self.sensor} {self.message})"
