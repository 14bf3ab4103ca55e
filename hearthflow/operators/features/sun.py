"""The operator `sun`."""

from datetime import timedelta
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.engine.home import Home
from hearthflow.engine.parameters import Name, PositiveDuration
from hearthflow.engine.times import DAY, HOUR
from hearthflow.errors import SettingError
from hearthflow.operators.features.stepped import Some, Stepped

_NOON_2000 = 10_957 * DAY + 12 * HOUR
Latitude = Annotated[float, Field(ge=-90, le=90)]


class Sun(Stepped):
    """Add the sun's elevation and whether it is up, at the first event and then at each step of `every`.

    `features` are any of `elevation`, in degrees and without refraction, and `daylight`, which is 1 while that is over
    `horizon`: from sunrise to sunset by default, and from dawn to dusk with -6. `latitude` and `longitude`, in degrees
    north and east, default to the home's position. The log's times must have a zone.

    >>> from hearthflow.testing import feed
    >>> feed(Sun(latitude=52.5, longitude=13.4, features="daylight"), [("16:30", "door", "open")], tz="Europe/Berlin")
    [('16:30:00+01:00', 'sun/daylight', 0.0), ('16:30:00+01:00', 'door', 1.0)]
    """

    name: Name = "sun"
    every: PositiveDuration = timedelta(minutes=5)
    features: Some[Literal["elevation", "daylight"]] = ["elevation", "daylight"]
    latitude: Latitude | None = None
    longitude: Annotated[float, Field(ge=-180, le=180)] | None = None
    horizon: Latitude = -0.833  # The sun's radius, and the usual refraction.

    def setup(self) -> None:
        super().setup()
        if (self.latitude is None) != (self.longitude is None):
            raise SettingError("give both latitude and longitude, or neither.")

    def describe(self, times: Array, home: Home) -> list[Array]:
        position = home.position if self.latitude is None or self.longitude is None else (self.latitude, self.longitude)
        if position is None:
            raise SettingError(
                "the home's position is not known. Give latitude and longitude, here or in the home file."
            )
        if not home.zone.aware:
            raise SettingError("the log's times have no zone, so they do not say where the sun is. Give --tz.")
        elevation = _elevations(times, *map(np.radians, position))
        return [elevation if name == "elevation" else elevation > self.horizon for name in self.features]


@kernel
def _elevations(times: Array, latitude: float, longitude: float) -> Array:
    """By the usual low-precision formulas for the sun's place on the ecliptic, and for sidereal time."""
    elevations = np.empty(len(times))
    for row in range(len(times)):
        days = (times[row] - _NOON_2000) / DAY
        anomaly, tilt = np.radians(357.528 + 0.9856003 * days), np.radians(23.439 - 4e-7 * days)
        along = np.radians(280.460 + 0.9856474 * days + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly))
        sidereal = np.radians(280.46061837 + 360.98564736629 * days) + longitude
        # The product of two unit vectors: towards the sun, and straight up from the home.
        in_equator = np.cos(along) * np.cos(sidereal) + np.sin(along) * np.cos(tilt) * np.sin(sidereal)
        height = in_equator * np.cos(latitude) + np.sin(along) * np.sin(tilt) * np.sin(latitude)
        elevations[row] = np.degrees(np.arcsin(min(max(height, -1.0), 1.0)))
    return elevations
