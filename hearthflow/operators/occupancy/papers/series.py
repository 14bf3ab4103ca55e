"""Runs filters and windows over a room's readings. The moments between readings do not count in either."""

from collections.abc import Callable, Iterable

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.batch import Batch
from hearthflow.engine.state import Stateful
from hearthflow.operators.occupancy.columns import SLOTS, Moments
from hearthflow.operators.shared.transform import Readings


def slots_of(sorts: Iterable[str]) -> list[int]:
    return [slot for sort in sorts for slot in SLOTS[sort]]


def with_values(readings: Readings, values: Array) -> Readings:
    """The input of a filter that follows another."""
    return Readings(readings.batch.replace(value=values), readings.rows, readings.sensors)


class HeldFigures(Stateful):
    """A filter's figures for some slots. Each holds until its sensor's next reading, and is NaN while that is."""

    def __init__(self, slots: list[int], figures: int) -> None:
        self._slots, self._last = np.array(slots), np.full((len(slots), figures), np.nan)

    def of(self, moments: Moments, figures: Callable[[Readings], list[Array]]) -> Array:
        """[moment, slot and figure]."""
        values, count = moments.row[:, self._slots], len(self._slots)
        is_missing = np.isnan(values)
        rows, slots = np.nonzero((moments.fresh[:, None] >> self._slots & 1 > 0) & ~is_missing)
        table, places = self._last, np.tile(np.arange(count), (len(values), 1))
        if len(rows):
            readings = Readings(Batch(moments.time[rows], slots, values[rows, slots]), np.arange(len(rows)), count)
            table = np.r_[table, np.stack(figures(readings), axis=1)]
            places[rows, slots] = np.arange(count, len(table))
        held = table[np.maximum.accumulate(places, axis=0)]
        self._last = held[-1].copy()
        held[is_missing] = np.nan
        return held.reshape(len(values), -1)


class LatestSteps(Stateful):
    """Windows that end with the present. The first step stands in for those before it."""

    def __init__(self, window: int, features: int) -> None:
        self._window, self._steps = window, np.zeros((0, features), np.float32)

    def windows(self, values: Array, is_step: Array) -> Array:
        """[moment, step and feature]. A moment that is no step takes the place of the latest one."""
        is_step = is_step.copy()
        is_step[0] |= not len(self._steps)
        steps = np.concatenate([self._steps, values[is_step]], dtype=np.float32)
        newest = len(self._steps) + is_step.cumsum()
        windows: Array = steps[np.maximum(newest[:, None] + np.arange(-self._window, 0), 0)]
        windows[:, -1] = values
        self._steps = steps[-self._window :].copy()
        return windows.reshape(len(values), -1)
