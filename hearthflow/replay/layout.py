"""Where a text log keeps each part of an event."""

from collections.abc import Callable
from dataclasses import dataclass

from hearthflow.replay.text.stamps import YEAR_FIRST_ONLY


@dataclass(frozen=True)
class Layout:
    """Columns are counted from 0. A line needs at least `fewest` fields, and may have `most`."""

    separator: str
    date: int
    clock: int | None  # The time of day, if it has a field of its own.
    sensor: int
    message: int
    fewest: int
    most: int | None = None
    date_order: int = YEAR_FIRST_ONLY
    room: int | None = None
    type: int | None = None
    first_line: int = 0  # Lines before it are a title or a header.
    header: str | None = None
    # From a sensor's type and room fields, to its type and room.
    describe: Callable[[str, str], tuple[str, str | None]] = lambda sensor_type, room: (sensor_type, room or None)
    # From a sensor's name and type, to whether a word that is no known state can be its message.
    allows_text: Callable[[str, str], bool] = lambda name, sensor_type: True
    is_damaged: Callable[[str], bool] = lambda word: False
