"""A room's labelled moments."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.state import Stateful
from hearthflow.models.occupancy.samples import Samples
from hearthflow.operators.adaptation.memory import EPISODE, Columns, Memory


class RoomLessons(Stateful):
    """Pairs labels with the features that they describe, and remembers them.

    `capacity` is the home file's, or else the highest head count so far.
    """

    def __init__(self, memory: Memory, delay: int, capacity: int | None) -> None:
        self.count, self.capacity = 0, float(capacity or 0)
        self._memory, self._delay, self._is_stated = memory, delay, bool(capacity)
        self._new: list[Columns] = []
        self._recent: tuple[Array, Array] | None = None

    def described(self, time: Array, features: Array) -> tuple[Array, Array]:
        """For each moment, whether a label that came then would have features, and those features."""
        if not self._delay:
            return np.ones(len(time), np.bool_), features
        times, rows = time, features
        if self._recent is not None:
            times, rows = np.r_[self._recent[0], time], np.r_[self._recent[1], features]
        places = times.searchsorted(time - self._delay, "right") - 1
        self._recent = times[max(places[-1], 0) :].copy(), rows[max(places[-1], 0) :].copy()
        return places >= 0, rows[places.clip(0)]

    def add(self, time: Array, features: Array, occupied: Array, people: Array) -> None:
        number = np.arange(self.count, self.count + len(time))
        self._new.append({"time": time, "number": number, "features": features, "occupied": occupied, "people": people})
        self.count += len(time)

    def make_room_for(self, people: Array) -> None:
        if not self._is_stated:
            self.capacity = float(np.fmax.reduce(people, initial=self.capacity))

    def settle(self) -> None:
        """Offer the whole episodes among the new rows to the memory. It is called at fixed event times."""
        if not self._new:
            return
        rows = {name: np.concatenate([own[name] for own in self._new]) for name in self._new[0]}
        self.make_room_for(rows["people"])
        whole = len(rows["time"]) // EPISODE * EPISODE
        if whole:
            self._memory.admit({name: own[:whole] for name, own in rows.items()}, np.ones(whole // EPISODE))
        self._new = [{name: own[whole:].copy() for name, own in rows.items()}]

    def recall(self, now: int, since: int) -> Samples:
        self.settle()
        rows, weight = self._memory.recall(self._new[0], now, since)
        rate = rows["people"] / np.float32(max(self.capacity, 1))
        return Samples(rows["features"], rows["time"], rows["occupied"], rows["people"], rate, weight)
