"""Cells in typed Arrow columns. Their buffers are read directly, as `to_numpy` would import pandas."""

import numpy as np
import pyarrow as pa

from hearthflow.arrays import Array
from hearthflow.engine.times import DAY, FIRST_YEAR, MINUTE
from hearthflow.engine.zone import offsets_in
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.text.dates import DAYS_AT_END
from hearthflow.replay.text.objects import texts_of
from hearthflow.replay.text.stamps import AS_WRITTEN, UNREADABLE, Stamps, stamps_from_numbers
from hearthflow.replay.text.texts import Said, Texts
from hearthflow.replay.text.words import distinct

_TO_MICROS = {"s": 1_000_000, "ms": 1000, "us": 1}
_FIRST_TIME = int(np.datetime64(str(FIRST_YEAR), "us").astype(np.int64))


class ArrowCells(Cells):
    def __init__(self, batch: pa.RecordBatch) -> None:
        self._columns, self.lines = batch.columns, batch.num_rows
        self.counts = self.filled = np.ones(self.lines, np.int32)
        if all(column.null_count for column in self._columns):
            self.filled = np.any([_valid(column) for column in self._columns], axis=0).astype(np.int32)

    def texts(self, column: int) -> Texts:
        return _texts(self._columns[column])

    def strings(self, column: int | None, rows: Array) -> list[str]:
        if column is None or not len(rows):
            return [""] * len(rows)
        own = self._columns[column]
        if pa.types.is_dictionary(own.type) and not own.null_count:
            return _texts(own.dictionary).take(_indices(own)[rows]).strings()
        return _texts(own.slice(0, rows.max() + 1)).take(rows).strings()

    def present(self, column: int) -> Array:
        own = self._columns[column]
        return _valid(own) if _is_number(own) else super().present(column)

    def codes(self, column: int, wanted: Array) -> tuple[Array, Array]:
        own = self._columns[column]
        return distinct(_indices(own), wanted) if pa.types.is_dictionary(own.type) else super().codes(column, wanted)

    def stamps(self, date: int, clock: int | None, date_order: int) -> Stamps:
        own = self._columns[date]
        if clock is not None or not (pa.types.is_timestamp(own.type) or _is_number(own)):
            return super().stamps(date, clock, date_order)
        stamps = stamps_from_numbers(_numbers(own)) if _is_number(own) else _typed_stamps(own)
        if own.null_count:
            stamps.offset[~_valid(own)] = UNREADABLE
        return stamps

    def zone(self, column: int) -> str | None:
        return getattr(self._columns[column].type, "tz", None)

    def messages(self, rows: Array, column: int, decimal_mark: str) -> Said:
        value, word, words = _said(self._columns[column], decimal_mark)
        return Said(value, word, words) if len(rows) == len(self) else Said(value[rows], word[rows], words)

    def locate(self, row: int) -> tuple[int, str]:
        return row, ",".join(as_strings(own.slice(row, 1))[0] for own in self._columns[:20])


def as_strings(column: pa.Array) -> list[str]:
    """A few cells as text."""
    if _is_number(column) or pa.types.is_dictionary(column.type):
        return ["" if cell is None else str(cell) for cell in column.to_pylist()]
    return _texts(column).strings()


def _is_number(column: pa.Array) -> bool:
    return bool(pa.types.is_floating(column.type) or pa.types.is_integer(column.type))


def _values(column: pa.Array, dtype: str, extra: int = 0) -> Array:
    return np.frombuffer(column.buffers()[1], dtype, column.offset + len(column) + extra)[column.offset :]


def _numbers(column: pa.Array) -> Array:
    sort = "f" if pa.types.is_floating(column.type) else "u" if pa.types.is_unsigned_integer(column.type) else "i"
    return _values(column, f"{sort}{column.type.byte_width}")


def _valid(column: pa.Array) -> Array:
    if column.null_count in (0, len(column)):
        return np.full(len(column), not column.null_count)
    bits = np.unpackbits(np.frombuffer(column.buffers()[0], np.uint8), bitorder="little")
    return bits[column.offset : column.offset + len(column)].view(np.bool_)


def _indices(column: pa.DictionaryArray) -> Array:
    """-1 where there is no value."""
    indices = _numbers(column.indices).astype(np.int64)
    return np.where(_valid(column), indices, -1) if column.null_count else indices


def _texts(column: pa.Array) -> Texts:
    """A missing value is an empty text."""
    if column.null_count == len(column):
        return Texts(b"", np.zeros((len(column), 2), np.int32))
    if pa.types.is_dictionary(column.type):
        text, spans, _ = _texts(column.dictionary)
        return Texts(text, np.r_[spans, np.zeros((1, 2), np.int32)]).take(_indices(column))
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type) or isinstance(column, pa.ExtensionArray):
        return texts_of(column.to_pylist())
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        column = column.cast(pa.string())
    starts = _values(column, "i4" if pa.types.is_string(column.type) else "i8", extra=1)
    text = bytes(memoryview(column.buffers()[2] or b"")[starts[0] : starts[-1]])
    spans = np.empty((len(column), 2), np.int32)
    spans[:, 0], spans[:, 1] = starts[:-1] - starts[0], starts[1:] - starts[0]
    return Texts(text, spans * _valid(column)[:, None] if column.null_count else spans)


def _said(column: pa.Array, decimal_mark: str) -> Said:
    if pa.types.is_dictionary(column.type) and len(column.dictionary) < len(column):
        text, spans, _ = _texts(column.dictionary)
        value, word, words = Texts(text, np.r_[spans, np.zeros((1, 2), np.int32)]).said(decimal_mark)
        indices = _indices(column)
        return Said(value.take(indices), word.take(indices), words)
    if not _is_number(column) or pa.types.is_float32(column.type):  # As text, a float32's 21.3 stays 21.3.
        return _texts(column).said(decimal_mark if not _is_number(column) else ".")
    value = _numbers(column).astype(np.float64)
    finite = np.isfinite(value)
    if finite.all() and not column.null_count:
        return Said(value, np.full(len(value), -1, np.int32), [])
    word = np.where(_valid(column), -finite.astype(np.int32), np.int32(1))
    return Said(np.where(word < 0, value, np.nan), word, ["nan", ""])


def _typed_stamps(column: pa.Array) -> Stamps:
    counts, unit = _values(column, "i8"), column.type.unit
    scale = _TO_MICROS.get(unit, 1)
    time = (counts + 500) // 1000 if unit == "ns" else counts
    outside = (time < _FIRST_TIME // scale) | (time >= DAYS_AT_END * DAY // scale)
    time = time * scale
    offset = np.full(len(time), AS_WRITTEN, np.int16)
    if column.type.tz is not None:
        offset[:] = offsets_in(column.type.tz, time) // MINUTE
    offset[outside] = UNREADABLE
    return Stamps(time, offset)
