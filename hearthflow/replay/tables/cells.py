"""A block of rows and columns."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from hearthflow.arrays import Array
from hearthflow.replay.text.stamps import Stamps
from hearthflow.replay.text.texts import Said, Texts


class Cells(ABC):
    """`counts` are each row's fields, and `filled` those up to its last that is not empty, or BROKEN."""

    counts: Array
    filled: Array
    lines: int

    def __len__(self) -> int:
        return len(self.filled)

    @abstractmethod
    def texts(self, column: int) -> Texts: ...

    @abstractmethod
    def messages(self, rows: Array, column: int, decimal_mark: str) -> Said:
        """One column's cells in these rows."""

    @abstractmethod
    def melted(self, rows: Array, columns: Array, keep_blank: Array, decimal_mark: str) -> tuple[Array, Array, Said]:
        """The cells that are not blank, row by row: each one's row, its place in `columns`, and its message."""

    @abstractmethod
    def locate(self, row: int) -> tuple[int, str]:
        """A row's line in the block, and its text."""

    def fault(self, row: int) -> str:
        """Why a row is BROKEN."""
        return "a quote is not closed"

    def stamps(self, date: int, clock: int | None, date_order: int) -> Stamps:
        return self.texts(date).stamps(date_order, None if clock is None else self.texts(clock))

    def codes(self, column: int, wanted: Array) -> tuple[Array, Array]:
        """A code for each wanted row, else -1, and the first row of each code."""
        return self.texts(column).codes(wanted)

    def present(self, column: int) -> Array:
        return self.texts(column).filled

    def strings(self, column: int | None, rows: Array) -> list[str]:
        return [""] * len(rows) if column is None else self.texts(column).take(rows).strings()

    def string(self, column: int | None, row: int) -> str:
        return self.strings(column, np.array([row]))[0]

    def objects(self, column: int, rows: Array) -> list[Any]:
        """As `strings`, but JSON that is already parsed stays so."""
        return self.strings(column, rows)
