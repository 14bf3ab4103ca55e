"""Reads the date of a time stamp."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined
from hearthflow.engine.times import FIRST_YEAR, LAST_YEAR
from hearthflow.replay.text.split import byte
from hearthflow.replay.text.words import digits

# How to read three numbers that do not start with a four-digit year.
NO_ORDER, DAY_FIRST, MONTH_FIRST, YEAR_FIRST = 0, 1, 2, 3

_MONTH_STARTS = np.arange(f"{FIRST_YEAR}-01", f"{LAST_YEAR + 1}-02", dtype="M8[M]").astype("M8[D]").astype(np.int64)
DAYS_AT_END = int(_MONTH_STARTS[-1])
_MONTH_NAMES = np.array([int.from_bytes(name) for name in b"jan feb mar apr may jun jul aug sep oct nov dec".split()])
_SPACE, _COMMA, _MINUS, _SLASH, _A, _Z = b" ,-/az"
LOWER = 32


@inlined
def read_date(block: Array, start: int, first: int, at: int, end: int, order: int) -> tuple[int, int]:
    """Days since 1970, and where the date ends: -1 if it is none. The digits that it starts with end at `at`."""
    if at - start == 8:
        return day_number(first // 10_000, first // 100 % 100, first % 100, at)
    if at >= end:
        return 0, -1
    mark = byte(block, at)
    second, middle = digits(block, at + 1, end)
    if not (at > start and _MINUS <= mark <= _SLASH and at + 1 < middle < end and byte(block, middle) == mark):
        return _date_with_month_name(block, start, end)
    third, after = digits(block, middle + 1, end)
    if after - at > 8:
        return 0, -1
    if at - start == 4:
        return day_number(first, second, third, after)
    if order == YEAR_FIRST:
        return day_number(_year(first, at - start), second, third, after)
    year = _year(third, after - middle - 1) * (order != NO_ORDER)
    return day_number(year, second, first, after) if order == DAY_FIRST else day_number(year, first, second, after)


@inlined
def day_number(year: int, month: int, day: int, after: int) -> tuple[int, int]:
    if not (FIRST_YEAR <= year <= LAST_YEAR and 1 <= month <= 12 and day >= 1):
        return 0, -1
    index = (year - FIRST_YEAR) * 12 + month - 1
    days = _MONTH_STARTS[index] + day - 1
    return days, after if days < _MONTH_STARTS[index + 1] else -1


@inlined
def _year(number: int, length: int) -> int:
    return number + (2000 if number < 70 else 1900) if length == 2 else number


@inlined
def _date_with_month_name(block: Array, at: int, end: int) -> tuple[int, int]:
    """As in 15-Jun-11, 2011-Jun-15, June 15, 2011 or Wed, 15 Jun 2011."""
    month = numbers = first = first_length = last = last_length = 0
    for part in range(4):
        while part and at < end and (byte(block, at) == _SPACE or _COMMA <= byte(block, at) <= _SLASH):
            at += 1
        number, after = digits(block, at, end)
        if after > at:
            first, first_length, last, last_length, numbers = last, last_length, number, after - at, numbers + 1
        else:
            named, after = _month_name(block, at, end)
            if after == at or month or not (named or part == 0):  # Only the first word may be a weekday.
                return 0, -1
            month = named
        at = after
        if numbers == 2 and month:
            if at < end and byte(block, at) == ord(":") and last_length == 2:  # An hour, as the date has no year.
                return 0, -1
            if first_length == 4:
                return day_number(first, month, last, at)
            return day_number(_year(last, last_length), month, first, at)
    return 0, -1


@inlined
def _month_name(block: Array, start: int, end: int) -> tuple[int, int]:
    """The month that a word's first three letters name in English, or 0, and where the word ends."""
    at, letters = start, 0
    while at < end and _A <= byte(block, at) | LOWER <= _Z:
        letters = letters << 8 | byte(block, at) | LOWER if at - start < 3 else letters
        at += 1
    for month in range(12):
        if letters == _MONTH_NAMES[month]:
            return month + 1, at
    return 0, at
