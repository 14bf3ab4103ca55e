"""Single rooms of homes, offices and schools, drawn from wide ranges so that real ones fall within them."""

from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np

from hearthflow.arrays import Array
from hearthflow.datasets.simulator.air import Airflow
from hearthflow.datasets.simulator.timeline import MINUTES_A_DAY, lagged, wandering
from hearthflow.datasets.simulator.timetables import Rng, Use, daily, draw_use, spread, switching
from hearthflow.errors import SettingError

if TYPE_CHECKING:
    import pandas as pd

KINDS = "bedroom", "living", "kitchen", "classroom", "work", "bathroom", "passage"
_MONDAY = datetime(2024, 1, 1)
_BREATH = 16_000  # ppm times m³ an hour, from someone at rest.


def simulate_room(kind: str = "work", days: int = 28, seed: int = 0) -> "pd.DataFrame":
    """A table with a row for each minute from a Monday: every sort of sensor, and the true `count`.

    >>> list(simulate_room("bedroom", days=2).columns)[:3]
    ['co2', 'temperature', 'humidity']
    """
    import pandas as pd

    if kind not in KINDS:
        raise SettingError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}.")
    if not (isinstance(days, int) and 1 <= days <= 1100):
        raise SettingError(f"days must be a whole number from 1 to 1100, not {days!r}.")
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    use = draw_use(rng, kind, days)
    room = _Room(rng, use, days)
    readings = {"co2": room.co2(), **room.warmth(), "illuminance": room.illuminance(), "sound": room.sound()}
    columns = readings | {"power": room.power()} | room.two_state() | {"count": use.awake + use.asleep}
    return pd.DataFrame(columns, pd.date_range(_MONDAY, periods=room.minutes, freq="min", name="time"))


class _Room:
    def __init__(self, rng: Rng, use: Use, days: int) -> None:
        self.rng, self.use, self.days, self.minutes = rng, use, days, days * MINUTES_A_DAY
        self.hour = np.arange(self.minutes) % MINUTES_A_DAY / 60
        self.people, self.is_active = use.awake + use.asleep, use.awake > 0
        # Some rooms have little in them but people, and in others every nuisance is at its worst.
        self.mess = rng.uniform(0.2, 1.3)
        self.volume = (use.crowd + 1) * spread(rng, 9, 40 if use.asleep.any() else 80)
        workdays = np.where(np.arange(days) % 7 < 5, 1.0, rng.random() < 0.3)
        self.plant = daily(np.full(days, rng.uniform(5.5, 8.7)), np.full(days, rng.uniform(17, 22)), workdays)
        self.plant *= not use.is_home and rng.random() < 0.55
        airing = switching(rng, self.minutes, spread(rng, 10, 200), spread(rng, 400, 20_000))
        warm_days = switching(rng, self.minutes, 5000, spread(rng, 5000, 100_000))
        self.window = self.is_active & (airing | (warm_days & switching(rng, self.minutes, 400, 150)))
        self.door = self._door_open()
        sun = np.cos((self.hour - rng.normal(12.7, 0.7)) * np.pi / 12) + rng.uniform(-0.45, 0.45)
        self.daylight = np.maximum(sun, 0) ** rng.uniform(0.5, 1.5) * self._varying(0.4, 600) * self._varying(0.15, 20)
        self.lamp = self._lamp()
        self.media = self.is_active & switching(rng, self.minutes, 90, spread(rng, 60, 900))
        self.media = self._left_on(self.media, 0.03)

    def co2(self) -> Array:
        rng, use = self.rng, self.use
        effort = (1.15 * use.awake * self._varying(0.2, 40) + 0.7 * use.asleep) * rng.uniform(0.75, 1.2)
        outdoors = 420 + self.mess * (rng.uniform(0, 14) * np.cos((self.hour - 5) * np.pi / 12) + self._noise(12, 900))
        air = self._airflow(spread(rng, 0.1, 1.6) if rng.random() < 0.8 else spread(rng, 1, 4))
        level = air.concentration(_BREATH * np.array([effort, use.nearby]), outdoors)[0]
        level += (level - 420) * self._noise(spread(rng, 0.005, 0.12), spread(rng, 2, 25))
        level += self.is_active * (rng.random(self.minutes) < spread(rng, 1e-5, 3e-3)) * rng.exponential(300)
        level = lagged(level, spread(rng, 0.7, 12)) + rng.normal(10, 45) + self._noise(spread(rng, 2, 25), 8000)
        return self._gauged(
            level + self._noise(spread(rng, 0.5, 7), 12), spread(rng, 1, 14), rng.choice([0.1, 1, 1, 5])
        )

    def warmth(self) -> dict[str, Array]:
        rng, crowding = self.rng, self.people * 40 / self.volume
        heating = daily(np.full(self.days, rng.uniform(5, 8)), np.full(self.days, rng.uniform(17, 23)))
        gains = self.daylight * spread(rng, 0.1, 3) + heating * rng.uniform(0, 2) * (rng.random() < 0.4)
        gains += self.plant * rng.normal(-0.5, 2) - self.window * rng.uniform(0, 4) + crowding * spread(rng, 0.1, 2)
        cycling = np.sin(np.arange(self.minutes) * 2 * np.pi / spread(rng, 25, 150)) * (rng.random() < 0.25)
        degrees = rng.normal(21.5, 2) + lagged(gains, spread(rng, 20, 200)) + self._noise(0.8, 3000)
        degrees += cycling * spread(rng, 0.03, 0.4) + lagged(self._noise(0.1, 60), 20)
        steam = self.is_active * self.use.is_home * switching(rng, self.minutes, 15, spread(rng, 100, 3000)) * 12
        damp = lagged(crowding * spread(rng, 0.5, 6) + steam - self.window * 6, spread(rng, 20, 150))
        damp += lagged(self._noise(spread(rng, 1.5, 7), 2500), 200) + lagged(self.plant * rng.normal(-2, 4), 40)
        humidity = (rng.uniform(25, 65) + damp) * np.exp(-rng.uniform(0.02, 0.06) * (degrees - degrees.mean()))
        return {
            "temperature": self._gauged(degrees, spread(rng, 0.005, 0.08), rng.choice([0.01, 0.01, 0.1, 0.5])),
            "humidity": self._gauged(humidity.clip(1, 100), spread(rng, 0.02, 0.4), rng.choice([0.01, 0.1, 1])),
        }

    def illuminance(self) -> Array:
        rng, lamp = self.rng, spread(self.rng, 15, 600)
        blinds = np.where(switching(rng, self.minutes, 600, spread(rng, 600, 20_000)), 0.2, 1)
        lux = lamp * (self.lamp * self._by_spell(self.lamp, 0.3) + self.daylight * blinds * spread(rng, 0.03, 4))
        return self._gauged(lux * self._varying(spread(rng, 0.002, 0.03), 1), 0, rng.choice([0.1, 1]))

    def sound(self) -> Array:
        rng, use, floor = self.rng, self.use, self.rng.uniform(28, 52)
        street = np.maximum(np.cos((self.hour - 13.5) * np.pi / 12) + 0.5, 0) * self._varying(rng.uniform(0.2, 0.9), 3)
        around = street * spread(rng, 0.01, 1.5) + self.plant * spread(rng, 0.02, 3)
        around += (use.nearby > 0.7) * self._varying(1.2, 3) * spread(rng, 0.005, 0.4)
        around += switching(rng, self.minutes, 20, 50) * spread(rng, 0.05, 1) * (rng.random() < 0.2)
        around += (rng.random(self.minutes) < spread(rng, 1e-4, 0.01)) * rng.exponential(4, self.minutes)
        voices = use.awake**1.3 / use.crowd * self._varying(1.3, 1.5) * self._varying(1.0, 30) * spread(rng, 0.3, 25)
        voices *= np.where(switching(rng, self.minutes, spread(rng, 2, 30), spread(rng, 5, 100)), 0.03, 1)
        around += switching(rng, self.minutes, 3000, 6000) * spread(rng, 0.1, 3) * (rng.random() < 0.2)
        energy = 1 + self.mess * around + voices + use.asleep * 0.05 * self._varying(1.5, 2) + self.media * 5
        if rng.random() < 0.25:  # A microphone's voltage.
            return self._gauged(0.06 * np.sqrt(energy), 0.002, 0.0025)
        return self._gauged(floor + 10 * np.log10(energy), spread(rng, 0.05, 0.6), rng.choice([0.01, 0.1, 1]))

    def power(self) -> Array:
        rng, use = self.rng, self.use
        working = self._left_on(self.is_active, rng.uniform(0, 0.12))
        load = (np.sqrt(use.awake / use.crowd) * self._varying(0.3, 40) + working * rng.uniform(0, 0.6)) * 100
        load = load * self._by_spell(working, 0.6) + self.media * 80
        load = rng.choice([load, load, 100.0 * self.lamp * self._by_spell(self.lamp, 0.4)])
        load += switching(rng, self.minutes, 15, 35) * spread(rng, 5, 70) * (rng.random() < 0.25)
        load += self.plant * spread(rng, 2, 50) * (rng.random() < 0.3)
        load += (rng.random(self.minutes) < 0.002 * rng.random()) * spread(rng, 10, 800)
        load *= np.where(switching(rng, self.minutes, 90, spread(rng, 150, 5000)), 0.05, 1)  # Not all work needs it.
        if rng.random() < 0.25:  # A meter that is read each hour.
            load = load.reshape(-1, 60).mean(axis=1).repeat(60)
        load += spread(rng, 3, 150)
        load *= ~(switching(rng, self.minutes, spread(rng, 5, 60), spread(rng, 300, 5000)) & (rng.random() < 0.25))
        return self._gauged(load, spread(rng, 0.1, 3), rng.choice([0.1, 1]))

    def two_state(self) -> dict[str, Array]:
        rng, use = self.rng, self.use
        moves = use.awake * spread(rng, 0.05, 2) * self._varying(0.9, 30) + use.asleep * spread(rng, 3e-4, 0.04)
        if rng.random() < 0.4:  # The sofa or a desk is out of its sight.
            moves *= ~(self.media | switching(rng, self.minutes, spread(rng, 20, 90), 120)) | (use.awake == 0)
        moves += 3.0 * (np.diff(use.awake, prepend=0) != 0) + spread(rng, 1e-5, 1e-3)
        seen = rng.random(self.minutes) < 1 - np.exp(-moves)
        radar = (self.people > 0) & ~switching(rng, self.minutes, 2, spread(rng, 60, 3000))
        radar |= switching(rng, self.minutes, 3, spread(rng, 500, 20_000))
        states = {"motion": _held(seen, rng.choice([1, 2, 3, 4])), "presence": _held(radar, rng.choice([1, 2]))}
        states |= {"door": self.door, "window": self.window, "lamp": self.lamp, "tv": self.media}
        return {name: state.astype(float) for name, state in states.items()}

    def _airflow(self, air_changes: float) -> Airflow:
        rng, volumes = self.rng, np.array([self.volume, self.volume * spread(self.rng, 1, 4)])
        changes = air_changes * self._varying(0.3 * self.mess, 500) * self._varying(0.5 * self.mess, 10_000)
        changes += self.plant * spread(rng, 0.7, 6)
        if rng.random() < 0.2:  # Ventilation that follows demand.
            changes += lagged(self.people / self.use.crowd, 30) * spread(rng, 0.3, 3)
        outdoor = np.array([changes + self.window * spread(rng, 1.5, 10), changes]) * volumes[:, None]
        doorway = np.where(self.door, 1, 0.1) * self.volume * spread(rng, 0.1, 3) * self.mess
        doorway *= spread(rng, 1, 4) if self.use.is_home else 1
        return Airflow(volumes, np.array([1, -1]), outdoor, np.array([doorway, 0 * doorway]))

    def _door_open(self) -> Array:
        """It is left open or shut by whoever passes, and is open in the minute in which they do."""
        passes, is_in = np.diff(self.people, prepend=0) != 0, self.people > 0
        shut_when_in, shut_when_empty = self.rng.beta(0.6, 0.6, 2)
        left_shut = self.rng.random(self.minutes) < np.where(is_in, shut_when_in, shut_when_empty)
        return np.asarray(passes | ~left_shut[np.maximum.accumulate(passes * np.arange(self.minutes))])

    def _lamp(self) -> Array:
        is_dark = self.daylight < (np.inf if self.rng.random() < (0.2 if self.use.is_home else 0.7) else 0.35)
        wanted = self.is_active & is_dark & (self._by_spell(self.is_active, 1) > self.rng.uniform(0, 0.35))
        wanted &= ~switching(self.rng, self.minutes, 60, spread(self.rng, 200, 20_000))
        return _held(self._left_on(wanted, 0.12 * self.rng.random() ** 2), self.rng.choice([1, 1, 1, 15]))

    def _left_on(self, wanted: Array, forgotten: float) -> Array:
        ends = np.flatnonzero(wanted[:-1] & ~wanted[1:])
        on = wanted.copy()
        for end in ends[self.rng.random(len(ends)) < forgotten]:
            on[end : end + int(spread(self.rng, 20, 700))] = True
        return on

    def _by_spell(self, state: Array, sigma: float) -> Array:
        spell = (np.diff(state, prepend=False) != 0).cumsum()
        return np.asarray(self.rng.lognormal(0, sigma, spell[-1] + 1)[spell])

    def _noise(self, size: float, minutes: float) -> Array:
        return size * wandering(self.rng, self.minutes, minutes)

    def _varying(self, sigma: float, minutes: float) -> Array:
        return np.exp(self._noise(sigma, minutes))

    def _gauged(self, truth: Array, noise: float, step: float) -> Array:
        return np.round((truth + noise * self.rng.standard_normal(self.minutes)) / step) * step


def _held(state: Array, minutes: int) -> Array:
    return np.convolve(state, np.ones(minutes))[: len(state)] > 0
