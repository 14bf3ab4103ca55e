"""Exact quantiles of a window."""

from collections.abc import Sequence

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.state import Stateful
from hearthflow.operators.rolling.history import History, Windows
from hearthflow.operators.rolling.window import Extent
from hearthflow.operators.shared.transform import Readings

_FULL = 96  # A block is split when it has this many values. They stand between -inf and a padding of +inf.
_HALF = _FULL // 2
_WAYS = 8
_GREATEST, _BLOCK = range(2)  # A line of a sensor's index, which lists its blocks in order.
_LINE, _RANK = range(2)  # A cursor: a line, and the number of values in the blocks before it.
_FREE, _USED = range(2)  # The first free block, whose size names the next, and the number ever used. Block 0 is spare.
_Store = tuple[Array, Array, Array, Array, Array]  # The index, the blocks, their sizes, the counters and the cursors.


class Quantiles(Stateful):
    """Quantiles with linear interpolation, as NumPy's. With `past_only`, a reading is not in its own window.

    A window's values are kept in order, in short blocks, and a cursor follows each quantile. A reading then changes
    a few cache lines, where a pair of heaps would change two for each of their levels.
    """

    def __init__(self, extent: Extent, shares: Sequence[float], past_only: bool = False) -> None:
        self._shares, self._past_only = np.array(shares, np.float64), past_only
        self._history = History(extent._replace(readings=extent.readings + past_only), notes=0, index=2)
        self._blocks, self._sizes = np.zeros((2, _FULL + 2)), np.zeros(2, np.int64)
        self._counters = np.zeros(2, np.int64)
        self._held, self._cursors = np.zeros(0, np.int64), np.zeros((0, len(shares), 2), np.int64)

    def add(self, readings: Readings, values: Array, least: int = 1) -> Array:
        """A row for each share, with NaN where a window has fewer than `least` readings."""
        history, row, figures = self._history, 0, np.empty((len(self._shares), len(values)))
        self._held, self._cursors = grown(self._held, readings.sensors), grown(self._cursors, readings.sensors)
        windows = history.add(readings.time, readings.sensor, values, readings.sensors)
        pool, settings = (history.segments, history.values, self._held), (self._shares, self._past_only, least)
        while row < len(values):
            self._blocks, self._sizes = (grown(own, self._counters[_USED] + 16) for own in (self._blocks, self._sizes))
            store = history.index, self._blocks, self._sizes, self._counters, self._cursors
            row = _quantiles(windows, row, pool, store, settings, figures)
        return figures


@inlined
def _line_for(index: Array, own: np.void, value: float) -> int:
    """The first line whose block reaches the value, or else the last.

    Each round counts among several lines: halving would compile to a branch that cannot be predicted.
    """
    row, last, span = own["start"], own["start"] + own["indexed"] - 1, own["indexed"]
    while span > 1:
        span, passed = (span + _WAYS - 1) // _WAYS, 0
        for way in range(1, _WAYS):
            passed += index[np.uint64(min(row + way * span - 1, last)), _GREATEST] < value
        row += passed * span
    return int(min(row, last) - own["start"])


@inlined
def _add_line(store: _Store, own: np.void, line: int) -> np.uint64:
    """Put an empty block in at a line, and return it."""
    index, blocks, sizes, counters, _ = store
    block = counters[_FREE]
    if block:
        counters[_FREE] = sizes[block]
    else:
        block = counters[_USED] = counters[_USED] + 1
    for cell in range(_FULL + 2):
        blocks[block, cell] = np.inf if cell else -np.inf
    for step in range(own["indexed"] - line):
        row = np.uint64(own["start"] + own["indexed"] - step - 1)
        index[row + np.uint64(1), _GREATEST], index[row + np.uint64(1), _BLOCK] = (
            index[row, _GREATEST],
            index[row, _BLOCK],
        )
    index[own["start"] + line, _BLOCK], sizes[block], own["indexed"] = block, 0, own["indexed"] + 1
    return np.uint64(block)


@inlined
def _move_cursors(cursors: Array, code: np.uint32, line: int, lines: int, values: int) -> None:
    """So many lines and values have come just after a line, or in it."""
    for share in range(cursors.shape[1]):
        behind = cursors[code, share, _LINE] > line
        cursors[code, share, _LINE] += lines * behind
        cursors[code, share, _RANK] += values * behind


@inlined
def _insert(store: _Store, own: np.void, code: np.uint32, value: float) -> None:
    index, blocks, sizes, _, cursors = store
    if not own["indexed"]:
        _add_line(store, own, 0)
    line = _line_for(index, own, value)
    row = np.uint64(own["start"] + line)
    block = np.uint64(index[row, _BLOCK])
    size = sizes[block] = sizes[block] + 1
    below = -np.inf
    for cell in range(1, _FULL + 1):
        here = blocks[block, cell]
        raised = below if below > value else value
        blocks[block, cell], below = raised if raised < here else here, here
    index[row, _GREATEST] = blocks[block, np.uint64(size)]
    if size == _FULL:
        upper = _add_line(store, own, line + 1)
        for cell in range(1, _HALF + 1):
            blocks[upper, cell], blocks[block, _HALF + cell] = blocks[block, _HALF + cell], np.inf
        index[row, _GREATEST], index[own["start"] + line + 1, _GREATEST] = blocks[block, _HALF], blocks[upper, _HALF]
        sizes[block] = sizes[upper] = _HALF
    _move_cursors(cursors, code, line, size == _FULL, 1)


@inlined
def _remove(store: _Store, own: np.void, code: np.uint32, value: float) -> None:
    index, blocks, sizes, counters, cursors = store
    line = _line_for(index, own, value)
    row = np.uint64(own["start"] + line)
    block = np.uint64(index[row, _BLOCK])
    size = sizes[block] = sizes[block] - 1
    for cell in range(1, _FULL + 1):
        here, above = blocks[block, cell], blocks[block, cell + 1]
        blocks[block, cell] = here if here < value else above
    index[row, _GREATEST] = blocks[block, np.uint64(size)]
    if not size:
        sizes[block], counters[_FREE], own["indexed"] = counters[_FREE], block, own["indexed"] - 1
        for later in range(own["start"] + line, own["start"] + own["indexed"]):
            index[later, _GREATEST], index[later, _BLOCK] = index[later + 1, _GREATEST], index[later + 1, _BLOCK]
    _move_cursors(cursors, code, line, -int(size == 0), -1)


@inlined
def _quantile(store: _Store, own: np.void, code: np.uint32, share: int, rank: float) -> float:
    index, blocks, sizes, _, cursors = store
    row, before, whole = own["start"] + cursors[code, share, _LINE], cursors[code, share, _RANK], int(rank)
    while whole < before:
        row -= 1
        before -= sizes[np.uint64(index[np.uint64(row), _BLOCK])]
    block = np.uint64(index[np.uint64(row), _BLOCK])
    while whole >= before + sizes[block]:
        row, before = row + 1, before + sizes[block]
        block = np.uint64(index[np.uint64(row), _BLOCK])
    cursors[code, share, _LINE], cursors[code, share, _RANK], cell = row - own["start"], before, whole - before + 1
    below = blocks[block, np.uint64(cell)]
    if rank == whole:
        return float(below)
    above = blocks[block, np.uint64(cell + 1)] if cell < sizes[block] else blocks[int(index[row + 1, _BLOCK]), 1]
    return float(below + (rank - whole) * (above - below))


@kernel
def _quantiles(
    windows: Windows,
    start: int,
    pool: tuple[Array, Array, Array],
    store: _Store,
    settings: tuple[Array, bool, int],
    figures: Array,
) -> int:
    """Work from `start` until the spare blocks run out, and return the next row."""
    (segments, values, held), (shares, past_only, least) = pool, settings
    for row in range(start, figures.shape[1]):
        if store[3][_USED] + 1 == len(store[2]):
            return row
        code, first, stop = np.uint32(windows.sensor[row]), windows.first[row], windows.last[row] + 1 - past_only
        own, held_until = segments[code], windows.gone[row] + held[code]
        for entry in range(windows.gone[row], min(first, held_until)):
            _remove(store, own, code, values[np.uint64(entry)])
        if stop > first:
            _insert(store, own, code, values[np.uint64(stop - 1)])
        held[code] = count = stop - first
        for share in range(len(shares)):
            known = count >= least
            figures[share, row] = _quantile(store, own, code, share, shares[share] * (count - 1)) if known else np.nan
    return int(figures.shape[1])
