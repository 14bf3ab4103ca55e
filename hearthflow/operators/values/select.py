"""The operator `select`."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.operators.selection import Selective


class Select(Selective):
    """Keep the events of the chosen sensors, and no others.

    `sensors`, `kinds` and `rooms` choose. `drop` turns it round: the chosen go, and the others stay.

    >>> from hearthflow.testing import feed
    >>> feed(Select(kinds="co2"), [("10:00", "hall_motion", "on"), ("10:01", "hall_co2", 600)])
    [('10:01:00', 'hall_co2', 600.0)]
    """

    drop: bool = False

    def on_batch(self, batch: Batch, ctx: Context) -> Batch:
        if not len(batch):
            return batch
        rows = _kept_rows(batch.sensor, self.chosen(ctx), self.drop)
        return batch if len(rows) == len(batch) else batch.take(rows)


@kernel
def _kept_rows(sensor: Array, chosen: Array, drop: bool) -> Array:
    rows, count = np.empty(len(sensor), np.intp), 0
    for row in range(len(sensor)):
        rows[np.uint32(count)] = row
        count += chosen[np.uint32(sensor[row])] != drop
    return rows[:count]
