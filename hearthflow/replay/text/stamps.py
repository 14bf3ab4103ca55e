"""Reads time stamps: a date and a time of day, or a count since 1970."""

from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.times import DAY, FIRST_YEAR, LAST_YEAR, MINUTE, SECOND
from hearthflow.replay.text.dates import DAYS_AT_END, LOWER, day_number, read_date
from hearthflow.replay.text.split import byte
from hearthflow.replay.text.words import digits, same_bytes

# What a stamp has in place of an offset from UTC, which is in minutes.
AS_WRITTEN, SINCE_EPOCH, UNREADABLE = 30_000, 30_001, 30_002

_TO_MICROS = np.array([0, 100_000, 10_000, 1000, 100, 10, 1])
_SPACE, _PLUS, _COMMA, _MINUS, _POINT, _ZERO, _COLON, _BRACKET, _UNDERSCORE = b" +,-.0:[_"
_A, _E, _M, _P, _T, _Z = b"aemptz"
_UTC, _GMT = int.from_bytes(b"utc"), int.from_bytes(b"gmt")


class Stamps(NamedTuple):
    """The time is in UTC unless the offset is AS_WRITTEN."""

    time: Array
    offset: Array


@kernel
def read_stamps(block: Array, dates: Array, clock_block: Array, clocks: Array, date_order: int) -> tuple[Array, Array]:
    """`clocks` is empty, or holds the time of day for dates that have none or stand at midnight."""
    times, offsets = np.zeros(len(dates), np.int64), np.full(len(dates), UNREADABLE, np.int16)
    day = known = length = 0  # The last date that was read, where it starts, and how long it is.
    for row in range(len(dates)):
        start, end = dates[row, 0], dates[row, 1]
        after = start + length
        if not (start < after < end and same_bytes(block, start, known, length + 1)):
            first, at = digits(block, start, end)
            if at - start >= 9:
                fraction, after = _fraction(block, at, end)
                if after == end and at - start <= 19:
                    times[row], offsets[row] = _from_count(first, fraction)
                continue
            day, after = read_date(block, start, first, at, end, date_order)
            known, length = start, (after - start) * (start < after < end)
        if after < 0:
            if at - start == 1:
                times[row], offsets[row] = _from_count(_with_exponent(block, first, at, end), 0)
            continue
        clock, offset = 0, AS_WRITTEN
        if after < end:
            clock, offset = _time_of_day(block, _past_joint(block, after, end), end)
        if len(clocks) and clock == 0 and offset != UNREADABLE:
            clock, offset = _time_of_day(clock_block, clocks[row, 0], clocks[row, 1])
        times[row], offsets[row] = day * DAY + clock - (offset * MINUTE if offset < AS_WRITTEN else 0), offset
    return times, offsets


def stamps_from_numbers(numbers: Array) -> Stamps:
    if numbers.dtype.kind != "f":
        return Stamps(*_from_counts(numbers.astype(np.int64), np.zeros(len(numbers), np.int64)))
    usable = np.where(abs(numbers) < 2.0**63, numbers, 0.0)
    whole = np.floor(usable)
    return Stamps(*_from_counts(whole.astype(np.int64), np.rint((usable - whole) * 1e6).astype(np.int64)))


@kernel
def _from_counts(counts: Array, millionths: Array) -> tuple[Array, Array]:
    times, offsets = np.empty(len(counts), np.int64), np.empty(len(counts), np.int16)
    for row in range(len(counts)):
        times[row], offsets[row] = _from_count(counts[row], millionths[row])
    return times, offsets


@inlined
def _from_count(count: int, millionths: int) -> tuple[int, int]:
    """Seconds, milliseconds, microseconds or nanoseconds: the number of digits tells which."""
    time = -1
    if 10**8 <= count < 10**10:
        time = count * SECOND + millionths
    elif FIRST_YEAR * 10**8 <= count < (LAST_YEAR + 1) * 10**8:  # A date with no separators rather than the 1970s.
        return _from_digits(count * 100, millionths)
    elif 10**11 <= count < 10**13:
        time = count * 1000 + (millionths + 500) // 1000
    elif 10**13 <= count < 10**14:
        return _from_digits(count, millionths)
    elif 10**14 <= count < 10**16:
        time = count
    elif count >= 10**17:
        time = (count + 500) // 1000
    return time, SINCE_EPOCH if 0 <= time < DAYS_AT_END * DAY else UNREADABLE


@inlined
def _from_digits(count: int, millionths: int) -> tuple[int, int]:
    """As in 20240131183000."""
    day, exists = day_number(count // 10**10, count // 10**8 % 100, count // 10**6 % 100, 0)
    clock = _clock(count // 10_000 % 100, count // 100 % 100, count % 100, millionths)
    return day * DAY + clock, AS_WRITTEN if exists >= 0 and clock >= 0 else UNREADABLE


@inlined
def _with_exponent(block: Array, first: int, at: int, end: int) -> int:
    """1.7e9 in microseconds, or 0. It needs ten digits: a spreadsheet that shows fewer has lost the seconds."""
    _, mark = digits(block, at + 1, end)
    if not (mark - at > 9 and mark + 1 < end and byte(block, at) == _POINT and byte(block, mark) | LOWER == _E):
        return 0
    exponent, after = digits(block, mark + 1 + (byte(block, mark + 1) == _PLUS), end)
    for place in range(at + 1, at + 16):
        first = first * 10 + (byte(block, place) - _ZERO if place < mark else 0)
    return first if after == end and exponent in (9, 12, 15, 18) else 0


@inlined
def _past_joint(block: Array, at: int, end: int) -> int:
    """What stands between a date and its time of day: T, blanks, a comma, "at"."""
    while at < end and (
        byte(block, at) in (_SPACE, _COMMA, _MINUS, _COLON, _UNDERSCORE) or byte(block, at) | LOWER in (_T, _A)
    ):
        at += 1
    return at


@inlined
def _time_of_day(block: Array, start: int, end: int) -> tuple[int, int]:
    """Microseconds since midnight, and the offset."""
    hour, at = digits(block, start, end)
    second = fraction = 0
    if at - start == 6:
        hour, minute, second, valid = hour // 10_000, hour // 100 % 100, hour % 100, True
        fraction, at = _fraction(block, at, end)
    elif 0 < at - start <= 2 and at < end and byte(block, at) in (_COLON, _POINT):
        mark = byte(block, at)
        minute, after = digits(block, at + 1, end)
        valid, at = after - at == 3, after
        if at < end and byte(block, at) == mark:
            second, after = digits(block, at + 1, end)
            valid &= after - at == 3
            fraction, at = _fraction(block, after, end)
    else:
        return 0, UNREADABLE
    offset = AS_WRITTEN
    if at < end:
        at = _skip_spaces(block, at, end)
        if end - at >= 2 and byte(block, at + 1) | LOWER == _M and byte(block, at) | LOWER in (_A, _P):
            valid &= 1 <= hour <= 12
            hour = hour % 12 + 12 * (byte(block, at) | LOWER == _P)
            at = _skip_spaces(block, at + 2, end)
        offset = AS_WRITTEN if at == end else _offset(block, at, end)
    clock = _clock(hour, minute, second, fraction)
    return clock, offset if valid and clock >= 0 else UNREADABLE


@inlined
def _clock(hour: int, minute: int, second: int, millionths: int) -> int:
    """-1 if there is no such time. 24:00 is the end of the day."""
    clock = ((hour * 60 + minute) * 60 + second) * SECOND + millionths
    return clock if minute < 60 and second <= 60 and (hour < 24 or clock == DAY) else -1


@inlined
def _fraction(block: Array, at: int, end: int) -> tuple[int, int]:
    """Millionths after a decimal mark, rounded, and where they end."""
    if not (at + 1 < end and byte(block, at) in (_POINT, _COMMA)):
        return 0, at
    leading, after = digits(block, at + 1, min(end, at + 7))
    _, last = digits(block, after, end)
    return leading * _TO_MICROS[after - at - 1] + (last > after and byte(block, after) - _ZERO >= 5), last


@inlined
def _offset(block: Array, at: int, end: int) -> int:
    """Z, UTC, +01:00, GMT+1 or +01:00[Europe/Berlin]. mosquitto_sub writes a local time as Z+0100."""
    if byte(block, at) | LOWER == _Z:
        at += 1
    elif end - at >= 3:
        letters = (byte(block, at) | LOWER) << 16 | (byte(block, at + 1) | LOWER) << 8 | byte(block, at + 2) | LOWER
        if letters in (_UTC, _GMT):
            at += 3
        elif end - at <= 4 and byte(block, at) > _COLON and byte(block, end - 1) == ord("T"):
            return AS_WRITTEN  # CET or CST only says that the time is local: several zones share such a name.
    if at == end:
        return 0
    sign = byte(block, at)
    hours, after = digits(block, at + 1, min(end, at + 3))
    start = after + (after < end and byte(block, after) == _COLON)
    minutes, last = digits(block, start, end)
    whole = after > at + 1 and (last == after or last - start == 2) and (last == end or byte(block, last) == _BRACKET)
    if sign not in (_PLUS, _MINUS) or not whole or hours > 15 or minutes >= 60:
        return UNREADABLE
    return (hours * 60 + minutes) * (-1 if sign == _MINUS else 1)


@inlined
def _skip_spaces(block: Array, at: int, end: int) -> int:
    """Also the bytes of a non-breaking space, which some programs put before AM and PM."""
    while at < end and byte(block, at) in (_SPACE, 0xC2, 0xA0, 0xE2, 0x80, 0xAF):
        at += 1
    return at
