"""The sensors that are installed, their CASAS names, and the messages that reach the log."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from hearthflow.arrays import Array
from hearthflow.datasets.simulator import gauges, motion
from hearthflow.datasets.simulator.chance import Chance
from hearthflow.datasets.simulator.climate import Climate
from hearthflow.datasets.simulator.floor_plan import HALLWAY, Room
from hearthflow.datasets.simulator.log import Sensor, Track
from hearthflow.datasets.simulator.movement import Stay
from hearthflow.datasets.simulator.timeline import HOUR, Spells, random_times

TYPES = {
    "M": "Control4-Motion",
    "MA": "Control4-MotionArea",
    "D": "Control4-Door",
    "L": "Control4-Light",
    "LS": "Control4-LightSensor",
    "T": "Control4-Temperature",
    "CO2": "Simulated-CO2",
    "H": "Simulated-Humidity",
    "SND": "Simulated-Sound",
}
OUTAGES_A_DAY, MEAN_OUTAGE = 1 / 150, 8 * HOUR


class Installation:
    """Collects a track for each sensor, numbered in the order in which they are added."""

    def __init__(self, chance: Chance, days: int) -> None:
        self.tracks: list[Track] = []
        self._chance, self._days = chance, days
        self._installed: Counter[str] = Counter()

    def add_front_door(self, opened: Spells) -> None:
        self._add(_two_state(self._name("D", HALLWAY, "FrontDoor"), opened, "CLOSE", "OPEN"))

    def add_room_door(self, room: Room, shut: Spells) -> None:
        if room.kind in ("bedroom", "bathroom"):
            self._add(_two_state(self._name("D", room.name, f"{room.name}Door"), shut, "OPEN", "CLOSE"))

    def add_motion(self, room: Room, stays: Sequence[Stay]) -> None:
        chance = self._chance.of(room.name)
        movements = motion.draw_movements(chance.of("movements"), stays)
        views: dict[Sensor, Array | float] = {self._name("MA", room.name, room.name): 1.0}
        for spot in motion.SPOTS[room.kind]:
            if room.kind == "hall" or chance.scalars(spot).random() < 0.75:
                in_view = motion.share_in_view(room.kind, spot, stays, movements)
                views[self._name("M", room.name, spot)] = in_view
        for sensor, share in views.items():
            spells = motion.triggered_spells(self._chance.of(sensor.name), movements, share, self._days)
            self._add(_two_state(sensor, spells, "OFF", "ON"))

    def add_lamp(self, room: Room, lit: Spells) -> None:
        sensor = self._name("L", room.name, f"{room.name}Light")
        models = [("OFF", "ON"), ("0", "100"), ("0", "100"), ("0", "70")]
        # Lamps are wired, and lose nothing.
        self.tracks.append(_two_state(sensor, lit, *self._chance.scalars(sensor.name).choice(models)))

    def add_light_sensor(self, room: Room, daylight: Array, lit: Spells) -> None:
        sensor = self._name("LS", room.name, room.name)
        readings = gauges.read_brightness(self._chance.of(sensor.name), daylight, lit)
        self._add(_numeric(sensor, readings.changes()))

    def add_gauges(self, room: Room, climate: Climate) -> None:
        for prefix, gauge, truth in (
            ("T", gauges.THERMOMETER, climate.temperature),
            ("CO2", gauges.CO2_GAUGE, climate.co2),
            ("H", gauges.HYGROMETER, climate.humidity),
            ("SND", gauges.SOUND_METER, climate.sound),
        ):
            sensor = self._name(prefix, room.name, room.name)
            readings = gauge.read(self._chance.of(sensor.name), truth)
            self._add(_numeric(sensor, readings.changes() if prefix == "T" else readings))

    def _name(self, prefix: str, room: str, place: str) -> Sensor:
        self._installed[prefix] += 1
        return Sensor(f"{prefix}{self._installed[prefix]:03}", room, place, TYPES[prefix])

    def _add(self, track: Track) -> None:
        """Add a radio sensor, which loses single messages and now and then falls silent for hours."""
        chance = self._chance.of(track.sensor.name).of("radio")
        loss = 0.03 * chance.scalars("loss").random() ** 4
        starts = random_times(chance.of("outages"), OUTAGES_A_DAY, self._days)
        outages = Spells(starts, starts + chance.arrays("length").exponential(MEAN_OUTAGE, len(starts)))
        heard = (chance.arrays("lost").random(len(track.times)) >= loss) & (outages.count_at(track.times) == 0)
        self.tracks.append(track._replace(times=track.times[heard], codes=track.codes[heard]))


def _two_state(sensor: Sensor, spells: Spells, resting: str, active: str) -> Track:
    """A snapshot of the resting state, then a message at either end of each spell."""
    times = np.r_[0, np.column_stack(spells).ravel()]
    return Track(sensor, times, np.arange(len(times)) % 2, [resting, active])


def _numeric(sensor: Sensor, readings: gauges.Readings) -> Track:
    values, codes = np.unique(readings.values, return_inverse=True)
    # Adding zero turns -0 into 0.
    return Track(sensor, readings.times, codes, [f"{value + 0:g}" for value in values.tolist()])
