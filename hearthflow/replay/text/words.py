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


def plain_numbers(block: Array, spans: Array, decimal_mark: str) -> Array:
    """The fields that are decimals with no exponent, read exactly. Any other is NaN."""
    values, long_rows, long_texts = _short_numbers(block, spans, ord(decimal_mark))
    if len(long_rows):
        values[long_rows] = long_texts.view(f"S{_LONGEST}")[:, 0].astype(np.float64)
    return values


@kernel
def _short_numbers(block: Array, spans: Array, mark: int) -> tuple[Array, Array, Array]:
    """One division gives up to 15 digits exactly. Longer decimals are handed back as text."""
    values, long_rows, long = np.full(len(spans), np.nan), np.empty(len(spans), np.intp), 0
    for row in range(len(spans)):
        start, end = spans[row, 0], spans[row, 1]
        negative = start < end and byte(block, start) == _MINUS
        whole, at = digits(block, start + negative, end)
        count, fraction, places = at - start - negative, 0, 0
        if at < end and byte(block, at) == mark:
            fraction, after = digits(block, at + 1, end)
            places, at = after - at - 1, after
        if at == end and 0 < count + places <= 15:
            value = (whole * _POWERS[places] + fraction) / _POWERS[places]
            values[row] = -value if negative else value
        elif at == end and count + places > 15 and end - start <= _LONGEST:
            long_rows[long] = row
            long += 1
    texts = np.zeros((long, _LONGEST), np.uint8)
    for row in range(long):
        start, end = spans[long_rows[row], 0], spans[long_rows[row], 1]
        for at in range(start, end):
            texts[row, at - start] = _POINT if byte(block, at) == mark else byte(block, at)
    return values, long_rows[:long], texts


@kernel
def dictionary(block: Array, spans: Array, wanted: Array) -> tuple[Array, Array]:
    """A code for each wanted row's field, and the first row of each code. Other rows get the code -1."""
    size, most = 64, 0
    for row in range(len(wanted)):  # np.count_nonzero would make numba import SciPy.
        most += wanted[row]
    while size < 2 * most:
        size *= 2
    table = np.full(size, -1, np.int32)
    codes, firsts = np.full(len(wanted), -1, np.int32), np.empty(most, np.intp)
    known = 0
    for row in range(len(wanted)):
        if not wanted[row]:
            continue
        start, end = spans[row, 0], spans[row, 1]
        slot = _hash(block, start, end) & (size - 1)
        while table[slot] >= 0:
            first = firsts[table[slot]]
            if _equal(block, start, end, spans[first, 0], spans[first, 1]):
                break
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot], firsts[known] = known, row
            known += 1
        codes[row] = table[slot]
    return codes, firsts[:known]


@kernel
def distinct(keys: Array, wanted: Array) -> tuple[Array, Array]:
    """As `dictionary`, for integers."""
    codes, firsts = np.full(len(keys), -1, np.int32), np.empty(len(keys), np.intp)
    table, known = np.full(256, -1, np.int32), 0
    for row in range(len(keys)):
        if not wanted[row]:
            continue
        slot = _slot_of(keys[row], table, keys, firsts)
        if table[slot] < 0:
            table[slot], firsts[known] = known, row
            known += 1
        codes[row] = table[slot]
        if 4 * known > len(table):
            table = np.full(8 * len(table), -1, np.int32)
            for code in range(known):
                table[_slot_of(keys[firsts[code]], table, keys, firsts)] = code
    return codes, firsts[:known]


@inlined
def _slot_of(key: int, table: Array, keys: Array, firsts: Array) -> int:
    slot = _spread(np.uint64(key) ^ np.uint64(key) >> np.uint64(29)) & (len(table) - 1)
    while table[slot] >= 0 and keys[firsts[table[slot]]] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@inlined
def _hash(block: Array, start: int, end: int) -> int:
    mixed = np.uint64(0)
    if end - start < 8:
        for at in range(start, end):
            mixed = mixed * np.uint64(131) + np.uint64(byte(block, at))
        return _spread(mixed)
    for at in range(start, end, 8):
        mixed = (mixed ^ _eight_bytes(block, min(at, end - 8))) * np.uint64(0x2545F4914F6CDD1D)
        mixed ^= mixed >> np.uint64(32)
    return _spread(mixed)


@inlined
def _eight_bytes(block: Array, at: int) -> np.uint64:
    """The compiler makes one load of this."""
    value, first = np.uint64(0), np.uint64(at)
    for place in range(8):
        value |= np.uint64(block[first + np.uint64(place)]) << np.uint64(8 * place)
    return value


@inlined
def _spread(mixed: np.uint64) -> int:
    return int(np.int64(mixed * np.uint64(0x2545F4914F6CDD1D) >> np.uint64(36)))


@inlined
def _equal(block: Array, start: int, end: int, other_start: int, other_end: int) -> bool:
    if end - start != other_end - other_start:
        return False
    differences, length = np.uint64(0), end - start
    if length < 8:
        for offset in range(length):
            differences |= np.uint64(byte(block, start + offset) ^ byte(block, other_start + offset))
    else:
        for step in range(0, length, 8):
            offset = min(step, length - 8)
            differences |= _eight_bytes(block, start + offset) ^ _eight_bytes(block, other_start + offset)
    return bool(differences == 0)
