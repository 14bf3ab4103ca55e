"""Whether a room would be dark without its lamps."""

import numpy as np

from hearthflow.engine.event import Event
from hearthflow.engine.home import Home
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import HOUR
from hearthflow.operators.features.sun import Sun

_DAYLIGHT_HOLDS = HOUR  # After this long behind a lamp's light, the sun knows better than the last reading.


class Darkness(Stateful):
    """Rooms are given by their keys."""

    def __init__(self) -> None:
        self._lux: dict[str, dict[str, float]] = {}  # By room and sensor.
        self._hidden_since: dict[str, int] = {}  # By sensor: since when a lamp has outshone the daylight.
        self._sun_is_up: bool | None = None

    def note_sun(self, event: Event) -> None:
        self._sun_is_up = bool(event.value) if event.has_value else None

    def note_reading(self, event: Event, room: str, threshold: float, is_lit: bool) -> None:
        """A lamp only adds light, so a dark reading always counts, and a bright one only with the lamps off."""
        if is_lit and event.value >= threshold:
            self._hidden_since.setdefault(event.sensor, event.micros)
            return
        self._hidden_since.pop(event.sensor, None)
        readings = self._lux.setdefault(room, {})
        if event.has_value:
            readings[event.sensor] = event.value
        else:
            readings.pop(event.sensor, None)

    def is_dark(self, room: str, threshold: float, now: int, home: Home) -> bool | None:
        """By the room's darkest sensor, or else by the sun. None if neither is known."""
        readings = self._lux.get(room, {})
        recent = [lux for name, lux in readings.items() if now - self._hidden_since.get(name, now) < _DAYLIGHT_HOLDS]
        if not recent and (is_up := self._is_day(now, home)) is not None:
            return not is_up
        return min(recent or readings.values()) < threshold if readings else None

    def _is_day(self, now: int, home: Home) -> bool | None:
        if self._sun_is_up is not None or home.position is None or not home.zone.aware:
            return self._sun_is_up
        return bool(Sun(features="daylight").describe(np.array([now]), home)[0][0])
