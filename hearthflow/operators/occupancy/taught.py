"""How labels improve on the estimate: at once by a correction, and after each refit by forests."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import BEFORE_ALL, MINUTE
from hearthflow.models.model import Weights
from hearthflow.models.occupancy import online
from hearthflow.models.occupancy.samples import Samples
from hearthflow.models.occupancy.trees import RoomTrees
from hearthflow.operators.occupancy import features as f
from hearthflow.operators.occupancy.features import EACH, SENSED
from hearthflow.operators.occupancy.learning import Taught

_INDEPENDENT = 30 * MINUTE  # Labels that are closer together than this share one label's worth.
_HOURS, _HOURS_WEIGH, _READINGS_WEIGH = 12, 2.5, 0.2
_MOST_TRUST, _HALF_HOURS_FOR_HALF = 0.7, 8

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
TREES = {target: RoomTrees(_COLUMNS, f.LIMIT, target) for target in ("occupied", "rate")}


class Correction(Stateful):
    def __init__(self) -> None:
        self.belief = online.untaught(_INPUTS)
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
        if not trees:
            return found
        chance = TREES["occupied"].predict(trees, Samples.to_predict(features), {})[:, 0]
        seen = float(trees["half_hours"][0])
        return _blended(found, chance, _MOST_TRUST * seen / (seen + _HALF_HOURS_FOR_HALF))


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
def _blended(logits: Array, chance: Array, trust: float) -> Array:
    for row in range(len(logits)):
        of_trees = np.log((chance[row] + 0.002) / (1.002 - chance[row]))
        logits[row] = trust * of_trees + (1 - trust) * min(max(logits[row], -f.LIMIT), f.LIMIT)
    return logits
