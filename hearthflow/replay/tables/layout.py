"""What all layouts share: finding the rows that are whole and have a time."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.times import FIRST_YEAR, LAST_YEAR
from hearthflow.replay.parsed import Events, Parsed
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.text.dates import NO_ORDER
from hearthflow.replay.text.split import BROKEN
from hearthflow.replay.text.stamps import AS_WRITTEN, UNREADABLE, Stamps
from hearthflow.replay.text.texts import Texts

_GROUPED_COUNT = re.compile(r"(\d{1,3}([\s.,'])\d{3}(?:\2\d{3})+)(?:[.,](\d+))?")


@dataclass(frozen=True, kw_only=True)
class Layout(ABC):
    """Where rows keep each part of an event. Columns are counted from 0."""

    format: ClassVar[str]
    remembers: ClassVar[bool] = False  # Whether a block depends on those before it.

    date: int
    clock: int | None = None  # The time of day, if it has a column of its own.
    in_utc: bool = False
    date_order: int = NO_ORDER
    decimal_mark: str | None = None
    fewest: int = 1
    most: int | None = None
    header: str | None = None
    notes: tuple[str, ...] = ()

    @abstractmethod
    def events(self, cells: Cells, good: Array, stamps: Stamps) -> Events:
        """The events of the good rows."""

    @property
    def last_needed(self) -> int:
        """The last column that a row cannot do without."""
        return max(self.date, self.clock or 0)

    @property
    def value_columns(self) -> list[int]:
        return []

    def is_damaged(self, word: str) -> bool:
        return False

    def settled_by(self, first: Cells) -> Self:
        """The layout, completed from the first block."""
        return self

    def stamps(self, cells: Cells) -> Stamps:
        stamps = cells.stamps(self.date, self.clock, self.date_order)
        if self.clock is None and (unread := (stamps.offset == UNREADABLE) & (cells.filled > 0)).any():
            _read_grouped_counts(cells, self.date, unread.nonzero()[0], stamps)
        if self.in_utc:
            stamps.offset[stamps.offset == AS_WRITTEN] = 0
        return stamps

    def parse(self, cells: Cells) -> Parsed:
        stamps = self.stamps(cells)
        whole = (cells.counts >= self.fewest) & (cells.filled > 0)
        if self.most is not None:
            whole &= cells.filled <= self.most
        good = whole & (stamps.offset != UNREADABLE)
        events = self.events(cells, good, stamps)
        faults = events.faults or {}
        rejected = [] if good.all() else (~good & (cells.filled != 0)).nonzero()[0].tolist()
        if self.header is not None:  # Exports that were joined end to end repeat their header.
            rejected = [row for row in rejected if cells.locate(row)[1].lstrip("\ufeff") != self.header]

        def cause(row: int) -> str:
            return faults.get(row) or (self._time_cause(cells, row) if whole[row] else self._shape_cause(cells, row))

        return Parsed(stamps, events, cells.lines, cells.locate, [*rejected, *faults], cause)

    def _shape_cause(self, cells: Cells, row: int) -> str:
        if cells.filled[row] == BROKEN:
            return cells.fault(row)
        short = cells.counts[row] < self.fewest
        fields = int((cells.counts if short else cells.filled)[row])
        expected = f"at least {self.fewest}" if short else f"at most {self.most}"
        return f"{fields} field{'s' * (fields != 1)}, where {expected} are expected"

    def _time_cause(self, cells: Cells, row: int) -> str:
        text = " ".join(cells.string(column, row) for column in (self.date, self.clock)).strip()
        if re.fullmatch(r"\d[.,]\d+[eE]\+?\d+", text):
            return f"the time {text!r} has lost digits; in a spreadsheet, format the column as a number"
        if re.fullmatch(r"\d{5}([.,]\d+)?", text):
            return f"{text!r} is not a time; if it is a spreadsheet's count of days, format the column as a date"
        return f"{text!r} is not a time like 2024-01-31 18:30:00, from {FIRST_YEAR} to {LAST_YEAR}"


def _read_grouped_counts(cells: Cells, column: int, rows: Array, stamps: Stamps) -> None:
    """A spreadsheet may show seconds since 1970 as 1,625,137,800.00."""
    found = map(_GROUPED_COUNT.fullmatch, cells.strings(column, rows))
    counts = [f"{own[1].replace(own[2], '')}.{own[3] or 0}" if own else "" for own in found]
    stamps.time[rows], stamps.offset[rows] = Texts.of(counts).stamps(NO_ORDER)


def rows_of(wanted: Array) -> Array:
    return np.arange(len(wanted)) if wanted.all() else wanted.nonzero()[0]
