"""Steps of equal length on the home's local clock."""

from datetime import timedelta

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.context import Context
from hearthflow.engine.times import FIRST_MONDAY, WEEK, micros
from hearthflow.engine.zone import period_of

Grid = tuple[int, Array, Array, bool]


def grid_of(every: timedelta, ctx: Context) -> Grid:
    zone = ctx.home.zone
    return micros(every), zone.starts, zone.offsets, zone.name is not None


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
