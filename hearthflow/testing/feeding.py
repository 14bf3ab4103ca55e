"""A short way to run an operator on a few events."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta

from hearthflow.engine.batch import Origin
from hearthflow.engine.engine import Engine
from hearthflow.engine.event import Event
from hearthflow.engine.home import Home
from hearthflow.engine.pipeline import Part
from hearthflow.errors import SettingError

DAY_ZERO = date(2024, 1, 1)  # A Monday.

When = datetime | str | float
Message = tuple[When, str, float | str | None] | tuple[When, str, float | str | None, Origin]
Dated = tuple[datetime, str, float | str | None, Origin]


def feed(
    part: Part, messages: Iterable[Message], until: When | None = None, tz: str | None = None
) -> list[tuple[str, str, float | None]]:
    """What an operator or a pipeline emits, as (time, sensor, value).

    A message is (time, sensor, word or number or None), and optionally its origin. A time is a datetime, ISO
    text, a time of day such as "10:05", or seconds since midnight. The last two are on DAY_ZERO, and output
    on that day shows only its time of day. The clock runs on to `until` before the log ends.

    >>> from hearthflow.operators import DropRepeats
    >>> feed(DropRepeats(), [("10:00", "door", "OPEN"), ("10:01", "door", "OPEN")])
    [('10:00:00', 'door', 1.0)]
    """
    return [
        (event.time.isoformat().removeprefix(f"{DAY_ZERO}T"), event.sensor, event.value if event.has_value else None)
        for event in events_from(part, messages, until, tz)
    ]


def events_from(
    part: Part, messages: Iterable[Message], until: When | None = None, tz: str | None = None
) -> list[Event]:
    """As `feed`, but whole events."""
    engine = Engine(part, Home(tz))
    events = [event for message in dated(messages) for event in engine.send(*message)]
    return events + ([] if until is None else engine.advance(moment(until))) + engine.finish()


def dated(messages: Iterable[Message]) -> list[Dated]:
    messages = list(messages)
    if any(not isinstance(own, tuple | list) or len(own) not in (3, 4) for own in messages):
        raise SettingError("The messages must be a list of (time, sensor, value).")
    return [(moment(own[0]), own[1], own[2], own[3] if len(own) == 4 else Origin.DEVICE) for own in messages]


def moment(time: When) -> datetime:
    if isinstance(time, datetime):
        return time
    try:
        if not isinstance(time, str):
            return datetime.fromisoformat(str(DAY_ZERO)) + timedelta(seconds=time)
        hour = re.match(r"(\d\d?):", time)
        return datetime.fromisoformat(f"{DAY_ZERO}T{hour[1]:0>2}:{time[hour.end() :]}" if hour else time)
    except (TypeError, ValueError):
        raise SettingError(
            f"{time!r} is no time. Give a datetime, ISO text, '10:05', or seconds since midnight."
        ) from None
