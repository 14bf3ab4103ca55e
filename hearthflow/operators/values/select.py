"""The operator `select`."""

from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.operators.selection import Selective
from hearthflow.operators.shared.transform import chosen_rows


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
        rows = chosen_rows(batch.sensor, batch.value, self.chosen(ctx) != self.drop, True)
        return batch if len(rows) == len(batch) else batch.take(rows)
