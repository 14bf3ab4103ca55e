"""Turns fields into numbers or dictionary codes."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.replay.text.split import byte

_POWERS = 10.0 ** np.arange(16)
_LONGEST = 32
_MINUS, _POINT, _ZERO = 45, 46, 48


@inlined
def digits(block: Array, at: int, end: int) -> tuple[int, int]:
    """The integer that starts at `at`, and where it ends."""
    number = 0
    while at < end and 0 <= byte(block, at) - _ZERO <= 9:
        number = number * 10 + byte(block, at) - _ZERO
        at += 1
    return number, at


def plain_numbers(block: Array, spans: Array, lines: int) -> Array:
    """The fields that are decimals with no exponent, read exactly. Any other is NaN."""
    values, long_lines, long_texts = _short_numbers(block, spans, lines)
    values[long_lines] = long_texts.view(f"S{_LONGEST}")[:, 0].astype(np.float64)
    return values


@kernel
def _short_numbers(block: Array, spans: Array, lines: int) -> tuple[Array, Array, Array]:
    """One division gives up to 15 digits exactly. Longer decimals are handed back as text."""
    values, long_lines, long = np.full(lines, np.nan), np.empty(lines, np.intp), 0
    for line in range(lines):
        start, end = spans[0, line], spans[1, line]
        negative = byte(block, start) == _MINUS
        whole, at = digits(block, start + negative, end)
        count, fraction, places = at - start - negative, 0, 0
        if at < end and byte(block, at) == _POINT:
            fraction, after = digits(block, at + 1, end)
            places, at = after - at - 1, after
        if at == end and 0 < count + places <= 15:
            value = (whole * _POWERS[places] + fraction) / _POWERS[places]
            values[line] = -value if negative else value
        elif at == end and count + places > 15 and end - start <= _LONGEST:
            long_lines[long] = line
            long += 1
    texts = np.zeros((long, _LONGEST), np.uint8)
    for row in range(long):
        start, end = spans[0, long_lines[row]], spans[1, long_lines[row]]
        for at in range(start, end):
            texts[row, at - start] = byte(block, at)
    return values, long_lines[:long], texts


@kernel
def dictionary(block: Array, spans: Array, wanted: Array) -> tuple[Array, Array]:
    """A code for each wanted line's field, and the first line of each code. Other lines get the code -1."""
    size = 64
    while size < 2 * len(wanted):
        size *= 2
    table = np.full(size, -1, np.int32)
    codes, firsts = np.full(len(wanted), -1, np.int32), np.empty(len(wanted), np.int32)
    known = 0
    for line in range(len(wanted)):
        if not wanted[line]:
            continue
        start, end = spans[0, line], spans[1, line]
        slot = _hash(block, start, end) & (size - 1)
        while table[slot] >= 0:
            first = firsts[table[slot]]
            if _equal(block, start, end, spans[0, first], spans[1, first]):
                break
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot], firsts[known] = known, line
            known += 1
        codes[line] = table[slot]
    return codes, firsts[:known]


@inlined
def _hash(block: Array, start: int, end: int) -> int:
    mixed = np.uint64(0)
    for at in range(start, end):
        mixed = mixed * np.uint64(131) + np.uint64(byte(block, at))
    return int(np.int64(mixed * np.uint64(0x2545F4914F6CDD1D) >> np.uint64(36)))


@inlined
def _equal(block: Array, start: int, end: int, other_start: int, other_end: int) -> bool:
    if end - start != other_end - other_start:
        return False
    differences = 0
    for offset in range(end - start):
        differences |= byte(block, start + offset) ^ byte(block, other_start + offset)
    return differences == 0
