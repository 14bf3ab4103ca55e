"""How long a room stays occupied."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.times import DAY, MINUTE

_QUANTILES = {"lower_quartile": 0.25, "median": 0.5, "upper_quartile": 0.75, "longest": 1.0}


def stay_minutes(time: Array, occupied: Array) -> Array:
    """Each run of occupied rows lasts until the next row. The last row, or a gap of over a day, cuts it short.

    >>> stay_minutes(np.array([0, 5, 10, 15, 20]) * MINUTE, np.array([True, True, False, True, True])).tolist()
    [10.0, 5.0]
    """
    lasts = np.diff(time, append=time[-1:])
    is_gap = lasts > DAY
    begins = occupied & ~np.r_[False, (occupied & ~is_gap)[:-1]]
    return np.bincount(begins.cumsum()[occupied] - 1, np.where(is_gap, 0, lasts)[occupied]) / MINUTE


def stay_figures(time: Array, occupied: Array) -> dict[str, float | None]:
    minutes = stay_minutes(time, occupied)
    figures: dict[str, float | None] = {"stays": len(minutes)}
    for name, share in _QUANTILES.items():
        figures[f"{name}_minutes"] = float(np.quantile(minutes, share)) if len(minutes) else None
    return figures | {"under_an_hour": float((minutes < 60).mean()) if len(minutes) else None}
