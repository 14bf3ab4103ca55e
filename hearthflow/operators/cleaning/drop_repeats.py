"""The operator `drop_repeats`."""

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.engine.operator import Operator
from hearthflow.engine.state import Stateful

_NO_MESSAGE = -1


class DropRepeats(Operator):
    """Drop a message that says what its sensor said last.

    Unavailable is a state of its own, so an outage and the return from it both stay. It has no parameters.

    >>> from hearthflow.testing import feed
    >>> feed(DropRepeats(), [("10:00", "pir", "on"), ("10:01", "pir", "on"), ("10:02", "pir", "off")])
    [('10:00:00', 'pir', 1.0), ('10:02:00', 'pir', 0.0)]
    """

    def setup(self) -> None:
        self._last = LastReadings()

    def on_batch(self, batch: Batch, ctx: Context) -> Batch:
        return self._last.news(batch, ctx)


class LastReadings(Stateful):
    """What each sensor said last."""

    def __init__(self) -> None:
        self._value = np.zeros(0)
        self._message = np.zeros(0, np.int32)

    def news(self, batch: Batch, ctx: Context) -> Batch:
        """The events that say something else."""
        sensors = len(ctx.home.sensors)
        self._value, self._message = grown(self._value, sensors, np.nan), grown(self._message, sensors, _NO_MESSAGE)
        rows = _differing_rows(batch.sensor, batch.value, batch.message, self._value, self._message)
        return batch if len(rows) == len(batch) else batch.take(rows)


@inlined
def _same_reading(value: float, message: int, other_value: float, other_message: int) -> bool:
    """Equal numbers or, where neither has a number, equal words."""
    return (value == other_value) | ((value != value) & (other_value != other_value) & (message == other_message))


@kernel
def _differing_rows(sensor: Array, value: Array, message: Array, last_value: Array, last_message: Array) -> Array:
    rows, count = np.empty(len(sensor), np.intp), 0
    for row in range(len(sensor)):
        code = sensor[row]
        rows[count] = row
        count += not _same_reading(value[row], message[row], last_value[code], last_message[code])
        last_value[code], last_message[code] = value[row], message[row]
    return rows[:count]
