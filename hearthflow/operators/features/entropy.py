"""The operator `permutation_entropy`."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.context import Context
from hearthflow.engine.state import Stateful
from hearthflow.operators.rolling.history import History, Windows
from hearthflow.operators.rolling.window import Count, Extent, Rolling
from hearthflow.operators.shared.transform import Readings

# The sum of count * log2(count) is kept in whole multiples of 1 / _SCALE, so what is taken out is what was put in.
_SCALE = 2.0**28


class PermutationEntropy(Rolling):
    """Emit `SENSOR/entropy`: how disorderly the ups and downs of the latest readings are, whatever their size.

    It is the entropy of the rankings of `order` readings, `delay` readings apart; of equal ones, the earlier ranks
    lower. It runs from 0 to 1, or is in bits if `normalise` is off. It is of the last 60 readings, unless `window` or
    `readings` say otherwise, and is unavailable until those hold one ranking.

    >>> from hearthflow.testing import feed
    >>> noise = [(second, "noise", level) for second, level in enumerate([30, 50, 30, 50, 30])]
    >>> feed(PermutationEntropy(order=2), noise)[-1]
    ('00:00:04', 'noise/entropy', 1.0)
    """

    SUFFIX = "entropy"
    DEFAULT_EXTENT = Extent(readings=60)

    order: Annotated[int, Field(ge=2, le=7)] = 3
    delay: Count = 1
    normalise: bool = True

    def setup(self) -> None:
        super().setup()
        self.require_readings((self.order - 1) * self.delay + 1, "for this order and delay")
        self._entropies = Entropies(self.extent, self.order, self.delay)

    def figures(self, readings: Readings, ctx: Context) -> Array:
        bits = self._entropies.bits(readings)
        return np.minimum(bits / math.log2(math.factorial(self.order)), 1) if self.normalise else bits


class Entropies(Stateful):
    """The permutation entropy of the window that ends with each reading."""

    def __init__(self, extent: Extent, order: int, delay: int) -> None:
        self._history, self._order, self._delay = History(extent, notes=1), order, delay
        # A tally has a count for each ranking, and then the sum. Only sensors that have had a reading get one.
        self._tallies = np.zeros((0, math.factorial(order) + 1), np.int64)
        self._tally_of, self._tallied = np.zeros(0, np.int64), 0

    def bits(self, readings: Readings) -> Array:
        history, tally = self._history, self._tally_rows(readings)
        windows = history.add(readings.time, readings.sensor, readings.value, readings.sensors)
        return _entropies(windows, history.values, history.notes, tally, self._tallies, self._order, self._delay)

    def _tally_rows(self, readings: Readings) -> Array:
        self._tally_of = grown(self._tally_of, readings.sensors, -1)
        new = np.unique(readings.sensor[self._tally_of.take(readings.sensor) < 0])
        self._tally_of[new] = self._tallied + np.arange(len(new))
        self._tallied += len(new)
        self._tallies = grown(self._tallies, self._tallied)
        return self._tally_of


@inlined
def _ranking(values: Array, start: int, order: int, delay: int) -> int:
    """The number of a ranking, from 0 up to order!, by its Lehmer code."""
    number = 0
    for one in range(order - 1):
        number *= order - one
        for other in range(one + 1, order):
            number += values[start + other * delay] < values[start + one * delay]
    return number


@inlined
def _weight(count: int) -> int:
    return int(count * np.log2(max(count, 1)) * _SCALE)


@inlined
def _count(tallies: Array, own: int, ranking: int, change: int) -> None:
    before = tallies[own, ranking]
    tallies[own, ranking] = before + change
    tallies[own, -1] += _weight(before + change) - _weight(before)


@kernel
def _entropies(
    windows: Windows, values: Array, notes: Array, tally_of: Array, tallies: Array, order: int, delay: int
) -> Array:
    """A ranking is noted beside its first reading, and leaves the window with that."""
    bits = np.empty(len(windows.sensor))
    for row in range(len(bits)):
        own, first, newest = tally_of[windows.sensor[row]], windows.first[row], windows.last[row] - (order - 1) * delay
        for entry in range(windows.gone[row], min(first, newest)):
            _count(tallies, own, int(notes[entry, 0]), -1)
        rankings = newest + 1 - first
        if rankings > 0:
            notes[newest, 0] = ranking = _ranking(values, newest, order, delay)
            _count(tallies, own, ranking, 1)
        bits[row] = (_weight(rankings) - tallies[own, -1]) / (rankings * _SCALE) if rankings > 0 else np.nan
    return bits
