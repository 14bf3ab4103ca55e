"""A block of rows and columns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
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
    def locate(self, row: int) -> tuple[int, str]:
        """A row's line in the block, and its text."""

    def melted(self, rows: Array, columns: Array, keep_blank: Array, decimal_mark: str) -> tuple[Array, Array, Said]:
        """The cells that are not blank, row by row: each one's row, its place in `columns`, and its message."""
        shape, words = (len(rows), len(columns)), list[str]()
        value, word, kept = np.empty(shape), np.full(shape, -1, np.int32), np.ones(shape, np.bool_)
        for place, column in enumerate(columns.tolist()):
            said = self.messages(rows, column, decimal_mark)
            value[:, place] = said.value
            if said.words:
                word[:, place] = said.word + len(words) * (said.word >= 0)
                words += said.words
                if "" in said.words and not keep_blank[place]:
                    kept[:, place] = said.word != said.words.index("")
        cells = rows.repeat(len(columns)), np.tile(np.arange(len(columns), dtype=np.int32), len(rows))
        flat = [*cells, value.ravel(), word.ravel()]
        row, place_of, value, word = flat if kept.all() else (own[kept.ravel()] for own in flat)
        return row, place_of, Said(value, word, words)

    def fault(self, row: int) -> str:
        """Why a row is BROKEN."""
        return "a quote is not closed"

    def stamps(self, date: int, clock: int | None, date_order: int) -> Stamps:
        return self.texts(date).stamps(date_order, None if clock is None else self.texts(clock))

    def zone(self, column: int) -> str | None:
        """The time zone that a column's type gives."""
        return None

    def codes(self, column: int, wanted: Array) -> tuple[Array, Array]:
        """A code for each wanted row, else -1, and the first row of each code."""
        return self.texts(column).codes(wanted)

    def present(self, column: int) -> Array:
        return self.texts(column).filled

    def strings(self, column: int | None, rows: Array) -> list[str]:
        return [""] * len(rows) if column is None else self.texts(column).take(rows).strings()

    def string(self, column: int | None, row: int) -> str:
        return self.strings(column, np.array([row]))[0]

    def objects(self, column: int, rows: Array) -> Sequence[Any]:
        """As `strings`, but JSON that is already parsed stays so."""
        return self.strings(column, rows)
