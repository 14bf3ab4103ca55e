"""The cost model of *light_pred*: runs of positive predictions, judged by whether an event is near."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.times import NEVER
from hearthflow.evaluation.metrics import defined, ratio


class Segments:
    """A segment ends at a negative prediction, or where the next is over `longest_gap` away.

    It is correct if one of the `events` lies in it, or within `tolerance` of either end.
    """

    def __init__(self, events: Array, tolerance: int, longest_gap: int) -> None:
        self._events, self._tolerance, self._longest_gap = np.r_[events, NEVER], tolerance, longest_gap
        self._closed = np.zeros((2, 3))
        self._open = np.zeros((3, 0), np.int64)  # The start, end and length of a segment that may go on.

    def add(self, time: Array, positive: Array) -> None:
        if not len(time):
            return
        # Each prediction is a segment of one, to be joined to the one before.
        start, end, length = np.hstack([self._open, [time, time, np.ones_like(time)]])
        positive = np.r_[np.ones(self._open.shape[1], np.bool_), positive]
        goes_on = positive[1:] & positive[:-1] & (start[1:] - end[:-1] <= self._longest_gap)
        first, last = (positive & ~np.r_[False, goes_on]).nonzero()[0], (positive & ~np.r_[goes_on, False]).nonzero()[0]
        segments = np.array([start[first], end[last], length[first] + last - first])
        closed, self._open = np.hsplit(segments, [len(first) - positive[-1]])
        self._closed += self._sums_of(closed)

    def sums(self) -> Array:
        """For wrong and for correct segments: the sums of 1, their lengths, and their squares. Sums can be added."""
        return self._closed + self._sums_of(self._open)

    def _sums_of(self, segments: Array) -> Array:
        start, end, length = segments
        correct = self._events[self._events.searchsorted(start - self._tolerance)] <= end + self._tolerance
        return np.array([np.bincount(correct, length.astype(float) ** power, 2) for power in range(3)]).T


def segment_table(sums: Array, events: int) -> dict[str, dict[str, float | None]]:
    """Lengths are numbers of predictions, and `share` is the number of segments over that of the events."""
    table = {}
    for name, (number, lengths, squares) in {"correct": sums[1], "wrong": sums[0]}.items():
        mean = ratio(lengths, number)
        table[name] = {
            "number": int(number),
            "mean_length": defined(mean),
            "sd_length": defined(np.sqrt(np.maximum(ratio(squares, number) - mean**2, 0))),
            "share": defined(ratio(number, events)),
        }
    return table
