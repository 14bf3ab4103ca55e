"""Turns fields into numbers or dictionary codes."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.replay.text.split import byte, eight_bytes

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
    rows, size, most = np.empty(len(wanted), np.uint32), 64, 0
    for row in range(len(wanted)):  # Which rows are wanted cannot be predicted, so they are listed with no branch.
        rows[np.uint64(most)] = row
        most += wanted[row]
    while size < 2 * most:
        size *= 2
    table, known = np.zeros(size, np.uint32), 0  # Each slot has a code plus one.
    codes, firsts, hashes = np.full(len(wanted), -1, np.int32), np.empty(most, np.intp), np.empty(most + 1, np.uint64)
    for row in rows[:most]:
        start, length = spans[row, 0], spans[row, 1] - spans[row, 0]
        mixed = _hash(block, start, length)
        slot = np.uint64(_spread(mixed) & (size - 1))
        while table[slot]:
            if hashes[table[slot]] == mixed and length < 8:
                break
            first = np.uint64(firsts[np.uint64(table[slot] - 1)])
            if spans[first, 1] - spans[first, 0] == length and same_bytes(block, start, spans[first, 0], length):
                break
            slot = np.uint64(np.int64(slot + np.uint64(1)) & (size - 1))
        if not table[slot]:
            table[slot], firsts[known], hashes[known + 1] = known + 1, row, mixed
            known += 1
        codes[row] = table[slot] - 1
    return codes, firsts[:known]


@kernel
def distinct(keys: Array, wanted: Array) -> tuple[Array, Array]:
    """As `dictionary`, for integers."""
    codes, firsts = np.full(len(keys), -1, np.int32), np.empty(len(keys), np.intp)
    size, known = 128, -1
    while known < 0:
        size *= 8
        known = _numbered(keys, wanted, np.full(size, -1, np.int32), codes, firsts)
    return codes, firsts[:known]


@inlined
def _numbered(keys: Array, wanted: Array, table: Array, codes: Array, firsts: Array) -> int:
    """How many codes there are, or -1 if the table is too small for them."""
    known = 0
    for row in range(len(keys)):
        if not wanted[row]:
            continue
        slot = _spread(np.uint64(keys[row]) ^ np.uint64(keys[row]) >> np.uint64(29)) & (len(table) - 1)
        while table[slot] >= 0 and keys[firsts[table[slot]]] != keys[row]:
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            if 4 * known > len(table):
                return -1
            table[slot], firsts[known] = known, row
            known += 1
        codes[row] = table[slot]
    return known


@inlined
def _hash(block: Array, start: int, length: int) -> np.uint64:
    """Fewer than eight bytes are their own hash, with their length. Only a longer text's has the top bit."""
    if length < 8:
        return _few_bytes(block, start, length) | np.uint64(length << 56)
    mixed = np.uint64(0)
    for at in range(start, start + length, 8):
        mixed = (mixed ^ eight_bytes(block, min(at, start + length - 8))) * np.uint64(0x2545F4914F6CDD1D)
        mixed ^= mixed >> np.uint64(32)
    return mixed | np.uint64(1 << 63)


@inlined
def _few_bytes(block: Array, at: int, count: int) -> np.uint64:
    if at + 8 <= len(block):
        return eight_bytes(block, at) & np.uint64((1 << 8 * count) - 1)
    value = np.uint64(0)
    for place in range(count):
        value |= np.uint64(byte(block, at + place)) << np.uint64(8 * place)
    return value


@inlined
def _spread(mixed: np.uint64) -> int:
    return int(np.int64(mixed * np.uint64(0x2545F4914F6CDD1D) >> np.uint64(36)))


@inlined
def same_bytes(block: Array, one: int, other: int, length: int) -> bool:
    if length < 8:
        return bool(_few_bytes(block, one, length) == _few_bytes(block, other, length))
    for step in range(0, length, 8):
        if eight_bytes(block, one + min(step, length - 8)) != eight_bytes(block, other + min(step, length - 8)):
            return False
    return True
