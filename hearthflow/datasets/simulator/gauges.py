"""What a measuring sensor reports of the truth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array
from hearthflow.datasets.simulator.chance import Chance
from hearthflow.datasets.simulator.timeline import MINUTE, Spells, lagged

MINUTES_BETWEEN_READINGS = 5


class Readings(NamedTuple):
    times: Array
    values: Array

    def changes(self) -> "Readings":
        changed = np.diff(self.values, prepend=np.nan) != 0
        return Readings(self.times[changed], self.values[changed])


@dataclass(frozen=True)
class Gauge:
    """A make of sensor. Each one that is installed gets its own offset, lag and noise from these."""

    offset: float
    noise: float
    lag_minutes: float
    step: float
    highest: float

    def read(self, chance: Chance, truth: Array) -> Readings:
        build = chance.scalars("build")
        offset, noise = build.gauss(0, self.offset), self.noise * build.uniform(0.5, 1.5)
        felt = lagged(truth, self.lag_minutes * build.uniform(0.5, 1.5))
        times = _reading_times(chance, len(truth))
        # The last minute that has ended, so that no reading knows the future.
        values = felt[np.maximum(times // MINUTE - 1, 0).astype(int)]
        values += offset + noise * chance.arrays("noise").standard_normal(len(times))
        return Readings(times, np.clip(np.round(values / self.step) * self.step, 0, self.highest))


CO2_GAUGE = Gauge(offset=30, noise=8, lag_minutes=3, step=1, highest=10_000)
THERMOMETER = Gauge(offset=0.4, noise=0.05, lag_minutes=6, step=0.5, highest=50)
HYGROMETER = Gauge(offset=2, noise=0.3, lag_minutes=3, step=0.5, highest=100)
SOUND_METER = Gauge(offset=1.5, noise=0.5, lag_minutes=1, step=0.5, highest=120)


def read_brightness(chance: Chance, daylight: Array, lit: Spells) -> Readings:
    """A light sensor is read at intervals, and just after the lamp is switched."""
    build = chance.scalars("build")
    gain, lamp, reaction = build.uniform(0.7, 1.1), build.uniform(15, 45), build.uniform(0.3, 1.2)
    times = np.sort(np.r_[_reading_times(chance, len(daylight)), np.concatenate(lit) + reaction])
    times = times[times < len(daylight) * MINUTE]
    flicker = 1 + 0.015 * chance.arrays("noise").standard_normal(len(times))
    values = gain * daylight[(times // MINUTE).astype(int)] * flicker + lamp * lit.count_at(times)
    return Readings(times, np.minimum(np.round(values), 100))


def _reading_times(chance: Chance, minutes: int) -> Array:
    period = MINUTES_BETWEEN_READINGS * MINUTE
    ticks = np.arange(chance.scalars("phase").uniform(0, period - 1), minutes * MINUTE, period)
    return ticks + chance.arrays("jitter").uniform(0, 0.5, len(ticks))
