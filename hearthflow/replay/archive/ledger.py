"""Where a live run stands, as the sum of its archive's records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hearthflow.engine.times import BEFORE_ALL
from hearthflow.engine.zone import Zone
from hearthflow.replay.archive.segments import Record, read_segment

_MERGED = "positions", "reached", "names", "renames", "expected", "late_refits"
_REPLACED = "sinks", "joined", "zone", "as_written", "offsets", "lag"


@dataclass
class Ledger:
    """A record's facts update the fields of the same names. Each segment opens with a copy, and so stands alone.

    Two facts are only kept for the record: `stamps`, the rows that did not keep their own stamps, and `aside`, the
    late readings that would have overwritten newer ones.
    """

    records: int = 0
    clock: int = BEFORE_ALL
    last_event: int = BEFORE_ALL
    last_instant: list[list[Any]] = field(default_factory=list)  # Its sensors and messages.
    lag: int | None = None  # By how many seconds the wall clock was ahead of the last event.
    heard: dict[str, int] = field(default_factory=dict)  # Each sensor's newest stamp.

    positions: dict[str, Any] = field(default_factory=dict)  # By feed.
    reached: dict[str, int] = field(default_factory=dict)  # Each feed's newest stamp.
    joined: list[str] = field(default_factory=list)  # The feeds that have got past what was archived before them.
    sinks: dict[str, Any] = field(default_factory=dict)  # Their positions after the first `delivered` records.
    delivered: int = 0

    zone: str | None = None
    as_written: bool | None = None  # Whether times are local, and have no offset.
    offsets: list[list[int]] = field(default_factory=list)  # Without a zone: when each offset began.

    names: dict[str, str] = field(default_factory=dict)  # A sensor's name, by its sender's path.
    renames: dict[str, str] = field(default_factory=dict)  # From a name in a feed to that in the stream.
    expected: dict[str, list[Any] | None] = field(default_factory=dict)  # By light: its new state, and until when.
    late_refits: dict[str, int] = field(default_factory=dict)  # When each took over, by when it began.

    def add(self, record: Record) -> None:
        self.records, self.clock, facts = self.records + 1, record.clock, record.facts
        if facts:
            for name in _MERGED:
                getattr(self, name).update(facts.get(name, ()))
            vars(self).update({name: facts[name] for name in _REPLACED if name in facts})
            self.sinks = self.sinks | facts.get("new_sinks", {})
            self.delivered = self.records if "sinks" in facts else self.delivered
        stamps, heard = dict(facts.get("stamps", ())), self.heard
        for row, (time, sender, _, _) in enumerate(record.entries):
            stamp = min(time, stamps[row]) if row in stamps else time
            if stamp >= heard.setdefault(sender.name, BEFORE_ALL):
                heard[sender.name] = stamp
        if (last := max((own.time for own in record.entries), default=BEFORE_ALL)) > self.last_event:
            self.last_event, self.last_instant = last, []
        self.last_instant += [[own.sender.name, own.message] for own in record.entries if own.time == self.last_event]
        del self.last_instant[len(heard) + 1000 :]

    def local_clock(self) -> Zone:
        zone = Zone(self.zone)
        if self.offsets:
            zone.follow(*np.array(self.offsets).T)
        return zone

    def refit_times(self) -> dict[int, int]:
        return {int(began): ready for began, ready in self.late_refits.items()}


def last_ledger(segments: Sequence[Path], warn: Callable[[str], None]) -> Ledger:
    for path in reversed(segments):
        records = read_segment(path, warn)
        if first := next(records, None):
            ledger = Ledger(**first.facts)
            for record in records:
                ledger.add(record)
            return ledger
    return Ledger()
