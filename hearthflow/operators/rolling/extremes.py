"""The least and the greatest value of a window."""

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.state import Stateful
from hearthflow.operators.rolling.history import History, Windows
from hearthflow.operators.rolling.window import WHOLE_PAST, Extent
from hearthflow.operators.transform import Readings

_SPLIT = np.dtype([("older", "i8"), ("low", "f8"), ("high", "f8")])


class Extremes(Stateful):
    """A window is split in two. Each older reading notes the extremes from itself up to the split, and the newer
    part keeps running ones. When the older part is used up, the whole window becomes it.

    That is a constant time for each reading, as with a monotonic deque, but no branch depends on the values.
    """

    def __init__(self, extent: Extent) -> None:
        self._history = None if extent == WHOLE_PAST else History(extent, notes=2)
        self._splits = np.zeros(0, _SPLIT)

    def add(self, readings: Readings) -> tuple[Array, Array]:
        """The lowest and the highest value of each reading's window."""
        self._splits = grown(self._splits, readings.sensors)
        low, high = np.empty((2, len(readings.rows)))
        if self._history is None:
            _of_whole_past(readings.sensor, readings.value, self._splits, low, high)
        else:
            windows = self._history.add(readings, readings.value)
            _of_windows(windows, self._history.values, self._history.notes, self._splits, low, high)
        return low, high


@kernel
def _of_whole_past(sensor: Array, value: Array, splits: Array, low: Array, high: Array) -> None:
    for row in range(len(sensor)):
        own, reading = splits[sensor[row]], value[row]
        own["low"] = low[row] = min(own["low"], reading) if own["older"] else reading
        own["high"] = high[row] = max(own["high"], reading) if own["older"] else reading
        own["older"] += 1


@kernel
def _of_windows(windows: Windows, values: Array, notes: Array, splits: Array, low: Array, high: Array) -> None:
    for row in range(len(windows.sensor)):
        own, first, last = splits[windows.sensor[row]], windows.first[row], windows.last[row]
        own["older"] -= first - windows.gone[row]
        if own["older"] <= 0:
            lowest = highest = own["low"] = own["high"] = values[last]
            for entry in range(last, first - 1, -1):
                notes[entry, 0] = lowest = min(lowest, values[entry])
                notes[entry, 1] = highest = max(highest, values[entry])
            own["older"] = last + 1 - first
        own["low"], own["high"] = min(own["low"], values[last]), max(own["high"], values[last])
        low[row], high[row] = min(own["low"], notes[first, 0]), max(own["high"], notes[first, 1])
