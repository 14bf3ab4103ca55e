"""How labels improve on the estimate: at once by a correction, and after each refit by forests."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import BEFORE_ALL, MINUTE, WEEK
from hearthflow.models.model import Weights
from hearthflow.models.occupancy import online
from hearthflow.models.occupancy.samples import Samples
from hearthflow.models.occupancy.trees import RoomTrees, is_a_rule, rule_of
from hearthflow.operators.occupancy import features as f
from hearthflow.operators.occupancy.columns import SLOTS
from hearthflow.operators.occupancy.features import EACH, SENSED
from hearthflow.operators.occupancy.learning import Taught

_INDEPENDENT = 30 * MINUTE  # Labels that are closer together than this share one label's worth.
_HOURS, _HOURS_WEIGH, _READINGS_WEIGH = 12, 2.5, 0.2
_MOST_TRUST, _TRUST_IN_A_RULE, _HALF_HOURS_FOR_HALF = 0.7, 0.85, 3
_MOST_FADED, _HALF_FADED = 0.35, WEEK  # The estimate follows the seasons, and old labels do not.
_PARTS_OF_A_DAY = 8


def _of_readings(*columns: int) -> list[int]:
    return [sort * EACH + column for sort in range(len(SENSED)) for column in columns]


def _levels(*sorts: str) -> list[int]:
    return [f.LEVELS + slot for sort in sorts for slot in SLOTS[sort]]


_LINEAR = np.array([
    f.ESTIMATE, f.SO_FAR, f.IS_WEEKEND, *_of_readings(f.SHARE_OF_TOP, f.ABOVE_HOUR, f.TRENDS + 2),
    f.ABOVE_BASE, f.SOURCE + 1, f.SOURCE + 3, SENSED.index("illuminance") * EACH + f.LEVEL, *_levels("other"),
    f.MOTION + f.IS_ON, f.MOTION + 3, f.PRESENCE + f.IS_ON, f.DOOR + f.IS_ON, f.SEALED, f.LIGHT + f.IS_ON,
    f.MEDIA + f.IS_ON,
])  # fmt: skip
_INPUTS = 1 + _HOURS + len(_LINEAR)

# What changes only over days would let the trees tell the days apart, and learn them by heart.
_SLOW = {*_of_readings(f.TRENDS + 4, f.TOP, f.NOISE, f.ABOVE_BASE, f.AIR_CHANGE), f.LEVEL, f.WEEKDAY}
_SLOW |= {*range(f.ROOM, f.SO_FAR), *range(f.SO_FAR + 4, f.RHYTHM), *range(f.RHYTHM + 5, f.ESTIMATE)}
_SLOW |= {*_levels("temperature", "humidity", "outdoor_temperature", "outdoor_humidity", "outdoor_other")}
_FAVOURED = [f.ESTIMATE, f.CLOCK, f.CLOCK + 1, f.CLOCK + 2] * 4
_COLUMNS = np.array([*(column for column in range(f.WIDTH) if column not in _SLOW), *_FAVOURED])
# Readings that follow people at once, and mean the same on any day.
_PROMPT = np.array([*_levels("illuminance"), f.PRESENCE + f.IS_ON, f.LIGHT + f.IS_ON])
TREES = {target: RoomTrees(_COLUMNS, _PROMPT, f.LIMIT, target) for target in ("occupied", "people")}


class Correction(Stateful):
    """`covered` counts the half hours with labels in each part of a weekday, and of a day at the weekend."""

    def __init__(self) -> None:
        self.belief, self.covered = online.untaught(_INPUTS), np.zeros((2, _PARTS_OF_A_DAY))
        self.last_label = np.array([BEFORE_ALL])

    def logits(self, time: Array, features: Array, taught: Taught, trees: Weights | None) -> Array:
        if trees is None and self.last_label[0] == BEFORE_ALL and not (taught.occupied >= 0).any():
            return features[:, f.ESTIMATE].astype(np.float64)
        worth, trust, faded = _weigh(time, features, taught.occupied, self.covered, self.last_label)
        asked = _inputs(features)
        shown = asked if taught.features is features else _inputs(taught.features)
        found = online.predict_and_learn(self.belief, asked, shown, taught.occupied, worth)
        if trees is None:
            return _blended(features, found, np.zeros(len(time), np.float32), 0 * trust, faded)
        if is_a_rule(trees):
            column = _COLUMNS[rule_of(trees)]
            is_working = features[:, column if column >= f.LEVELS else column - f.IS_ON] != 0
            trust, faded = _TRUST_IN_A_RULE * is_working, 1.0 - is_working
        else:
            seen = float(trees["half_hours"][0])
            trust *= _MOST_TRUST * seen / (seen + _HALF_HOURS_FOR_HALF)
        of_trees = TREES["occupied"].predict(trees, Samples.to_predict(features), {})[:, 0]
        return _blended(features, found, of_trees, trust, faded)


@inlined
def _share_of_day(features: Array) -> float:
    return float(features[f.CLOCK] / 11 + 0.5)


@kernel
def _inputs(features: Array) -> Array:
    rows = np.zeros((len(features), _INPUTS + 1), np.float32)
    for own, row in zip(features, rows):  # noqa: B905
        step = _share_of_day(own) * _HOURS
        row[0], row[-1] = 1, own[f.ESTIMATE]
        row[1 + int(step) % _HOURS] = _HOURS_WEIGH * (1 - step % 1)
        row[1 + int(step + 1) % _HOURS] = _HOURS_WEIGH * (step % 1)
        for place, column in enumerate(_LINEAR):
            row[1 + _HOURS + place] = _READINGS_WEIGH * own[column]
    return rows


@kernel
def _weigh(time: Array, features: Array, label: Array, covered: Array, last: Array) -> tuple[Array, Array, Array]:
    """Each label's worth; how well labels have covered each moment, as trees cannot extrapolate; and their fading."""
    worth, cover, faded = np.zeros(len(time)), np.empty(len(time)), np.empty(len(time))
    for row, own in enumerate(features):
        sort, part = int(own[f.IS_WEEKEND] > 0), int(_share_of_day(own) * _PARTS_OF_A_DAY) % _PARTS_OF_A_DAY
        seen, age = covered[sort, part] + 0.15 * covered[1 - sort, part], abs(float(time[row]) - last[0])
        cover[row], faded[row] = seen / (seen + _HALF_HOURS_FOR_HALF), _MOST_FADED * age / (age + _HALF_FADED)
        if label[row] >= 0:
            worth[row], last[0] = min(age / _INDEPENDENT, 1), time[row]
            covered[sort, part] += worth[row]
    return worth, cover, faded


@kernel
def _blended(features: Array, logits: Array, of_trees: Array, trust: Array, faded: Array) -> Array:
    """Each step is measured from the estimate, which thus stays exactly as it is until the first label."""
    for row in range(len(logits)):
        estimate, by_trees = features[row, f.ESTIMATE], np.log((of_trees[row] + 0.002) / (1.002 - of_trees[row]))
        corrected = (min(max(logits[row], -f.LIMIT), f.LIMIT) - estimate) * (1 - 0.35 * trust[row])
        logits[row] = estimate + (1 - faded[row]) * (trust[row] * (by_trees - estimate) + (1 - trust[row]) * corrected)
    return logits
