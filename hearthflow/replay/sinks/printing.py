"""Prints events as lines of text, in one compiled pass."""

import numpy as np
import pyarrow as pa

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import Batch, looked_up
from hearthflow.engine.times import BEFORE_ALL, DAY, HOUR, MINUTE, SECOND
from hearthflow.engine.zone import Zone, offset_at
from hearthflow.replay.sinks.columns import arrow, texts
from hearthflow.replay.text.split import eight_bytes

_OPENING, _NO_VALUE = 0, 1
_LONGEST_TIME, _LONGEST_NUMBER = 32, 26
_SPARE = bytes(8)  # Text is copied eight bytes at a time, and so past its end.
_PLUS, _MINUS, _POINT, _ZERO, _COLON, _T = b"+-.0:T"

Strings = tuple[Array, Array]  # Where each starts, and their bytes.


def print_lines(batch: Batch, zone: Zone, phrases: list[str], before_value: Array, after_value: Array) -> Array:
    """Each line is phrase 0, the time in ISO 8601, a phrase, the value or else phrase 1, and a phrase."""
    # Readings and chances have few decimals, and print many times faster as integers.
    with np.errstate(over="ignore"):
        is_long = np.isfinite(batch.value) & (
            (np.rint(batch.value * 1e6) / 1e6 != batch.value) | (abs(batch.value) > 1e9)
        )
    long_numbers = arrow(batch.value[is_long], pa.float64()).cast(pa.large_string()) if is_long.any() else texts([])
    starts, text = _as_arrays(texts(phrases))
    lengths = np.diff(starts)
    room = looked_up(lengths, before_value).sum() + looked_up(lengths, after_value).sum() + len(_SPARE)
    out = np.empty(room + len(batch) * (_LONGEST_TIME + _LONGEST_NUMBER + starts[2]), np.uint8)
    columns = batch.time, before_value, batch.value, is_long, after_value
    return out[: _print(out, columns, (starts, text), _as_arrays(long_numbers), zone.starts, zone.offsets, zone.aware)]


def _as_arrays(strings: pa.Array) -> Strings:
    _, starts, text = strings.buffers()
    return np.frombuffer(starts, np.int64, len(strings) + 1).copy(), np.frombuffer(bytes(text) + _SPARE, np.uint8)


@kernel
def _print(
    out: Array,
    columns: tuple[Array, Array, Array, Array, Array],
    phrases: Strings,
    long_numbers: Strings,
    zone_starts: Array,
    zone_offsets: Array,
    aware: bool,
) -> int:
    time, before_value, value, is_long, after_value = columns
    at = long_number = clock_at = 0
    today, stamp, stamp_length = BEFORE_ALL, np.empty(_LONGEST_TIME, np.uint8), 0
    for row in range(len(time)):
        if row == 0 or time[row] != time[row - 1]:
            offset = offset_at(zone_starts, zone_offsets, time[row]) // MINUTE * MINUTE
            days, clock = divmod(time[row] + offset, DAY)
            if days != today:
                today, clock_at = days, _print_date(stamp, days)
            stamp_length = _print_clock(stamp, clock_at, clock, offset, aware)
        at = _copy_bytes(out, _copy(out, at, phrases, _OPENING), stamp, 0, stamp_length)
        at = _copy(out, at, phrases, before_value[row])
        if is_long[row]:
            at = _copy(out, at, long_numbers, long_number)
            long_number += 1
        elif np.isfinite(value[row]):
            at = _short_number(out, at, value[row])
        else:
            at = _copy(out, at, phrases, _NO_VALUE)
        at = _copy(out, at, phrases, after_value[row])
    return at


@inlined
def _print_date(out: Array, days: int) -> int:
    year, month, day = _date(days)
    at = _mark(out, _pair(out, _pair(out, 0, year // 100), year % 100), _MINUS)
    return _mark(out, _pair(out, _mark(out, _pair(out, at, month), _MINUS), day), _T)


@inlined
def _print_clock(out: Array, at: int, clock: int, offset: int, aware: bool) -> int:
    at = _mark(out, _pair(out, at, clock // HOUR), _COLON)
    at = _mark(out, _pair(out, at, clock // MINUTE % 60), _COLON)
    at = _millionths(out, _pair(out, at, clock // SECOND % 60), clock % SECOND)
    if aware:
        at = _mark(out, at, _MINUS if offset < 0 else _PLUS)
        at = _mark(out, _pair(out, at, abs(offset) // HOUR), _COLON)
        at = _pair(out, at, abs(offset) // MINUTE % 60)
    return at


@inlined
def _date(days: int) -> tuple[int, int, int]:
    """The Gregorian date, counted in years that start on 1 March so that the leap day comes last."""
    century, day_of_century = divmod(4 * (days + 719_468) + 3, 146_097)
    year_of_century, quarter_days = divmod(day_of_century | 3, 1461)
    month, fifths = divmod(5 * (quarter_days // 4) + 2, 153)
    return 100 * century + year_of_century + (month >= 10), (month + 2) % 12 + 1, fifths // 5 + 1


@inlined
def _short_number(out: Array, at: int, value: float) -> int:
    if value < 0:
        at = _mark(out, at, _MINUS)
    whole, fraction = divmod(int(np.rint(abs(value) * 1e6)), 1_000_000)
    end = at + 1
    next_power = 10
    while whole >= next_power:
        end, next_power = end + 1, next_power * 10
    for place in range(end - 1, at - 1, -1):
        whole, out[place] = whole // 10, _ZERO + whole % 10
    if fraction:
        end = _millionths(out, end, fraction)
        while out[end - 1] == _ZERO:
            end -= 1
    return end


@inlined
def _millionths(out: Array, at: int, count: int) -> int:
    at = _pair(out, _mark(out, at, _POINT), count // 10_000)
    return _pair(out, _pair(out, at, count // 100 % 100), count % 100)


@inlined
def _pair(out: Array, at: int, number: int) -> int:
    return _mark(out, _mark(out, at, _ZERO + number // 10), _ZERO + number % 10)


@inlined
def _copy(out: Array, at: int, strings: Strings, index: int) -> int:
    starts, text = strings
    return _copy_bytes(out, at, text, starts[index], starts[index + 1])


@inlined
def _copy_bytes(out: Array, at: int, text: Array, start: int, end: int) -> int:
    for done in range(0, end - start, 8):
        eight, first = eight_bytes(text, start + done), np.uint64(at + done)
        for place in range(8):
            out[first + np.uint64(place)] = eight >> np.uint64(8 * place)
    return at + end - start


@inlined
def _mark(out: Array, at: int, character: int) -> int:
    out[np.uint64(at)] = character
    return at + 1
