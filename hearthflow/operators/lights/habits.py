"""What counting alone says of each light: at which times of day it is used, and after which events."""

from functools import cache

import numpy as np

from hearthflow.arrays import Array, padded
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import DAY, SECOND
from hearthflow.models.lights.examples import OWN_HABITS, OWN_RATES, OWN_WENT_OFF, doublings, is_known, is_within
from hearthflow.models.model import Weights
from hearthflow.operators.lights.lessons import LightLessons
from hearthflow.operators.lights.traces import GAP_COLUMN

_BINS = 288
# Each daily profile's blur in bins, and the days over which it fades.
_BLURS, _FADING_DAYS = (3, 9, 9), np.array([30, 21, 4])
# A rate is counted by the event, and by the event with one more fact: see `_cell`.
_RATES, _CELLS, _RATE_DAYS, _PRIOR_ROWS = 5, 2039, 60, 8.0
_FIRST_RATE = 0.03


class Habits(Stateful):
    """Fills in the habits and the rates among a light's own columns."""

    def __init__(self, horizon: int) -> None:
        self._horizon, self._learned = horizon, 0  # The number of the next row to learn from.
        # Row 0 counts all changes, and row 1 + n the turn-ons of target n. A day is added when it is over,
        # or a turn-on would make its own hour look like a habit.
        self._today, self._profiles = np.zeros((1, _BINS)), np.zeros((1, len(_BLURS), _BINS))
        self._counts = np.zeros((_RATES * _CELLS + 1, 0, 2), np.float32)  # Rows and hits. The last cell has all.
        self._levels = np.zeros((_BINS, 0, OWN_RATES - OWN_HABITS), np.uint8)

    def make_room(self, targets: int) -> None:
        if targets > self._counts.shape[1]:
            self._today = padded(self._today, (1 + targets, _BINS))
            self._profiles = padded(self._profiles, (1 + targets, len(_BLURS), _BINS))
            self._counts = padded(self._counts, (len(self._counts), targets, 2))
            self._levels = padded(self._levels, (_BINS, targets, self._levels.shape[2]))

    def learned(self) -> Weights:
        return {"profiles": self._profiles, "counts": self._counts, "levels": self._levels}

    def describe(self, lessons: LightLessons, rows: slice, turned_on: Array, learning: bool) -> Array:
        """[row, target]: the rate of turn-ons after each row's kind of event."""
        latest = lessons.latest
        self.make_room(latest["wait"].shape[1])
        queue = tuple(
            latest[name] for name in ("time", "local", "token", "before", "features", "own", "is_off", "wait")
        )
        tables = self._today, self._levels, self._counts
        learned = max(self._learned - lessons.first, 0) if learning else rows.stop
        rates, learned = _describe(queue, rows.start, turned_on, tables, learned, self._horizon)
        self._learned = lessons.first + learned
        return rates

    def end_day(self) -> None:
        self._counts *= np.float32(np.exp(-1 / _RATE_DAYS))
        self._profiles *= np.exp(-1 / _FADING_DAYS)[:, None]
        self._profiles += np.fft.irfft(np.fft.rfft(self._today)[:, None] * _blurs(), _BINS).clip(0)
        self._today[:] = 0
        lift = (self._profiles * _BINS + 0.5) / (self._profiles.sum(axis=2, keepdims=True) + 0.5)
        lifts = np.concatenate([lift[1:], lift[1:, 1:2] / lift[0, 1]], axis=1)  # The last allows for how busy it is.
        self._levels[:] = (255 * lifts / (lifts + 1.5)).transpose(2, 0, 1)


@cache
def _blurs() -> Array:
    distance = np.minimum(np.arange(_BINS), _BINS - np.arange(_BINS))
    bells = np.exp(-((distance / np.array(_BLURS)[:, None]) ** 2) / 2)
    return np.fft.rfft(bells / bells.sum(axis=1, keepdims=True))


@kernel
def _describe(
    queue: tuple[Array, ...], start: int, turned_on: Array, tables: tuple[Array, ...], learned: int, horizon: int
) -> tuple[Array, int]:
    time, local, _, _, _, own, is_off, wait = queue
    today, levels, counts = tables
    rates, cells = np.zeros((len(turned_on), wait.shape[1]), np.float32), np.empty(_RATES + 1, np.intp)
    cells[-1] = len(counts) - 1
    for row in range(start, start + len(turned_on)):
        while learned < row and time[learned] + horizon < time[row]:
            _find_shared_cells(queue, learned, cells)
            for light in range(wait.shape[1]):
                waited = wait[learned, light] or -np.inf
                if is_off[learned, light] and is_known(waited, horizon / SECOND):
                    cells[0], hit = _own_cell(queue, learned, light), is_within(waited, horizon / SECOND)
                    for cell in cells:
                        counts[cell, light, 0] += 1
                        counts[cell, light, 1] += hit
            learned += 1
        time_bin = local[row] % DAY * _BINS // DAY
        today[0, time_bin] += 1
        if turned_on[row - start] > 0:
            today[turned_on[row - start], time_bin] += 1
        _find_shared_cells(queue, row, cells)
        for light in range(wait.shape[1]):
            for habit in range(levels.shape[2]):
                own[row, light, OWN_HABITS + habit] = levels[time_bin, light, habit]
            cells[0] = _own_cell(queue, row, light)
            prior = _PRIOR_ROWS * (counts[-1, light, 1] + _FIRST_RATE) / (counts[-1, light, 0] + 1)
            for table in range(_RATES if is_off[row, light] else 0):
                rate = (counts[cells[table], light, 1] + prior) / (counts[cells[table], light, 0] + _PRIOR_ROWS)
                own[row, light, OWN_RATES + table], rates[row - start, light] = 22 * doublings(3000 * rate), rate
    return rates, learned


@inlined
def _find_shared_cells(queue: tuple[Array, ...], row: int, cells: Array) -> None:
    _, local, token, before, features, _, _, _ = queue
    cells[1], cells[2] = _cell(1, token[row], before[row]), _cell(2, token[row], features[row, GAP_COLUMN] // 24)
    cells[3], cells[4] = _cell(3, token[row], local[row] % DAY * 12 // DAY), _cell(4, token[row], 0)


@inlined
def _own_cell(queue: tuple[Array, ...], row: int, light: int) -> int:
    return _cell(0, queue[2][row], queue[5][row, light, OWN_WENT_OFF] // 32)


@inlined
def _cell(table: int, token: int, fact: int) -> int:
    """The facts: how long the light has been off, the event before, the gap, the time of day, and none."""
    return table * _CELLS + (token + 149 * fact) % _CELLS
