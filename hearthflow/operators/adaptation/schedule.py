"""When models are refitted."""

import math

from hearthflow.engine.state import Stateful

MONTH = 30
_GROWTH = 0.12  # Until refits are a month apart, one is due when the history has grown by this share.
_SOONEST_AFTER_DRIFT = 2
# A cumulative sum of the days' excess loss, in standard deviations.
_USUAL_DAYS, _FEWEST_DAYS, _SLACK, _MOST_IN_A_DAY, _ALARM = 30, 10, 0.5, 3.5, 5.5


class Schedule(Stateful):
    """Counts days that had data. A refit is due daily at first, monthly in the end, and early after a drift."""

    def __init__(self) -> None:
        self.day = self._refitted = 0
        self._drifted = -2 * MONTH
        self._judged, self._mean, self._variance, self._excess = 0, 0.0, 0.0, 0.0

    @property
    def interval(self) -> int:
        return min(max(1, round(_GROWTH * self.day)), max(_SOONEST_AFTER_DRIFT, (self.day - self._drifted) // 2), MONTH)

    def end_day(self, loss: float | None) -> str | None:
        """Take the day's loss, if it had labels, and give the cause for a refit, if there is one."""
        self.day += 1
        if loss is not None and self._has_drifted(loss):
            self._drifted = self._refitted = self.day
            return "drift"
        if self.day - self._refitted < self.interval:
            return None
        self._refitted = self.day
        return "schedule"

    def _has_drifted(self, loss: float) -> bool:
        surprise = loss - self._mean
        if self._judged >= _FEWEST_DAYS and self._variance > 0:
            self._excess = max(0.0, self._excess + min(surprise / math.sqrt(self._variance), _MOST_IN_A_DAY) - _SLACK)
        self._judged += 1
        share = 1 / min(self._judged, _USUAL_DAYS)
        self._mean += share * surprise
        self._variance = (1 - share) * (self._variance + share * surprise**2)
        if self._excess < _ALARM:
            return False
        self._excess = 0.0
        return True
