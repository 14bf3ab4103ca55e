"""What the light models learn from: a row for each moment, which describes the home in bytes."""

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import TypeVar

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel

LEAD = 1.0  # Seconds. A moment closer than this to a turn-on leaves no time to act, and teaches nothing.
RUN_COLUMN, CLOCK_COLUMN = 0, 1
Waits = TypeVar("Waits", float, Array)

# A row's token says what has just happened. Switch n going off is FIRST_SWITCH + 2n, and going on is the next.
NOTHING, OTHER_SWITCH, FIRST_SWITCH = 0, 1, 2
_STEPS_PER_DOUBLING = 14.6  # So a byte spans two days.


class Trait(IntEnum):
    """What a column of `Examples.features` holds."""

    # Of the home:
    RUN = 0  # How many changes in a row came from one sensor.
    TIME_OF_DAY = auto()
    DAY_WAVE = auto()
    WEEKEND = auto()
    WEEKDAY = auto()
    GAP = auto()
    BUSY = auto()
    BURST = auto()
    LULL = auto()
    # Of a two-state sensor:
    STATE = auto()
    WENT_ON = auto()
    WENT_OFF = auto()
    WENT_ON_BEFORE = auto()
    WENT_OFF_BEFORE = auto()
    SPELL = auto()
    ACTIVITY = auto()
    CHANGES_SINCE = auto()  # Since it went on. A path through the home has one order at any pace.
    # Of a measure:
    TREND = auto()
    HEARD = auto()
    DARKNESS = auto()


# Where each group of a light's own columns starts. The first are copies of its columns as a two-state sensor.
OWN_STATE, OWN_WENT_ON, OWN_WENT_OFF = 0, 1, 2
OWN_USE, OWN_CHANGES_SINCE, OWN_HABITS, OWN_RATES, OWN_COLUMNS = np.cumsum([7, 2, 1, 4, 5]).tolist()


@dataclass
class Examples:
    """Rows in time order. Columns and lights are only ever added, and older rows have zeros there."""

    number: Array  # Counts the stream's rows, so that it shows where some are left out.
    local: Array  # The time on the home's clock, in microseconds.
    token: Array
    features: Array  # [row, column]
    own: Array  # [row, light, column]
    is_off: Array  # [row, light]
    # [row, light]: seconds until a person switched it on. Minus so many if nobody had when observation ended,
    # at the present or at a turn-on by a machine. Only for learning: a prediction must not read it.
    wait: Array
    weight: Array  # How many rows each stands for, less for old ones.
    traits: Array  # [column]

    def __len__(self) -> int:
        return len(self.number)

    @property
    def lights(self) -> int:
        return int(self.is_off.shape[1])

    def take(self, rows: Array | slice) -> "Examples":
        return Examples(**{name: own if name == "traits" else own[rows] for name, own in vars(self).items()})

    def labels(self, horizon: float) -> tuple[Array, Array]:
        """[row, light]: whether a turn-on followed within so many seconds, and whether that is to be learned."""
        return is_within(self.wait, horizon), self.is_off & is_known(self.wait, horizon)

    def columns(self, trait: Trait) -> Array:
        return np.flatnonzero(self.traits == trait)


@kernel
def is_within(wait: Waits, horizon: float) -> Waits:
    return (wait > 0) & (wait <= horizon)


@kernel
def is_known(wait: Waits, horizon: float) -> Waits:
    """Whether such a wait says if a turn-on came within the horizon, and in time to act."""
    return (wait >= LEAD) | (wait < -horizon)


@inlined
def doublings(value: float) -> float:
    """Nearly log2(1 + value): a float's bits are a logarithm that costs nothing."""
    return float(np.float32(1 + value).view(np.int32) * 2.0**-23 - 127)


@inlined
def recency(seconds: float) -> int:
    """A span as a byte: 255 for none, and 0 for two days or more."""
    return int(max(255 - _STEPS_PER_DOUBLING * doublings(seconds), 0.0))


def seconds_of(recencies: Array) -> Array:
    """Roughly undoes `recency`."""
    return np.exp2((255 - recencies.astype(np.float32)) / _STEPS_PER_DOUBLING) - 1  # type: ignore[no-any-return]
