"""How labels improve on the estimate: at once by a correction, and after each refit by forests."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import BEFORE_ALL, MINUTE
from hearthflow.models.model import Weights
from hearthflow.models.occupancy import online
from hearthflow.models.occupancy.samples import Samples
from hearthflow.models.occupancy.trees import RoomTrees, is_a_rule
from hearthflow.operators.occupancy import features as f
from hearthflow.operators.occupancy.columns import SLOTS
from hearthflow.operators.occupancy.features import EACH, SENSED
from hearthflow.operators.occupancy.learning import Taught

_INDEPENDENT = 30 * MINUTE  # Labels that are closer together than this share one label's worth.
_HOURS, _HOURS_WEIGH, _READINGS_WEIGH = 12, 2.5, 0.2
_MOST_TRUST, _TRUST_IN_A_RULE, _HALF_HOURS_FOR_HALF = 0.7, 0.85, 3
_PARTS_OF_A_DAY = 8

_OF_READINGS = [
    sort * EACH + own for sort in range(len(SENSED)) for own in (f.SHARE_OF_TOP, f.ABOVE_HOUR, f.TRENDS + 2)
]
_LINEAR = np.array([
    f.ESTIMATE, f.SO_FAR, f.CLOCK + 4, *_OF_READINGS, f.ABOVE_BASE, f.SOURCE + 1, f.SOURCE + 3,
    SENSED.index("illuminance") * EACH + f.LEVEL, f.MOTION + f.IS_ON, f.MOTION + 3, f.PRESENCE + f.IS_ON,
    f.DOOR + f.IS_ON, f.SEALED, f.LIGHT + f.IS_ON, f.MEDIA + f.IS_ON, *range(f.LEVELS + 24, f.LEVELS + 27),
])  # fmt: skip
_INPUTS = 1 + _HOURS + len(_LINEAR)

# What changes only over days would let the trees tell the days apart, and learn them by heart.
_SLOW = {sort * EACH + own for sort in range(len(SENSED)) for own in (f.TOP, f.NOISE, f.AIR_CHANGE)}
_SLOW |= {*range(f.ROOM, f.SO_FAR), *range(f.RHYTHM + 5, f.ESTIMATE), f.CLOCK + 3}
_FAVOURED = [f.ESTIMATE, f.CLOCK, f.CLOCK + 1, f.CLOCK + 2] * 4
_COLUMNS = np.array([*(column for column in range(f.WIDTH) if column not in _SLOW), *_FAVOURED])
# Readings that follow people at once, and mean the same on any day.
_PROMPT = np.array([*(f.LEVELS + slot for slot in SLOTS["illuminance"]), f.PRESENCE + f.IS_ON, f.LIGHT + f.IS_ON])
TREES = {target: RoomTrees(_COLUMNS, _PROMPT, f.LIMIT, target) for target in ("occupied", "people")}


class Correction(Stateful):
    def __init__(self) -> None:
        self.belief = online.untaught(_INPUTS)
        self.covered = np.zeros((2, _PARTS_OF_A_DAY))  # Half hours with labels, on weekdays and at weekends.
        self._last_label = BEFORE_ALL

    def logits(self, time: Array, features: Array, taught: Taught, trees: Weights | None) -> Array:
        labelled, worth = np.flatnonzero(taught.occupied >= 0), np.zeros(len(time))
        if len(labelled):
            times = time[labelled]
            worth[labelled] = np.minimum(np.diff(times, prepend=self._last_label) / _INDEPENDENT, 1)
            self._last_label = int(times[-1])
        if len(labelled) or self.belief[-1].any():
            asked = _inputs(features)
            shown = asked if taught.features is features else _inputs(taught.features)
            found = online.predict_and_learn(self.belief, asked, shown, taught.occupied, worth)
        else:
            found = features[:, f.ESTIMATE].astype(np.float64)
        covered = _cover(features, worth, self.covered)
        if trees is None:
            return found
        seen = float(trees["half_hours"][0])
        # Trees cannot extrapolate, so they count only in the parts of the week that labels have covered.
        trust = _MOST_TRUST * seen / (seen + _HALF_HOURS_FOR_HALF) * covered / (covered + _HALF_HOURS_FOR_HALF)
        if is_a_rule(trees):
            trust[:] = _TRUST_IN_A_RULE
        return _blended(
            features, found, TREES["occupied"].predict(trees, Samples.to_predict(features), {})[:, 0], trust
        )


@kernel
def _inputs(features: Array) -> Array:
    rows = np.zeros((len(features), _INPUTS + 1), np.float32)
    for own, row in zip(features, rows):  # noqa: B905
        step = (own[f.CLOCK] / 11 + 0.5) * _HOURS
        row[0], row[-1] = 1, own[f.ESTIMATE]
        row[1 + int(step) % _HOURS] = _HOURS_WEIGH * (1 - step % 1)
        row[1 + int(step + 1) % _HOURS] = _HOURS_WEIGH * (step % 1)
        for place, column in enumerate(_LINEAR):
            row[1 + _HOURS + place] = _READINGS_WEIGH * own[column]
    return rows


@kernel
def _cover(features: Array, worth: Array, covered: Array) -> Array:
    seen = np.empty(len(features))
    for row, own in enumerate(features):
        sort, part = int(own[f.CLOCK + 4] > 0), int((own[f.CLOCK] / 11 + 0.5) * _PARTS_OF_A_DAY) % _PARTS_OF_A_DAY
        seen[row] = covered[sort, part] + 0.15 * covered[1 - sort, part]
        covered[sort, part] += worth[row]
    return seen


@kernel
def _blended(features: Array, logits: Array, of_trees: Array, trust: Array) -> Array:
    for row in range(len(logits)):
        corrected = 0.75 * min(max(logits[row], -f.LIMIT), f.LIMIT) + 0.25 * features[row, f.ESTIMATE]
        logits[row] = (
            trust[row] * np.log((of_trees[row] + 0.002) / (1.002 - of_trees[row])) + (1 - trust[row]) * corrected
        )
    return logits
