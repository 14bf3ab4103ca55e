"""The pauses of the whole log, and a clock that stands still in its gaps."""

from collections.abc import Sequence

import numpy as np
from sortedcontainers import SortedList

from hearthflow.arrays import Array
from hearthflow.engine.times import DAY, MINUTE, WEEK

SHORTEST_GAP = 30 * MINUTE
GAP_FACTOR = 4
HABIT = 3  # What has happened this often is normal.
FAR = 90 * DAY  # A longer pause ends an era.


def gap_limit(lengths: Sequence[int], running: int) -> int:
    """The longest pause that is no gap, from the sorted pauses of a log that has been `running` for so long."""
    rank = max(HABIT, running // (2 * DAY))
    return max(SHORTEST_GAP, GAP_FACTOR * lengths[-rank] if len(lengths) >= rank else 0)


class LogClock:
    """`running` is the time for which the log has been recording.

    It judges a pause by those before it, which is good enough to rank spells. `Timeline` judges again with hindsight.
    """

    def __init__(self) -> None:
        self.pauses: list[tuple[int, int]] = []
        self.now = self.running = 0
        self._lengths = SortedList()

    def advance(self, times: Array) -> Array:
        """The running time at each of these events."""
        steps = times - np.concatenate(([self.now], times[:-1]))
        skipped = 0
        for row in (steps > SHORTEST_GAP // GAP_FACTOR).nonzero()[0].tolist():
            length, end = int(steps[row]), int(times[row])
            running = self.running + end - length - self.now - skipped
            # A young log has no rhythm yet, and its first nights must not pass for gaps.
            if length > SHORTEST_GAP and length > max(gap_limit(self._lengths, running), WEEK * (running < WEEK)):
                steps[row], skipped = 0, skipped + length
            self.pauses.append((end - length, end))
            self._lengths.add(length)
        clock: Array = self.running + steps.cumsum()
        self.now, self.running = int(times[-1]), int(clock[-1])
        return clock
