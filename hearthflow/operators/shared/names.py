"""Matches the names that users give with sensors and rooms."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from hearthflow.engine.sensors import Sensors


def room_key(name: str | None) -> str:
    """What stays of a name however it is spelt: LivingRoom and living_room are one room, but 1.11 and 11.1 are not."""
    return "".join(re.findall(r"[^\W_]|(?<=\d).(?=\d)", (name or "").lower())) or name or ""


def is_among(sensor: str, patterns: Iterable[str], sensors: Sensors) -> bool:
    """By a pattern with * and ?, or by any of its aliases."""
    return any(fnmatchcase(sensor, own) or sensors.find(own, -1) == sensors.find(sensor, -2) for own in patterns)


def is_or_is_in(code: int, name: str, sensors: Sensors) -> bool:
    """Whether the name is the sensor's, or that of its room."""
    return is_among(sensors.names[code], [name], sensors) or room_key(sensors.rooms[code]) == room_key(name)
