"""Steps of equal length on the home's local clock."""

from collections.abc import Callable, Iterator
from datetime import timedelta

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import BATCH_ROWS, EMPTY, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import FIRST_MONDAY, NEVER, WEEK, micros
from hearthflow.engine.zone import period_of
from hearthflow.operators.shared.filling import refuse_endless_gaps

Grid = tuple[int, Array, Array, bool]
# Works on readings up to a time, until a piece is full. Returns the piece, the rows used and the open step's end.
Advance = Callable[[Batch, int, Context], tuple[Batch, int, int]]


def grid_of(every: timedelta, ctx: Context) -> Grid:
    zone = ctx.home.zone
    return micros(every), zone.starts, zone.offsets, zone.name is not None


def ended_steps(advance: Advance, readings: Batch, ctx: Context) -> Iterator[Batch]:
    """The figures of the steps that end by the clock, in pieces."""
    while True:
        piece, consumed, end = advance(readings, ctx.clock, ctx)
        yield piece
        if consumed == len(readings) and end > ctx.clock:
            return
        readings = readings.take(slice(consumed, None))


def open_step(advance: Advance, end: int, ctx: Context) -> Batch:
    """The figures of the step that is still open at the end of a log."""
    return EMPTY if end == NEVER else advance(EMPTY, int(end), ctx)[0]


@inlined
def _into_step(time: int, every: int, offset: int) -> int:
    return (time + offset - (FIRST_MONDAY if every % WEEK == 0 else 0)) % every


@kernel
def step_end(time: int, grid: Grid) -> int:
    """The first boundary after `time`."""
    every, starts, offsets, changes_known_ahead = grid
    period = period_of(starts, time)
    end = time + every - _into_step(time, every, offsets[period])
    if changes_known_ahead and period + 1 < len(starts) and starts[period + 1] <= end:
        shift = offsets[period + 1] - offsets[period]
        if shift % every:  # A day with a clock change has 23 or 25 hours.
            end = max(end - shift, starts[period + 1])
    return int(end)


@kernel
def step_start(time: int, grid: Grid) -> int:
    """The last boundary up to `time`."""
    every, starts, offsets, _ = grid
    period = period_of(starts, time)
    start = time - _into_step(time, every, offsets[period])
    if period > 0 and start <= starts[period]:
        shift = offsets[period] - offsets[period - 1]
        if shift % every:
            start = min(start + shift, starts[period])
    return int(start)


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
