"""What all layouts share: finding the rows that are whole and have a time."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from hearthflow.arrays import Array
from hearthflow.replay.parsed import Events, Parsed
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.tables.time_columns import TimeColumns
from hearthflow.replay.text.dates import NO_ORDER
from hearthflow.replay.text.split import BROKEN
from hearthflow.replay.text.stamps import UNREADABLE, Stamps

# How a spreadsheet in English or German shows 21.5 once it has taken it for a date.
_MONTH = "(Jan|Feb|Mar|Mrz|Mär|Apr|May|Mai|Jun|Jul|Aug|Sep|Oct|Okt|Nov|Dec|Dez)"
_TURNED_INTO_A_DATE = re.compile(rf"\d\d?(\. |-){_MONTH}|{_MONTH}[ -]\d\d")


@dataclass(frozen=True, kw_only=True)
class Layout(ABC):
    """Where rows keep each part of an event. Columns are counted from 0."""

    format: ClassVar[str]
    remembers: ClassVar[bool] = False  # Whether a block depends on those before it.

    time: TimeColumns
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
        return max(self.time.columns)

    @property
    def value_columns(self) -> list[int]:
        return []

    def damage_in(self, word: str) -> str | None:
        """Why a word is no message, if it is none."""
        return (
            f"{word!r} looks like a number that a spreadsheet made a date"
            if _TURNED_INTO_A_DATE.fullmatch(word)
            else None
        )

    def settled_by(self, first: Cells) -> Self:
        """The layout, completed from the first block."""
        return self

    def stamps(self, cells: Cells) -> Stamps:
        return self.time.stamps(cells, self.date_order)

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
            return faults.get(row) or (self.time.fault(cells, row) if whole[row] else self._shape_cause(cells, row))

        return Parsed(stamps, events, cells.lines, cells.locate, [*rejected, *faults], cause)

    def _shape_cause(self, cells: Cells, row: int) -> str:
        if cells.filled[row] == BROKEN:
            return cells.fault(row)
        short = cells.counts[row] < self.fewest
        fields = int((cells.counts if short else cells.filled)[row])
        expected = f"at least {self.fewest}" if short else f"at most {self.most}"
        return f"{fields} field{'s' * (fields != 1)}, where {expected} are expected"


def rows_of(wanted: Array) -> Array:
    return np.arange(len(wanted)) if wanted.all() else wanted.nonzero()[0]
