"""The operator `leave_out`."""

from collections.abc import Iterator

import numpy as np

from hearthflow.arrays import grown
from hearthflow.engine.batch import Batch, Origin
from hearthflow.engine.context import Context
from hearthflow.engine.messages import UNAVAILABLE
from hearthflow.engine.parameters import Name
from hearthflow.engine.sensors import Sensors
from hearthflow.engine.times import BEFORE_ALL, NEVER
from hearthflow.engine.written_time import WrittenTime
from hearthflow.errors import SettingError
from hearthflow.operators.selection import Selective, unheard
from hearthflow.operators.shared.names import is_or_is_in


class LeaveOut(Selective):
    """Make a span an outage, so that nothing is learned from it: not even that the home was quiet.

    At `start` the sensors become unavailable, and at `until` each gives its latest state as a snapshot. With no
    `start`, all that came before `until` is left out, which is a reset. `name` limits it to one sensor or one room, and
    `sensors`, `kinds` and `rooms` choose as usual.

    >>> from hearthflow.testing import feed
    >>> log = [("09:00", "door", "closed"), ("10:30", "door", "open")]
    >>> feed(LeaveOut(start="2024-01-01T10:00", until="2024-01-01T11:00"), log, until="12:00")
    [('09:00:00', 'door', 0.0), ('10:00:00', 'door', None), ('11:00:00', 'door', 1.0)]
    """

    start: WrittenTime = None
    until: WrittenTime = None
    name: Name | None = None

    def setup(self) -> None:
        super().setup()
        self._has_begun, self._has_ended = self.start is None, self.start is None and self.until is None
        self._values, self._messages = np.zeros(0), np.zeros(0, np.int32)

    def by_default(self, sensors: Sensors, code: int) -> bool:
        return True

    def fits(self, sensors: Sensors, code: int) -> bool:
        return super().fits(sensors, code) and (self.name is None or is_or_is_in(code, self.name, sensors))

    def end_notes(self, ctx: Context) -> list[str]:
        sensors, heard = ctx.home.sensors, ctx.heard.codes()
        if self.name is None or not heard or self.chosen(ctx)[heard].any():
            return super().end_notes(ctx)
        known = {own for code in heard for own in (sensors.names[code], sensors.rooms[code]) if own}
        return [unheard("sensor or room", self.name, known)]

    def on_batch(self, batch: Batch, ctx: Context) -> Iterator[Batch]:
        if not self._has_ended:
            zone = ctx.home.zone
            start = BEFORE_ALL if self.start is None else zone.to_micros(self.start)
            until = NEVER if self.until is None else zone.to_micros(self.until)
            if start >= until:
                raise SettingError(f"the span is empty: its start, {self.start}, is not before its end, {self.until}.")
            first, last = batch.time.searchsorted([start, until])
            before, within, batch = (batch.take(slice(*rows)) for rows in ((first,), (first, last), (last, None)))
            self._remember(before, ctx)
            yield before
            if not self._has_begun and start <= ctx.clock:
                self._has_begun = True
                yield self._states(start, ctx).replace(value=np.nan, message=UNAVAILABLE)
            self._remember(within, ctx)
            yield within.take(~self.chosen(ctx)[within.sensor])
            if until <= ctx.clock:
                self._has_ended = True
                yield self._states(until, ctx)
        yield batch

    def _remember(self, batch: Batch, ctx: Context) -> None:
        count = len(ctx.home.sensors)
        self._values, self._messages = grown(self._values, count), grown(self._messages, count, UNAVAILABLE)
        self._values[batch.sensor], self._messages[batch.sensor] = batch.value, batch.message

    def _states(self, time: int, ctx: Context) -> Batch:
        """In the order of names, as that of codes means nothing. A label says nothing of a later time."""
        sensors, chosen = ctx.home.sensors, self.chosen(ctx)
        known = np.flatnonzero(self._messages != UNAVAILABLE).tolist()
        codes = [code for code in known if chosen[code] and sensors.kinds[code] != "label"]
        codes.sort(key=sensors.names.__getitem__)
        return Batch([time] * len(codes), codes, self._values[codes], self._messages[codes], Origin.SNAPSHOT)
