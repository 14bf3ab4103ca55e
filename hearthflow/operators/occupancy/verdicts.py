"""From a room's logits to its chance, a steady state, and an hourly rate."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.engine.times import HOUR, MINUTE
from hearthflow.operators.occupancy import columns as c
from hearthflow.operators.occupancy import features as f
from hearthflow.operators.occupancy.columns import Moments

# Below a half, since to miss someone costs more than to wait for nobody.
STARTS, _ENDS = 0.4, 0.28
_LAG_MINUTES, _SURE = 3, 3.0
_UNSENSED = 0.2  # The highest chance with no sensor at work.
_SECONDS_AFTER_MOTION = 60

VERDICT = np.dtype(
    [
        ("at", "i8"),
        ("decided", "i8"),
        *[(name, "f8") for name in ("chance", "occupied", "rate", "rate_sum", "rate_time")],
    ]
)


@kernel
def decide(
    moments: Moments, features: Array, logits: Array, is_prompt: bool, verdicts: Array
) -> tuple[Array, Array, Array]:
    """The chances, the states, and the moments at which the state changes or is first given."""
    own, chance, occupied = verdicts[0], np.empty(len(logits)), np.empty(len(logits))
    changes = np.empty(len(logits), np.bool_)
    for row in range(len(logits)):
        chance[row] = 1 / (1 + np.exp(-min(max(logits[row], -f.LIMIT), f.LIMIT)))
        minutes = (moments.time[row] - own["decided"]) / MINUTE
        if own["chance"] >= 0 and not (is_prompt or features[row, f.MOTION] or features[row, f.PRESENCE]):
            lag = _LAG_MINUTES * max(1 - (logits[row] / _SURE) ** 2, 0)  # Gauges are noisy, and people are not.
            chance[row] += (own["chance"] - chance[row]) * lag / (lag + minutes)
        if moments.fresh[row]:
            own["chance"], own["decided"] = chance[row], moments.time[row]
        if not f.is_sensed(features[row]):
            chance[row] = min(chance[row], _UNSENSED)
        just_moved = moments.row[row, c.MOTION + c.SINCE] < _SECONDS_AFTER_MOTION
        occupied[row] = chance[row] >= STARTS or (own["occupied"] == 1 and (chance[row] >= _ENDS or just_moved))
        changes[row], own["occupied"] = occupied[row] != own["occupied"], occupied[row]
    return chance, occupied, np.flatnonzero(changes)


@kernel
def hourly(moments: Moments, rate: Array, verdicts: Array) -> Array:
    """At each hour's end, the mean over that hour."""
    own, means = verdicts[0], np.full(len(rate), np.nan)
    for row in range(len(rate)):
        held = moments.time[row] - own["at"]
        if held <= HOUR and own["rate"] >= 0:
            own["rate_sum"], own["rate_time"] = own["rate_sum"] + own["rate"] * held, own["rate_time"] + held
        own["at"], own["rate"] = moments.time[row], rate[row]
        if moments.ends_hour[row]:
            means[row] = own["rate_sum"] / own["rate_time"]
            own["rate_sum"] = own["rate_time"] = 0
    return means
