"""What a window's readings come to."""

from typing import Literal, get_args

import numpy as np

from hearthflow.compiled import inlined

How = Literal["last", "mean", "min", "max", "sum", "count"]
HOWS = (*get_args(How), "time_mean", "duration")
LAST, MEAN, MIN, MAX, SUM, COUNT, TIME_MEAN, DURATION = range(len(HOWS))


@inlined
def neutral(how: int) -> float:
    """The total of no readings."""
    return np.inf if how == MIN else -np.inf if how == MAX else 0.0


@inlined
def term(how: int, reading: float) -> float:
    """The total of one reading, which may be unavailable."""
    return reading if reading == reading else neutral(how)


@inlined
def combined(how: int, total: float, other: float) -> float:
    return min(total, other) if how == MIN else max(total, other) if how == MAX else total + other


@inlined
def figure(how: int, total: float, count: int, last: float) -> float:
    """The figure of `count` numbers. `last` is the latest message's value, which stands in if there are none."""
    if how == COUNT:
        return float(count)
    if count == 0 or how == LAST:
        return 0.0 if how == SUM and last == last else last
    return total / count if how in (MEAN, TIME_MEAN) else total
