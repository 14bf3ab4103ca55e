"""Cells in lines that Python has parsed, one record to a line."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hearthflow.arrays import Array
from hearthflow.decoders.readings import UndecodableError
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.text.objects import as_text, said_in, stamps_in, texts_of
from hearthflow.replay.text.split import BROKEN
from hearthflow.replay.text.stamps import Stamps
from hearthflow.replay.text.texts import Said, Texts

Record = dict[str, Any]


class Records(Cells):
    """`keys` names the columns. `parse` gives an empty record for a line that holds no event."""

    def __init__(self, block: bytes, parse: Callable[[str], Record], keys: Sequence[str]) -> None:
        text = block.decode(errors="replace")
        self._lines = (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).split("\n")[:-1]
        self.keys = keys
        self.records: list[Record] = []
        self._faults: dict[int, str] = {}
        for line in self._lines:
            try:
                self.records.append(parse(line))
            except UndecodableError as error:
                if line.strip():
                    self._faults[len(self.records)] = str(error)
                self.records.append({})
        self.lines = len(self.records)
        self.counts = self.filled = np.fromiter(map(bool, self.records), np.int32, self.lines)
        self.filled[list(self._faults)] = BROKEN

    def objects(self, column: int, rows: Array) -> list[Any]:
        values = self._column(column)
        return values if len(rows) == len(values) else [values[row] for row in rows.tolist()]

    def texts(self, column: int) -> Texts:
        return texts_of(self._column(column))

    def strings(self, column: int | None, rows: Array) -> list[str]:
        if column is None:
            return [""] * len(rows)
        return [as_text(self.records[row].get(self.keys[column])) for row in rows.tolist()]

    def stamps(self, date: int, clock: int | None, date_order: int) -> Stamps:
        return stamps_in(self._column(date), date_order, None if clock is None else self.texts(clock))

    def messages(self, rows: Array, column: int, decimal_mark: str) -> Said:
        return said_in(self.objects(column, rows), decimal_mark)

    def melted(self, rows: Array, columns: Array, keep_blank: Array, decimal_mark: str) -> tuple[Array, Array, Said]:
        # By each record's own keys, as a log of 2,000 sensors may name one in each line.
        places = {self.keys[column]: place for place, column in enumerate(columns.tolist())}
        records = self.records if len(rows) == len(self) else [self.records[row] for row in rows.tolist()]
        if kept := {self.keys[column]: None for column in columns[keep_blank].tolist()}:
            records = [kept | record for record in records]
        row = rows.repeat(list(map(len, records)))
        place = np.array([places.get(key, -1) for record in records for key in record], np.int32)
        values = [value for record in records for value in record.values()]
        filled = np.array([value is not None and value != "" for value in values], np.bool_)
        chosen = ((place >= 0) & (filled | np.r_[keep_blank, False][place])).nonzero()[0]
        chosen = chosen[(row[chosen] * len(columns) + place[chosen]).argsort(kind="stable")]
        return row[chosen], place[chosen], said_in([values[cell] for cell in chosen.tolist()], decimal_mark)

    def locate(self, row: int) -> tuple[int, str]:
        return row, self._lines[row]

    def fault(self, row: int) -> str:
        return self._faults[row]

    def _column(self, column: int) -> list[Any]:
        key = self.keys[column]
        return [record.get(key) for record in self.records]
