"""The operator `resample`."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Literal

from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.sensors import Sensors
from hearthflow.operators.selection import Selective
from hearthflow.operators.shared.merging import merged_pieces, part
from hearthflow.operators.shared.summaries import How
from hearthflow.operators.windows.steps import Steps


class Resample(Selective):
    """Replace each sensor's messages by one value a window, stamped with the window's end.

    Windows follow the local clock. Messages without a number are left out of the figure, and a window that
    has only those is unavailable. A figure has the least telling origin of its messages, and after an outage
    is a snapshot, so that resampling makes no turn-on of what was none. By default it acts on every sensor.

    - `every`: the length of a window.
    - `how`: the figure. "time_mean" weighs each reading by the time for which it held, also one from before
      the window, and leaves outages out.
    - `fill`: add the windows in which a known sensor said nothing. They hold its last reading, or 0 for "sum"
      and "count".

    >>> from hearthflow.testing import feed
    >>> readings = [("10:00:10", "co2", 600), ("10:00:40", "co2", 620), ("10:02:05", "co2", 700)]
    >>> feed(Resample(every="1m", how="mean", fill=True), readings)
    [('10:01:00', 'co2', 610.0), ('10:02:00', 'co2', 620.0), ('10:03:00', 'co2', 700.0)]
    """

    every: PositiveDuration = timedelta(minutes=1)
    how: Literal[How, "time_mean"] = "last"
    fill: bool = False

    def setup(self) -> None:
        super().setup()
        self._steps = Steps(self.every, self.how, self.fill)
        self._lost_vectors = False

    def by_default(self, sensors: Sensors, code: int) -> bool:
        return True

    def on_batch(self, batch: Batch, ctx: Context) -> Iterator[Batch]:
        if not (self.sensors or self.kinds or self.rooms):
            return self._closed(batch, ctx)
        chosen = self.chosen(ctx)
        self._steps.keep_only(chosen)
        own = chosen.take(batch.sensor)
        pieces, others = self._closed(part(batch, own), ctx), part(batch, ~own)
        return merged_pieces(((piece, piece.time) for piece in pieces), others, others.time)

    def on_finish(self, ctx: Context) -> Batch:
        return self._steps.close(ctx)

    def end_notes(self, ctx: Context) -> list[str]:
        lost = "events lost their vectors. Resample before those are made, or give the snapshot its own every."
        return super().end_notes(ctx) + [lost] * self._lost_vectors

    def _closed(self, readings: Batch, ctx: Context) -> Iterator[Batch]:
        self._lost_vectors |= readings.has_vectors
        return self._steps.closed(readings, ctx)
