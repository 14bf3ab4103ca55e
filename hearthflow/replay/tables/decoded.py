"""Rows that are decoded one by one: captured MQTT messages."""

from dataclasses import dataclass, field

import numpy as np

from hearthflow.arrays import Array
from hearthflow.decoders.mqtt import MqttDecoder
from hearthflow.decoders.readings import Readings, UndecodableError
from hearthflow.engine.batch import Origin
from hearthflow.replay.parsed import Events
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.tables.layout import Layout, rows_of
from hearthflow.replay.text.objects import as_text, said_in
from hearthflow.replay.text.stamps import Stamps
from hearthflow.replay.text.words import distinct


@dataclass(frozen=True, kw_only=True)
class Captured(Layout):
    """A message's time is its arrival. A retained one is a snapshot."""

    format = "MQTT capture"
    remembers = True

    topic: int
    payload: int
    retained: int | None = None
    decoder: MqttDecoder = field(default_factory=MqttDecoder)

    @property
    def last_needed(self) -> int:
        return max(super().last_needed, self.topic, self.payload)

    def events(self, cells: Cells, good: Array, stamps: Stamps) -> Events:
        rows, out, decode = rows_of(good), Readings(), self.decoder.decode
        ends, faults, renames = [0], {}, []
        topics, payloads = (cells.objects(column, rows) for column in (self.topic, self.payload))
        for row, topic, payload in zip(rows.tolist(), topics, payloads, strict=True):
            try:
                if not topic:
                    raise UndecodableError("the topic is missing")
                decode(as_text(topic), payload, out)
            except UndecodableError as error:
                faults[row] = str(error)
            ends.append(len(out.senders))
            while out.renames:
                renames.append((row, *out.renames.pop(0)))
        origin = np.zeros(len(rows), np.uint8)
        if self.retained is not None:
            origin[cells.messages(rows, self.retained, ".").truths()] = Origin.SNAPSHOT
        counts = np.diff(ends)
        return events_of(out, rows.repeat(counts), origin.repeat(counts))._replace(renames=renames, faults=faults)


def events_of(readings: Readings, rows: Array, origin: Array) -> Events:
    # Decoders reuse their senders, and an address hashes faster than eight fields.
    addresses = np.fromiter(map(id, readings.senders), np.int64, len(readings.senders))
    codes, firsts = distinct(addresses, np.ones(len(addresses), np.bool_))
    senders = [readings.senders[first] for first in firsts.tolist()]
    return Events(rows, codes, senders, said_in(readings.messages), origin)
