"""The operators `clock` and `season`."""

from collections.abc import Callable
from datetime import timedelta
from typing import Literal, get_args

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.home import Home
from hearthflow.engine.parameters import Name, PositiveDuration
from hearthflow.engine.times import DAY, FIRST_MONDAY, HOUR, WEEK
from hearthflow.operators.features.stepped import Some, Stepped

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
ClockFeature = Literal["hour", "weekday", "weekend", "hour_sin", "hour_cos", "week_sin", "week_cos"]
SeasonFeature = Literal["day", "month", "index", "winter", "spring", "summer", "autumn", "year_sin", "year_cos"]
_SEASONS = ("winter", "spring", "summer", "autumn")


class Clock(Stepped):
    """Add the local time of day and the day of the week, at the first event and then at each step of `every`.

    `features` are any of `hour` (10.5 at half past ten), `weekday` (0 on Monday), `weekend` (1 on the days listed in
    `weekend`), and `hour_sin`, `hour_cos`, `week_sin` and `week_cos`, which go round once a day or once a week.

    >>> from hearthflow.testing import feed
    >>> feed(Clock(every="30m", features="hour"), [("10:15", "door", "open")], until="10:45")
    [('10:15:00', 'clock/hour', 10.25), ('10:15:00', 'door', 1.0), ('10:30:00', 'clock/hour', 10.5)]
    """

    name: Name = "clock"
    features: Some[ClockFeature] = ["hour", "weekday", "weekend"]
    weekend: Some[Day] = ["sat", "sun"]

    def describe(self, times: Array, home: Home) -> list[Array]:
        in_week = (times + home.zone.offsets_at(times) - FIRST_MONDAY) % WEEK
        weekday, in_day = np.divmod(in_week, DAY)
        columns: dict[str, Callable[[], Array]] = {
            "hour": lambda: in_day / HOUR,
            "weekday": lambda: weekday,
            "weekend": lambda: np.array([day in self.weekend for day in get_args(Day)]).take(weekday),
            **_round("hour", in_day, DAY),
            **_round("week", in_week, WEEK),
        }
        return [columns[name]() for name in self.features]


class Season(Stepped):
    """Add the day of the year and the meteorological season, at the first event and then at each step of `every`.

    `features` are any of `day` (1 on 1 January), `month`, `index` (0 in winter to 3 in autumn), `winter`, `spring`,
    `summer` and `autumn` (1 or 0), and `year_sin` and `year_cos`. Winter is December to February, or June to August
    in the southern `hemisphere`. That comes from the home's position, and without one is the northern.

    >>> from hearthflow.testing import feed
    >>> feed(Season(hemisphere="south", features=["day", "summer"]), [("10:15", "door", "open")])
    [('10:15:00', 'season/day', 1.0), ('10:15:00', 'season/summer', 1.0), ('10:15:00', 'door', 1.0)]
    """

    name: Name = "season"
    every: PositiveDuration = timedelta(days=1)
    features: Some[SeasonFeature] = ["day", "index"]
    hemisphere: Literal["north", "south"] | None = None

    def describe(self, times: Array, home: Home) -> list[Array]:
        local = times + home.zone.offsets_at(times)
        months = local.view("M8[us]").astype("M8[M]").view(np.int64)
        month = months % 12 + 1
        start, end = ((months - month + 1 + later).view("M8[M]").astype("M8[us]").view(np.int64) for later in (0, 12))
        index = season_index(local, self.hemisphere == "south" if self.hemisphere else is_southern(home))
        columns: dict[str, Callable[[], Array]] = {
            "day": lambda: (local - start) // DAY + 1,
            "month": lambda: month,
            "index": lambda: index,
            **_round("year", local - start, end - start),
        }
        return [index == _SEASONS.index(name) if name in _SEASONS else columns[name]() for name in self.features]


def is_southern(home: Home) -> bool:
    return home.position is not None and home.position[0] < 0


def season_index(local: Array, south: bool) -> Array:
    """0 in winter to 3 in autumn."""
    month = local.view("M8[us]").astype("M8[M]").view(np.int64) % 12 + 1
    return (month // 3 + 2 * south) % 4


def _round(name: str, elapsed: Array, period: Array | int) -> dict[str, Callable[[], Array]]:
    return {
        f"{name}_sin": lambda: np.sin(2 * np.pi * (elapsed / period)),
        f"{name}_cos": lambda: np.cos(2 * np.pi * (elapsed / period)),
    }
