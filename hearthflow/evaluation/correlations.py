"""How a room's readings go with its occupancy and with each other, by season."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from hearthflow.arrays import Array
from hearthflow.evaluation.metrics import defined, ratio

# By their months, since summer and winter depend on the hemisphere.
SEASONS = "Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov"
ALL_YEAR = "all"


def correlations(local_time: Array, columns: list[tuple[str, Array]]) -> Iterator[dict[str, Any]]:
    """Pearson's r for each pair of columns, over the rows in which both are known."""
    month = local_time.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)
    season = (month + 1) % 12 // 3
    parts = {ALL_YEAR: season >= 0} | {SEASONS[own]: season == own for own in np.unique(season)}
    for name, rows in parts.items():
        for (first, one), (second, other) in combinations(columns, 2):
            known = rows & np.isfinite(one) & np.isfinite(other)
            r = _pearson(one[known].astype(float), other[known].astype(float)) if known.any() else None
            yield {"season": name, "first": first, "second": second, "rows": int(known.sum()), "r": r}


def _pearson(one: Array, other: Array) -> float | None:
    one, other = one - one.mean(), other - other.mean()
    return defined(ratio(one @ other, np.sqrt((one @ one) * (other @ other))))
