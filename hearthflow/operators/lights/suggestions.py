"""When a chance is high enough to suggest the light."""

import numpy as np

from hearthflow.arrays import Array, padded
from hearthflow.compiled import kernel
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import BEFORE_ALL
from hearthflow.models.model import Weights

THRESHOLDS = np.round(1 / (1 + np.exp(-np.linspace(-3.5, 2.5, 41))), 3)
_HALF_LIFE_DAYS = 45
_FEWEST_RIGHT = 3
_DOUBT = 2  # So many wrong ones are assumed, or the luckiest threshold would be chosen.
_LEAST_PRECISION, _LEAST_LIFT = 0.1, 2  # Below these, a light counts as unpredictable however few the alarms.


class Reticence(Stateful):
    """Lets a light be suggested at most once within the horizon."""

    def __init__(self, horizon: int) -> None:
        self._horizon, self._quiet_until = horizon, np.zeros(0, np.int64)

    def allowed(self, time: Array, is_wanted: Array) -> Array:
        """Those of the wanted suggestions, by row and target, that may be made."""
        self._quiet_until = padded(self._quiet_until, is_wanted.shape[1:], BEFORE_ALL)
        is_allowed = np.zeros_like(is_wanted)
        for row, target in np.argwhere(is_wanted).tolist():
            if time[row] >= self._quiet_until[target]:
                is_allowed[row, target], self._quiet_until[target] = True, time[row] + self._horizon
        return is_allowed


class Suggestions(Stateful):
    """For each light and each possible threshold, counts the suggestions that would have been right and wrong.

    A light's `threshold` is infinite while its suggestions are withheld.
    """

    def __init__(self, horizon: int, precision: float | None, false_alarms_a_day: float | None) -> None:
        self.threshold = np.zeros(0)
        self._horizon, self._precision, self._false_alarms = horizon, precision, false_alarms_a_day
        self._outcomes = np.zeros((0, len(THRESHOLDS), 2))  # Wrong and right.
        self._totals = np.zeros((0, 3))  # Days, rows and hits.
        self._would_be_quiet, self._reticence = np.zeros((0, len(THRESHOLDS)), np.int64), Reticence(horizon)

    def make_room(self, targets: int) -> None:
        if targets > len(self.threshold):
            self.threshold = padded(self.threshold, (targets,), np.inf)
            self._outcomes = padded(self._outcomes, (targets, len(THRESHOLDS), 2))
            self._totals = padded(self._totals, (targets, 3))
            self._would_be_quiet = padded(self._would_be_quiet, (targets, len(THRESHOLDS)), BEFORE_ALL)

    def learned(self) -> Weights:
        return {"outcomes": self._outcomes, "totals": self._totals}

    def due(self, time: Array, chances: Array, is_off: Array) -> Array:
        """[row, target]: whether to suggest it."""
        return self._reticence.allowed(time, is_off & (chances >= self.threshold))

    def review(self, time: Array, chances: Array, label: Array, counts: Array) -> None:
        _count(time, chances, label, counts, self._horizon, self._would_be_quiet, self._outcomes)
        self._totals[:, 1:] += np.stack([counts.sum(axis=0), (label & counts).sum(axis=0)], 1)

    def end_day(self) -> None:
        self._totals[:, 0] += 1
        self.choose_thresholds()
        for own in (self._outcomes, self._totals):
            own *= 0.5 ** (1 / _HALF_LIFE_DAYS)

    def choose_thresholds(self) -> None:
        """The lowest that has met what was asked."""
        wrong, right = self._outcomes.transpose(2, 0, 1)
        days, rows, hits = np.maximum(self._totals, 1).T[..., None]
        least = self._precision or np.clip(_LEAST_LIFT * hits / rows, _LEAST_PRECISION, 0.5)
        meets = (right >= _FEWEST_RIGHT) & (right >= least * (right + wrong + _DOUBT))
        if self._false_alarms is not None:
            meets &= wrong <= self._false_alarms * days
        self.threshold = np.where(meets.any(axis=1), THRESHOLDS[meets.argmax(axis=1)], np.inf)

    def best_precision(self, target: int) -> float | None:
        """None until some threshold has been right a few times."""
        wrong, right = self._outcomes[target].T
        precisions = (right / (right + wrong + _DOUBT))[right >= _FEWEST_RIGHT]
        return float(precisions.max()) if len(precisions) else None


@kernel
def _count(
    time: Array, chances: Array, label: Array, counts: Array, horizon: int, quiet: Array, outcomes: Array
) -> None:
    for row, target in np.ndindex(label.shape):
        for level in range(len(THRESHOLDS) if counts[row, target] else 0):
            if chances[row, target] < THRESHOLDS[level]:
                break
            if time[row] >= quiet[target, level]:
                quiet[target, level] = time[row] + horizon
                outcomes[target, level, int(label[row, target])] += 1
