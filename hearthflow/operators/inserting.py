"""Putting figures between a batch's events."""

from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.messages import NUMBER, UNAVAILABLE

_Columns = tuple[Array, Array, Array, Array, Array]


class Extras(NamedTuple):
    """New events, in order. Each goes in `before` that row of the batch."""

    before: Array
    time: Array
    sensor: Array
    value: Array
    origin: Array


def inserted(batch: Batch, extras: Extras) -> Batch:
    """The batch with the extras among its events. A value that is not finite is unavailable."""
    if not len(extras.before):
        return batch
    old = (batch.time, batch.sensor, batch.value, batch.message, batch.origin)
    rows = len(batch) + len(extras.before)
    time, sensor, value, message, origin = new = [np.empty(rows, column.dtype) for column in old]
    moved_to = np.zeros(len(batch) + 1, np.uint32)
    _insert(old, extras[:], (time, sensor, value, message, origin), moved_to)
    merged = Batch(*map(sealed, new))
    if batch.vector is None or batch.width is None:
        return merged
    vector, width = np.zeros((rows, batch.vector.shape[1]), np.float32), np.zeros(rows, np.int32)
    vector[moved_to[:-1]], width[moved_to[:-1]] = batch.vector, batch.width
    return merged.replace(vector=sealed(vector), width=sealed(width))


@kernel
def _insert(old: _Columns, extras: _Columns, new: _Columns, moved_to: Array) -> None:
    """Two passes in place of a merge, whose branch could not be predicted."""
    time, sensor, value, message, origin = new
    before, extra_time, extra_sensor, extra_value, extra_origin = extras
    for index in range(len(before)):
        place, finite = np.uint32(before[index] + index), np.isfinite(extra_value[index])
        time[place], sensor[place], origin[place] = extra_time[index], extra_sensor[index], extra_origin[index]
        value[place], message[place] = (extra_value[index], NUMBER) if finite else (np.nan, UNAVAILABLE)
        moved_to[np.uint32(before[index])] = index + 1
    old_time, old_sensor, old_value, old_message, old_origin = old
    ahead = 0
    for row in range(len(old_time)):
        ahead = max(ahead, moved_to[row])
        moved_to[row] = place = np.uint32(row + ahead)
        time[place], sensor[place], value[place] = old_time[row], old_sensor[row], old_value[row]
        message[place], origin[place] = old_message[row], old_origin[row]
