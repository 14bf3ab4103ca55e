"""The home's local clock."""

import zoneinfo
from bisect import bisect_left
from datetime import datetime, timedelta, timezone
from functools import cache
from itertools import pairwise

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import (
    BEFORE_ALL,
    DAY,
    EPOCH,
    FIRST_YEAR,
    LAST_YEAR,
    MICROSECOND,
    MINUTE,
    SECOND,
    UTC_EPOCH,
    WEEK,
    micros,
)
from hearthflow.errors import SettingError, suggest


class Zone(Stateful):
    """The offset from UTC as a step function of event time: `offsets[i]` holds from `starts[i]`.

    A named zone knows its clock changes ahead. Without a name, the offsets are those that the log's own
    times carry. If they carry none the zone is not `aware`, and times are taken as written.
    """

    def __init__(self, name: str | None = None) -> None:
        self.name = name
        self.aware = name is not None
        self._as_written = False
        starts, offsets = _clock_changes(name) if name is not None else ([BEFORE_ALL], [0])
        self.starts = np.array(starts, np.int64)
        self.offsets = np.array(offsets, np.int64)

    def follow(self, starts: Array, offsets: Array) -> None:
        """Take the local clock from offsets that events carry, given in time order."""
        if self.name is not None:
            return
        if not self.aware:
            self.aware, self.offsets = True, offsets[:1].copy()
        starts, offsets = np.r_[self.starts, starts], np.r_[self.offsets, offsets]
        differs = np.r_[True, offsets[1:] != offsets[:-1]]
        self.starts, self.offsets = starts[differs], offsets[differs]

    def stamp(self, time: datetime) -> int:
        """The time of an event that arrives by itself. Its offset, if it has one, is followed."""
        offset = time.utcoffset()
        self._as_written |= offset is None and not self.aware
        if offset is not None and not self._as_written and not (self.aware and micros(offset) == self.offsets[-1]):
            self.follow(np.array([max(micros(time - UTC_EPOCH), self.starts[-1])]), np.array([micros(offset)]))
        return self.to_micros(time)

    def offsets_at(self, times: Array) -> Array:
        return self.offsets[np.searchsorted(self.starts, times, "right") - 1]

    def to_datetime(self, time: int) -> datetime:
        offset = int(offset_at(self.starts, self.offsets, time)) if self.aware else None
        return epoch_at(offset) + time * MICROSECOND

    def to_micros(self, time: datetime) -> int:
        """Event time for a datetime. One without an offset is read on the local clock."""
        if time.tzinfo is not None:
            if not self.aware:
                raise SettingError(f"{time} has a UTC offset, but the log's times have none. Give --tz.")
            return micros(time - UTC_EPOCH)
        written = micros(time - EPOCH)
        return int(local_to_utc(self.starts, self.offsets, written, BEFORE_ALL, False)) if self.aware else written


def offsets_in(zone: str, times: Array) -> Array:
    """The offsets of a named zone, or of one like +01:00."""
    if zone.startswith(("+", "-")):
        return np.full(len(times), micros(datetime.strptime(zone, "%z").utcoffset() or timedelta()))
    return np.zeros(len(times), np.int64) if zone == "UTC" else Zone(zone).offsets_at(np.maximum(times, BEFORE_ALL))


@cache
def epoch_at(offset: int | None) -> datetime:
    """The epoch at a fixed offset, so that adding a timedelta to a time adds real time at a clock change."""
    return EPOCH if offset is None else UTC_EPOCH.astimezone(timezone(offset * MICROSECOND))


@inlined
def period_of(starts: Array, time: int) -> int:
    """The index of the offset in force at `time`."""
    low, high = 0, len(starts)
    while high - low > 1:
        middle = (low + high) >> 1
        if starts[middle] <= time:
            low = middle
        else:
            high = middle
    return low


@inlined
def offset_at(starts: Array, offsets: Array, time: int) -> int:
    return int(offsets[period_of(starts, time)])


@kernel
def local_to_utc(starts: Array, offsets: Array, written: int, previous: int, newest_first: bool) -> int:
    """A local time as UTC, keeping rows in order through clock changes.

    The repeated hour moves on to its other pass when the rows would otherwise step back. The skipped hour has
    no length.
    """
    before = offset_at(starts, offsets, written - DAY)
    after = offset_at(starts, offsets, written + DAY)
    first, second = written - before, written - after
    if before == after:
        return first
    change = int(starts[period_of(starts, written + DAY)])
    if second < change:
        return min(first, change)
    if first >= change:
        return second
    if newest_first:
        return first if first - MINUTE <= previous < second - MINUTE else second
    return second if first + MINUTE < previous <= second + MINUTE else first


@cache
def _clock_changes(name: str) -> tuple[list[int], list[int]]:
    zone = _named(name)

    def offset(time: int) -> int:
        return micros(datetime.fromtimestamp(time // SECOND, zone).utcoffset() or timedelta())

    def change_after(start: int) -> int:
        old, seconds = offset(start), range(start, start + WEEK + 1, SECOND)
        return seconds[bisect_left(seconds, True, key=lambda time: offset(time) != old)]

    # zoneinfo does not list its changes, so look once a week and bisect.
    first, last = (micros(datetime(year, 1, 1) - EPOCH) for year in (FIRST_YEAR, LAST_YEAR + 1))
    weeks = [(time, offset(time)) for time in range(first, last, WEEK)]
    changes = [change_after(time) for (time, old), (_, new) in pairwise(weeks) if old != new]
    return [BEFORE_ALL, *changes], [offset(time) for time in (first, *changes)]


def _named(name: str) -> zoneinfo.ZoneInfo:
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        names = sorted(zoneinfo.available_timezones())
    for known in names:
        if known.lower() == name.lower():
            return zoneinfo.ZoneInfo(known)
    same_city = [known for known in names if known.lower().endswith(f"/{name.lower()}")]
    hint = f"Did you mean {same_city[0]!r}?" if same_city else suggest(name, names, "Write one like Europe/Berlin.")
    raise SettingError(f"Unknown time zone {name!r}. {hint}")
