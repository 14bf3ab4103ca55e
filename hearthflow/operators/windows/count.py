"""The operator `count_window`."""

from collections.abc import Iterator

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.batch import Batch, looked_up
from hearthflow.engine.context import Context
from hearthflow.engine.times import NEVER
from hearthflow.errors import SettingError
from hearthflow.operators.rolling.totals import Totals
from hearthflow.operators.rolling.window import Count, Extent
from hearthflow.operators.shared.merging import Placed, figures
from hearthflow.operators.windows.contents import MAX_READINGS, Contents
from hearthflow.operators.windows.window import Window


class CountWindow(Window):
    """Emit `SENSOR/count_HOW` over the latest so many messages, as soon as there are that many.

    With `vector`, messages that have vectors give theirs end to end, each padded with NaN to the longest, so
    `event.vector.reshape(readings, -1)` is the input of a sequence model.

    - `readings`: the number of messages in a window.
    - `step`: the number of messages from one window to the next. With `readings`, windows do not overlap.

    >>> from hearthflow.testing import events_from
    >>> co2 = [("10:00", "co2", 600), ("10:01", "co2", 620), ("10:02", "co2", 700)]
    >>> [(event.value, event.vector.tolist()) for event in events_from(CountWindow(readings=2, vector=True), co2)]
    [(610.0, [600.0, 620.0]), (660.0, [620.0, 700.0])]
    """

    SHAPE = "count"

    readings: Count = 10
    step: Count = 1

    def setup(self) -> None:
        super().setup()
        if self.vector and self.readings > MAX_READINGS:
            raise SettingError(f"With vector, readings can be {MAX_READINGS:,} at most.")
        self._contents = Contents(most=self.readings, reach=NEVER // 2)
        self._totals = Totals(self.how, Extent(readings=self.readings))
        self._counts = np.zeros(0, np.int64)

    def places(self, batch: Batch) -> Array:
        return np.arange(len(batch))

    def closed(self, readings: Batch, places: Array, ctx: Context) -> Iterator[Placed]:
        sensors = len(ctx.home.sensors)
        self._counts = grown(self._counts, sensors)
        results = self._totals.add(readings.time, readings.sensor, readings.value, sensors)
        rows = _completing_rows(readings.sensor, self.readings, self.step, self._counts)
        columns = readings.time, readings.sensor, results, readings.origin
        yield figures(*(looked_up(column, rows) for column in columns)), looked_up(places, rows) + 1


@kernel
def _completing_rows(sensor: Array, readings: int, step: int, counts: Array) -> Array:
    rows, found = np.empty(len(sensor), np.intp), 0
    for row in range(len(sensor)):
        key, rows[found] = np.uint32(sensor[row]), row
        complete = counts[key] + 1 == readings
        counts[key] += 1 - step * complete
        found += complete
    return rows[:found]
