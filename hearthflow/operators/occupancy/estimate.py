"""The chance that a room is occupied, with no labels."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.engine.state import Stateful
from hearthflow.models.model import Weights
from hearthflow.models.occupancy.network import layers_of, logits
from hearthflow.operators.occupancy import features as f
from hearthflow.operators.occupancy.activity import RECENT, describe_activity
from hearthflow.operators.occupancy.columns import READINGS, Moments
from hearthflow.operators.occupancy.meanings import ROOM_KINDS, RoomKind
from hearthflow.operators.occupancy.rhythm import THIS_HOUR, WEEK_SO_FAR, describe_rhythm
from hearthflow.operators.occupancy.tracks import HABITS, TRACK, describe_readings

_SEEN, _SHUT_IN = 2.0, 1.0  # The least logits.
# For how long motion behind a shut door holds a room, as the feature of the time since it was shut. Other rooms have
# too many ways out.
_HOURS_SHUT_IN = {"bedroom": 12, "bathroom": 2, "living": 4, "work": 4, "classroom": 4, "other": 4}


class Estimator(Stateful):
    """A room's features. Two networks from the simulator read them: one the sensors, and one the rhythm as well."""

    def __init__(self, kind: RoomKind) -> None:
        self.kind = kind
        self.habits, self.week = np.zeros(READINGS, HABITS), np.zeros(1, WEEK_SO_FAR)
        self._tracks, self._recent, self._hour = np.zeros(READINGS, TRACK), np.zeros(1, RECENT), np.zeros(1, THIS_HOUR)

    def describe(self, moments: Moments, weights: Weights) -> Array:
        features, kind = np.zeros((len(moments.time), f.WIDTH), np.float32), ROOM_KINDS.index(self.kind)
        describe_readings(moments, self._tracks, self.habits, features)
        describe_activity(moments, self._recent, kind, features)
        sensed = logits(features, layers_of(weights, "sensors"))
        describe_rhythm(moments, sensed, weights["usual"][kind], self.week, self._hour, features)
        features[:, f.ESTIMATE] = self.logits(features, weights)
        return features

    def logits(self, features: Array, weights: Weights) -> Array:
        shut_in = _HOURS_SHUT_IN.get(self.kind, 0) * 60.0
        return _with_certainties(logits(features, layers_of(weights, "all")), features, shut_in)


@kernel
def _with_certainties(found: Array, features: Array, minutes_shut_in: float) -> Array:
    """Any sensor that sees someone starts occupancy. So does motion behind a shut door, if nothing denies it."""
    for row, own in enumerate(features):
        if own[f.MOTION + f.IS_ON] or own[f.PRESENCE + f.IS_ON]:
            found[row] = max(found[row], _SEEN)
        is_contested = own[f.IS_THERE] or own[f.PRESENCE] or own[f.NEIGHBOURS + 1] > 1.5
        if own[f.SEALED] and not is_contested and own[f.MOTION + 3] < f.squashed(minutes_shut_in):
            found[row] = max(found[row], _SHUT_IN)
        found[row] = min(max(found[row], -f.LIMIT), f.LIMIT)
    return found
