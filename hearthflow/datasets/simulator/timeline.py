"""Units of time, and the arithmetic of spells and series."""

from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.datasets.simulator.chance import Chance

MINUTE, HOUR, DAY = 60, 3600, 86400
MINUTES_A_DAY = DAY // MINUTE


class Spells(NamedTuple):
    """Stretches of time, each from its start up to its end."""

    starts: Array
    ends: Array

    def merged(self) -> "Spells":
        """In time order, with the overlapping ones joined."""
        starts, ends = np.sort(self.starts), np.sort(self.ends)
        apart = np.flatnonzero(starts[1:] > ends[:-1])
        return Spells(np.r_[starts[:1], starts[apart + 1]], np.r_[ends[apart], ends[-1:]])

    def count_at(self, times: Array) -> Array:
        """How many spells are under way at each time."""
        begun = np.sort(self.starts).searchsorted(times, "right")
        return np.asarray(begun - np.sort(self.ends).searchsorted(times, "right"))

    def per_minute(self, minutes: int, weights: Array | float = 1.0) -> Array:
        """The summed weight of the spells under way, averaged over each minute."""
        steps = np.zeros(minutes + 2)
        for times, signed in ((self.starts, weights), (self.ends, -weights)):
            minute, fraction = np.divmod(np.minimum(times / MINUTE, minutes), 1)
            np.add.at(steps, minute.astype(int), signed * (1 - fraction))
            np.add.at(steps, minute.astype(int) + 1, signed * fraction)
        return np.asarray(np.maximum(steps[:minutes].cumsum(), 0))


def random_times(chance: Chance, per_day: float, days: int) -> Array:
    """The times of a Poisson process, in order."""
    day = np.repeat(np.arange(days), chance.arrays("count").poisson(per_day, days))
    return np.sort((day + chance.arrays("time").random(len(day))) * DAY)


@kernel
def lagged(series: Array, steps: float) -> Array:
    """The series through a first-order lag whose time constant is `steps`."""
    result = np.empty(len(series))
    share = 1 - np.exp(-1 / steps)
    level = series[0]
    for step in range(len(series)):
        level += share * (series[step] - level)
        result[step] = level
    return result


def wandering(rng: np.random.Generator, size: int, memory: float) -> Array:
    """Noise that starts at zero, has a spread of about 1, and forgets over `memory` steps."""
    kicks = rng.standard_normal(size) * np.sqrt(2 * memory)
    kicks[0] = 0
    return lagged(kicks, memory)
