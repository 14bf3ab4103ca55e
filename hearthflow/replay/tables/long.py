"""A table with a row for each message. Home Assistant's History export is one."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from hearthflow.arrays import Array
from hearthflow.decoders.readings import Sender
from hearthflow.engine.batch import Origin
from hearthflow.engine.kinds import CASAS_ID, ENTITY_ID, MEASURES, allows_text, guess_kind
from hearthflow.engine.messages import Sent
from hearthflow.engine.times import HOUR
from hearthflow.replay.parsed import Events, interleaved
from hearthflow.replay.tables.annotations import annotations
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.tables.identity import Identity
from hearthflow.replay.tables.layout import Layout, rows_of
from hearthflow.replay.text.stamps import UNREADABLE, Stamps


@dataclass(frozen=True, kw_only=True)
class Long(Layout):
    format = "long table"

    identity: Identity
    value: int
    word: int | None = None  # Holds the message where the value is blank, as in hearthflow's own output.
    type: str = ""  # What the value's heading says of every sensor.
    unit: str | None = None
    labels: tuple[tuple[int, str], ...] = ()
    annotation: int | None = None

    @property
    def last_needed(self) -> int:
        return max(super().last_needed, self.value, *self.identity.names)

    @property
    def value_columns(self) -> list[int]:
        return [self.value]

    def settled_by(self, first: Cells) -> Self:
        return (
            replace(self, identity=self.identity.completed(first, self.stamps(first)))
            if self.identity.candidates
            else self
        )

    def events(self, cells: Cells, good: Array, stamps: Stamps) -> Events:
        codes, found = self.identity.senders(cells, good)
        senders = [_completed(sender, self.type, self.unit) for sender in found]

        def read(column: int, wanted: Array, senders: list[Sender] = senders) -> Events:
            rows = rows_of(wanted)
            own = codes if len(rows) == len(codes) else codes[rows]
            return Events(rows, own, senders, cells.messages(rows, column, self.decimal_mark or "."))

        if self.word is None:
            parts = [read(self.value, good)]
        else:
            has_value = cells.present(self.value)
            parts = [read(self.value, good & has_value), read(self.word, good & ~has_value)]
        for column, heading in self.labels:
            parts.append(read(column, good, [Sender(heading, "label", own.room, place=own.place) for own in found]))
        if self.annotation is not None:
            parts += annotations(rows_of(good), cells.texts(self.annotation).take(rows_of(good)))
        return interleaved(parts)


@dataclass(frozen=True, kw_only=True)
class History(Long):
    """An export opens with each entity's state at the start of its range, which is no change."""

    format = "Home Assistant History"

    range_start: int | None = None

    def settled_by(self, first: Cells) -> Self:
        time, offset = self.stamps(first)
        if (offset == UNREADABLE).all():
            return self
        start = int(time[offset != UNREADABLE].min())
        entities = set(first.strings(self.identity.names[0], (time == start).nonzero()[0]))
        return replace(self, range_start=start) if start % HOUR == 0 or len(entities) > 1 else self

    def events(self, cells: Cells, good: Array, stamps: Stamps) -> Events:
        events = super().events(cells, good, stamps)
        if self.range_start is None:
            return events
        at_start = (stamps.time[events.row] == self.range_start).nonzero()[0]
        _, firsts = np.unique(events.sender[at_start], return_index=True)
        origin = np.zeros(len(events.row), np.uint8)
        origin[at_start[firsts]] = Origin.SNAPSHOT
        return events._replace(origin=origin)


@lru_cache(1 << 16)
def _completed(sender: Sender, sensor_type: str, unit: str | None) -> Sender:
    if ENTITY_ID.fullmatch(sender.name):  # It names one sensor wherever that is moved.
        sender = sender._replace(place="", device="")
    if sender.name in ("occupied", "count"):  # A room's table, melted.
        sender = sender._replace(type="label")
    if sender.aspect and not sender.type:
        kind = guess_kind(sender.aspect, "", Sent.ZERO_ONE)
        sender = sender._replace(type=kind if kind in MEASURES else "")
    takes_words = not CASAS_ID.fullmatch(sender.name) or allows_text(sender.name, sender.type)
    return sender._replace(type=sender.type or sensor_type, unit=sender.unit or unit, allows_text=takes_words)
