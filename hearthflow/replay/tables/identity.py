"""The columns that say which sensor or device a row is about."""

from typing import NamedTuple, Self

import numpy as np

from hearthflow.arrays import Array
from hearthflow.decoders.readings import Sender
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.text.stamps import UNREADABLE, Stamps
from hearthflow.replay.text.words import distinct


class Identity(NamedTuple):
    """`candidates` are columns of unknown meaning, which count as devices if they turn out to tell rows apart."""

    names: tuple[int, ...] = ()
    devices: tuple[int, ...] = ()
    aspects: tuple[int, ...] = ()
    home: int | None = None
    room: int | None = None
    type: int | None = None
    unit: int | None = None
    candidates: tuple[int, ...] = ()

    @property
    def columns(self) -> list[int]:
        every = *self.names, *self.devices, *self.aspects, self.home, self.room, self.type, self.unit
        return list(dict.fromkeys(column for column in every if column is not None))

    def senders(self, cells: Cells, good: Array) -> tuple[Array, list[Sender]]:
        """A code for each good row, and what each code's columns say."""
        codes, firsts = self._codes(cells, good)

        def texts(*columns: int | None) -> list[str]:
            parts = [list(map(str.strip, cells.strings(own, firsts))) for own in columns if own is not None]
            if len(parts) <= 1:
                return parts[0] if parts else [""] * len(firsts)
            return ["/".join(filter(None, own)) for own in zip(*parts, strict=True)]

        rooms, units = ([text or None for text in texts(column)] for column in (self.room, self.unit))
        parts = texts(*self.names), texts(self.type), rooms, units, texts(self.home, self.room)
        return codes, list(map(Sender, *parts, texts(*self.devices), texts(*self.aspects)))

    def completed(self, cells: Cells, stamps: Stamps) -> Self:
        """Where many rows share an instant and a sender, a column that has the same few values for each parts them."""
        good = stamps.offset != UNREADABLE
        senders, firsts = self._codes(cells, good)
        slots, slot_firsts = paired(distinct(stamps.time, good)[0], senders, len(firsts), good)
        for column in self.candidates:
            clashes = np.count_nonzero(good) - len(slot_firsts)
            if 4 * clashes < len(slot_firsts):
                break
            codes, code_firsts = cells.codes(column, good)
            left = np.count_nonzero(good) - len(paired(slots, codes, len(code_firsts), good)[1])
            per_sender = len(paired(senders, codes, len(code_firsts), good)[1]) / max(1, len(firsts))
            if 10 * left < clashes and per_sender <= 1.5 * np.bincount(slots[good]).max():
                return self._replace(devices=(*self.devices, column))
        return self

    def _codes(self, cells: Cells, good: Array) -> tuple[Array, Array]:
        codes, firsts = np.zeros(len(cells), np.int32), np.zeros(min(1, len(cells)), np.intp)
        for number, column in enumerate(self.columns):
            own, own_firsts = cells.codes(column, good)
            codes, firsts = paired(codes, own, len(own_firsts), good) if number else (own, own_firsts)
        return codes, firsts


def paired(one: Array, other: Array, others: int, wanted: Array) -> tuple[Array, Array]:
    """Codes for the pairs of two columns of codes, and the first row of each."""
    return distinct(one.astype(np.int64) * others + other, wanted)
