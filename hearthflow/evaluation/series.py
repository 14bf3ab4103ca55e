"""Rows that are gathered during a run and read back by sensor, on bounded memory."""

from array import array
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.engine.times import BEFORE_ALL
from hearthflow.spool import Spool


class Series:
    """Takes blocks of columns in time order, the times first. Add all of them before reading any."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        # By key: the first time, block, start and stop of each of its parts, one after another.
        self._parts: dict[int, array[int]] = defaultdict(lambda: array("q"))

    def __contains__(self, key: int) -> bool:
        return key in self._parts

    def add(self, keys: Array, *columns: Array) -> None:
        """Rows with a negative key are left out."""
        order, starts = _by_key(keys, int(keys.max(initial=-1)) + 1) if len(keys) else (keys, keys)
        if not len(order):
            return
        columns = tuple(column.take(order) for column in columns)
        block = self._spool.write(columns)
        for key in np.diff(starts).nonzero()[0].tolist():
            self._parts[key].extend((columns[0][starts[key]], block, starts[key], starts[key + 1]))

    def read(self, key: int, since: int = BEFORE_ALL) -> Iterator[list[Array]]:
        """The key's rows in parts, from the part that holds its last row at or before `since`."""
        parts = np.array(self._parts.get(key, ()), np.int64).reshape(-1, 4)
        first = max(int(parts[:, 0].searchsorted(since, "right")) - 1, 0)
        return (self._spool.read(*place) for _, *place in parts[first:].tolist())


@kernel
def _by_key(keys: Array, count: int) -> tuple[Array, Array]:
    """A counting sort: the rows in order of their keys, and where each key starts among them."""
    starts = np.zeros(count + 1, np.int64)
    for key in keys:
        if key >= 0:
            starts[key + 1] += 1
    places = np.empty(count, np.int64)
    for key in range(count):
        places[key] = starts[key]
        starts[key + 1] += starts[key]
    order = np.empty(starts[count], np.intp)
    for row in range(len(keys)):
        if keys[row] >= 0:
            order[places[keys[row]]] = row
            places[keys[row]] += 1
    return order, starts
