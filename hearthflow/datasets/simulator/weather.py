"""Sun, cloud, warmth and damp outdoors."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from hearthflow.arrays import Array
from hearthflow.datasets.simulator.chance import Chance
from hearthflow.datasets.simulator.floor_plan import Room
from hearthflow.datasets.simulator.timeline import MINUTES_A_DAY, wandering

YEAR_DAYS = 365.25
TWILIGHT = 0.08  # The sine of the sun's depth below the horizon at first light.
HOUR_OF_MINUTE = np.arange(MINUTES_A_DAY) / 60


@dataclass(frozen=True)
class Weather:
    """Series with one value a minute."""

    sky: Array  # Brightness, from 0 at night to about 1 under a clear, high sun.
    temperature: Array  # °C
    vapour: Array  # g/m³
    wind: Array  # A factor on air changes, around 1.

    def daylight(self, room: Room) -> Array:
        """On the light sensors' scale of 0 to 100."""
        facing = 0.8 + 0.2 * np.cos((HOUR_OF_MINUTE - room.sunniest_hour) * np.pi / 12)
        return np.asarray(self.sky.reshape(-1, MINUTES_A_DAY) * (90 * room.window * facing)).ravel()


def draw_weather(chance: Chance, start: date, days: int) -> Weather:
    site = chance.scalars("site")
    latitude, noon = np.radians(site.uniform(35, 58)), site.uniform(11.7, 12.8)
    yearly_mean, yearly_swing = site.uniform(8, 14), site.uniform(6, 11)

    def noise(purpose: str, memory_hours: float) -> Array:
        hourly = wandering(chance.arrays(purpose), days * 24 + 1, memory_hours)
        minutely = np.interp(np.arange(days * MINUTES_A_DAY) / 60, np.arange(len(hourly)), hourly)
        return minutely.reshape(days, MINUTES_A_DAY)

    # A row is a day, and a column is a minute of it.
    day_of_year = start.timetuple().tm_yday + np.arange(days)[:, None]
    declination = np.radians(-23.44) * np.cos(2 * np.pi * (day_of_year + 10) / YEAR_DAYS)
    turn = np.cos((HOUR_OF_MINUTE - noon) * np.pi / 12)
    sun_height = np.sin(latitude) * np.sin(declination) + np.cos(latitude) * np.cos(declination) * turn
    clearness = 0.7 + 0.3 * np.tanh(noise("cloud", 12))
    season = -yearly_swing * np.cos(2 * np.pi * (day_of_year - 20) / YEAR_DAYS)
    daily_mean = yearly_mean + season + 3 * noise("warmth", 72)
    dew_point = daily_mean - 4 + noise("damp", 24)
    return Weather(
        sky=(np.sqrt(np.clip(sun_height + TWILIGHT, 0, 1)) * clearness).ravel(),
        temperature=(daily_mean + 4 * clearness * np.cos((HOUR_OF_MINUTE - 15) * np.pi / 12)).ravel(),
        vapour=saturated_vapour(dew_point).ravel(),
        wind=np.exp(0.25 * noise("wind", 12)).ravel(),
    )


def saturated_vapour(celsius: Array) -> Array:
    """The most water that air holds, in g/m³, by the Magnus formula."""
    return np.asarray(1324.7 * np.exp(17.62 * celsius / (243.12 + celsius)) / (273.15 + celsius))
