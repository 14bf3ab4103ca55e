"""Sums of powers over a window, and the mean, the spread and the polynomial that follow from them."""

import math
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import SECOND
from hearthflow.operators.rolling.history import History, Windows
from hearthflow.operators.rolling.window import Extent
from hearthflow.operators.shared.transform import Readings

_SPLIT = np.dtype([("older", "i8"), ("time", "i8"), ("value", "f8")])
# A power that the lower ones explain but for this share is lost in rounding, and is left out of a fit.
_LEAST_PIVOT = 1e-10
_PIECE_ROWS = 8192  # A fit has many sums, and those of a whole batch would not stay in the cache.
_BLOCK = 16  # No fewer than the sums in a row.
_NEWER = _BLOCK + 1  # A sensor's rows of sums: the one that its block starts from, the block's, and the newer part's.
_Terms = tuple[int, ...]
_Pool = tuple[Array, Array, Array]


class Sums(NamedTuple):
    """With x in seconds and y measured from one of the window's readings, whose value is `base`.

    A row of `powers` has the sums of x^0 to x^2d, then of y x^0 to y x^d, then of y². `x` is the newest reading's.
    """

    powers: Array
    x: Array
    base: Array


class Moments(Stateful):
    """The window is split as in `Totals`, so nothing is ever subtracted: sums cannot drift, and a wild reading
    leaves no trace. They are taken about the reading at the split, so that large times and offsets cost no digits.

    A row of sums for each older reading would not stay in the cache. So only the block of readings that will leave
    next has them, and each other block has one row, spread over its notes, from which they are worked out again.
    """

    def __init__(self, extent: Extent, degree: int = 0) -> None:
        # The length of a tuple is known to the compiler, which can then unroll the loops over powers.
        self._terms = (0,) * (degree + 1)
        self._history = History(extent, notes=1)
        self._splits = np.zeros(0, _SPLIT)
        self._rows = np.zeros((0, _NEWER + 1, 3 * degree + 3))

    def mean(self, readings: Readings) -> Array:
        sums = self._add(readings)
        mean: Array = sums.base + sums.powers[:, 1] / sums.powers[:, 0]
        return mean

    def deviation_and_variance(self, readings: Readings) -> tuple[Array, Array]:
        """How far each reading is from its window's mean, and that window's sample variance."""
        sums = self._add(readings)
        count, total, squares = sums.powers.T
        return readings.value - sums.base - total / count, (squares - total * total / count) / (count - 1)

    def fitted(self, readings: Readings, derivative: int) -> Array:
        """The least-squares polynomial, or a derivative of it by seconds, at each reading's time."""
        factors = np.array([math.perm(exponent, derivative) for exponent in range(len(self._terms))], np.float64)
        fitted = [_fitted(self._add(piece), self._terms, factors, derivative) for piece in readings.pieces(_PIECE_ROWS)]
        return np.concatenate(fitted)

    def _add(self, readings: Readings) -> Sums:
        history, rows = self._history, len(readings.rows)
        self._splits, self._rows = grown(self._splits, readings.sensors), grown(self._rows, readings.sensors)
        windows = history.add(readings.time, readings.sensor, readings.value, readings.sensors)
        sums = Sums(np.empty((rows, self._rows.shape[2])), np.empty(rows), np.empty(rows))
        pool = history.times, history.values, history.notes.reshape(-1)
        _sum(windows, pool, self._splits, self._rows.reshape(-1, self._rows.shape[2]), self._terms, sums)
        return sums


@inlined
def _accumulate(sums: Array, target: int, source: int, x: float, y: float, degree: int) -> None:
    """Make one row of sums another plus a reading."""
    new, old, power = np.uint64(target), np.uint64(source), 1.0
    for exponent in range(2 * degree + 1):
        sums[new, exponent] = sums[old, exponent] + power
        if exponent <= degree:
            sums[new, 2 * degree + 1 + exponent] = sums[old, 2 * degree + 1 + exponent] + y * power
        power *= x
    sums[new, 3 * degree + 2] = sums[old, 3 * degree + 2] + y * y


@inlined
def _expand(pool: _Pool, own: np.void, rows: Array, start: int, split: int, block: int, degree: int) -> None:
    """Fill the rows after `start` with the sums from each of a block's readings up to the split."""
    times, values, notes = pool
    newest = split - block * _BLOCK
    for column in range(3 * degree + 3):
        rows[np.uint64(start), column] = notes[np.uint64(newest + 1 + column)] if block else 0.0
    for step in range(min(_BLOCK, own["older"] - block * _BLOCK)):
        x, y = (times[np.uint64(newest - step)] - own["time"]) / SECOND, values[np.uint64(newest - step)] - own["value"]
        _accumulate(rows, start + step + 1, start + step, x, y, degree)


@kernel
def _sum(windows: Windows, pool: _Pool, splits: Array, rows: Array, terms: _Terms, sums: Sums) -> None:
    (times, values, notes), powers, width, degree = pool, sums.powers, 3 * len(terms), len(terms) - 1
    for row in range(len(windows.sensor)):
        code, first, last = int(windows.sensor[row]), windows.first[row], windows.last[row]
        own, time, value = splits[np.uint64(code)], times[np.uint64(last)], values[np.uint64(last)]
        start, expanded = code * (_NEWER + 1), (own["older"] - 1) // _BLOCK
        own["older"] -= first - windows.gone[row]
        if own["older"] > 0:
            x = (time - own["time"]) / SECOND
            _accumulate(rows, start + _NEWER, start + _NEWER, x, value - own["value"], degree)
            if (own["older"] - 1) // _BLOCK != expanded:
                _expand(pool, own, rows, start, first + own["older"] - 1, (own["older"] - 1) // _BLOCK, degree)
        else:
            x, own["older"], own["time"], own["value"] = 0.0, last + 1 - first, time, value
            for column in range(width):
                rows[start + _NEWER, column] = 0.0
            for block in range((last - first) // _BLOCK + 1):
                for column in range(width * (block > 0)):
                    notes[last - block * _BLOCK + 1 + column] = rows[start + _BLOCK, column]
                _expand(pool, own, rows, start, last, block, degree)
        sums.x[row], sums.base[row], older = x, own["value"], np.uint64(start + 1 + (own["older"] - 1) % _BLOCK)
        for column in range(width):
            powers[row, column] = rows[older, column] + rows[np.uint64(start + _NEWER), column]


@inlined
def _solve(powers: Array, row: int, degree: int, system: Array) -> int:
    """Solve the normal equations, leaving the coefficients in the last column. Return how many the times allow.

    The others come out as 0. Every loop has fixed bounds, so that the compiler leaves none.
    """
    terms, usable = degree + 1, 0
    for line in range(terms):
        for column in range(terms):
            system[line, column] = powers[row, line + column]
        system[line, terms] = powers[row, 2 * degree + 1 + line]
    for pivot in range(terms):
        usable += (usable == pivot) & (system[pivot, pivot] > _LEAST_PIVOT * powers[row, 2 * pivot])
        inverse = (usable > pivot) / (system[pivot, pivot] if usable > pivot else 1.0)
        for column in range(terms + 1):
            if column > pivot:
                system[pivot, column] *= inverse
                for line in range(terms):
                    if line != pivot:
                        system[line, column] -= system[line, pivot] * system[pivot, column]
    return usable


@kernel
def _fitted(sums: Sums, terms: _Terms, factors: Array, derivative: int) -> Array:
    """`factors` are what differentiating multiplies each coefficient by."""
    degree = len(terms) - 1
    fitted, system = np.empty(len(sums.x)), np.empty((degree + 1, degree + 2))
    for row in range(len(fitted)):
        usable = _solve(sums.powers, row, degree, system)
        total, power = 0.0, 1.0
        for exponent in range(degree + 1):
            total += factors[exponent] * system[exponent, degree + 1] * power
            power *= sums.x[row] if exponent >= derivative else 1.0
        fitted[row] = (total if derivative else total + sums.base[row]) if usable > derivative else np.nan
    return fitted
