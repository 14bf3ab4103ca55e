"""The operator `tumbling_window`."""

from collections.abc import Iterator
from datetime import timedelta

from hearthflow.arrays import Array
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.operators.shared.merging import Placed
from hearthflow.operators.windows.steps import Steps
from hearthflow.operators.windows.window import Window


class TumblingWindow(Window):
    """Emit `SENSOR/tumbling_HOW` at the end of each step of the local clock.

    These are the windows of `resample`, but the figure is a new quantity, and can span sensors.

    - `every`: the length of a window.
    - `fill`: add the windows without a message. They hold the last reading, or 0 for "sum" and "count".

    >>> from hearthflow.testing import feed
    >>> messages = [("10:05", "pir", "on"), ("10:20", "door", "open"), ("11:10", "pir", "off")]
    >>> feed(TumblingWindow(every="1h", how="count", together=True), messages)
    [('11:00:00', 'home/tumbling_count', 2.0), ('12:00:00', 'home/tumbling_count', 1.0)]
    """

    SHAPE = "tumbling"

    every: PositiveDuration = timedelta(minutes=1)
    fill: bool = False

    def setup(self) -> None:
        super().setup()
        self._steps = Steps(self.every, self.how, self.fill)

    def closed(self, readings: Batch, places: Array, ctx: Context) -> Iterator[Placed]:
        return ((piece, piece.time) for piece in self._steps.closed(readings, ctx))

    def close(self, ctx: Context) -> Batch:
        return self._steps.close(ctx)
