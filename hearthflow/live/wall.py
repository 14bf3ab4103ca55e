"""The wall clock, made steady."""

import os
import time
import zoneinfo
from datetime import timedelta

from hearthflow.engine.times import BEFORE_ALL, MINUTE, SECOND
from hearthflow.live.folder import log

_JUMP = 5 * SECOND
_SLOW = 0.9


def system_time() -> int:
    return time.time_ns() // 1000


def ticks() -> int:
    return time.monotonic_ns() // 1000


class Wall:
    """It never steps back: when the system's clock does, it runs slow until they meet.

    A jump ahead is followed once it has lasted for a minute, since event time could never return from a false one.
    """

    def __init__(self, not_before: int = BEFORE_ALL) -> None:
        now = system_time()
        self._time, self._ticks = not_before if not_before > now + _JUMP else now, ticks()
        self._jumped: int | None = None

    def now(self) -> int:
        system, now = system_time(), ticks()
        passed, self._ticks = now - self._ticks, now
        ahead = system - self._time - passed
        if abs(ahead) <= _JUMP:
            self._jumped = None
        elif self._jumped is None:
            self._jumped, size = now, timedelta(seconds=abs(ahead) // SECOND)
            log.warning(
                f"The system's clock has jumped ahead by {size}. Event time will follow in a minute."
                if ahead > 0
                else f"The system's clock has gone back by {size}. Event time runs a tenth slower until they meet."
            )
        is_doubted = ahead > 0 and self._jumped is not None and now < self._jumped + MINUTE
        self._time = self._time + passed if is_doubted else max(system, self._time + int(passed * _SLOW))
        return self._time

    def at(self, then: int) -> int:
        """The time at an earlier reading of `ticks`."""
        return self._time - (self._ticks - then)


def machine_offset() -> int:
    return time.localtime().tm_gmtoff * SECOND


def machine_zone() -> str:
    name = os.environ.get("TZ", "").lstrip(":") or os.path.realpath("/etc/localtime")
    name = name.rpartition("zoneinfo/")[2]
    try:
        return zoneinfo.ZoneInfo(name).key
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return "UTC"
