"""The operator `debounce`."""

from datetime import timedelta

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.batch import EMPTY, Batch, Origin
from hearthflow.engine.context import Context
from hearthflow.engine.operator import Operator
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.times import NEVER, micros
from hearthflow.operators.cleaning.drop_repeats import LastReadings


class Debounce(Operator):
    """Pass a new reading on once it has held for `wait`, stamped with the end of that wait.

    A flicker that is over sooner leaves no trace. Repeats neither restart the wait nor come out.

    >>> from hearthflow.testing import feed
    >>> flicker = [("10:00:00", "pir", "off"), ("10:01:00", "pir", "on"), ("10:01:01", "pir", "off")]
    >>> feed(Debounce(wait="2s"), [*flicker, ("10:02:00", "pir", "on")])
    [('10:00:02', 'pir', 0.0), ('10:02:02', 'pir', 1.0)]
    """

    wait: PositiveDuration = timedelta(seconds=1)

    def setup(self) -> None:
        self._new_readings, self._new_results = LastReadings(), LastReadings()
        self._waiting = EMPTY
        self._had_no_value = np.zeros(0, np.bool_)

    def on_batch(self, batch: Batch, ctx: Context) -> Batch:
        return self._settle(self._new_readings.news(batch, ctx), ctx.clock, ctx)

    def on_finish(self, ctx: Context) -> Batch:
        return self._settle(EMPTY, NEVER, ctx)

    def _settle(self, news: Batch, clock: int, ctx: Context) -> Batch:
        self._had_no_value = grown(self._had_no_value, len(ctx.home.sensors))
        origin = _returns_as_snapshots(news.sensor, news.value, news.origin, self._had_no_value)
        readings = Batch.concat([self._waiting, news.replace(time=news.time + micros(self.wait), origin=origin)])
        held = _held(readings.time, readings.sensor, micros(self.wait), len(ctx.home.sensors))
        due = readings.time <= clock
        self._waiting = readings.take(held & ~due)
        return self._new_results.news(readings.take(held & due), ctx)


_SNAPSHOT = int(Origin.SNAPSHOT)


@kernel
def _returns_as_snapshots(sensor: Array, value: Array, origin: Array, had_no_value: Array) -> Array:
    """A short outage is swallowed, and off, unavailable, on must not become a turn-on by that."""
    marked = origin.copy()
    for row in range(len(sensor)):
        if had_no_value[sensor[row]]:
            marked[row] = _SNAPSHOT
        had_no_value[sensor[row]] = np.isnan(value[row])
    return marked


@kernel
def _held(due: Array, sensor: Array, wait: int, sensors: int) -> Array:
    """Whether each reading was left alone until it fell due."""
    held, latest = np.ones(len(due), np.bool_), np.full(sensors, -1)
    for row in range(len(due)):
        before = latest[sensor[row]]
        if before >= 0 and due[row] - wait < due[before]:
            held[before] = False
        latest[sensor[row]] = row
    return held
