"""What an operator can see and do while it runs."""

import struct
from datetime import datetime, timedelta
from math import isfinite

import numpy as np

from hearthflow.compiled import Array
from hearthflow.engine.batch import EMPTY, Batch, Origin, stack_vectors
from hearthflow.engine.event import Event
from hearthflow.engine.home import Home
from hearthflow.engine.messages import NUMBER
from hearthflow.engine.timers import Timers
from hearthflow.engine.times import BEFORE_ALL, micros

# Emitted events are packed as they come: tuples would keep the garbage collector busy.
_ROW = np.dtype([("time", "i8"), ("value", "f8"), ("sensor", "i4"), ("message", "i4"), ("origin", "u1")])
_pack = struct.Struct("=qdiiB").pack
_PLAIN_NUMBERS = (float, int, bool)
_DEVICE = Origin.DEVICE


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
        self.emitted = bytearray()
        self._vectors: dict[int, Array] = {}
        self._codes: dict[str, int] = {}

    @property
    def rows_emitted(self) -> int:
        return len(self.emitted) // _ROW.itemsize

    @property
    def now(self) -> datetime:
        """The event time, on the home's local clock."""
        return self.home.zone.to_datetime(self.clock)

    def emit(self, sensor: str, value: float | str | None, *, kind: str = "result", room: str | None = None) -> None:
        """Emit a number, a word, or None for unavailable. `kind` and `room` describe a new sensor."""
        try:
            code = self._codes[sensor]
        except KeyError:
            code = self._codes[sensor] = self.home.sensors.code(sensor, kind, room)
        message = NUMBER
        if not (type(value) in _PLAIN_NUMBERS and isfinite(value)):  # type: ignore[arg-type]
            message, value = self.home.messages.read(value)
        event = self.event
        self.emitted += _pack(self.clock, value, code, message, _DEVICE if event is None else event.origin)

    def forward(self, event: Event) -> None:
        """Pass an event on as it is, stamped with the clock."""
        code = self.home.sensors.code(event.sensor, event.kind, event.room, event.unit)
        message = self.home.messages.code(event.word) if event.word else NUMBER
        if event.vector is not None:
            self._vectors[self.rows_emitted] = event.vector
        self.emitted += _pack(self.clock, event.value, code, message, event.origin)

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
        rows, self.emitted = np.frombuffer(self.emitted, _ROW), bytearray()
        vectors = (
            stack_vectors([(1, self._vectors.pop(row, None)) for row in range(len(rows))]) if self._vectors else None
        )
        return Batch(rows["time"], rows["sensor"], rows["value"], rows["message"], rows["origin"], vectors)
