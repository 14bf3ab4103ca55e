"""Replays history into a state folder, from which a live run goes on."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from hearthflow.decoders.readings import Sender
from hearthflow.engine.batch import Batch, Origin
from hearthflow.engine.engine import Engine, Step
from hearthflow.engine.home import Home
from hearthflow.engine.kinds import ANNOTATION
from hearthflow.engine.messages import NUMBER
from hearthflow.engine.pipeline import Part
from hearthflow.errors import LogError, SettingError
from hearthflow.live import folder
from hearthflow.live.overlap import Overlap
from hearthflow.live.renames import path_of
from hearthflow.live.state import State
from hearthflow.replay.archive.kept_home import kept_home_file
from hearthflow.replay.archive.segments import Entry, Facts, Record
from hearthflow.replay.log import Log
from hearthflow.replay.replay import PathName, Replay

if TYPE_CHECKING:
    from hearthflow.replay.replay import Given


_MERGING = "replay the log and the folder together, with a new folder for --state"


class ContinuedReplay(Replay):
    """A `Replay` that goes on from the folder `state` and adds to it. It skips what the folder has had already.

    `on_start` is called once the log has been accepted, before its first event is archived.
    """

    def __init__(
        self,
        *logs: "Given | list[Given]",
        state: PathName,
        on_start: Callable[[], None] = lambda: None,
        **settings: Any,
    ) -> None:
        super().__init__(*logs, **settings)
        self._folder, self._on_start = folder.named(state), on_start
        if settings.get("home") is None:
            self.home_file = kept_home_file([self._folder, *self.logs])
        if any(self._folder.resolve().is_relative_to(own.resolve()) for own in self._folders):
            raise SettingError(f"The state folder {state} is among the logs. Keep it elsewhere.")

    @contextmanager
    def engine_for(self, pipeline: Part, home: Home) -> Iterator[Engine]:
        with ExitStack() as stack:
            claim = stack.enter_context(folder.locked(self._folder))
            self._state = stack.enter_context(closing(State(claim, pipeline, self._tz, self.home_file, self.forgotten)))
            self.forgotten = self._state.forgotten  # The scores must heed the folder's older records too.
            if self._state.ledger.as_written and self._tz:
                raise SettingError(f"The times in {self._folder} have no zone, so --tz cannot be given now.")
            for _ in self._state.recover(self._state.ledger.records):
                pass
            home.zone = self._state.ledger.local_clock() if self._state.ledger.zone and not self._tz else home.zone
            yield self._state.engine

    def steps(self, log: Log, engine: Engine, shown: Callable[[Batch], Batch] = lambda batch: batch) -> Iterator[Step]:
        state, ledger = self._state, self._state.ledger
        local_clock = self._local_clock(log.home) if log.merger.rows else {}
        overlap, skipped = Overlap(ledger), 0
        self._refuse_an_unknown_past(log, overlap.end)
        state.begin()
        self._on_start()
        names = {path: name for own, name in log.names.items() if (path := path_of(own)) not in ledger.names}
        if log.merger.rows:
            state.note(local_clock | {"names": names})
        for batch, clock, _ in self.pieces(log, log.home):
            entries = _entries(shown(batch), log.home)
            if entries and entries[0].time <= state.clock:
                new = (own for own in entries if not overlap.covers(own.time, own.sender.name, own.message))
                given, entries = entries, [own._replace(time=max(own.time, state.clock)) for own in new]
                skipped += _messages_in(given) - _messages_in(entries)
            # A feed may now bring these events again, and the wall clock says nothing of their age.
            facts: Facts = {"joined": [], "lag": None} if entries else {}
            state.take(Record(max(clock, state.clock), entries, facts))
            yield from state.steps(max(clock, state.clock))
        log.merger.duplicates += skipped
        if skipped:
            folder.log.info(
                f"{skipped:,} events are older than the last in {self._folder}, and were skipped. If it has not had "
                f"them, {_MERGING}."
            )
        state.mark(ledger.sinks)
        state.checkpoint(keep=None)
        state.archive.sync()

    def _refuse_an_unknown_past(self, log: Log, end: int) -> None:
        """Events before `end` will be skipped. Those of a new sensor, or from before the first, are no duplicates."""
        state, names = self._state, log.home.sensors.names
        find, began = state.home.sensors.find, state.archive.began()
        heard = {*state.ledger.heard, *(find(name, -1) for name in state.ledger.heard)}  # The codes are for aliases.
        for batch, clock, _ in self._preview(log, log.home):
            older = batch.take((batch.time < end) & (batch.origin != Origin.SNAPSHOT))
            codes, firsts = np.unique(older.sensor, return_index=True)
            for code, time in zip(codes.tolist(), older.time[firsts].tolist(), strict=True):
                if time < began or heard.isdisjoint([names[code], find(names[code], -2)]):
                    first, last = (state.home.zone.to_datetime(own).isoformat() for own in (time, end))
                    raise LogError(
                        f"{self._folder} has not had {names[code]!r} at {first}, but has gone on to {last}. "
                        f"To learn from both, {_MERGING}. To leave the older events out, give --from {last}."
                    )
            if clock >= end:
                return

    def _local_clock(self, home: Home) -> Facts:
        ledger, zone = self._state.ledger, home.zone
        if ledger.as_written not in (None, not zone.aware):
            raise SettingError(
                f"Of the log and {self._folder}, only one has times with a zone. Give --tz to both, in a new folder."
            )
        offsets = list(ledger.offsets)
        if zone.aware and zone.name is None:
            for start, offset in zip(zone.starts.tolist(), zone.offsets.tolist(), strict=True):
                if not offsets or (start > max(offsets[-1][0], ledger.last_event) and offset != offsets[-1][1]):
                    offsets.append([start, offset])
                elif start <= ledger.last_event and offset != offsets[-1][1] and start == zone.starts[-1]:
                    offsets.append([ledger.last_event + 1, offset])
        return {"zone": zone.name, "as_written": not zone.aware, "offsets": offsets}


def _messages_in(entries: list[Entry]) -> int:
    return sum(own.sender.type != ANNOTATION for own in entries)


def _entries(batch: Batch, home: Home) -> list[Entry]:
    sensors, texts, codes = home.sensors, home.messages.texts, batch.sensor.tolist()
    senders = {
        code: Sender(sensors.names[code], sensors.type_of(code), sensors.rooms[code], sensors.units[code])
        for code in set(codes)
    }
    messages = (
        texts[word] if word != NUMBER else value if value == value else "unavailable"
        for word, value in zip(batch.message.tolist(), batch.value.tolist(), strict=True)
    )
    return [*map(Entry, batch.time.tolist(), map(senders.__getitem__, codes), messages, batch.origin.tolist())]
