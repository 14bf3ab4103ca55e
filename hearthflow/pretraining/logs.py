"""Simulated logs as real ones come: with some sensors only, at any rate, on any clock."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array
from hearthflow.datasets.simulator.activities import SLEEP
from hearthflow.datasets.simulator.home import simulate
from hearthflow.datasets.simulator.movement import spells_of
from hearthflow.datasets.simulator.rooms import KINDS, simulate_room
from hearthflow.datasets.simulator.timeline import Spells
from hearthflow.engine.batch import Batch
from hearthflow.engine.home import Home
from hearthflow.engine.times import DAY, FIRST_MONDAY, HOUR, MINUTE, SECOND

_SHARES = 0.17, 0.17, 0.12, 0.18, 0.28, 0.04, 0.04  # Of the kinds of room.
_KINDS = {"presence": "motion", "lamp": "light", "tv": "binary"}
_BY_PREFIX = {"M": "motion", "MA": "motion", "D": "door", "L": "light", "LS": "illuminance", "T": "temperature"}
_BY_PREFIX |= {"CO": "co2", "H": "humidity", "SND": "sound"}
_TWO_STATE = "motion", "presence", "door", "window", "lamp", "tv"
_UNNAMED = "room"

Series = tuple[int, Array, Array]  # A sensor's code, its times and its values.


class Example(NamedTuple):
    home: Home
    events: Batch
    instants: Array  # At which the estimate is to be right.
    occupied: Callable[[str, Array], Array]  # The truth for a room at some times.


def one_room(seed: int) -> Example:
    rng, home = np.random.default_rng([seed, 1]), Home()
    kind = str(rng.choice(KINDS, p=_SHARES))
    skipped = rng.integers(7 * 24 * 60)  # So that a log can start at any time.
    table = simulate_room(kind, 7 + int(rng.choice([4, 7, 7, 14, 21])), seed)
    shift = rng.integers(-11, 13) * HOUR * (rng.random() < 0.15)
    name, times = (
        kind if rng.random() < 0.88 else _UNNAMED,
        FIRST_MONDAY + 7 * DAY + shift + np.arange(len(table)) * MINUTE,
    )
    every, is_mean = int(rng.choice([1, 1, 2, 5, 5, 5, 10, 10, 15, 15, 30])), rng.random() < 0.5
    rows, series = np.arange(skipped + every, len(table), every), []
    for column in _draw_sensors(rng):
        values, own = table[column].to_numpy(), rows
        if column in _TWO_STATE:
            own = skipped + np.flatnonzero(np.diff(values[skipped:], prepend=-1))
        elif is_mean:
            values = np.convolve(values, np.ones(every) / every)
        series.append((home.sensors.code(column, _KINDS.get(column, column), name), times[own], values[own]))
    counts = table["count"].to_numpy()
    return Example(home, _merged(series), times[rows], lambda _, at: counts[(at - times[0]) // MINUTE] > 0)


def _draw_sensors(rng: np.random.Generator) -> list[str]:
    climate = {"co2": 0.93, "temperature": 0.6, "illuminance": 0.25, "sound": 0.3, "power": 0.2}
    hub = {"co2": 0.25, "temperature": 0.4, "illuminance": 0.3, "sound": 0.08, "power": 0.2}
    hub |= {"motion": 0.65, "presence": 0.2, "door": 0.35, "window": 0.15, "lamp": 0.45, "tv": 0.15}
    chosen = [name for name, share in (climate if rng.random() < 0.68 else hub).items() if rng.random() < share]
    return chosen + ["humidity"] * ("temperature" in chosen and rng.random() < 0.9) or ["co2"]


def whole_home(seed: int) -> Example:
    """Rooms with neighbours, doors and second-by-second motion."""
    rng, home = np.random.default_rng([seed, 2]), Home()
    simulated = simulate(int(rng.choice([3, 8])), seed, int(rng.choice([1, 1, 2, 2, 3, 4])))
    start = np.datetime64(simulated.start, "us").astype(np.int64) + rng.integers(-11, 13) * HOUR * (rng.random() < 0.1)
    shares = {"M": 0.3, "MA": 0.9, "D": 0.5, "L": 0.6, "LS": 0.3, "T": 0.3, "CO": 0.2, "H": 0.2, "SND": 0.1}
    installed = {prefix for prefix, share in shares.items() if rng.random() < share + 0.1}
    hold, series = rng.choice([0, 0, 20, 60, 60, 120, 240]), []
    for sensor, seconds, codes, messages in simulated.tracks:
        prefix = sensor.name.rstrip("0123456789")
        if prefix not in installed or rng.random() < 0.15:
            continue
        values, kind = np.array([home.messages.read(text)[1] for text in messages])[codes], _BY_PREFIX[prefix]
        if kind == "motion":
            sleep = spells_of([stay for stay in simulated.stays[sensor.room] if stay.activity == SLEEP]).merged()
            unseen = Spells(sleep.starts + 120, sleep.ends - 20) if rng.random() < 0.6 else Spells(*np.zeros((2, 0)))
            starts = seconds[(values > 0) & (unseen.count_at(seconds) <= 0)]
            spells = Spells(starts, np.r_[seconds, seconds[-1] + 5][seconds.searchsorted(starts) + 1] + hold).merged()
            seconds = np.r_[0, np.column_stack(spells).ravel()]
            values = np.arange(len(seconds)) % 2
        name = f"front_door_{sensor.name}" if sensor.place == "FrontDoor" else sensor.name
        series.append((home.sensors.code(name, kind, sensor.room), start + (seconds * SECOND).astype(np.int64), values))
    instants = start + np.sort(rng.integers(simulated.days * DAY, size=2000))
    return Example(
        home,
        _merged(series),
        instants,
        lambda room, at: spells_of(simulated.stays[room]).count_at((at - start) / SECOND) > 0,
    )


def _merged(series: list[Series]) -> Batch:
    events = Batch.concat([Batch(times, code, values) for code, times, values in series])
    return events.take(events.time.argsort(kind="stable"))
