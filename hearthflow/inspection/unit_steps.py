"""Finds a step in a sensor's readings that looks like a change of unit."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hearthflow.arrays import Array
from hearthflow.engine.units import UNITS
from hearthflow.inspection.levels import DECADES, PLAIN, Levels

_LASTING_READINGS, _LASTING_SHARE = 5, 0.25
_DECADES, _DECADES_OFF = 3, 0.5
_DEGREES_OFF = 5
_OVERFLOWS = 1e300
_SUDDEN = 0.7  # The share of a step that one reading must make. Seasons move a level too, but slowly.
_, _FROM_FAHRENHEIT = UNITS["°F"]


class Step(NamedTuple):
    """`end` is when the level came back, if it did."""

    start: int
    end: int | None
    before: float
    after: float
    change: str = ""


def unit_step(levels: Levels, code: int, kind: str) -> Step | None:
    step = _lasting_step(levels.chunks(code, DECADES))
    if step and abs(abs(step.after - step.before) - _DECADES) <= _DECADES_OFF:
        return step._replace(before=10**step.before, after=10**step.after, change="a thousandfold")
    chunks = levels.chunks(code, PLAIN)
    # Many an ordinary step looks like this one, so a few readings are not enough.
    may_be_degrees = kind in ("temperature", "number") and chunks["count"].sum() >= _LASTING_READINGS / _LASTING_SHARE
    if may_be_degrees and (step := _lasting_step(chunks)):
        celsius, fahrenheit = sorted((step.before, step.after))
        misfit = abs(fahrenheit * _FROM_FAHRENHEIT.scale + _FROM_FAHRENHEIT.shift - celsius)
        if misfit <= _DEGREES_OFF < (fahrenheit - celsius) / 2:  # Around -40 the two scales agree.
            return step._replace(change="from °C to °F" if step.before == celsius else "from °F to °C")
    return None


def _lasting_step(chunks: Array) -> Step | None:
    """A move to another level, and perhaps back. A sensor that moves more often is just being switched."""
    if len(chunks) < 2 or not (abs(chunks["total"]) < _OVERFLOWS).all():
        return None
    means, readings = chunks["total"] / chunks["count"], chunks["count"].sum()
    lasting = min(_LASTING_READINGS, _LASTING_SHARE * readings)
    if lasting > 1:  # A running median, so that one spike is no level.
        means = np.sort(sliding_window_view(np.r_[means[1], means, means[-2]], 3))[:, 1]
    is_high = means > (means.min() + means.max()) / 2
    edges = (is_high[1:] != is_high[:-1]).nonzero()[0] + 1
    if not 1 <= len(edges) <= 2 or np.add.reduceat(chunks["count"], [0, *edges]).min() < lasting:
        return None
    before, after = (float(np.median(means[side])) for side in (is_high == is_high[0], is_high != is_high[0]))
    jumps = [max(chunks[edge - 1 : edge + 1], key=lambda chunk: chunk["jump"]) for edge in edges]
    if jumps[0]["jump"] < _SUDDEN * abs(after - before):
        return None
    return Step(int(jumps[0]["at"]), int(jumps[1]["at"]) if len(jumps) > 1 else None, before, after)
