"""The operator `count_window`."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from hearthflow.arrays import Array, grown, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.engine.times import NEVER
from hearthflow.errors import SettingError
from hearthflow.operators.cleaning.merging import Placed, figures
from hearthflow.operators.windows.contents import MAX_READINGS, Contents
from hearthflow.operators.windows.figures import HOWS
from hearthflow.operators.windows.queues import Pool, Queues, pop, push, queue_figure
from hearthflow.operators.windows.window import Window

Count = Annotated[int, Field(ge=1, le=10_000_000)]


class CountWindow(Window):
    """Emit `SENSOR/count_HOW` over the latest so many messages, as soon as there are that many.

    With `vector`, messages that have vectors give theirs end to end, each padded with NaN to the longest, so
    `event.vector.reshape(size, -1)` is the input of a sequence model.

    - `size`: the number of messages in a window.
    - `step`: the number of messages from one window to the next. With `size`, windows do not overlap.

    >>> from hearthflow.testing import events_from
    >>> readings = [("10:00", "co2", 600), ("10:01", "co2", 620), ("10:02", "co2", 700)]
    >>> [(event.value, event.vector.tolist()) for event in events_from(CountWindow(size=2, vector=True), readings)]
    [(610.0, [600.0, 620.0]), (660.0, [620.0, 700.0])]
    """

    SHAPE = "count"

    size: Count = 10
    step: Count = 1

    def setup(self) -> None:
        super().setup()
        if self.vector and self.size > MAX_READINGS:
            raise SettingError(f"With vector, size can be {MAX_READINGS:,} at most.")
        self._contents = Contents(most=self.size, reach=NEVER // 2)
        self._queues = Queues()
        self._to_skip = np.zeros(0, np.int64)

    def places(self, batch: Batch) -> Array:
        return np.arange(len(batch))

    def closed(self, readings: Batch, places: Array, ctx: Context) -> Iterator[Placed]:
        sensors = len(ctx.home.sensors)
        self._to_skip = grown(self._to_skip, sensors)
        pool, how = self._queues.with_room(sensors, len(readings), self.size), HOWS.index(self.how)
        rows, results = _count(readings.sensor, readings.value, self.size, self.step, how, self._to_skip, pool)
        time, sensor, origin = (sealed(own.take(rows)) for own in (readings.time, readings.sensor, readings.origin))
        yield figures(time, sensor, sealed(results), origin), places.take(rows) + 1


@kernel
def _count(
    sensor: Array, value: Array, size: int, step: int, how: int, to_skip: Array, pool: Pool
) -> tuple[Array, Array]:
    """The rows that complete a window, and those windows' figures."""
    queues = pool[1]
    rows, results, count = np.empty(len(sensor), np.intp), np.empty(len(sensor)), 0
    for row in range(len(sensor)):
        key = sensor[row]
        push(pool, key, 0, value[row], how)
        if queues[key]["size"] == size:
            if to_skip[key] == 0:
                rows[count], results[count], to_skip[key] = row, queue_figure(pool, key, how), step
                count += 1
            to_skip[key] -= 1
            pop(pool, key, how)
    return rows[:count], results[:count]
