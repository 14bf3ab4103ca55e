"""A table with a column for each sensor."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hearthflow.arrays import Array
from hearthflow.decoders.readings import Sender
from hearthflow.engine.kinds import CASAS_ID, ENTITY_ID
from hearthflow.replay.parsed import Events
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.tables.headings import HEADINGS, label_columns, plain, unit_in
from hearthflow.replay.tables.identity import Identity, paired
from hearthflow.replay.tables.layout import Layout, rows_of
from hearthflow.replay.text.stamps import Stamps


@dataclass(frozen=True, kw_only=True)
class Wide(Layout):
    """It is one room, unless a column gives each row's. A blank cell is no message, but a blank label is unknown."""

    format = "wide table"

    headings: tuple[str, ...]
    unread: frozenset[int]
    identity: Identity
    room: str
    named_labels: frozenset[str] = frozenset()

    @property
    def value_columns(self) -> list[int]:
        return list(self._senders)

    def settled_by(self, first: Cells) -> Self:
        identity = self.identity.completed(first, self.stamps(first)) if self.identity.candidates else self.identity
        return replace(self, identity=identity, unread=self.unread | {*identity.devices})

    def events(self, cells: Cells, good: Array, stamps: Stamps) -> Events:
        senders = list(self._senders.values())
        is_label = np.array([sender.type == "label" for sender in senders], np.bool_)
        columns = np.array(self.value_columns, np.int64)
        row, place, said = cells.melted(rows_of(good), columns, is_label, self.decimal_mark or ".")
        if not self.identity.columns:
            return Events(row, place, senders, said)
        codes, sources = self.identity.senders(cells, good)
        source = codes[row]
        sender, firsts = paired(source, place, len(senders), np.ones(len(row), np.bool_))
        pairs = zip(source[firsts].tolist(), place[firsts].tolist(), strict=True)
        return Events(row, sender, [_of_source(senders[own], sources[code]) for code, own in pairs], said)

    @cached_property
    def _senders(self) -> dict[int, Sender]:
        """By column. Labels come last, so that they follow their instant's readings."""
        labels = {*label_columns(self.headings)}
        labels |= {column for column, heading in enumerate(self.headings) if plain(heading) in self.named_labels}
        columns = sorted(set(range(len(self.headings))) - self.unread, key=lambda column: (column in labels, column))
        senders, seen = {}, Counter[str]()
        labelled_rooms = {self.headings[column].rpartition("/")[0] for column in labels} - {""}
        for column in columns:
            heading = " ".join(self.headings[column].split()) or f"column {column + 1}"
            alone = len(columns) == 1 and (plain(heading) in HEADINGS["value"] or heading.isdecimal())
            seen[heading] += 1
            name = self.room if alone else heading if seen[heading] == 1 else f"{heading} ({seen[heading]})"
            is_unique = ENTITY_ID.fullmatch(name) or CASAS_ID.fullmatch(name)
            place = "" if is_unique else self.room
            room = prefix if (prefix := heading.rpartition("/")[0]) in labelled_rooms else self.room
            senders[column] = Sender(name, "label" * (column in labels), room, unit_in(heading), place)
        return senders


def _of_source(sender: Sender, source: Sender) -> Sender:
    return sender._replace(room=source.room or sender.room, place=source.place or sender.place, device=source.device)
