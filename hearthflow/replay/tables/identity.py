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
        names = [cells.strings(column, firsts) for column in self.names] or [[""] * len(firsts)]
        parts = ([text.strip() for text in cells.strings(column, firsts)] for column in self[1:])
        return codes, [
            Sender(_path(*name), sensor_type, room or None, unit or None, _path(home, room), device, aspect)
            for name, home, room, device, aspect, sensor_type, unit in zip(
                zip(*names, strict=True), *parts, strict=True
            )
        ]


def paired(one: Array, other: Array, others: int, wanted: Array) -> tuple[Array, Array]:
    """Codes for the pairs of two columns of codes, and the first row of each."""
    return distinct(one.astype(np.int64) * others + other, wanted)


def _path(*parts: str) -> str:
    return "/".join(filter(None, map(str.strip, parts)))
