"""What an operator can see and do while it runs."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np

from hearthflow.engine.batch import EMPTY, Batch, Origin, stack_vectors
from hearthflow.engine.event import Event
from hearthflow.engine.home import Home
from hearthflow.engine.messages import NUMBER
from hearthflow.engine.timers import Timers
from hearthflow.engine.times import BEFORE_ALL, micros


class Context:
    """An operator's view of the engine.

    `clock` is the event time in microseconds. In `on_batch` it is the time up to which the operator must
    emit what falls due, and is never before the batch's last event.
    """

    def __init__(self, home: Home) -> None:
        self.home = home
        self.clock = BEFORE_ALL
        self.timers = Timers()
        self.event: Event | None = None
        self.timer: str | None = None
        self.emitted: list[tuple[Any, ...]] = []

    @property
    def now(self) -> datetime:
        """The event time, on the home's local clock."""
        return self.home.zone.to_datetime(self.clock)

    def emit(self, sensor: str, value: float | str | None, *, kind: str = "result", room: str | None = None) -> None:
        """Emit a number, a word, or None for unavailable. `kind` and `room` describe a new sensor."""
        code = self.home.sensors.code(sensor, kind, room)
        message, number = self.home.messages.read(value)
        origin = Origin.DEVICE if self.event is None else self.event.origin
        self.emitted.append((self.clock, code, number, message, origin, None))

    def forward(self, event: Event) -> None:
        """Pass an event on as it is, stamped with the clock."""
        code = self.home.sensors.code(event.sensor, event.kind, event.room, event.unit)
        message = self.home.messages.code(event.word) if event.word else NUMBER
        self.emitted.append((self.clock, code, event.value, message, event.origin, event.vector))

    def set_timer(self, key: str, at: datetime | timedelta) -> None:
        """Have `on_timer(key)` called at a time, or after a duration. It replaces any timer of that key."""
        if isinstance(at, datetime):
            due = self.home.zone.to_micros(at)
        elif isinstance(at, timedelta):
            due = self.clock + micros(at)
        else:
            raise TypeError(f"a timer is set to a datetime or a timedelta, not {at!r}")
        if due <= self.clock and key == self.timer:
            raise ValueError(f"the timer {key!r} sets itself again to a time that is not later, and would never end")
        self.timers.set(key, max(due, self.clock))

    def cancel_timer(self, key: str) -> None:
        """Drop the timer of this key, if there is one."""
        self.timers.cancel(key)

    def drain(self) -> Batch:
        """Hand over what has been emitted."""
        if not self.emitted:
            return EMPTY
        times, sensors, values, messages, origins, vectors = zip(*self.emitted, strict=True)
        self.emitted.clear()
        has_vectors = any(vector is not None for vector in vectors)
        stacked = stack_vectors([(1, vector) for vector in vectors]) if has_vectors else None
        return Batch(times, sensors, values, messages, np.frombuffer(bytes(origins), np.uint8), stacked)
