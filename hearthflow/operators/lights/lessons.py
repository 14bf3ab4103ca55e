"""The rows that the light models learn from: the latest in full, and a sample of those before."""

import numpy as np

from hearthflow.arrays import Array, padded
from hearthflow.compiled import kernel
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import BEFORE_ALL, MINUTE, SECOND
from hearthflow.models.lights.examples import OWN_COLUMNS, Examples, is_within
from hearthflow.operators.adaptation.memory import EPISODE, Columns, Memory
from hearthflow.operators.lights.watcher import Moments

_REMEMBERED = "time", "number", "local", "token", "features", "own", "is_off", "wait"
_ROWS_FOR_TEN_MINUTES, _MOST_ROWS = 4096, 65_536


class LightLessons(Stateful):
    """The first `count` rows of `latest` are the delay queue. When it is full, its older half goes to the memory.

    There, `wait` is 0 until the light is next switched on. `said` holds each member's chances and `chance` the result.
    """

    def __init__(self, horizon: int, members: int, memory: Memory) -> None:
        self.count = self.first = 0  # `first` is the number of the queue's first row.
        self.latest: Columns = {name: np.zeros(0, np.int64) for name in ("time", "number", "local")} | {
            "token": np.zeros(0, np.int16),
            "before": np.zeros(0, np.int16),
            "features": np.zeros((0, 0), np.uint8),
            "own": np.zeros((0, 0, OWN_COLUMNS), np.uint8),
            "is_off": np.zeros((0, 0), np.bool_),
            "wait": np.zeros((0, 0), np.float32),
            "chance": np.zeros((0, 0), np.float32),
            "said": np.zeros((0, 0, members), np.float32),
        }
        self._horizon, self._reviewed = horizon, 0
        self._capacity = min(_ROWS_FOR_TEN_MINUTES * -(-horizon // (10 * MINUTE)), _MOST_ROWS)
        self._memory = memory
        self._episodes, self._eventful = 0, np.zeros(0)  # How many were offered, and had each light's turn-on.

    @property
    def room(self) -> int:
        return self._capacity - self.count

    @property
    def last_time(self) -> int:
        return int(self.latest["time"][self.count - 1]) if self.count else BEFORE_ALL

    def add(self, moments: Moments, keep: Array | slice) -> slice:
        """Queue the rows in `keep`, note the turn-ons of all, and return where the rows are."""
        time, latest = moments.time[keep], self.latest
        rows = slice(self.count, self.count + len(time))
        self.make_room(rows.stop, moments.features.shape[1], moments.is_off.shape[1])
        for name in ("local", "token", "features", "own", "is_off"):
            latest[name][rows] = getattr(moments, name)[keep]
        is_kept = np.zeros(len(moments.time), np.bool_)
        is_kept[keep] = True
        queue = latest["time"], latest["number"], latest["token"], latest["before"], latest["wait"]
        _enqueue(moments.time, moments.turned_on, is_kept, queue, self.count, self.first)
        self.count = rows.stop
        return rows

    def make_room(self, rows: int, columns: int, lights: int) -> None:
        size, width, targets = *self.latest["features"].shape, self.latest["wait"].shape[1]
        if rows > size or columns > width or lights > targets:
            size = size if rows <= size else min(2 * rows, self._capacity)
            for name, own in self.latest.items():
                second = (columns if name == "features" else lights,) * (own.ndim > 1)
                self.latest[name] = padded(own, (size, *second, *own.shape[2:]))

    def examples(self, rows: slice, traits: Array) -> Examples:
        """A view of queued rows, to predict from."""
        columns = {name: self.latest[name][rows] for name in _REMEMBERED[1:]}
        return Examples(**columns, weight=np.ones(len(columns["number"]), np.float32), traits=traits)

    def newly_labelled(self, now: int) -> Columns:
        """The rows whose horizon has passed since the last call."""
        start = self._reviewed
        self._reviewed = max(start, int(self.latest["time"][: self.count].searchsorted(now - self._horizon)))
        rows = {name: own[start : self._reviewed] for name, own in self.latest.items()}
        return rows | {"wait": _censored(rows["wait"], rows["time"], now)}

    def recall(self, now: int, traits: Array, since: int = BEFORE_ALL) -> Examples:
        """What there is to learn from, as it is known at this time. It shares nothing that will change."""
        self._settle_memory()
        latest = {name: self.latest[name][: self.count].copy() for name in _REMEMBERED}
        rows, weight = self._memory.recall(latest, now, since)
        rows["wait"] = _censored(rows["wait"], rows.pop("time"), now)
        return Examples(**rows, weight=weight, traits=traits)

    def shift(self) -> None:
        half, latest = self._capacity // 2, self.latest
        self._settle_memory()
        comes_true = latest["is_off"][:half] & is_within(latest["wait"][:half], self._horizon / SECOND)
        eventful = comes_true.reshape(half // EPISODE, EPISODE, -1).max(axis=1)
        self._episodes += len(eventful)
        self._eventful = padded(self._eventful, eventful.shape[1:]) + eventful.sum(axis=0)
        # Each light gets an equal share of half the memory, however rarely it is used.
        rarity = self._episodes / np.maximum(self._eventful, 1) / max(np.count_nonzero(self._eventful), 1)
        self._memory.admit({name: latest[name][:half] for name in _REMEMBERED}, 1 + (eventful * rarity).sum(axis=1))
        for own in latest.values():
            own[:half] = own[half:]
        self.count, self.first, self._reviewed = half, self.first + half, max(self._reviewed - half, 0)

    def _settle_memory(self) -> None:
        if used := self._memory.used:
            kept = self._memory.columns
            _end_waits(kept["time"][:used], kept["wait"][:used], self.latest["time"][0], self.latest["wait"][0])


def _censored(wait: Array, time: Array, now: int) -> Array:
    return np.where(wait == 0, ((time - now) / SECOND).astype(np.float32)[:, None], wait)


@kernel
def _enqueue(times: Array, turned_on: Array, is_kept: Array, queue: tuple[Array, ...], count: int, first: int) -> None:
    time, number, token, before, wait = queue
    for row in range(len(times)):
        if turned_on[row]:
            light, place = abs(turned_on[row]) - 1, count - 1
            while place >= 0 and wait[place, light] == 0:
                wait[place, light] = np.sign(turned_on[row]) * max(times[row] - time[place], 1) / SECOND
                place -= 1
        if is_kept[row]:
            time[count], number[count], wait[count] = times[row], first + count, 0
            before[count] = token[count - 1] if count else 0
            count += 1


@kernel
def _end_waits(time: Array, wait: Array, queue_time: int, queue_wait: Array) -> None:
    """A remembered wait that is still open ends with that of the queue's first row."""
    for episode in range(len(time)):
        for light in range(wait.shape[2]):
            row = EPISODE - 1
            while queue_wait[light] != 0 and row >= 0 and wait[episode, row, light] == 0:
                earlier = (queue_time - time[episode, row]) / SECOND
                wait[episode, row, light] = queue_wait[light] + np.sign(queue_wait[light]) * earlier
                row -= 1
