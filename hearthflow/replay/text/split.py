"""Finds rows and fields."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from hearthflow.arrays import Array, sealed
from hearthflow.compiled import inlined, kernel

Block = bytes | bytearray

BLANKS = " "  # As a separator: any run of spaces and tabs.
BROKEN = -1
LONGEST_BROKEN_FIELD = 4096  # How far a quoted field that holds line breaks may run.
_TAB, _LF, _CR, _SPACE, _QUOTE = 9, 10, 13, 32, 34


class Fields(NamedTuple):
    """`starts`, `lines` and `firsts` have an entry for each row, and one for the end of the block."""

    starts: Array
    lines: Array
    firsts: Array  # The index in `spans` of the row's first field.
    filled: Array  # How many fields it has up to the last that is not empty, or BROKEN if a quote is not closed.
    spans: Array


def as_array(block: Block) -> Array:
    """Always read-only, or each kernel would be compiled twice."""
    return sealed(np.frombuffer(block, np.uint8))


def split(block: Array, separator: str, breaks_in_quotes: bool) -> Fields:
    is_end, rows, fields = _mark_ends(block, ord(separator), _TAB if separator == BLANKS else ord(separator))
    ends = np.packbits(is_end, bitorder="little")
    return Fields(*_split(block, ord(separator), ends, rows, fields, LONGEST_BROKEN_FIELD * breaks_in_quotes))


@inlined
def byte(block: Array, at: int) -> int:
    """An unsigned index spares the check for negative ones."""
    return int(block[np.uint64(at)])


@inlined
def eight_bytes(block: Array, at: int) -> np.uint64:
    """The compiler makes one load of this."""
    value, first = np.uint64(0), np.uint64(at)
    for place in range(8):
        value |= np.uint64(block[first + np.uint64(place)]) << np.uint64(8 * place)
    return value


@kernel
def _mark_ends(block: Array, separator: int, other: int) -> tuple[Array, int, int]:
    """Which bytes can end a field, and the most rows and fields that there can be. It counts in bytes, for SIMD."""
    is_end, rows, fields = np.empty(len(block) + 64, np.bool_), 0, 0
    is_end[len(block) :] = True
    for start in range(0, len(block), 128):
        part, marks, breaks, ends = block[start : start + 128], is_end[start:], np.uint8(0), np.uint8(0)
        for at in range(len(part)):
            is_break = (part[at] == np.uint8(_LF)) | (part[at] == np.uint8(_CR))
            marks[at] = is_break | (part[at] == np.uint8(separator)) | (part[at] == np.uint8(other))
            breaks, ends = np.uint8(breaks + np.uint8(is_break)), np.uint8(ends + np.uint8(marks[at]))
        rows, fields = rows + int(breaks), fields + int(ends)
    return is_end, rows, fields


@inlined
def _next_end(ends: Array, at: int) -> int:
    """`ends` has a bit for each byte, so finding one takes no branch that depends on the field's length."""
    while True:
        ahead = eight_bytes(ends, at >> 3) >> np.uint64(at & 7)
        if ahead:
            return at + int(np.int64(trailing_zeros(ahead)))
        at += 56


@kernel
def _split(block: Array, separator: int, ends: Array, most: int, most_fields: int, reach: int) -> tuple[Array, ...]:
    starts, lines, firsts = np.empty(most + 1, np.int32), np.empty(most + 1, np.int32), np.empty(most + 1, np.int32)
    filled, spans = np.empty(most, np.int32), np.empty((most_fields, 2), np.int32)
    padding = _SPACE if separator == _TAB else _TAB
    at = row = line = field = 0
    while at < len(block):
        starts[row], lines[row], firsts[row] = at, line, field
        first = last_filled = field
        unclosed = False
        while True:
            while byte(block, at) == _SPACE or byte(block, at) == padding:
                at += 1
            start, quoted = at, byte(block, at) == _QUOTE
            if quoted:
                start += 1
                end, breaks = _closing_quote(block, start, reach, ends)
                at, line = end, line + breaks
                unclosed |= byte(block, at) != _QUOTE
            at = _next_end(ends, at)
            if not quoted:
                end = at
                while end > start and (byte(block, end - 1) == _SPACE or byte(block, end - 1) == _TAB):
                    end -= 1
            spans[np.uint64(field), 0], spans[np.uint64(field), 1] = start, end
            field += 1
            last_filled = field if end > start else last_filled
            ending = byte(block, at)
            at += 1
            if ending in (_LF, _CR):
                break
        if ending == _CR and at < len(block) and byte(block, at) == _LF:
            at += 1
        field = last_filled if separator == _SPACE else field  # Blanks at the end of a line start no field.
        filled[row] = BROKEN if unclosed else last_filled - first
        row, line = row + 1, line + 1
    starts[row], lines[row], firsts[row] = at, line, field
    return starts[: row + 1], lines[: row + 1], firsts[: row + 1], filled[:row], spans[:field]


@inlined
def _closing_quote(block: Array, start: int, reach: int, ends: Array) -> tuple[int, int]:
    """Where a quoted field ends, and how many line breaks it holds. A doubled quote is part of the text.

    A stray quote must not swallow the next rows, so unless the field closes properly it ends with its line.
    """
    at, breaks, line_end = start, 0, start
    while at < len(block) and (breaks == 0 or at - start < reach):
        here = byte(block, at)
        if here == _QUOTE and byte(block, at + 1) != _QUOTE:
            return (at, breaks) if breaks == 0 or _next_end(ends, at + 1) == at + 1 else (line_end, 0)
        if here in (_LF, _CR):
            line_end = line_end if breaks else at
            breaks += not (here == _LF and byte(block, at - 1) == _CR)
        at += 1 + (here == _QUOTE)
    return line_end, 0


@kernel
def column_spans(spans: Array, firsts: Array, column: int) -> Array:
    """One column. A row that stops before it has an empty span."""
    own = np.zeros((len(firsts) - 1, 2), np.int32)
    for row in range(len(own)):
        field = np.uint64(firsts[row] + column)
        if firsts[row] + column < firsts[row + 1]:
            own[row, 0], own[row, 1] = spans[field, 0], spans[field, 1]
    return own


@kernel
def melted_spans(spans: Array, firsts: Array, rows: Array, columns: Array, keep_blank: Array) -> tuple[Array, ...]:
    """The cells of some rows and columns, row by row: each one's row, its place in `columns`, and its span."""
    kept = 0
    for keeps in keep_blank:
        kept += keeps
    room = min(len(rows) * len(columns), len(spans) + len(rows) * kept) + 1
    row_of, place_of, own = np.empty(room, np.intp), np.empty(room, np.int32), np.empty((room, 2), np.int32)
    count = np.uint64(0)
    for row in rows:
        first, end = firsts[row], firsts[row + 1]
        for place in range(len(columns)):
            field = first + columns[place]
            start, stop = (spans[np.uint64(field), 0], spans[np.uint64(field), 1]) if field < end else (end, end)
            row_of[count], place_of[count] = row, place
            own[count, 0], own[count, 1] = start, stop
            count += np.uint64((stop > start) | keep_blank[place])
    return row_of[:count], place_of[:count], own[:count]
