"""The columns that say which sensor or device a row is about."""

from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array
from hearthflow.decoders.readings import Sender
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.text.words import distinct


class Identity(NamedTuple):
    names: tuple[int, ...] = ()
    home: int | None = None
    room: int | None = None
    device: int | None = None
    aspect: int | None = None
    type: int | None = None
    unit: int | None = None

    @property
    def columns(self) -> list[int]:
        return list(dict.fromkeys(column for column in (*self.names, *self[1:]) if column is not None))

    def senders(self, cells: Cells, good: Array) -> tuple[Array, list[Sender]]:
        """A code for each good row, and what each code's columns say."""
        codes, firsts = np.zeros(len(cells), np.int32), np.zeros(min(1, len(cells)), np.intp)
        for number, column in enumerate(self.columns):
            own, own_firsts = cells.codes(column, good)
            codes, firsts = paired(codes, own, len(own_firsts), good) if number else (own, own_firsts)

        def texts(column: int | None) -> list[str]:
            return list(map(str.strip, cells.strings(column, firsts)))

        def paths(*columns: int | None) -> list[str]:
            parts = [texts(column) for column in columns if column is not None] or [texts(None)]
            return parts[0] if len(parts) == 1 else ["/".join(filter(None, own)) for own in zip(*parts, strict=True)]

        rooms, units = ([text or None for text in texts(column)] for column in (self.room, self.unit))
        parts = paths(*self.names), texts(self.type), rooms, units, paths(self.home, self.room)
        return codes, list(map(Sender, *parts, texts(self.device), texts(self.aspect)))


def paired(one: Array, other: Array, others: int, wanted: Array) -> tuple[Array, Array]:
    """Codes for the pairs of two columns of codes, and the first row of each."""
    return distinct(one.astype(np.int64) * others + other, wanted)
