"""Regular steps of the event clock, and the operators that describe the moment at each."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
from pydantic import AfterValidator, Field

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.engine.batch import BATCH_ROWS, Batch, Origin
from hearthflow.engine.context import Context
from hearthflow.engine.home import Home
from hearthflow.engine.operator import Operator
from hearthflow.engine.parameters import ONE_OR_MANY, PositiveDuration
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import NEVER, micros
from hearthflow.operators.cleaning.filling import refuse_endless_gaps
from hearthflow.operators.inserting import Extras, inserted
from hearthflow.operators.windows.grid import Grid, grid_of, step_end

_Word = TypeVar("_Word")
Some = Annotated[
    list[_Word],
    Field(min_length=1),
    ONE_OR_MANY,
    AfterValidator(lambda words: list(dict.fromkeys(words))),
]


class Ticker(Stateful):
    """The time of the first event, and from then on each multiple of `every` on the local clock.

    Like a timer, a step comes before any event of the same time.
    """

    def __init__(self, every: timedelta) -> None:
        self._every = every
        self._next = NEVER

    def cut(self, batch: Batch, ctx: Context, rows_each: int) -> Iterator[tuple[Batch, Array]]:
        """The batch and the steps up to the clock, in pieces whose steps make about a batch of output at most."""
        if self._next == NEVER and len(batch):
            self._next = int(batch.time[0])
        refuse_endless_gaps(self._next, batch.time, micros(self._every), ctx)
        grid, most = grid_of(self._every, ctx), max(1, BATCH_ROWS // max(1, rows_each))
        while True:
            steps, self._next = _steps(self._next, ctx.clock, grid, most)
            if self._next > ctx.clock:
                yield batch, steps
                return
            earlier = int(batch.time.searchsorted(self._next))
            yield batch.take(slice(earlier)), steps
            batch = batch.take(slice(earlier, None))


@kernel
def _steps(due: int, clock: int, grid: Grid, most: int) -> tuple[Array, int]:
    steps, count = np.empty(most, np.int64), 0
    while due <= clock and count < most:
        steps[count], due = due, step_end(due, grid)
        count += 1
    return steps[:count], due


class Stepped(Operator):
    """An operator that passes every event on, and at each step adds `PREFIX/feature` for each of its `features`."""

    PREFIX: ClassVar[str]

    every: PositiveDuration = timedelta(minutes=1)
    features: list[Any] = []

    def describe(self, times: Array, home: Home) -> list[Array]:
        """A column of values for each of `features`."""
        raise NotImplementedError

    def setup(self) -> None:
        self._ticker = Ticker(self.every)

    def on_batch(self, batch: Batch, ctx: Context) -> Iterator[Batch]:
        for events, steps in self._ticker.cut(batch, ctx, len(self.features)):
            yield inserted(events, self._extras(events, steps, ctx.home)) if len(steps) else events

    def _extras(self, events: Batch, steps: Array, home: Home) -> Extras:
        codes = [home.sensors.code(f"{self.PREFIX}/{name}", "feature") for name in self.features]
        sensor, value = np.empty((len(steps), len(codes)), np.int32), np.empty((len(steps), len(codes)))
        sensor[:], value.T[:] = codes, self.describe(steps, home)
        before, origin = events.time.searchsorted(steps), np.full(value.size, Origin.DEVICE, np.uint8)
        return Extras(before.repeat(len(codes)), steps.repeat(len(codes)), sensor.ravel(), value.ravel(), origin)
