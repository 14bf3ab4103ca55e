"""The row that describes a room at a moment. It has the same columns for every room."""

from typing import NamedTuple

from hearthflow.arrays import Array

# How many sensors of each sort a room can have. They take the slots in the order in which they first speak.
_SLOTS = {
    **dict.fromkeys(["co2", "temperature", "humidity", "illuminance", "sound", "power", "other"], 4),
    **dict.fromkeys(["outdoor_temperature", "outdoor_humidity", "peaks_quiet", "peaks_medium", "peaks_loud"], 1),
    "outdoor_other": 2,
}
SORT_OF_SLOT = tuple(sort for sort, count in _SLOTS.items() for _ in range(count))
SLOTS = {sort: range(first := SORT_OF_SLOT.index(sort), first + count) for sort, count in _SLOTS.items()}
READINGS = len(SORT_OF_SLOT)

# What the two-state sensors of each role say: 1 if any that works is on, or NaN if none works.
ROLES = "motion", "presence", "door", "window", "light", "media"
MOTION, PRESENCE, DOOR, WINDOW, LIGHT, MEDIA = range(READINGS, READINGS + len(ROLES))
# Seconds since the role's state last changed. Before its first change, that is a day.
SINCE = len(ROLES)  # Add it to the role's column.
(
    SINCE_TOUCH,  # Seconds since someone worked a light, a door, a window or a button here.
    SINCE_MOVE,  # Seconds since motion last began here.
    MOVES,  # How often motion began here, as a running total that wraps at `TOTALS_WRAP`.
    SINCE_ELSEWHERE,  # Seconds since motion began in another room; NaN if it never has, or no sensor there works.
    MOVES_ELSEWHERE,  # How often it has since the last motion here.
    HANDOVER,  # 0 to 1: how usual a next room it is in which motion followed the last motion here.
    SINCE_EXIT,  # Seconds since an outer door moved; NaN if none has, or none works.
    ANYONE_HOME,  # The chance that trackers of people, or motion behind the outer doors, give the home; or 0.
    WIDTH,
) = range(READINGS + 2 * len(ROLES), READINGS + 2 * len(ROLES) + 9)
TOTALS_WRAP = 1 << 20


class Moments(NamedTuple):
    """A room has a moment a microsecond after each instant at which it was heard, and at some in between."""

    time: Array
    local: Array  # The same on the local clock.
    room: Array
    row: Array  # [moment, column] of float32. A reading is the latest one, or NaN.
    fresh: Array  # A bit for each slot whose sensor has spoken since the room's last moment.
    ends_hour: Array  # Whether a local hour ends here. The events of that instant come after.
    occupied: Array  # The labels of the instant, or NaN. They are for learning, after the prediction.
    people: Array

    def take(self, rows: slice | Array) -> "Moments":
        return Moments(*(column[rows] for column in self))
