"""The chance that a room is occupied, with no labels."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.state import Stateful
from hearthflow.models.model import Weights
from hearthflow.models.occupancy.network import layers_of, logits
from hearthflow.operators.occupancy import columns as c
from hearthflow.operators.occupancy import features as f
from hearthflow.operators.occupancy.activity import RECENT, describe_activity
from hearthflow.operators.occupancy.columns import READINGS, Moments
from hearthflow.operators.occupancy.meanings import ROOM_KINDS, RoomKind
from hearthflow.operators.occupancy.rhythm import THIS_HOUR, WEEK_SO_FAR, describe_rhythm
from hearthflow.operators.occupancy.tracks import HABITS, TRACK, describe_readings

_SEEN, _SHUT_IN, _DESERTED = 2.0, 1.0, -2.0  # Bounds on the logit.
# A chance of 0.35, which holds a room and starts none. No more, as they may be in a room with no sensor.
_SEATED, _SECONDS_SEATED, _IS_LIVING = -0.6, 2 * 3600, f.ROOM + ROOM_KINDS.index("living")
_SECONDS_UNTIL_DESERTED, _RAISED = 12 * 3600, 1.0
# For how long motion behind a shut door holds a room. In the others it is only evidence: they have too many ways out.
_HOURS_SHUT_IN = {"bedroom": 12, "bathroom": 2, "living": 4, "work": 4, "classroom": 4, "other": 4}
_RISE_WITH_USE = np.array([f.SENSED.index(sort) * f.EACH + f.ABOVE_HOUR for sort in ("illuminance", "sound", "power")])
_RISE_WITH_BODIES = np.array([f.SENSED.index(sort) * f.EACH + f.ABOVE_FLOOR for sort in ("temperature", "humidity")])


class Estimator(Stateful):
    """A room's features. Two networks from the simulator read them: one the sensors, and one the rhythm as well."""

    def __init__(self, kind: RoomKind) -> None:
        self.kind = kind
        self.habits, self.week = np.zeros(READINGS, HABITS), np.zeros(1, WEEK_SO_FAR)
        self._tracks, self._recent, self._hour = np.zeros(READINGS, TRACK), np.zeros(1, RECENT), np.zeros(1, THIS_HOUR)

    def describe(self, moments: Moments, weights: Weights) -> Array:
        features, kind = np.zeros((len(moments.time), f.WIDTH), np.float32), ROOM_KINDS.index(self.kind)
        describe_readings(moments, self._tracks, self.habits, features)
        describe_activity(moments, self._recent, kind, _HOURS_SHUT_IN.get(self.kind, 2) * 3600.0, features)
        sensed = logits(features, layers_of(weights, "sensors"))
        describe_rhythm(moments, sensed, weights["usual"][kind], self.week, self._hour, features)
        _bound(logits(features, layers_of(weights, "all")), moments.row, self.kind in _HOURS_SHUT_IN, features)
        return features


@kernel
def _bound(found: Array, rows: Array, door_holds: bool, features: Array) -> None:
    """What must hold whatever the networks have learned."""
    for logit, row, own in zip(found, rows, features):  # noqa: B905
        least, most = -f.LIMIT, f.LIMIT
        if own[f.MOTION + f.IS_ON] or own[f.PRESENCE + f.IS_ON]:
            least = _SEEN
        elif own[f.SEALED] and door_holds and not (own[f.IS_THERE] or own[f.PRESENCE] or own[f.HANDOVER] > 1.5):
            least = _SHUT_IN
        elif own[_IS_LIVING] and own[f.MOTION] and not (own[f.IS_THERE] or own[f.PRESENCE]) and _was_seen_last(row):
            least = _SEATED
        elif not _has_a_sign(row, own):
            most = _DESERTED
        own[f.ESTIMATE] = min(max(logit, least), most)


@inlined
def _was_seen_last(row: Array) -> bool:
    """Whether motion here is the last sign of anyone, in a home that watches its front door and another room."""
    since = row[c.SINCE_MOVE]
    nobody_left = since < row[c.SINCE_EXIT] and since < row[c.SINCE_ELSEWHERE] and since < row[c.SINCE_TOUCH]
    return bool(nobody_left and since < _SECONDS_SEATED)


@inlined
def _has_a_sign(row: Array, own: Array) -> bool:
    """Whether there is more than the hour to go by. CO2 is left to the networks, as a faint rise can be someone."""
    stirred = min(row[c.MOTION + c.SINCE], row[c.PRESENCE + c.SINCE], row[c.SINCE_TOUCH])
    found = (
        stirred < _SECONDS_UNTIL_DESERTED or own[f.IS_THERE] > 0 or own[f.LIGHT + f.IS_ON] + own[f.MEDIA + f.IS_ON] > 0
    )
    for column in _RISE_WITH_USE:
        found |= own[column] > _RAISED
    for column in _RISE_WITH_BODIES:  # The weather moves these too, so a sensor of motion knows better.
        found |= own[column] > _RAISED and not (own[f.MOTION] or own[f.PRESENCE])
    return bool(found)
