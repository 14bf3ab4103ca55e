"""The true CO2, temperature, humidity and sound in every room."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hearthflow.arrays import Array
from hearthflow.datasets.simulator.activities import SLEEP, WALK, Activity
from hearthflow.datasets.simulator.air import Airflow
from hearthflow.datasets.simulator.chance import Chance
from hearthflow.datasets.simulator.floor_plan import OUTSIDE, FloorPlan, Room
from hearthflow.datasets.simulator.movement import Stay, spells_of
from hearthflow.datasets.simulator.timeline import MINUTE, MINUTES_A_DAY, Spells, lagged
from hearthflow.datasets.simulator.weather import HOUR_OF_MINUTE, Weather, saturated_vapour

OUTDOOR_CO2 = 420.0  # ppm
CO2_PER_MET = 14_000.0  # ppm·m³ an hour, which is 14 litres.
VAPOUR_PER_MET = 45.0  # Grams an hour.
WARMTH_PER_MET = 9.0  # K·m² of floor.
VAPOUR_STORAGE = 4.0
OPEN_WINDOW_AIR_CHANGES = 5.0
SHUT_DOOR_LEAK = 0.1
SOUND_THROUGH_DOORWAY = 0.02  # The share of the power.


@dataclass(frozen=True)
class Climate:
    """One room, with one value for the end of each minute."""

    co2: Array  # ppm
    temperature: Array  # °C
    humidity: Array  # %
    sound: Array  # dB


def simulate_climate(
    chance: Chance,
    plan: FloorPlan,
    weather: Weather,
    stays: Mapping[str, Sequence[Stay]],
    shut: Mapping[str, Spells],
) -> dict[str, Climate]:
    rooms, minutes = list(plan.rooms.values()), len(weather.sky)
    spells = {name: spells_of(stays[name]) for name in plan.rooms}

    def given_off(amount: Callable[[Activity], float]) -> Array:
        amounts = {name: np.array([amount(stay.activity) for stay in stays[name]]) for name in spells}
        return np.array([spells[name].per_minute(minutes, amounts[name]) for name in spells])

    airflow = _airflow(chance, rooms, weather, stays, shut)
    effort = given_off(lambda activity: activity.effort)
    co2 = airflow.concentration(CO2_PER_MET * effort, np.full(minutes, OUTDOOR_CO2))
    steam = given_off(lambda activity: activity.steam + VAPOUR_PER_MET * activity.effort)
    vapour = airflow.concentration(steam, weather.vapour, VAPOUR_STORAGE)
    loudness = given_off(lambda activity: 10 ** (activity.decibels / 10))
    sound = _sound(chance.of("sound"), rooms, airflow.entered_from, loudness)
    building = _building_temperature(chance, weather)
    climates = {}
    for row, room in enumerate(rooms):
        offset = chance.of(room.name).scalars("offset").gauss(0, 0.7)
        gains = (WARMTH_PER_MET * effort[row] + steam[row] / 100) / room.area + weather.daylight(room) / 35
        draught = 0.03 * airflow.outdoor_flows[row] / room.volume * (weather.temperature - building)
        temperature = lagged(building + offset + gains + draught, 70.0)
        humidity = np.minimum(100 * vapour[row] / saturated_vapour(temperature), 100)
        climates[room.name] = Climate(co2[row], temperature, humidity, sound[row])
    return climates


def _airflow(
    chance: Chance,
    rooms: Sequence[Room],
    weather: Weather,
    stays: Mapping[str, Sequence[Stay]],
    shut: Mapping[str, Spells],
) -> Airflow:
    minutes = len(weather.sky)
    rows = {OUTSIDE: -1} | {room.name: row for row, room in enumerate(rooms)}
    outdoor_flows, doorway_flows = np.empty((2, len(rooms), minutes))
    for row, room in enumerate(rooms):
        window = _window_open(chance.of(room.name), room, stays[room.name], weather).per_minute(minutes)
        air_changes = room.air_changes + OPEN_WINDOW_AIR_CHANGES * window
        outdoor_flows[row] = room.volume * air_changes * weather.wind
        door = shut[room.name].per_minute(minutes)
        doorway_flows[row] = room.doorway_flow * (1 - (1 - SHUT_DOOR_LEAK) * door)
    volumes = np.array([room.volume for room in rooms])
    entered_from = np.array([rows[room.entered_from] for room in rooms])
    return Airflow(volumes, entered_from, outdoor_flows, doorway_flows)


def _window_open(chance: Chance, room: Room, stays: Sequence[Stay], weather: Weather) -> Spells:
    """People air a room more often, and for longer, the warmer it is outside."""
    starts = np.array([stay.start for stay in stays if room.window and stay.activity not in (SLEEP, WALK)])
    mildness = np.clip((weather.temperature[(starts // MINUTE).astype(int)] - 8) / 14, 0, 1)
    opens, length = chance.arrays("window").random((len(starts), 2)).T
    ends = starts + (5 + length * (15 + 150 * mildness)) * MINUTE
    opened = opens < 0.03 + 0.25 * mildness
    return Spells(starts[opened], ends[opened]).merged()


def _building_temperature(chance: Chance, weather: Weather) -> Array:
    """The thermostat's setting, turned down at night, unless the weather alone makes it warmer."""
    rng = chance.scalars("thermostat")
    down_at, hours_down = rng.uniform(21.5, 23.5), rng.uniform(6, 9)
    night = (HOUR_OF_MINUTE - down_at) % 24 < hours_down
    setting = np.resize(rng.uniform(19, 22) - rng.uniform(0, 3) * night, len(weather.sky))
    return np.asarray(np.maximum(setting, 9 + 0.7 * lagged(weather.temperature, float(MINUTES_A_DAY))))


def _sound(chance: Chance, rooms: Sequence[Room], entered_from: Array, own: Array) -> Array:
    """Powers add: the room's own noise, its neighbours', a steady hum and the street."""
    minutes = own.shape[1]
    heard = own.copy()
    for row, neighbour in enumerate(entered_from):
        if neighbour >= 0:
            heard[row] += SOUND_THROUGH_DOORWAY * own[neighbour]
            heard[neighbour] += SOUND_THROUGH_DOORWAY * own[row]
    rush = np.resize(1.1 - np.cos((HOUR_OF_MINUTE - 3) * np.pi / 12), minutes)
    street = 10 ** chance.scalars("street").uniform(2.3, 3.3) * rush
    street *= chance.arrays("traffic").standard_exponential(minutes)
    for row, room in enumerate(rooms):
        hum = 10 ** chance.of(room.name).scalars("hum").uniform(2.7, 3.5)
        bursts = chance.of(room.name).arrays("bursts").standard_exponential(minutes)
        heard[row] = 10 * np.log10(heard[row] * bursts + hum + room.window * street)
    return heard
