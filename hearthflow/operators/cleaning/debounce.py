"""The operator `debounce`."""

from datetime import timedelta

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.times import micros
from hearthflow.operators.cleaning.drop_repeats import LastReadings
from hearthflow.operators.selection import Selective
from hearthflow.operators.shared.merging import merged, part
from hearthflow.operators.shared.origins import SNAPSHOT
from hearthflow.operators.shared.pending import CANCELS, Pending


class Debounce(Selective):
    """Pass a new reading on once it has held for `wait`, stamped with the end of that wait.

    A flicker that is over sooner leaves no trace. Repeats neither restart the wait nor come out.

    - `wait`: how long a reading must hold.

    >>> from hearthflow.testing import feed
    >>> flicker = [("10:00:00", "pir", "off"), ("10:01:00", "pir", "on"), ("10:01:01", "pir", "off")]
    >>> feed(Debounce(wait="2s"), [*flicker, ("10:02:00", "pir", "on")])
    [('10:00:02', 'pir', 0.0), ('10:02:02', 'pir', 1.0)]
    """

    wait: PositiveDuration = timedelta(seconds=1)

    def setup(self) -> None:
        super().setup()
        self._new_readings, self._new_results = LastReadings(), LastReadings()
        self._pending = Pending()
        self._had_no_value = np.zeros(0, np.bool_)

    def on_batch(self, batch: Batch, ctx: Context) -> Batch:
        chosen, news = self.chosen(ctx), self._new_readings.news(batch, ctx)
        self._had_no_value = grown(self._had_no_value, len(ctx.home.sensors))
        news = news.replace(origin=_returns_as_snapshots(news.sensor, news.value, news.origin, self._had_no_value))
        due = np.where(chosen.take(news.sensor), news.time + micros(self.wait), CANCELS)
        settled = self._new_results.news(self._pending.release(news, due, ctx), ctx)
        return merged(settled, part(batch, ~chosen.take(batch.sensor)))

    def on_finish(self, ctx: Context) -> Batch:
        return self._new_results.news(self._pending.release_all(ctx), ctx)


@kernel
def _returns_as_snapshots(sensor: Array, value: Array, origin: Array, had_no_value: Array) -> Array:
    """A short outage is swallowed, and off, unavailable, on must not become a turn-on by that."""
    marked = origin.copy()
    for row in range(len(sensor)):
        if had_no_value[sensor[row]]:
            marked[row] = SNAPSHOT
        had_no_value[sensor[row]] = np.isnan(value[row])
    return marked
