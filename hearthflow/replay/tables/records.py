"""Cells in lines that Python has parsed, one record to a line."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, compress, repeat
from typing import Any

import numpy as np

from hearthflow.arrays import Array
from hearthflow.decoders.readings import UndecodableError, flattened, parse_json
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.text.objects import as_text, said_in, stamps_in, texts_of
from hearthflow.replay.text.split import BROKEN, Block
from hearthflow.replay.text.stamps import Stamps
from hearthflow.replay.text.texts import Said, Texts


class _Objects(Cells):
    def __init__(self, block: Block) -> None:
        text = block.decode(errors="replace")
        self._text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        self.lines = self._text.count("\n")

    @abstractmethod
    def _column(self, column: int) -> Sequence[Any]: ...

    @cached_property
    def _lines(self) -> list[str]:
        return self._text.split("\n")[:-1]

    def objects(self, column: int, rows: Array) -> Sequence[Any]:
        values = self._column(column)
        return values if len(rows) == len(values) else list(map(values.__getitem__, rows.tolist()))

    def texts(self, column: int) -> Texts:
        return texts_of(self._column(column))

    def stamps(self, date: int, clock: int | None, date_order: int) -> Stamps:
        return stamps_in(self._column(date), date_order, None if clock is None else self.texts(clock))

    def messages(self, rows: Array, column: int, decimal_mark: str) -> Said:
        return said_in(self.objects(column, rows), decimal_mark)

    def locate(self, row: int) -> tuple[int, str]:
        return row, self._lines[row]


class Matches(_Objects):
    """A column for each group of the pattern. A line that fits without its first group is left aside."""

    def __init__(self, block: Block, pattern: str, expected: str) -> None:
        super().__init__(block)
        self._expected = expected
        whole = re.compile(rf"(?:{pattern}|[ \t]*|(.+))\n")
        groups = whole.split(self._text)  # One flat list: a tuple for each line would busy the garbage collector.
        *self._columns, unmatched = (groups[group :: whole.groups + 1] for group in range(1, whole.groups + 1))
        self.counts = self.filled = np.fromiter(map(bool, self._columns[0]), np.int32, self.lines)
        if any(unmatched):
            self.filled[np.fromiter(map(bool, unmatched), np.bool_)] = BROKEN

    def fault(self, row: int) -> str:
        return f"not {self._expected}"

    def _column(self, column: int) -> Sequence[Any]:
        return self._columns[column]


class Records(_Objects):
    """A JSON object on each line. `keys` names the columns."""

    def __init__(self, block: Block, keys: Sequence[str], flatten: bool) -> None:
        super().__init__(block)
        self.keys = keys
        self._faults: dict[int, str] = {}
        self.records: list[dict[str, Any]] = self._all_at_once() or list(map(self._one, range(self.lines)))
        if flatten and self._text.count("{") > len(self.records) - self.records.count({}):
            self.records = list(map(self._flat, range(self.lines)))
        self.counts = self.filled = np.fromiter(map(bool, self.records), np.int32, self.lines)
        self.filled[list(self._faults)] = BROKEN

    def strings(self, column: int | None, rows: Array) -> list[str]:
        if column is None:
            return [""] * len(rows)
        return [as_text(self.records[row].get(self.keys[column])) for row in rows.tolist()]

    def melted(self, rows: Array, columns: Array, keep_blank: Array, decimal_mark: str) -> tuple[Array, Array, Said]:
        # By each record's own keys, as a log of 2,000 sensors may name one in each line.
        places = {self.keys[column]: place for place, column in enumerate(columns.tolist())}
        records = self.records if len(rows) == len(self) else [self.records[row] for row in rows.tolist()]
        if kept := {self.keys[column]: None for column in columns[keep_blank].tolist()}:
            records = [kept | record for record in records]
        place = np.fromiter(map(places.get, chain.from_iterable(records), repeat(-1)), np.int32)
        is_read = place >= 0
        values = list(compress(chain.from_iterable(map(dict.values, records)), is_read.tobytes()))
        row, place = rows.repeat(list(map(len, records)))[is_read], place[is_read]
        value, word, words = said_in(values, decimal_mark)
        chosen = ((word != (words.index("") if "" in words else len(words))) | keep_blank[place]).nonzero()[0]
        chosen = chosen[(row[chosen] * len(columns) + place[chosen]).argsort(kind="stable")]
        return row[chosen], place[chosen], Said(value[chosen], word[chosen], words)

    def fault(self, row: int) -> str:
        return self._faults[row]

    def _column(self, column: int) -> Sequence[Any]:
        return list(map(dict.get, self.records, repeat(self.keys[column])))

    def _all_at_once(self) -> list[dict[str, Any]]:
        """Much faster than line by line, but one bad line spoils it."""
        try:
            records = parse_json("[" + self._text[:-1].replace("\n", ",\n") + "]")
        except UndecodableError:
            return []
        return records if len(records) == self.lines and set(map(type, records)) == {dict} else []

    def _one(self, row: int) -> dict[str, Any]:
        try:
            record = parse_json(self._lines[row].removeprefix("\ufeff").strip() or "{}")
            if type(record) is dict:
                return record
            self._faults[row] = "not a JSON object"
        except UndecodableError as error:
            self._faults[row] = str(error)
        return {}

    def _flat(self, row: int) -> dict[str, Any]:
        try:
            return flattened(self.records[row])
        except UndecodableError as error:
            self._faults[row] = str(error)
            return {}
