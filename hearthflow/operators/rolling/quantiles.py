"""Exact quantiles of a window, in logarithmic time."""

from collections.abc import Sequence

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.state import Stateful
from hearthflow.operators.rolling.history import History, Windows
from hearthflow.operators.rolling.window import Extent
from hearthflow.operators.transform import Readings

# A quantile lies between the tops of two heaps, of the lower and of the upper readings. Their places are the rows
# of the sensor's segment, and hold rows of the pool. A third column says where each reading is: 2 * place + heap.
_LOWER, _UPPER, _WHERE = range(3)
_MOVES = 2  # Follows a sensor's two heap sizes.
_Heaps = tuple[Array, Array, int, int]  # The values, the notes, the first column, and the segment's start.


class Quantiles(Stateful):
    """Quantiles with linear interpolation, as NumPy's. With `past_only`, a reading is not in its own window."""

    def __init__(self, extent: Extent, shares: Sequence[float], past_only: bool = False) -> None:
        self._shares, self._past_only = list(shares), past_only
        self._history = History(extent._replace(readings=extent.readings + past_only), notes=3 * len(shares))
        self._sizes = np.zeros((0, 3 * len(shares)), np.int64)

    def add(self, readings: Readings, values: Array, least: int = 1) -> Array:
        """A row for each share, with NaN where a window has fewer than `least` readings."""
        history, self._sizes = self._history, grown(self._sizes, readings.sensors)
        windows, figures = history.add(readings, values), np.empty((len(self._shares), len(values)))
        pool = (history.segments, history.values, history.notes.view(np.int64))
        for index, share in enumerate(self._shares):
            _quantiles(windows, pool, self._sizes, 3 * index, share, self._past_only, least, figures[index])
        return figures


@inlined
def _put(heaps: _Heaps, heap: int, place: int, entry: int) -> None:
    _, notes, column, start = heaps
    notes[np.uint64(start + place), np.uint64(column + heap)] = entry
    notes[np.uint64(entry), np.uint64(column + _WHERE)] = 2 * place + heap


@inlined
def _entry(heaps: _Heaps, heap: int, place: int) -> int:
    _, notes, column, start = heaps
    return int(notes[np.uint64(start + place), np.uint64(column + heap)])


@inlined
def _value(heaps: _Heaps, heap: int, place: int) -> float:
    return float(heaps[0][np.uint64(_entry(heaps, heap, place))])


@inlined
def _settle(heaps: _Heaps, heap: int, size: int, place: int, entry: int) -> None:
    """Fill the free `place` of a heap with `entry`, which then rises or sinks to where it belongs."""
    sign = 2.0 * heap - 1  # The lower heap has its greatest on top, and the upper its least.
    key = sign * heaps[0][np.uint64(entry)]
    while place and key < sign * _value(heaps, heap, (place - 1) >> 1):
        _put(heaps, heap, place, _entry(heaps, heap, (place - 1) >> 1))
        place = (place - 1) >> 1
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += sign * _value(heaps, heap, min(child + 1, size - 1)) < sign * _value(heaps, heap, child)
        if key <= sign * _value(heaps, heap, child):
            break
        _put(heaps, heap, place, _entry(heaps, heap, child))
        place = child
    _put(heaps, heap, place, entry)


@inlined
def _remove(heaps: _Heaps, sizes: Array, code: int, entry: int) -> None:
    _, notes, column, _ = heaps
    place, heap = notes[entry, column + _WHERE] >> 1, notes[entry, column + _WHERE] & 1
    sizes[code, column + heap] = size = sizes[code, column + heap] - 1
    if place < size:
        _settle(heaps, heap, size, place, _entry(heaps, heap, size))


@inlined
def _push(heaps: _Heaps, sizes: Array, code: int, heap: int, entry: int) -> None:
    sizes[code, heaps[2] + heap] = size = sizes[code, heaps[2] + heap] + 1
    _settle(heaps, heap, size, size - 1, entry)


@kernel
def _quantiles(
    windows: Windows,
    pool: tuple[Array, Array, Array],
    sizes: Array,
    column: int,
    share: float,
    past_only: bool,
    least: int,
    figures: Array,
) -> None:
    segments, values, notes = pool
    lower, upper = column + _LOWER, column + _UPPER
    for row in range(len(figures)):
        code, first, stop = windows.sensor[row], windows.first[row], windows.last[row] + 1 - past_only
        heaps, gone = (values, notes, column, segments[code]["start"]), windows.gone[row]
        if sizes[code, column + _MOVES] != segments[code]["moves"]:  # The heaps point to the old rows.
            sizes[code, lower], sizes[code, upper], sizes[code, column + _MOVES] = 0, 0, segments[code]["moves"]
        held_until = gone + sizes[code, lower] + sizes[code, upper]
        for entry in range(gone, min(first, held_until)):
            _remove(heaps, sizes, code, entry)
        for entry in range(max(first, held_until), stop):
            if sizes[code, lower]:
                heap = int(values[entry] > _value(heaps, _LOWER, 0))
            else:
                heap = int(sizes[code, upper] > 0 and values[entry] > _value(heaps, _UPPER, 0))
            _push(heaps, sizes, code, heap, entry)
        if stop - first < least:
            figures[row] = np.nan
            continue
        rank = share * (stop - first - 1)
        while sizes[code, lower] != int(rank) + 1:
            fuller = int(sizes[code, lower] <= int(rank))
            entry = _entry(heaps, fuller, 0)
            _remove(heaps, sizes, code, entry)
            _push(heaps, sizes, code, 1 - fuller, entry)
        below, beyond = _value(heaps, _LOWER, 0), rank - int(rank)
        figures[row] = below + beyond * (_value(heaps, _UPPER, 0) - below) if beyond else below
