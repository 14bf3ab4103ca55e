"""What the four kinds of window share."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from hearthflow.arrays import Array, sealed
from hearthflow.engine.batch import EMPTY, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import Name
from hearthflow.operators.selection import Derived, Extractor
from hearthflow.operators.shared.merging import Placed, merged_pieces, part
from hearthflow.operators.shared.summaries import How
from hearthflow.operators.windows.contents import Contents


class Window(Extractor):
    """Replaces the chosen sensors' messages by a figure for each window.

    - `how`: the figure. Messages without a number are left out of it.
    - `together`: one window over all chosen sensors, in place of one for each. It is named after `home`, or
      after the room if `rooms` is just one.
    - `vector`: attach the window's readings, oldest first and the latest 10,000 at most.
    - `suffix`: what follows the sensor's name and a slash. By default the kind of window and `how`.
    """

    SHAPE: ClassVar[str]

    how: How = "mean"
    together: bool = False
    vector: bool = False
    suffix: Name | None = None

    def setup(self) -> None:
        super().setup()
        self._outputs = Derived()
        self._contents = Contents()

    def closed(self, readings: Batch, places: Array, ctx: Context) -> Iterable[Placed]:
        """Take in readings, each under the code of its output, and give the figures that are due."""
        raise NotImplementedError

    def close(self, ctx: Context) -> Batch:
        """The figures of the windows that are open at the end of the log."""
        return EMPTY

    def places(self, batch: Batch) -> Array:
        """Where each event stands. A figure goes before the events whose place is not less than its own."""
        return batch.time

    def counted(self, batch: Batch, chosen: Array, ctx: Context) -> Array:
        """Which of the chosen events go into a window."""
        return chosen

    def on_batch(self, batch: Batch, ctx: Context) -> Iterator[Batch]:
        chosen, places = self.chosen(ctx).take(batch.sensor), self.places(batch)
        counted = self.counted(batch, chosen, ctx)
        readings = part(batch, counted)
        readings = readings.replace(
            sensor=sealed(self._outputs.codes(readings, ctx, lambda code: self._output(code, ctx)))
        )
        own_places = places if len(readings) == len(batch) else places.compress(counted)
        pieces = self._with_contents(self.closed(readings, own_places, ctx), readings, own_places, ctx)
        return merged_pieces(pieces, part(batch, ~chosen), places.compress(~chosen))

    def on_finish(self, ctx: Context) -> Batch:
        last = self.close(ctx)
        return Batch.concat([piece for piece, _ in self._with_contents([(last, last.time)], EMPTY, EMPTY.time, ctx)])

    def _with_contents(
        self, pieces: Iterable[Placed], readings: Batch, places: Array, ctx: Context
    ) -> Iterable[Placed]:
        return self._contents.attached(pieces, readings, places, ctx) if self.vector else pieces

    def _output(self, code: int, ctx: Context) -> int:
        sensors, suffix = ctx.home.sensors, self.suffix or f"{self.SHAPE}_{self.how}"
        if not self.together:
            return ctx.claim(f"{sensors.names[code]}/{suffix}", "feature", sensors.rooms[code])
        room = self.rooms[0] if len(self.rooms) == 1 else None
        return ctx.claim(f"{room or 'home'}/{suffix}", "feature", room)
