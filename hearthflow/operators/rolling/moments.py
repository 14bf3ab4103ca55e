"""Sums of powers over a window, and the mean, the spread and the polynomial that follow from them."""

from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import SECOND
from hearthflow.operators.rolling.history import History, Windows
from hearthflow.operators.rolling.window import Extent
from hearthflow.operators.transform import Readings

_SPLIT = np.dtype([("older", "i8"), ("time", "i8"), ("value", "f8")])
# A power that the lower ones explain but for this share is lost in rounding, and is left out of a fit.
_LEAST_PIVOT = 1e-10
_Terms = tuple[int, ...]


class Sums(NamedTuple):
    """With x in seconds and y measured from one of the window's readings, whose value is `base`.

    A row of `powers` has the sums of x^0 to x^2d, then of y x^0 to y x^d, then of y². `x` is the newest reading's.
    """

    powers: Array
    x: Array
    base: Array


class Moments(Stateful):
    """The window is split as in `Extremes`, so nothing is ever subtracted: sums cannot drift, and a wild reading
    leaves no trace. They are taken about the reading at the split, so that large times and offsets cost no digits.
    """

    def __init__(self, extent: Extent, degree: int = 0) -> None:
        # The length of a tuple is known to the compiler, which can then unroll the loops over powers.
        self._terms = (0,) * (degree + 1)
        self._history = History(extent, notes=3 * degree + 3)
        self._splits = np.zeros(0, _SPLIT)
        self._newer = np.zeros((0, 3 * degree + 3))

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
        return _fitted(self._add(readings), self._terms, derivative)

    def _add(self, readings: Readings) -> Sums:
        history, rows = self._history, len(readings.rows)
        self._splits, self._newer = grown(self._splits, readings.sensors), grown(self._newer, readings.sensors)
        windows = history.add(readings, readings.value)
        sums = Sums(np.empty((rows, self._newer.shape[1])), np.empty(rows), np.empty(rows))
        _sum(windows, history.times, history.values, history.notes, self._splits, self._newer, self._terms, sums)
        return sums


@inlined
def _accumulate(sums: Array, code: int, x: float, y: float, degree: int) -> None:
    power = 1.0
    for exponent in range(2 * degree + 1):
        sums[code, exponent] += power
        if exponent <= degree:
            sums[code, 2 * degree + 1 + exponent] += y * power
        power *= x
    sums[code, 3 * degree + 2] += y * y


@kernel
def _sum(
    windows: Windows, times: Array, values: Array, notes: Array, splits: Array, newer: Array, terms: _Terms, sums: Sums
) -> None:
    powers, width, degree = sums.powers, 3 * len(terms), len(terms) - 1
    for row in range(len(windows.sensor)):
        code, first, last = windows.sensor[row], windows.first[row], windows.last[row]
        own = splits[code]
        own["older"] -= first - windows.gone[row]
        splitting = own["older"] <= 0
        if splitting:
            own["older"], own["time"], own["value"] = last + 1 - first, times[last], values[last]
            for entry in range(last, first - 1, -1):
                for column in range(width):
                    notes[entry, column] = notes[entry + 1, column] if entry < last else 0.0
                _accumulate(notes, entry, (times[entry] - times[last]) / SECOND, values[entry] - values[last], degree)
            for column in range(width):
                newer[code, column] = 0.0
        sums.x[row], sums.base[row] = (times[last] - own["time"]) / SECOND, own["value"]
        if not splitting:
            _accumulate(newer, code, sums.x[row], values[last] - own["value"], degree)
        for column in range(width):
            powers[row, column] = notes[first, column] + newer[code, column]


@inlined
def _solve(powers: Array, row: int, degree: int, system: Array) -> int:
    """Solve the normal equations, leaving the coefficients in the last column. Return how many the times allow."""
    terms, right = degree + 1, degree + 1
    for line in range(terms):
        for column in range(line, terms):
            system[line, column] = powers[row, line + column]
        system[line, right] = powers[row, 2 * degree + 1 + line]
    for pivot in range(degree + 1):
        if not system[pivot, pivot] > _LEAST_PIVOT * powers[row, 2 * pivot]:
            terms = pivot
            break
        for line in range(pivot + 1, degree + 1):
            factor = system[pivot, line] / system[pivot, pivot]
            for column in range(line, right + 1):
                system[line, column] -= factor * system[pivot, column]
    for line in range(terms - 1, -1, -1):
        for column in range(line + 1, terms):
            system[line, right] -= system[line, column] * system[column, right]
        system[line, right] /= system[line, line]
    return terms


@kernel
def _fitted(sums: Sums, terms: _Terms, derivative: int) -> Array:
    degree = len(terms) - 1
    fitted, system = np.empty(len(sums.x)), np.empty((degree + 1, degree + 2))
    for row in range(len(fitted)):
        usable = _solve(sums.powers, row, degree, system)
        total = 0.0 if usable > derivative else np.nan
        for exponent in range(usable - 1, derivative - 1, -1):
            coefficient = system[exponent, degree + 1]
            for step in range(derivative):
                coefficient *= exponent - step
            total = total * sums.x[row] + coefficient
        fitted[row] = total if derivative else total + sums.base[row]
    return fitted
