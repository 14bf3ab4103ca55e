"""Finds in a run's input what is true of each room."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.engine.batch import BATCH_ROWS, looked_up
from hearthflow.engine.engine import Step
from hearthflow.engine.home import Home
from hearthflow.engine.sensors import Sensors
from hearthflow.engine.times import NEVER
from hearthflow.evaluation.series import Series
from hearthflow.operators.occupancy import HOME
from hearthflow.operators.occupancy.meanings import use_of
from hearthflow.operators.shared.names import room_key
from hearthflow.spool import Spool


class Truth(NamedTuple):
    """A room's label rows, and its head counts, each in time order."""

    time: Array
    occupied: Array
    counted_at: Array
    people: Array

    def after(self, moment: int) -> "Truth":
        rows, counts = self.time > moment, self.counted_at > moment
        return Truth(self.time[rows], self.occupied[rows], self.counted_at[counts], self.people[counts])


def room_of(sensors: Sensors, code: int) -> str:
    return sensors.rooms[code] or HOME


class RoomLabels:
    """Watches a run's input. A head count says whether the room is occupied only where no other label does."""

    def __init__(self, home: Home, spool: Spool) -> None:
        self._sensors, self._series = home.sensors, Series(spool)
        self._rooms: dict[str, tuple[int, str]] = {}  # By key: the number and the name.
        self._numbers, self._is_count = np.zeros(0, np.int32), np.zeros(0, np.bool_)  # By sensor.
        self._revisions_seen = self._rows = 0
        self._waiting: list[tuple[Array, ...]] = []

    def watch(self, step: Step) -> None:
        if self._revisions_seen < len(self._sensors.revisions):
            self._catch_up()
        if not self._rooms:
            return
        inputs = step.inputs
        numbers = looked_up(self._numbers, inputs.sensor)
        if len(rows := np.flatnonzero((numbers >= 0) & (inputs.value >= 0))):
            is_count = self._is_count[inputs.sensor[rows]]
            self._waiting.append((numbers[rows], inputs.time[rows], is_count, inputs.value[rows]))
            self._rows += len(rows)
            if self._rows >= BATCH_ROWS:
                self._store(step.clock)

    def close(self) -> None:
        """Call it before reading."""
        self._store(NEVER)

    def rooms(self) -> list[str]:
        """Those that had a label."""
        return sorted(name for number, name in self._rooms.values() if number in self._series)

    def blocks(self, room: str) -> Iterator[Truth]:
        number, _ = self._rooms.get(room_key(room), (-1, room))
        for time, is_count, value in self._series.read(number):
            rows = ~is_count
            rows[is_count] = ~np.isin(time[is_count], time[rows])
            yield Truth(time[rows], value[rows] > 0, time[is_count], value[is_count])

    def whole(self, room: str) -> Truth:
        return Truth(*map(np.concatenate, zip(*self.blocks(room), strict=True)))

    def _catch_up(self) -> None:
        sensors = self._sensors
        self._numbers, self._is_count = grown(self._numbers, len(sensors), -1), grown(self._is_count, len(sensors))
        for code in sensors.revisions[self._revisions_seen :]:
            use = use_of(sensors, code) if sensors.kinds[code] == "label" else None
            self._numbers[code], self._is_count[code] = -1, use == "count"
            if use in ("occupied", "count"):
                room = room_of(sensors, code)
                self._numbers[code], _ = self._rooms.setdefault(room_key(room), (len(self._rooms), room))
        self._revisions_seen = len(sensors.revisions)

    def _store(self, clock: int) -> None:
        """Only instants that the clock has left, so that none is cut in two."""
        if self._waiting:
            columns = [*map(np.concatenate, zip(*self._waiting, strict=True))]
            done = columns[1].searchsorted(clock)
            self._series.add(*(column[:done] for column in columns))
            self._waiting, self._rows = [tuple(column[done:].copy() for column in columns)], 0
