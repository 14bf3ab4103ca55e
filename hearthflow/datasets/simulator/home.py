"""The simulator's public face."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from numbers import Integral
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hearthflow.datasets.paths import as_path
from hearthflow.datasets.simulator.chance import Chance
from hearthflow.datasets.simulator.climate import simulate_climate
from hearthflow.datasets.simulator.doors import front_door_open, room_door_shut
from hearthflow.datasets.simulator.floor_plan import OUTSIDE, FloorPlan, draw_floor_plan
from hearthflow.datasets.simulator.habits import habits_by_day
from hearthflow.datasets.simulator.lights import lit_spells
from hearthflow.datasets.simulator.log import Log, Track
from hearthflow.datasets.simulator.movement import Stay, spells_of, walk
from hearthflow.datasets.simulator.schedule import draw_schedule
from hearthflow.datasets.simulator.sensors import TYPES, Installation
from hearthflow.datasets.simulator.timeline import DAY
from hearthflow.datasets.simulator.weather import Weather, draw_weather
from hearthflow.engine.times import LAST_YEAR
from hearthflow.errors import SettingError

if TYPE_CHECKING:
    import pandas as pd

MAX_DAYS, MAX_RESIDENTS = 1100, 6
FIRST_YEAR = 1970


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedHome:
    """A simulated home's log, and the truth behind it."""

    start: date
    days: int
    plan: FloorPlan
    stays: dict[str, list[Stay]]  # By room, with "Outside". The last ones may end after the log does.
    turn_ons: dict[str, int]
    tracks: list[Track]  # Each sensor's messages, at seconds since the start.
    log: Log

    def __repr__(self) -> str:
        return f"<SimulatedHome: {len(self.plan.rooms)} rooms, {self.days} days, {len(self.log):,} events>"

    def write_casas(self, path: str | Path) -> None:
        """Write the log as six tab-separated columns, which replace any file at `path` once they are whole."""
        from hearthflow.replay.sinks import whole_or_not_at_all, writing_to

        with whole_or_not_at_all(as_path("path", path), []) as file, writing_to(str(path)):
            self.log.write_casas(file)

    @cached_property
    def events(self) -> "pd.DataFrame":
        """The log's rows, with the columns time, sensor, room, place, message and type."""
        return self.log.to_pandas()

    def occupancy(self, every: str | timedelta = "1min") -> "pd.DataFrame":
        """The true head count at each instant of a regular index, with a column for each room."""
        import pandas as pd

        try:
            step = pd.Timedelta(every)
        except (TypeError, ValueError, OverflowError):
            step = pd.Timedelta(0)
        if not step >= pd.Timedelta(seconds=1):
            raise SettingError(f"every must be a second or longer, such as '30s' or '5min', not {every!r}.")
        end = self.start + timedelta(self.days)
        index = pd.date_range(self.start, end, freq=step, inclusive="left", name="time", unit="us")
        seconds = (index - index[0]).total_seconds().to_numpy()
        counts = {room: spells_of(self.stays[room]).count_at(seconds) for room in self.plan.rooms}
        return pd.DataFrame(counts, index)


def simulate(
    days: int = 60,
    seed: int = 0,
    residents: int = 2,
    start: date = date(2024, 1, 1),
    habits_change_on: int | None = None,
) -> SimulatedHome:
    """Simulate a home from midnight on `start`. The seed picks the building, its people and its sensors.

    From day `habits_change_on`, where `start` is day 0, everyone has a new job, hours and tastes.

    >>> home = simulate(days=2, seed=1)
    >>> list(home.events.columns)
    ['time', 'sensor', 'room', 'place', 'message', 'type']
    >>> len(home.occupancy(every="1h"))
    48
    """
    _check_arguments(days, seed, residents, start, habits_change_on)
    days, chance = int(days), Chance(str(int(seed)))
    # A spare day, cut off below, keeps the end of the run from leaving a mark on the log.
    span = days + 1
    plan = draw_floor_plan(chance.scalars("floor plan"), residents)
    stays = _live(chance, plan, start, span, habits_change_on)
    weather = draw_weather(chance.of("weather"), start, span)
    tracks = [track.before(days * DAY) for track in _sense(chance, plan, stays, weather, span)]
    lamps = [track for track in tracks if track.sensor.type == TYPES["L"]]
    return SimulatedHome(
        start=start,
        days=days,
        plan=plan,
        stays={room: [stay for stay in own if stay.start < days * DAY] for room, own in stays.items()},
        turn_ons={lamp.sensor.name: int(np.count_nonzero(lamp.codes)) for lamp in lamps},
        tracks=tracks,
        log=Log(tracks, start),
    )


def _live(chance: Chance, plan: FloorPlan, start: date, days: int, change_on: int | None) -> dict[str, list[Stay]]:
    """Everyone's stays, by room and in time order."""
    stays: dict[str, list[Stay]] = {room: [] for room in (*plan.rooms, OUTSIDE)}
    for resident in range(len(plan.bedrooms)):
        own = chance.of(f"resident {resident}")
        habits = habits_by_day(chance.of("habits"), plan, resident, days, change_on)
        tasks = draw_schedule(own.scalars("schedule"), habits, start)
        for stay in walk(own.scalars("walk"), plan, resident, tasks):
            if stay.start < days * DAY:
                stays[stay.room].append(stay)
    return {room: sorted(own, key=attrgetter("start")) for room, own in stays.items()}


def _sense(chance: Chance, plan: FloorPlan, stays: dict[str, list[Stay]], weather: Weather, days: int) -> list[Track]:
    shut = {room: room_door_shut(chance.of("doors").scalars(room), stays[room]) for room in plan.rooms}
    climates = simulate_climate(chance.of("climate"), plan, weather, stays, shut)
    sensors = Installation(chance.of("sensors"), days)
    sensors.add_front_door(front_door_open(chance.arrays("front door"), stays[OUTSIDE]))
    for name, room in plan.rooms.items():
        daylight = weather.daylight(room)
        lit = lit_spells(chance.of("lamps").of(name), stays[name], daylight)
        sensors.add_motion(room, stays[name])
        sensors.add_room_door(room, shut[name])
        sensors.add_lamp(room, lit)
        sensors.add_light_sensor(room, daylight, lit)
        sensors.add_gauges(room, climates[name])
    return sensors.tracks


def _check_arguments(days: int, seed: int, residents: int, start: date, change_on: int | None) -> None:
    _check_whole("days", days, 1, MAX_DAYS)
    _check_whole("seed", seed, 0, 2**64 - 1)
    _check_whole("residents", residents, 1, MAX_RESIDENTS)
    if isinstance(start, datetime) or not isinstance(start, date):
        raise SettingError(f"start must be a date with no time, such as date(2024, 1, 1), not {start!r}.")
    if start.year < FIRST_YEAR or (date(LAST_YEAR + 1, 1, 1) - start).days < days:
        raise SettingError(f"All days must lie in the years {FIRST_YEAR} to {LAST_YEAR}, unlike {days} from {start}.")
    if change_on is not None:
        if days == 1:
            raise SettingError("habits_change_on needs a run of at least 2 days.")
        _check_whole("habits_change_on", change_on, 1, days - 1)


def _check_whole(name: str, value: object, lowest: int, highest: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise SettingError(f"{name} must be a whole number from {lowest} to {highest}, not {value!r}.")
