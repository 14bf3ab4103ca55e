"""A room's readings and labels, averaged over an hour."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.engine.times import DAY, HOUR, NEVER
from hearthflow.operators.occupancy.columns import READINGS, ROLES, Moments
from hearthflow.operators.occupancy.papers.base import Describer
from hearthflow.operators.rolling.totals import Totals
from hearthflow.operators.rolling.window import Extent

STATES = READINGS + len(ROLES)
_LABEL = np.dtype([("since", "i8"), ("value", "f8"), ("total", "f8"), ("micros", "i8")])


class PastHour(Describer):
    """The features are the time of day in the middle of the past hour, and each column's mean over that hour.

    A value counts for as long as it held. So the mean of the rest of the hour fills in for a missing stretch.
    """

    def __init__(self) -> None:
        self._areas, self._spans = Totals("sum", Extent(HOUR)), Totals("sum", Extent(HOUR))
        self._time, self._row = NEVER, np.full((1, STATES), np.nan)
        self._labels = np.array([(0, np.nan, 0, 0)] * 2, _LABEL)

    def features(self, moments: Moments) -> Array:
        rows = np.r_[self._row, moments.row[:, :STATES]]
        is_known = ~np.isnan(rows[:-1])
        spans = np.diff(moments.time, prepend=self._time).clip(0, HOUR)[:, None] / HOUR * is_known
        self._time, self._row = int(moments.time[-1]), rows[-1:].copy()
        time, column = moments.time.repeat(STATES), np.tile(np.arange(STATES, dtype=np.int32), len(spans))
        area = self._areas.add(time, column, np.where(is_known, spans * rows[:-1], 0).ravel(), STATES)
        span = self._spans.add(time, column, spans.ravel(), STATES)
        means = np.divide(area, span, out=rows[1:].flatten(), where=span > 0).reshape(spans.shape)
        hour = np.where(np.isnan(means).all(axis=1), np.nan, (moments.local - HOUR // 2) % DAY / HOUR)
        return np.c_[hour, means]  # type: ignore[no-any-return]

    def labels(self, moments: Moments) -> tuple[Array, Array]:
        """At the end of a labelled hour, its occupied share and its mean head count. Elsewhere NaN."""
        time, ends_hour = np.ascontiguousarray(moments.time), np.ascontiguousarray(moments.ends_hour)
        occupied, people = _hourly_means(time, ends_hour, np.c_[moments.occupied, moments.people], self._labels).T
        return occupied, people


@kernel
def _hourly_means(time: Array, ends_hour: Array, labels: Array, open_hours: Array) -> Array:
    """A label holds until the next one, or until its hour ends."""
    means = np.full(labels.shape, np.nan, np.float32)
    for column in range(labels.shape[1]):
        own = open_hours[column]
        for row in range(len(time)):
            if own["value"] >= 0:
                own["total"] += own["value"] * (time[row] - own["since"])
                own["micros"] += time[row] - own["since"]
            if ends_hour[row]:
                means[row, column] = own["total"] / own["micros"] if own["micros"] else np.nan
                own["value"], own["total"], own["micros"] = np.nan, 0, 0
            if labels[row, column] >= 0:
                own["value"] = labels[row, column]
            own["since"] = time[row]
    return means
