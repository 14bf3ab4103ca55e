"""The sum, the least or the greatest of each window."""

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.state import Stateful
from hearthflow.operators.rolling.history import History, Windows
from hearthflow.operators.rolling.window import Extent
from hearthflow.operators.shared.summaries import HOWS, MAX, MIN, SUM, combined, figure, neutral, term

_SPLIT = np.dtype([("older", "i8"), ("newer", "i8"), ("total", "f8"), ("numbers", "i8")])
_TOTAL, _NUMBERS = range(2)


class Totals(Stateful):
    """A window is split in two. Each older reading notes the total from itself up to the split, and the newer part
    keeps a running one. When the older part is used up, the whole window becomes it.

    That is a constant time for each reading, and no branch depends on the values. Nothing is ever subtracted, so
    sums do not drift, and a minimum or a maximum works the same way. Readings may be unavailable.
    """

    def __init__(self, how: str, extent: Extent) -> None:
        self.history = History(extent, notes=2)
        self._how = HOWS.index(how)
        self._splits = np.zeros(0, _SPLIT)

    def add(self, time: Array, sensor: Array, value: Array, sensors: int) -> Array:
        """The figure of the window that ends with each reading."""
        return self.of(self.history.add(time, sensor, value, sensors))

    def of(self, windows: Windows) -> Array:
        """The figures of windows in `history`. Each must follow on from its sensor's last."""
        self._splits = grown(self._splits, len(self.history.segments))
        return _figures(windows, self.history.values, self.history.notes, self._splits, self._how)


@kernel
def _figures(windows: Windows, values: Array, notes: Array, splits: Array, how: int) -> Array:
    figures = np.empty(len(windows.sensor))
    if how == MIN:  # A copy of the loop for each way to combine, which then need not be chosen for each reading.
        _fill(figures, windows, values, notes, splits, MIN, MIN)
    elif how == MAX:
        _fill(figures, windows, values, notes, splits, MAX, MAX)
    else:
        _fill(figures, windows, values, notes, splits, SUM, how)
    return figures


@inlined
def _fill(figures: Array, windows: Windows, values: Array, notes: Array, splits: Array, way: int, how: int) -> None:
    for row in range(len(figures)):
        own, first, last = splits[np.uint32(windows.sensor[row])], windows.first[row], windows.last[row]
        older, latest = own["older"] - (first - windows.gone[row]), values[np.uint64(last)]
        total, numbers = neutral(way), 0
        if first > last:
            own["older"], figures[row] = 0, figure(how, total, 0, latest if how == SUM else np.nan)
            continue
        if older > 0:
            total, numbers = own["total"], own["numbers"]
            for entry in range(first + older + own["newer"], last + 1):
                reading = values[np.uint64(entry)]
                total, numbers = combined(way, total, term(way, reading)), numbers + (reading == reading)
        else:
            older, onwards, count = last + 1 - first, neutral(way), 0
            for entry in range(last, first - 1, -1):
                reading = values[np.uint64(entry)]
                onwards, count = combined(way, onwards, term(way, reading)), count + (reading == reading)
                notes[np.uint64(entry), _TOTAL], notes[np.uint64(entry), _NUMBERS] = onwards, count
        own["older"], own["newer"], own["total"], own["numbers"] = older, last + 1 - first - older, total, numbers
        total = combined(way, notes[np.uint64(first), _TOTAL], total)
        figures[row] = figure(how, total, numbers + int(notes[np.uint64(first), _NUMBERS]), latest)
