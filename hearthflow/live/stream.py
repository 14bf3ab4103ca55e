"""Runs archived events through the engine, as a replay of the archive would."""

from bisect import bisect_right
from collections.abc import Container, Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from hearthflow.decoders.readings import Sender
from hearthflow.engine.batch import EMPTY, Batch
from hearthflow.engine.engine import Engine, Step
from hearthflow.engine.messages import MAX_MESSAGES, NUMBER
from hearthflow.engine.units import Conversion, converted
from hearthflow.live.latest import Latest
from hearthflow.replay.archive.moves import has_moved, move
from hearthflow.replay.archive.segments import Entry
from hearthflow.replay.senders import UNCHANGED, in_one_unit

_TIME = itemgetter(0)


class Stream:
    """Events wait here until the clock reaches them. The sensors in `placed` have their rooms from the home file."""

    def __init__(self, engine: Engine, placed: Container[int], saved: dict[str, Any] | None = None) -> None:
        self.engine, self.clock = engine, engine.clock  # The engine's own says nothing in the middle of a step.
        saved = saved or {"waiting": (), "first_units": (), "latest": (), "rooms": ()}
        self.waiting = [Entry(time, Sender(*sender), *rest) for time, sender, *rest in saved["waiting"]]
        self._first_units: dict[int, str] = dict(saved["first_units"])
        self.latest, self._placed, self._rooms = Latest(saved["latest"]), placed, dict(saved["rooms"])
        self._sensors: dict[Sender, int] = {}
        self._conversions: dict[Sender, Conversion] = {}

    def saved(self) -> dict[str, Any]:
        units, latest = list(self._first_units.items()), self.latest.saved()
        return {"waiting": self.waiting, "first_units": units, "latest": latest, "rooms": self._rooms}

    def add(self, entries: Sequence[Entry]) -> None:
        self.waiting += entries

    def steps(self, clock: int) -> Iterator[Step]:
        self.clock = max(self.clock, clock)
        self.waiting.sort(key=_TIME)
        count = bisect_right(self.waiting, clock, key=_TIME)
        due, start = self.waiting[:count], 0
        del self.waiting[:count]
        for row, (time, sender, _, _) in enumerate(due):
            if (moves := has_moved(sender, self._rooms)) or sender not in self._sensors:
                # What is newly said of a sensor must not reach back to earlier instants.
                cut = bisect_right(due, time - 1, start, row, key=_TIME)
                yield from self._run(due[start:cut], time)
                start = cut
                self._describe(sender)
                if moves and self._sensors[sender] not in self._placed:
                    move(self.engine.home.sensors, self._sensors[sender], sender.room)
        yield from self._run(due[start:], clock)

    def _run(self, entries: Sequence[Entry], until: int) -> Iterator[Step]:
        for step in self.engine.steps(self._batch(entries), until):
            self.latest.note(step.outputs)
            yield step

    def _describe(self, sender: Sender) -> None:
        sensors = self.engine.home.sensors
        code, unit = sensors.code(sender.name), sender.unit
        if unit is not None:
            code, unit, change = in_one_unit(sensors, code, unit, self._first_units, [])
            if change != UNCHANGED:
                self._conversions[sender] = change
        self._sensors[sender] = sensors.describe(sensors.names[code], sender.type, sender.room, unit)

    def _batch(self, entries: Sequence[Entry]) -> Batch:
        if not entries:
            return EMPTY
        times, senders, messages, origins = zip(*entries, strict=True)
        words = self.engine.home.messages
        # A sensor that never repeats itself must not, in time, fill the registry and stop the service for good.
        read = words.read if len(words) < MAX_MESSAGES // 2 else words.read_if_known
        said = {own: read(own) for own in dict.fromkeys(messages) if type(own) is not float}
        codes, values = zip(*[(NUMBER, own) if type(own) is float else said[own] for own in messages], strict=True)
        value = np.array(values)
        if self._conversions and not self._conversions.keys().isdisjoint(senders):
            value = converted(value, *np.array([self._conversions.get(own, UNCHANGED) for own in senders]).T)
        return Batch(times, [*map(self._sensors.__getitem__, senders)], value, codes, origins)
