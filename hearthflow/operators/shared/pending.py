"""Events that wait for their time."""

import numpy as np

from hearthflow.arrays import Array, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.batch import EMPTY, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import BEFORE_ALL, NEVER
from hearthflow.operators.selection import Selective
from hearthflow.operators.shared.merging import merged, part

# In place of a due time: the event leaves its sensor's waiting one alone, or cancels it. It does not wait itself.
IGNORED, CANCELS = BEFORE_ALL, NEVER


class Pending(Stateful):
    """For each sensor at most one waiting event. A newer one replaces it, unless it is due by then."""

    def __init__(self) -> None:
        self._events = EMPTY
        self._due = np.zeros(0, np.int64)

    def release(self, batch: Batch, due: Array, ctx: Context) -> Batch:
        """Let each event wait until its `due` time. Returns those whose time has come, stamped with it."""
        return self._release(Batch.concat([self._events, batch]), np.concatenate([self._due, due]), ctx.clock, ctx)

    def release_all(self, ctx: Context) -> Batch:
        return self._release(self._events, self._due, NEVER, ctx)

    def _release(self, events: Batch, due: Array, clock: int, ctx: Context) -> Batch:
        if not len(events):
            return EMPTY
        ready, waiting = _left_alone(events.time, events.sensor, due, clock, len(ctx.home.sensors))
        if len(waiting) < len(events) or events is not self._events:
            self._events, self._due = events.take(waiting), due[waiting]
        if not len(ready):
            return EMPTY
        ready = ready[due[ready].argsort(kind="stable")]
        return events.take(ready).replace(time=sealed(due[ready]))


class Delaying(Selective):
    """An operator that lets each event pass, wait or drop out."""

    def setup(self) -> None:
        super().setup()
        self._pending = Pending()

    def schedule(self, batch: Batch, ctx: Context) -> tuple[Batch, Array]:
        """The events as they would go out, and when. One that CANCELS passes at once, and one IGNORED never."""
        raise NotImplementedError

    def on_batch(self, batch: Batch, ctx: Context) -> Batch:
        batch, due = self.schedule(batch, ctx)
        return merged(self._pending.release(batch, due, ctx), part(batch, due == CANCELS))

    def on_finish(self, ctx: Context) -> Batch:
        return self._pending.release_all(ctx)


@kernel
def _left_alone(time: Array, sensor: Array, due: Array, clock: int, sensors: int) -> tuple[Array, Array]:
    """The rows that nothing replaced before they fell due: those due by `clock`, and those that wait on."""
    stands, latest = np.empty(len(due), np.bool_), np.empty(sensors, np.intp)
    for code in sensor:
        latest[code] = -1
    for row in range(len(due)):
        stands[row] = IGNORED < due[row] < CANCELS
        if due[row] != IGNORED:
            before, latest[sensor[row]] = latest[sensor[row]], row
            if before >= 0:
                stands[before] &= due[before] <= time[row]
    ready, waiting = np.empty(len(due), np.intp), np.empty(len(due), np.intp)
    ready_count = waiting_count = 0
    for row in range(len(due)):
        ready[ready_count] = waiting[waiting_count] = row
        ready_count += stands[row] & (due[row] <= clock)
        waiting_count += stands[row] & (due[row] > clock)
    return ready[:ready_count], waiting[:waiting_count]
