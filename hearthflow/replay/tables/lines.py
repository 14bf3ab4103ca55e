"""Cells in lines of separated text."""

from itertools import pairwise

import numpy as np

from hearthflow.arrays import Array
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.text.split import Block, as_array, column_spans, melted_spans, split
from hearthflow.replay.text.texts import Said, Texts


class Lines(Cells):
    def __init__(self, text: Block, separator: str, breaks_in_quotes: bool) -> None:
        self._text = text
        self.starts, self._lines, self._firsts, self.filled, self._spans = split(
            as_array(text), separator, breaks_in_quotes
        )
        self.counts, self.lines = self._firsts[1:] - self._firsts[:-1], int(self._lines[-1])

    def texts(self, column: int) -> Texts:
        return self._at(column_spans(self._spans, self._firsts, column))

    def messages(self, rows: Array, column: int, decimal_mark: str) -> Said:
        texts = self.texts(column)
        return (texts if len(rows) == len(self) else texts.take(rows)).said(decimal_mark)

    def melted(self, rows: Array, columns: Array, keep_blank: Array, decimal_mark: str) -> tuple[Array, Array, Said]:
        row, place, spans = melted_spans(self._spans, self._firsts, rows, columns, keep_blank)
        return row, place, self._at(spans).said(decimal_mark)

    def strings(self, column: int | None, rows: Array) -> list[str]:
        if column is None:
            return [""] * len(rows)
        spans = self._spans.take(self._firsts[rows] + column, axis=0, mode="clip")
        return self._at(spans * (self.counts[rows] > column)[:, None]).strings()

    def rest_of_line(self, column: int, rows: Array) -> Texts:
        """From a column to the last that is filled."""
        first = self._firsts[rows]
        return self._at(np.stack([self._spans[first + column, 0], self._spans[first + self.filled[rows] - 1, 1]], 1))

    def every_cell(self) -> Texts:
        return self._at(self._spans)

    def by_row(self, of_every_cell: list[str] | list[bool]) -> list[list]:  # type: ignore[type-arg]
        return [of_every_cell[first:end] for first, end in pairwise(self._firsts.tolist())]

    def locate(self, row: int) -> tuple[int, str]:
        text = self._text[self.starts[row] : self.starts[row + 1]]
        return int(self._lines[row]), text.decode(errors="replace").rstrip("\r\n")

    def _at(self, spans: Array) -> Texts:
        return Texts(self._text, spans, doubles_quotes=True)
