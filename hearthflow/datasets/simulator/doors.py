"""When doors stand open or shut."""

import random
from collections.abc import Sequence

import numpy as np

from hearthflow.datasets.simulator.activities import SHOWER, SLEEP, TOILET
from hearthflow.datasets.simulator.movement import Stay, spells_of
from hearthflow.datasets.simulator.timeline import Spells


def front_door_open(rng: np.random.Generator, outings: Sequence[Stay]) -> Spells:
    crossings = np.sort(np.concatenate(spells_of(outings)))
    before, after = rng.uniform((1, 2), (3, 8), (len(crossings), 2)).T
    return Spells(crossings - before, crossings + after).merged()


def room_door_shut(rng: random.Random, stays: Sequence[Stay]) -> Spells:
    """Doors are shut for sleep and in the bathroom: nearly always in some rooms, seldom in others."""
    usually = rng.betavariate(1.2, 0.6)
    private = [stay for stay in stays if stay.activity in (SLEEP, SHOWER, TOILET) and rng.random() < usually]
    starts, ends = spells_of(private).merged()
    return Spells(starts + 2, ends - 1.5)
