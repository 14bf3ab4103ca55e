"""People's movements, and what a passive infrared sensor makes of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array
from hearthflow.datasets.simulator.activities import COOK, DESK, EAT, READ, SLEEP, TOILET, WALK, WATCH, Activity
from hearthflow.datasets.simulator.chance import Chance
from hearthflow.datasets.simulator.movement import Stay, spells_of
from hearthflow.datasets.simulator.timeline import MINUTE, Spells, random_times

# By kind of room: where a narrow sensor may point, and what people do there.
SPOTS: dict[str, dict[str, tuple[Activity, ...]]] = {
    "hall": {"Passage": (WALK,)},
    "kitchen": {"Stove": (COOK,), "Table": (EAT,)},
    "living": {"Sofa": (WATCH, EAT), "Armchair": (READ, DESK)},
    "dining": {"Table": (EAT,)},
    "office": {"Desk": (DESK,)},
    "bedroom": {"Bed": (SLEEP, READ)},
    "bathroom": {"Basin": (TOILET,)},
}
STRAY_SHARE = 0.15  # What a narrow sensor sees of the movements elsewhere in the room.
# Seconds from either end of a stay at which someone is surely moving: settling in, and getting up.
STEPS = np.array([0.3, 1.5, 3.0])


class Movements(NamedTuple):
    times: Array
    stay: Array  # The index of the stay that each belongs to.


def draw_movements(chance: Chance, stays: Sequence[Stay]) -> Movements:
    starts, ends = spells_of(stays)
    rates = np.array([stay.activity.moves_a_minute for stay in stays]) / MINUTE
    counts = chance.arrays("count").poisson(rates * (ends - starts))
    stay = np.repeat(np.arange(len(stays)), counts)
    fidgets = starts[stay] + chance.arrays("time").random(len(stay)) * (ends - starts)[stay]
    steps = STEPS * chance.arrays("steps").uniform(0.5, 1, (len(stays), 1))
    times = np.r_[fidgets, np.c_[starts[:, None] + steps, ends[:, None] - steps].ravel()]
    stay = np.r_[stay, np.repeat(np.arange(len(stays)), 2 * len(STEPS))]
    order = np.argsort(times, kind="stable")
    return Movements(times[order], stay[order])


def share_in_view(kind: str, spot: str, stays: Sequence[Stay], movements: Movements) -> Array:
    """For each movement, the chance that it happens under the narrow sensor at `spot`."""
    there = np.array([stay.activity in SPOTS[kind][spot] for stay in stays])
    return np.where(there[movements.stay], 1, STRAY_SHARE)


def triggered_spells(chance: Chance, movements: Movements, in_view: Array | float, days: int) -> Spells:
    """When the sensor reads ON. Each trigger, true or false, restarts its hold time."""
    build = chance.scalars("build")
    sensitivity, hold = build.uniform(0.7, 0.97), build.uniform(1.5, 7)
    false_alarms = random_times(chance.of("false alarms"), build.lognormvariate(-0.7, 1), days)
    seen = chance.arrays("seen").random(len(movements.times)) < sensitivity * in_view
    triggers = np.sort(np.r_[movements.times[seen], false_alarms])
    triggers += chance.arrays("latency").uniform(0.02, 0.2, len(triggers))
    return Spells(triggers, triggers + hold).merged()
