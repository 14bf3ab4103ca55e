"""Event time is an integer of microseconds since 1970; these are its units and spellings."""

import re
from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

BEFORE_ALL = -(2**62)
NEVER = 2**62
FIRST_YEAR, LAST_YEAR = 1900, 2199

EPOCH = datetime(1970, 1, 1)
UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
FIRST_MONDAY = 4 * DAY

_UNITS = {
    spelling: micros
    for spellings, micros in {
        "ms": 1000,
        "s sec secs second seconds": SECOND,
        "m min mins minute minutes": MINUTE,
        "h hr hrs hour hours": HOUR,
        "d day days": DAY,
        "w week weeks": WEEK,
    }.items()
    for spelling in spellings.split()
}
_TERM = re.compile(r"(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)\s*")


def parse_duration(text: str) -> timedelta:
    """Read a duration as people write it.

    >>> parse_duration("1h 30m")
    datetime.timedelta(seconds=5400)
    """
    lower = text.strip().lower()
    terms = _TERM.findall(lower)
    if not terms or _TERM.sub("", lower) or any(unit not in _UNITS for _, unit in terms):
        raise ValueError(f"{text!r} is not a duration; write one like 30s, 5m, 1h30m or 2d")
    if re.search(r"\d\s*M(?![A-Za-z])", text):  # To pandas it is a month.
        raise ValueError(f"in {text!r}, write m for minutes, or a number of days such as 30d for a month")
    total = sum(float(count) * _UNITS[unit] for count, unit in terms)
    if total >= NEVER:
        raise ValueError(f"{text!r} is too long")
    return timedelta(microseconds=total)


def micros(duration: timedelta) -> int:
    return duration // MICROSECOND
