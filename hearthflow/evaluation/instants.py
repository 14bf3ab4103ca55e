"""Finds the turn-ons in a run's input, and the instants at which its lights could be asked about."""

from array import array
from collections import defaultdict

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.changes import CHANGE, OFF, ON, REPEAT, observe
from hearthflow.engine.engine import Step
from hearthflow.engine.home import Home
from hearthflow.engine.sensors import IS_ACTIVITY, IS_LIGHT
from hearthflow.engine.times import NEVER
from hearthflow.operators.lights import TURN_ON
from hearthflow.spool import Spool

_UPDATE = np.dtype(
    [("time", "i8"), ("sensor", "i4"), ("state", "u1"), ("changed", "?"), ("light", "?"), ("origin", "u1")], align=True
)
_ROWS_PER_BLOCK = 1 << 16


class Instants:
    """Writes blocks of (time, light, latest chance) to the spool, from the pipeline's first prediction on."""

    def __init__(self, home: Home, spool: Spool) -> None:
        self._sensors, self._spool = home.sensors, spool
        self._turn_ons: dict[int, tuple[array[int], array[int]]] = defaultdict(lambda: (array("q"), array("B")))
        self._states = np.zeros(0, np.uint8)
        self._seen_as_light = np.zeros(0, np.bool_)
        self._light_of = np.zeros(0, np.int32)  # For a LIGHT/turn_on sensor, the code of LIGHT.
        self._named = 0
        self._first_chance = NEVER
        # An instant is judged once the clock has left it, so what it holds waits until then.
        self._updates = [np.zeros(0, _UPDATE)]
        self._chances: list[tuple[Array, Array, Array]] = []
        self._unjudged = 0
        self._is_off = np.zeros(0, np.bool_)
        self._latest = np.zeros(0, np.float32)

    def watch(self, step: Step) -> None:
        inputs, outputs, clock = step
        self._register_new_sensors()
        if self._light_of.max(initial=-1) >= 0 and len(outputs):
            light = self._light_of.take(outputs.sensor)
            self._chances.append((outputs.time, light, outputs.value))
            if self._first_chance == NEVER:
                self._first_chance = int(outputs.time[light >= 0].min(initial=NEVER))
        roles = self._sensors.roles
        updates = _updates(
            inputs.time, inputs.sensor, inputs.value, inputs.origin, roles, self._states, self._seen_as_light
        )
        self._updates.append(updates)
        self._unjudged += 1 + len(updates) + len(outputs)
        if self._unjudged >= _ROWS_PER_BLOCK:
            self._judge(clock)

    def close(self) -> None:
        self._register_new_sensors()
        self._judge(NEVER)

    def lights(self) -> list[int]:
        """The lights that have sent a message, less any that turned out to be something else."""
        return [code for code in self._seen_as_light.nonzero()[0].tolist() if self._sensors.roles[code] & IS_LIGHT]

    def mistaken_for_lights(self) -> list[int]:
        """The sensors whose turn-ons were counted until they turned out to be something else."""
        return [
            code for code, (times, _) in self._turn_ons.items() if times and not self._sensors.roles[code] & IS_LIGHT
        ]

    def turn_ons(self, light: int) -> tuple[Array, Array]:
        """Their times and their origins."""
        times, origins = self._turn_ons[light]
        return np.frombuffer(times, np.int64), np.frombuffer(origins, np.uint8)

    def _register_new_sensors(self) -> None:
        sensors = self._sensors
        self._states, self._seen_as_light, self._is_off, self._latest = (
            grown(column, len(sensors)) for column in (self._states, self._seen_as_light, self._is_off, self._latest)
        )
        self._light_of = grown(self._light_of, len(sensors), -1)
        for code, name in enumerate(sensors.names[self._named :], self._named):
            if name.endswith(TURN_ON):
                self._light_of[code] = sensors.find(name.removesuffix(TURN_ON), -1)
        self._named = len(sensors)

    def _judge(self, clock: int) -> None:
        updates = np.concatenate([part.view(np.uint8) for part in self._updates]).view(_UPDATE)  # As bytes is faster.
        no_chances = np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0)
        time, light, chance = map(np.concatenate, zip(no_chances, *self._chances, strict=True))
        done, due = updates["time"].searchsorted(clock), time.searchsorted(clock)
        self._updates, self._chances, self._unjudged = [updates[done:]], [(time[due:], light[due:], chance[due:])], 0
        updates = updates[:done]

        turned_on = updates.take((updates["light"] & updates["changed"] & (updates["state"] == ON)).nonzero()[0])
        for moment, sensor, *_, origin in turned_on.tolist():
            self._turn_ons[sensor][0].append(moment)
            self._turn_ons[sensor][1].append(origin)

        asked = self._seen_as_light.nonzero()[0] if self._first_chance < NEVER else np.zeros(0, np.intp)
        columns = _ask(updates, (time[:due], light[:due], chance[:due]), asked, self._is_off, self._latest)
        first = columns[0].searchsorted(self._first_chance)
        if first < len(columns[0]):
            self._spool.write([column[first:] for column in columns])


@kernel
def _updates(
    time: Array, sensor: Array, value: Array, origin: Array, roles: Array, states: Array, seen_as_light: Array
) -> Array:
    """The rows that alter what is known of an activity sensor."""
    updates, count = np.empty(len(time) + 1, _UPDATE), 0
    for row in range(len(time)):
        code, own = sensor[row], updates[count]
        what = observe(states, code, value[row], origin[row])
        own["time"], own["sensor"], own["state"], own["origin"] = time[row], code, states[code], origin[row]
        own["changed"], own["light"] = what == CHANGE, roles[code] & IS_LIGHT != 0
        seen_as_light[code] |= own["light"]
        count += (what != REPEAT) & (roles[code] & IS_ACTIVITY != 0)
    return updates[:count]


@kernel
def _ask(
    updates: Array, chances: tuple[Array, Array, Array], lights: Array, is_off: Array, latest: Array
) -> tuple[Array, Array, Array]:
    chance_time, chance_light, chance = chances
    room = len(updates) * len(lights)
    out_time, out_light, out_chance = np.empty(room, np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
    count = taken = 0
    nobody, several = -1, -2
    changed = nobody
    for row in range(len(updates) + 1):
        now = updates[row]["time"] if row < len(updates) else NEVER
        while taken < len(chance) and chance_time[taken] <= now:
            if chance_light[taken] >= 0:
                latest[chance_light[taken]] = 0.0 if np.isnan(chance[taken]) else chance[taken]
            taken += 1
        if row == len(updates):
            break
        own = updates[row]
        is_off[own["sensor"]] = own["state"] == OFF
        if own["changed"]:
            changed = own["sensor"] if (changed == nobody) | (changed == own["sensor"]) else several
        if changed != nobody and (row + 1 == len(updates) or updates[row + 1]["time"] > now):
            for light in lights:
                out_time[count], out_light[count], out_chance[count] = now, light, latest[light]
                count += is_off[light] & (light != changed)
            changed = nobody
    return out_time[:count], out_light[:count], out_chance[:count]
