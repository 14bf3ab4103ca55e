"""The home at each whole minute, as the inputs of the minute models."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.lights.examples import Examples, Trait, recency

MINUTE_SECONDS = 60.0
CLOCK_COLUMNS = 8
_MINUTE = 60_000_000  # In the unit of `Examples.local`.
_ON = np.float32(4)  # Few sensors are on at once. At 1, a short fit would hear little but the clock.


def clock_waves(local: Array) -> Array:
    """[row, column]: the sine and cosine of the hour, the weekday, the month and the ten minutes within the hour."""
    minutes = local // _MINUTE
    months = minutes.astype("datetime64[m]").astype("datetime64[M]").astype(np.int64)
    turns = np.stack([minutes // 60 % 24 / 24, minutes // 1440 % 7 / 7, months % 12 / 12, minutes // 10 % 6 / 6], 1)
    return np.hstack([np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)]).astype(np.float32)


def snapshots(rows: Examples) -> Array:
    """[row, column]: the clock's waves, and then whether each two-state sensor was on during the past minute."""
    is_on = rows.features[:, rows.columns(Trait.STATE)] > 0
    went_off = rows.features[:, rows.columns(Trait.WENT_OFF)] >= recency(MINUTE_SECONDS)
    return np.hstack([clock_waves(rows.local), _ON * (is_on | went_off)])


def runs_on(number: Array, local: Array) -> Array:
    """For each row but the last, whether the next is a minute later. Memory, outages and clock changes leave gaps."""
    return (np.diff(number) == 1) & (np.diff(local) == _MINUTE)  # type: ignore[no-any-return]


def windows(number: Array, local: Array, length: int) -> Array:
    """[row, step]: the places of the minutes that lead up to each row. The first after a gap stands in for the lost.

    >>> minutes = np.array([0, 1, 2, 9, 10])
    >>> windows(np.arange(5), minutes * 60_000_000, 3).tolist()
    [[0, 0, 0], [0, 0, 1], [0, 1, 2], [3, 3, 3], [3, 3, 4]]
    """
    places = np.arange(len(number))
    run_began = np.maximum.accumulate(places * np.r_[True, ~runs_on(number, local)])
    return np.maximum(places[:, None] + np.arange(1 - length, 1), run_began[:, None])  # type: ignore[no-any-return]
