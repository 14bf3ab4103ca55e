"""The operator `compress_runs`."""

from datetime import timedelta
from typing import Annotated

import numpy as np
from pydantic import Field

from hearthflow.arrays import Array, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.batch import EMPTY, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.times import BEFORE_ALL, NEVER, micros
from hearthflow.operators.selection import Selective
from hearthflow.operators.shared.origins import least_telling

_NONE = -1


class CompressRuns(Selective):
    """Shorten a run of one sensor's messages to its first few and its last.

    A run ends when another chosen sensor speaks, or after a pause. Offline, one would keep messages evenly
    spread over the run. A stream cannot know a run's length, so this keeps the first ones, and stamps the last
    with the time at which the run turns out to be over.

    - `keep`: the most messages that are left of a run.
    - `gap`: the silence that ends a run.

    >>> from hearthflow.testing import feed
    >>> jitter = [(second, "pir", second % 2) for second in range(1, 7)]
    >>> feed(CompressRuns(keep=2), [*jitter, (8, "door", "open")])
    [('00:00:01', 'pir', 1.0), ('00:00:08', 'pir', 0.0), ('00:00:08', 'door', 1.0)]
    """

    keep: Annotated[int, Field(ge=2, le=1_000_000_000)] = 3
    gap: PositiveDuration = timedelta(minutes=1)

    def setup(self) -> None:
        super().setup()
        self._run = np.array([_NONE, 0, BEFORE_ALL, 0])  # Its sensor, length and end, and the origin of its tail.
        self._held = EMPTY

    def on_batch(self, batch: Batch, ctx: Context) -> Batch:
        return self._compress(batch, ctx.clock, ctx)

    def on_finish(self, ctx: Context) -> Batch:
        return self._compress(EMPTY, NEVER, ctx)

    def _compress(self, batch: Batch, clock: int, ctx: Context) -> Batch:
        both = Batch.concat([self._held, batch])
        events = both.time, both.sensor, both.value, both.origin
        rows, time, origin, held = _compress(
            events, len(self._held), self.chosen(ctx), clock, self.keep, micros(self.gap), self._run
        )
        self._held = EMPTY if held == _NONE else both.take([held])
        return both.take(rows).replace(time=sealed(time), origin=sealed(origin))


@kernel
def _compress(
    events: tuple[Array, ...], first_new: int, chosen: Array, clock: int, keep: int, gap: int, run: Array
) -> tuple[Array, Array, Array, int]:
    """The rows that go out, with their times and origins, and the row that is still held back."""
    time, sensor, value, origin = events
    rows, out_time, out_origin = np.empty(len(time), np.intp), time.copy(), origin.copy()
    running, length, end, tail_origin = run[0], run[1], run[2], run[3]
    held, count = first_new - 1, 0
    for row in range(first_new, len(time) + 1):
        is_event = row < len(time)
        now = time[row] if is_event else clock
        # Another chosen sensor breaks the run, and so does its own if that is no longer chosen.
        if end <= now or (is_event and chosen[sensor[row]] != (sensor[row] == running)):
            if held != _NONE:
                rows[count], out_time[count], out_origin[count] = held, min(end, now), tail_origin
                count += 1
            running, length, tail_origin, held = _NONE, 0, 0, _NONE
        if not is_event:
            break
        if chosen[sensor[row]]:
            running, length, end = sensor[row], length + 1, now + gap
            if length >= keep:
                held, tail_origin = row, least_telling(tail_origin, value[row], origin[row])
                continue
        rows[count], out_time[count], out_origin[count] = row, now, origin[row]
        count += 1
    run[0], run[1], run[2], run[3] = running, length, end, tail_origin
    return rows[:count], out_time[:count], out_origin[:count], held
