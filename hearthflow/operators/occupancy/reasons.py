"""The evidence in words: what the estimate would be without each sort of sensor."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.models.model import Weights
from hearthflow.models.occupancy.network import layers_of, logits
from hearthflow.operators.occupancy import features as f
from hearthflow.operators.occupancy.features import BLOCKS

# For each sort: how it speaks against someone being there, and for it.
PHRASES = {
    "co2": ("the CO2 shows no breathing", "the CO2 shows breathing"),
    "temperature": ("the temperature shows nobody", "the temperature shows someone"),
    "humidity": ("the humidity shows nobody", "the humidity shows someone"),
    "illuminance": ("it is no brighter than when empty", "the brightness shows a lamp"),
    "sound": ("it is quiet", "there is sound"),
    "power": ("little power is drawn", "power is drawn"),
    "motion": ("nothing has moved lately", "there was motion"),
    "presence": ("no presence is sensed", "presence is sensed"),
    "door": ("the door suggests that they left", "the door suggests that someone is in"),
    "window": ("the window suggests nobody", "the window suggests someone"),
    "light": ("the light suggests nobody", "the light suggests someone"),
    "media": ("nothing is playing", "something is playing"),
    "touch": ("nothing was worked by hand", "something was worked by hand"),
    "neighbours": ("motion moved on to other rooms", "nobody was seen to leave"),
    "rhythm": ("it is usually empty at this hour", "it is usually in use at this hour"),
}
_SENSED_BLOCKS = np.array([(BLOCKS[sort].start, BLOCKS[sort].stop) for sort in PHRASES if sort != "rhythm"])
_SORTS = list(PHRASES)
_TELLING = 0.3  # A smaller change of the logit is not worth a mention.
_NOTHING, _LABELS, _UNSENSED = range(len(PHRASES), len(PHRASES) + 3)


def evidence(features: Array, weights: Weights) -> Array:
    """[row, sort]: by how much each sort raises the logit. It is NaN for one that the room lacks."""
    without, rows, sorts = _each_left_out(features, _SENSED_BLOCKS)
    found = np.full((len(features), len(PHRASES)), np.nan)
    sensed = features[:, f.SO_FAR]
    found[rows, sorts] = sensed[rows] - logits(without, layers_of(weights, "sensors")).clip(-f.LIMIT, f.LIMIT)
    found[:, -1] = logits(features, layers_of(weights, "all")).clip(-f.LIMIT, f.LIMIT) - sensed
    return found


def reasons(features: Array, occupied: Array, weights: Weights) -> list[str]:
    return [*map(_in_words, _strongest(features, evidence(features, weights), occupied).tolist())]


def _in_words(choice: list[int]) -> str:
    state, *sorts = choice
    if sorts[0] == _UNSENSED:
        return "no sensor is working"
    if sorts[0] == _LABELS:
        return f"labels showed that it is {'in use' if state else 'empty'} at such moments"
    told = [PHRASES[_SORTS[sort]][state] for sort in sorts if sort != _NOTHING]
    return " and ".join(told) or ("the sensors together show someone" if state else "nothing shows anyone")


@kernel
def _each_left_out(features: Array, blocks: Array) -> tuple[Array, Array, Array]:
    most, count = len(features) * len(blocks), 0
    without, rows, sorts = np.empty((most, f.SO_FAR), np.float32), np.empty(most, np.int64), np.empty(most, np.int64)
    for row in range(len(features)):
        for sort, (first, stop) in enumerate(blocks):
            if features[row, first]:
                for column in range(f.SO_FAR):
                    without[count, column] = 0 if first <= column < stop else features[row, column]
                rows[count], sorts[count] = row, sort
                count += 1
    return without[:count], rows[:count], sorts[:count]


@kernel
def _strongest(features: Array, effects: Array, occupied: Array) -> Array:
    """[row, (state, the sort that speaks most for it, the next)]."""
    found = np.full((len(features), 3), _NOTHING)
    for row in range(len(features)):
        sign, best, second = 2 * occupied[row] - 1, _TELLING, _TELLING
        found[row, 0] = occupied[row]
        for sort in range(effects.shape[1]):
            push = sign * effects[row, sort]
            if push > best:
                found[row, 1], found[row, 2], best, second = sort, found[row, 1], push, best
            elif push > second:
                found[row, 2], second = sort, push
        if not f.is_sensed(features[row]):
            found[row, 1] = _UNSENSED
        elif sign * (features[row, f.ESTIMATE] + 0.45) < -0.3:
            found[row, 1] = _LABELS
    return found
