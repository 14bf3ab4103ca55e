"""Finds lines and fields."""

import csv

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel

BLANKS = " "  # As a separator: any run of spaces and tabs.
UNCLOSED_QUOTE = -1
_TAB, _LF, _CR, _SPACE, _QUOTE = 9, 10, 13, 32, 34


def split(block: Array, separator: str, columns: list[int]) -> tuple[Array, Array, Array]:
    """Each line's start and number of fields, and `spans[column, 0 or 1, line]` for the wanted columns.

    Empty fields at the end of a line do not count, so a blank line has none. A missing field is empty.
    """
    slots = np.full(max(columns) + 1, -1, np.int64)
    slots[columns] = range(len(columns))
    ends_field = np.zeros(256, np.bool_)
    ends_field[[_LF, _CR, ord(separator), _TAB if separator == BLANKS else _LF]] = True
    return _split(block, ord(separator), ends_field, slots, len(columns))


def cells(line: str, separator: str) -> list[str]:
    """The fields of one line of a sample."""
    fields = line.split() if separator == BLANKS else next(csv.reader([line[:10_000]], delimiter=separator), [])
    return [field.strip() for field in fields]


@kernel
def _count_breaks(block: Array) -> int:
    breaks = 0
    for start in range(0, len(block), 128):
        part, found = block[start : start + 128], np.uint8(0)
        for at in range(len(part)):
            found = np.uint8(found + np.uint8((part[at] == _LF) | (part[at] == _CR)))
        breaks += int(found)
    return breaks


@inlined
def byte(block: Array, at: int) -> int:
    """An unsigned index spares the check for negative ones."""
    return int(block[np.uint64(at)])


@kernel
def _split(block: Array, separator: int, ends_field: Array, slots: Array, wanted: int) -> tuple[Array, Array, Array]:
    most = _count_breaks(block)
    starts, counts = np.empty(most + 1, np.int32), np.empty(most, np.int32)
    spans = np.zeros((wanted, 2, most), np.int32)
    padding = _SPACE if separator == _TAB else _TAB
    at = line = 0
    while at < len(block):
        starts[line] = at
        field = filled = 0
        unclosed = False
        while True:
            while byte(block, at) == _SPACE or byte(block, at) == padding:
                at += 1
            start, quoted = at, byte(block, at) == _QUOTE
            if quoted:
                start += 1
                end = at = _closing_quote(block, start)
                unclosed |= byte(block, at) != _QUOTE
            while not ends_field[byte(block, at)]:
                at += 1
            if not quoted:
                end = at
                while end > start and (byte(block, end - 1) == _SPACE or byte(block, end - 1) == _TAB):
                    end -= 1
            if field < len(slots) and slots[field] >= 0:
                spans[slots[field], 0, line], spans[slots[field], 1, line] = start, end
            field += 1
            filled = field if end > start else filled
            ending = byte(block, at)
            at += 1
            if ending in (_LF, _CR):
                break
        if ending == _CR and at < len(block) and byte(block, at) == _LF:
            at += 1
        counts[line] = UNCLOSED_QUOTE if unclosed else filled
        line += 1
    starts[line] = at
    return starts[: line + 1], counts[:line], spans


@inlined
def _closing_quote(block: Array, at: int) -> int:
    """Where a quoted field ends, or the line if it never does. A doubled quote is part of the text."""
    while byte(block, at) != _LF and byte(block, at) != _CR:
        if byte(block, at) == _QUOTE:
            if byte(block, at + 1) != _QUOTE:
                break
            at += 1
        at += 1
    return at
