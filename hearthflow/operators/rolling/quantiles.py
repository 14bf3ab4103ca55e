"""Exact quantiles of a window, in logarithmic time."""

from collections.abc import Sequence

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.state import Stateful
from hearthflow.operators.rolling.history import History, Windows
from hearthflow.operators.rolling.window import Extent
from hearthflow.operators.shared.transform import Readings

# A quantile lies between the tops of two heaps, which grow from the two ends of the sensor's segment. A place in
# one holds a key and a reading's number, and that reading notes 2 * place + heap. The least key is on top, so the
# lower heap's keys are its values negated.
_LOWER, _UPPER = 0, 1
_KEY, _NUMBER = 0, 1
_CHILDREN = 4  # Half as deep as with two, and they share a cache line or two.
_Heaps = tuple[Array, Array, int, int, int]  # Places, notes, the rows of the two tops, and the segment's shift.


class Quantiles(Stateful):
    """Quantiles with linear interpolation, as NumPy's. With `past_only`, a reading is not in its own window."""

    def __init__(self, extent: Extent, shares: Sequence[float], past_only: bool = False) -> None:
        self._shares, self._past_only = list(shares), past_only
        self._history = History(extent._replace(readings=extent.readings + past_only), len(shares), len(shares))
        self._sizes = [np.zeros((0, 2), np.int64) for _ in shares]

    def add(self, readings: Readings, values: Array, least: int = 1) -> Array:
        """A row for each share, with NaN where a window has fewer than `least` readings."""
        history, self._sizes = self._history, [grown(sizes, readings.sensors) for sizes in self._sizes]
        windows = history.add(readings.time, readings.sensor, values, readings.sensors)
        figures = np.empty((len(self._shares), len(values)))
        for index, share in enumerate(self._shares):
            pool = (history.segments, history.values, history.heaps[index], history.notes.view(np.int64))
            _quantiles(windows, pool, index, self._sizes[index], share, self._past_only, least, figures[index])
        return figures


@inlined
def _row(heaps: _Heaps, heap: int, place: int) -> np.uint64:
    return np.uint64(heaps[3] - place if heap else heaps[2] + place)


@inlined
def _key(heaps: _Heaps, heap: int, place: int) -> float:
    return float(heaps[0][_row(heaps, heap, place), _KEY])


@inlined
def _item(heaps: _Heaps, heap: int, place: int) -> tuple[float, float]:
    return _key(heaps, heap, place), heaps[0][_row(heaps, heap, place), _NUMBER]


@inlined
def _put(heaps: _Heaps, heap: int, place: int, item: tuple[float, float]) -> None:
    places, notes, _, _, shift = heaps
    places[_row(heaps, heap, place), _KEY], places[_row(heaps, heap, place), _NUMBER] = item
    notes[np.uint64(int(item[_NUMBER]) + shift)] = 2 * place + heap


@inlined
def _rise(heaps: _Heaps, heap: int, place: int, key: float) -> int:
    """Move a free place up to where the key belongs."""
    while place and key < _key(heaps, heap, (place - 1) // _CHILDREN):
        _put(heaps, heap, place, _item(heaps, heap, (place - 1) // _CHILDREN))
        place = (place - 1) // _CHILDREN
    return place


@inlined
def _push(heaps: _Heaps, sizes: Array, code: int, heap: int, item: tuple[float, float]) -> None:
    _put(heaps, heap, _rise(heaps, heap, sizes[code, heap], item[_KEY]), item)
    sizes[code, heap] += 1


@inlined
def _remove(heaps: _Heaps, sizes: Array, code: int, heap: int, place: int) -> None:
    """The heap's last item takes the place, and rises or sinks from there."""
    sizes[code, heap] = size = sizes[code, heap] - 1
    item = _item(heaps, heap, size)
    while _CHILDREN * place + 1 < size:
        least, least_key = 0, np.inf
        for step in range(1, _CHILDREN + 1):
            child = min(_CHILDREN * place + step, size - 1)
            key = _key(heaps, heap, child)
            least, least_key = least + (child - least) * (key < least_key), min(key, least_key)
        if item[_KEY] <= least_key:
            break
        _put(heaps, heap, place, _item(heaps, heap, least))
        place = least
    if place < size:
        _put(heaps, heap, _rise(heaps, heap, place, item[_KEY]), item)


@kernel
def _quantiles(
    windows: Windows,
    pool: tuple[Array, Array, Array, Array],
    column: int,
    sizes: Array,
    share: float,
    past_only: bool,
    least: int,
    figures: Array,
) -> None:
    segments, values, places, all_notes = pool
    notes = all_notes[:, column]
    for row in range(len(figures)):
        code, first, stop = windows.sensor[row], windows.first[row], windows.last[row] + 1 - past_only
        own, gone = segments[code], windows.gone[row]
        heaps = (places, notes, own["start"], own["stop"] - 1, own["shift"])
        held_until = gone + sizes[code, _LOWER] + sizes[code, _UPPER]
        for entry in range(gone, min(first, held_until)):
            _remove(heaps, sizes, code, notes[entry] & 1, notes[entry] >> 1)
        for entry in range(max(first, held_until), stop):
            if sizes[code, _LOWER]:
                heap = int(values[entry] > -_key(heaps, _LOWER, 0))
            else:
                heap = int(sizes[code, _UPPER] > 0 and values[entry] > _key(heaps, _UPPER, 0))
            _push(heaps, sizes, code, heap, ((2 * heap - 1) * values[entry], float(entry - own["shift"])))
        if stop - first < least:
            figures[row] = np.nan
            continue
        rank = share * (stop - first - 1)
        while sizes[code, _LOWER] != int(rank) + 1:
            fuller = int(sizes[code, _LOWER] <= int(rank))
            key, number = _item(heaps, fuller, 0)
            _remove(heaps, sizes, code, fuller, 0)
            _push(heaps, sizes, code, 1 - fuller, (-key, number))
        below, beyond = -_key(heaps, _LOWER, 0), rank - int(rank)
        figures[row] = below + beyond * (_key(heaps, _UPPER, 0) - below) if beyond else below
