"""Reads time stamps: a date and a time of day, or a count since 1970."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.times import DAY, FIRST_YEAR, LAST_YEAR, SECOND
from hearthflow.replay.text.split import byte
from hearthflow.replay.text.words import digits

# What a stamp has in place of an offset from UTC, which is in minutes.
AS_WRITTEN, SINCE_EPOCH, UNREADABLE = 30_000, 30_001, 30_002

# How to read a date that ends in its year. One that starts with it is always read.
YEAR_FIRST_ONLY, DAY_FIRST, MONTH_FIRST = 0, 1, 2

_MONTHS = np.arange(f"{FIRST_YEAR}-01", f"{LAST_YEAR + 1}-02", dtype="M8[M]")
_MONTH_STARTS = _MONTHS.astype("M8[D]").astype(np.int64)
_TO_MICROS = np.array([0, 100_000, 10_000, 1000, 100, 10, 1])
_SPACE, _PLUS, _COMMA, _MINUS, _POINT, _SLASH, _ZERO, _COLON = b" +,-./0:"
_A, _C, _M, _P, _T, _U, _Z = b"acmptuz"
_LOWER = 32


@kernel
def read_stamps(block: Array, dates: Array, clocks: Array, lines: int, date_order: int) -> tuple[Array, Array]:
    """Each line's time and offset. The time is in UTC unless the offset is AS_WRITTEN.

    The time of day follows the date in its field or, failing that, is in `clocks`.
    """
    times, offsets = np.zeros(lines, np.int64), np.full(lines, UNREADABLE, np.int16)
    for line in range(lines):
        start, end = dates[0, line], dates[1, line]
        first, at = digits(block, start, end)
        if at - start >= 9:
            times[line], offsets[line] = _since_epoch(block, first, at - start, at, end)
            continue
        day, at = _date(block, first, at, end, date_order)
        if at < 0:
            continue
        if at == end:
            at, end = clocks[0, line], clocks[1, line]
        elif byte(block, at) == _SPACE or byte(block, at) | _LOWER == _T:
            at = _skip_spaces(block, at + 1, end)
        clock, at = _time_of_day(block, at, end)
        if at >= 0:
            offset = AS_WRITTEN if at == end else _offset(block, at, end)
            times[line] = day * DAY + clock - (offset * 60 * SECOND if offset < AS_WRITTEN else 0)
            offsets[line] = offset
    return times, offsets


@inlined
def _date(block: Array, first: int, at: int, end: int, order: int) -> tuple[int, int]:
    """Days since 1970, and where the date ends: -1 if it is none. Its first number ends at `at`."""
    mark = byte(block, at)
    second, middle = digits(block, at + 1, end)
    if not (_MINUS <= mark <= _SLASH and at < end and middle < end and byte(block, middle) == mark):
        return 0, -1
    third, after = digits(block, middle + 1, end)
    year, month, day = first, second, third
    if first < FIRST_YEAR and order != YEAR_FIRST_ONLY:
        year, month, day = (third, second, first) if order == DAY_FIRST else (third, first, second)
    if not (FIRST_YEAR <= year <= LAST_YEAR and 1 <= month <= 12 and day >= 1 and after - at <= 8):
        return 0, -1
    index = (year - FIRST_YEAR) * 12 + month - 1
    days = _MONTH_STARTS[index] + day - 1
    return days, after if days < _MONTH_STARTS[index + 1] else -1


@inlined
def _time_of_day(block: Array, start: int, end: int) -> tuple[int, int]:
    """Microseconds since midnight, and where they end: -1 if there are none."""
    hour, colon = digits(block, start, end)
    if not (0 < colon - start <= 2 and colon < end and byte(block, colon) == _COLON):
        return 0, -1
    minute, at = digits(block, colon + 1, end)
    valid = at - colon == 3
    second = fraction = 0
    if at < end and byte(block, at) == _COLON:
        second, after = digits(block, at + 1, end)
        valid &= after - at == 3
        fraction, at = _fraction(block, after, end)
    at = _skip_spaces(block, at, end)
    if end - at >= 2 and byte(block, at + 1) | _LOWER == _M and byte(block, at) | _LOWER in (_A, _P):
        valid &= 1 <= hour <= 12
        hour = hour % 12 + 12 * (byte(block, at) | _LOWER == _P)
        at = _skip_spaces(block, at + 2, end)
    valid &= hour < 24 and minute < 60 and second <= 60
    return ((hour * 60 + minute) * 60 + second) * SECOND + fraction, at if valid else -1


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
    sign = byte(block, at)
    if end - at == 1 and sign | _LOWER == _Z:
        return 0
    if end - at == 3 and (sign | _LOWER, byte(block, at + 1) | _LOWER, byte(block, at + 2) | _LOWER) == (_U, _T, _C):
        return 0
    hours, after = digits(block, at + 1, min(end, at + 3))
    start = after + (after < end and byte(block, after) == _COLON)
    minutes, last = digits(block, start, end)
    whole = after - at == 3 and last == end and (last == after or last - start == 2)
    if sign not in (_PLUS, _MINUS) or not whole or hours > 15 or minutes >= 60:
        return UNREADABLE
    return (hours * 60 + minutes) * (-1 if sign == _MINUS else 1)


@inlined
def _since_epoch(block: Array, count: int, length: int, at: int, end: int) -> tuple[int, int]:
    """Seconds, milliseconds, microseconds or nanoseconds: the number of digits tells which."""
    fraction, at = _fraction(block, at, end)
    if length in (9, 10):
        time = count * SECOND + fraction
    elif length in (12, 13):
        time = count * 1000 + (fraction + 500) // 1000
    elif length in (15, 16):
        time = count
    elif length in (18, 19):
        time = (count + 500) // 1000
    else:
        time = -1
    # Twelve digits from 190001010000 to 219912312359 are a date with no separators rather than the 1970s.
    compact_date = length == 12 and FIRST_YEAR <= count // 10**8 <= LAST_YEAR
    valid = at == end and 0 <= time < _MONTH_STARTS[-1] * DAY and not compact_date
    return time, SINCE_EPOCH if valid else UNREADABLE


@inlined
def _skip_spaces(block: Array, at: int, end: int) -> int:
    while at < end and byte(block, at) == _SPACE:
        at += 1
    return at
